#include "analyse/fit_check/joint_session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/passes/diagnostics.hpp"
#include "engine/passes/joint.hpp"
#include "engine/passes/links.hpp"
#include "estimate/session/several_responses.hpp"
#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kWidestTestOfPairs = 2500;

// A product of two residuals is skewed. Over its own standard deviation its sum has too long a tail
// on one side, and over the model's on the other. In the Edgeworth expansion the two errors cancel
// when the data has this share of the variance.
constexpr double kDataShareOfPairs = 1.0 / 3;

// Outliers are found by a bound of their own, and any other finding needs the test to reject.
void correct_for(double tests, Check& check) {
  check.p_value = std::min(1.0, tests * check.p_value);
  std::erase_if(check.findings, [&check](const Finding& finding) {
    return finding.kind != kOutliersKind && check.p_value >= kCheckLevel;
  });
  for (Finding& finding : check.findings) {
    finding.p_value = std::min(1.0, finding.p_value * (finding.kind == kOutliersKind ? 1 : tests));
  }
}

}  // namespace

JointCheckSession::JointCheckSession(const Model& model, const std::vector<Description>& sites,
                                     bool guarded)
    : model_(model), guarded_(guarded), layout_(make_layout(model.specification, model.schema)) {
  for (std::size_t index = 0; index < layout_->responses.size(); ++index) {
    checks_.emplace_back(responses_.emplace_back(response_model(model, index)), sites,
                         model.specification, guarded);
  }
}

// The responses share the class covariates, which take the centre that this one has for them.
Request JointCheckSession::blank_request(std::size_t response) const {
  Request request;
  request.dimensions = joint_dimensions(*layout_);
  request.centre.resize(request.dimensions.columns());
  for (std::size_t turn = 1; turn <= checks_.size(); ++turn) {
    const std::size_t index = (response + turn) % checks_.size();
    const PartColumns part = columns_of_response(*layout_, index);
    for (std::size_t column = 0; const double centre : checks_[index].request().centre) {
      request.centre[part.place_of(column++)] = centre;
    }
  }
  return request;
}

Query JointCheckSession::evidence_of(std::size_t response) const {
  Query query = checks_[response].mixture_query();
  query.columns = columns_of_response(*layout_, response);
  std::ranges::fill(query.log_priors, 0.0);
  return query;
}

// How many rows a group has may itself tell of a response of the group, as visits tell of a death.
// So such a response is not taken as given those rows.
Request JointCheckSession::request_of(std::size_t response) const {
  const std::vector<PlannedResponse>& planned = layout_->plan->responses;
  Request request = blank_request(response);
  for (const Query& query : checks_[response].request().queries) {
    std::vector<Query> parts{query};
    parts[0].columns = columns_of_response(*layout_, response);
    const bool draws = query.kind == QueryKind::kMisfit || query.kind == QueryKind::kSlices;
    for (std::size_t other = 0; draws && other < checks_.size(); ++other) {
      if (other != response && (planned[other].per_group || !planned[response].per_group)) {
        parts.push_back(evidence_of(other));
      }
    }
    request.queries.push_back(joint_query(std::move(parts)));
  }
  return request;
}

Request JointCheckSession::request_of_pairs() const {
  const std::size_t k = model_.components.size();
  const PartColumns classes = columns_of_parts(*layout_)[0];
  std::vector<Query> parts{{.kind = QueryKind::kGradient,
                            .k = k,
                            .indices = std::vector<double>(k * classes.dimensions.width()),
                            .log_priors = checks_[0].mixture_query().log_priors,
                            .parameters = std::vector<double>(k),
                            .columns = classes}};
  for (std::size_t response = 0; response < checks_.size(); ++response) {
    parts.push_back(evidence_of(response));
  }
  Query links = joint_query(parts);
  links.kind = QueryKind::kLinks;
  links.settings = {model_.specification.sampling_weights.empty() ? 0.0 : 1.0,
                    guarded_ ? 1.0 : 0.0};
  if (const std::size_t width = LinksLayout(links).width; width > kWidestTestOfPairs) {
    throw InputError(fmt::format(
        "the model is too large to check: it would take {} features, and the limit is {}", width,
        kWidestTestOfPairs));
  }
  Query totals{.columns = classes};
  for (Query& part : parts) {
    part.kind = QueryKind::kEntropy;
  }
  Request request = blank_request(0);
  request.queries = {joint_query(std::move(parts)), joint_query({std::move(totals)}),
                     std::move(links)};
  return request;
}

std::vector<Request> JointCheckSession::requests() const {
  std::vector<Request> all;
  if (tests_now()) {
    all.push_back(request_of_pairs());
  }
  for (std::size_t response = 0; response < checks_.size(); ++response) {
    if (checks_[response].stage() != CheckSession::Stage::kDone) {
      all.push_back(request_of(response));
    }
  }
  return all;
}

// Each pair's sum is taken given the gradients of all the parameters, which allows for their error
// whether or not they were fitted to these rows (Neyman 1959).
void JointCheckSession::take_pairs(const Request& request, std::span<const double> sums) {
  if (!std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); })) {
    throw InputError("the data is too far from the model to be checked: is it in the same units?");
  }
  const Query& links = request.queries.back();
  const double* totals = &sums[reply_size(request.queries[0], request.dimensions)];
  const double* of_units = totals + links.parts[0].columns.dimensions.width();
  const LinksLayout layout(links);
  const double scale = layout.survey ? of_units[0] / of_units[2] : 1;
  const bool fitting = is_fitting_data(model_, checks_[0].result().rows, scale * totals[0],
                                       scale * sums[DiagnosticsLayout::kLogLikelihood]);
  for (CheckSession& check : checks_) {
    check.set_fitting_data(fitting);
  }

  const double* of_links = sums.last(layout.size()).data();
  Matrix covariance = symmetric_from(of_links + layout.of_model(), layout.width);
  if (!guarded_) {
    covariance += kDataShareOfPairs *
                  (symmetric_from(of_links + layout.of_data(), layout.width) - covariance);
  }
  Gaps gaps(matrix_from(of_links, layout.width, 1), covariance);
  std::vector<Index> gradients(layout.gradients);
  std::iota(gradients.begin(), gradients.end(), 0);
  gaps.condition_on(gradients);
  Index feature = std::ssize(gradients);
  for (std::size_t a = 0; a < checks_.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b, ++feature) {
      const std::string& first = responses_[b].response;
      const std::string& second = responses_[a].response;
      if (guarded_ && covariance(feature, feature) == 0) {
        withheld_pairs_.push_back(first + ':' + second);
      }
      const ChiSquare test = gaps.test({feature});
      if (test.df == 0) {
        continue;
      }
      Check& pair = pairs_.emplace_back();
      pair.statistic = test.statistic;
      pair.df = test.df;
      pair.p_value = test.p_value();
      pair.misfit = std::sqrt(std::max(0.0, test.statistic - 1) / (scale * totals[0]));
      pair.findings = {
          {"linked-responses", 0, fmt::format("{} and {}", first, second), pair.p_value,
           fmt::format("Within a class, {} is {} where {} is high.", second,
                       gaps[feature] > 0 ? "high" : "low", first),
           "Try a larger [[-k]], add a predictor that both depend on, or leave one of them out."}};
    }
  }
}

void JointCheckSession::accept(std::span<const double> sums) {
  const std::vector<Request> asked = requests();
  std::size_t size = 0;
  for (const Request& request : asked) {
    size += request.reply_size();
  }
  if (asked.empty() || sums.size() != size) {
    throw InputError("the sums do not answer the last request");
  }
  if (guarded_) {
    require_released(sums);
  }
  const auto next = [&sums](const Request& request) {
    return std::exchange(sums, sums.subspan(request.reply_size())).first(request.reply_size());
  };
  if (tests_now()) {
    take_pairs(asked[0], next(asked[0]));
  }
  for (std::size_t index = 0; CheckSession & check : checks_) {
    naming_response(responses_[index++].response, [&] {
      if (check.stage() != CheckSession::Stage::kDone) {
        check.accept(next(check.request()));
      }
    });
  }
}

Check JointCheckSession::result() const {
  std::vector<Check> tests = pairs_;
  for (const CheckSession& check : checks_) {
    if (check.result().df == 0) {
      continue;
    }
    for (Finding& finding : tests.emplace_back(check.result()).findings) {
      finding.text = fmt::format("{}: {}", check.result().response, finding.text);
    }
  }
  if (tests.empty()) {
    throw InputError(
        "there is nothing to test: the model has as many parameters as the responses have "
        "patterns");
  }
  const std::size_t responses = tests.size() - pairs_.size();
  const double kinds = pairs_.empty() || responses == 0 ? 1 : 2;
  for (std::size_t place = 0; place < tests.size(); ++place) {
    correct_for(kinds * static_cast<double>(place < pairs_.size() ? pairs_.size() : responses),
                tests[place]);
  }
  std::ranges::stable_sort(tests, {}, &Check::p_value);

  Check whole = tests[0];
  whole.formula = formulas_of(model_.specification);
  whole.rows = checks_[0].result().rows;
  whole.fitting_data = checks_[0].result().fitting_data;
  for (const Check& test : std::span(tests).subspan(1)) {
    whole.findings.insert(whole.findings.end(), test.findings.begin(), test.findings.end());
  }
  for (const CheckSession& check : checks_) {
    for (const Message& warning : check.result().warnings) {
      if (std::ranges::count(whole.warnings, warning) == 0) {
        whole.warnings.push_back(warning);
      }
    }
  }
  if (!withheld_pairs_.empty()) {
    whole.warnings.push_back({"withheld-interactions", {.terms = withheld_pairs_}});
  }
  return whole;
}

}  // namespace wmlr

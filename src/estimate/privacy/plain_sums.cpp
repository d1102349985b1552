#include "estimate/privacy/plain_sums.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.hpp"
#include "engine/passes/mixture_sums.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {

PlainSums::PlainSums(Population& population)
    : population_(population),
      terms_(population.terms),
      dimensions_(Dimensions::of(terms_.layout->terms)),
      means_(dimensions_.columns()) {}

void PlainSums::take_people(std::span<const double> total) {
  population_.people = total[dimensions_.width()];
  population_.rows_each = total[0] / population_.people;
  std::ranges::transform(total.subspan(1, means_.size()), means_.begin(),
                         [&total](double sum) { return sum / total[0]; });
}

// Without an intercept nothing may be centred, so a scale is a root mean square.
void PlainSums::take_spreads(std::span<const double> total) {
  const Terms& names = terms_.layout->terms;
  const RowLayout& at = terms_.row_layout;
  Frame& frame = population_.frame;
  const auto take = [&](std::size_t place, std::size_t column, const std::string& name) {
    frame.centre[place] = names.intercept ? means_[column] : 0;
    frame.scale[place] =
        std::hypot(std::sqrt(total[1 + column] / total[0]), means_[column] - frame.centre[place]);
    if (!(frame.scale[place] > 1e-13 * std::abs(means_[column]))) {
      throw InputError(fmt::format("{} is constant", quote(name)));
    }
  };
  to_frame_ = Matrix::Identity(to_index(at.terms), to_index(dimensions_.term_width()));
  for (std::size_t column = 0; column < dimensions_.predictors; ++column) {
    const std::size_t place = column + (names.intercept ? 1 : 0);
    take(place, column, names.predictors[column]);
    auto form = to_frame_.row(to_index(place));
    form.setUnit(to_index(column + 1));
    form[0] = means_[column] - frame.centre[place];
    form /= frame.scale[place];
  }
  take(at.response(), dimensions_.column(Outcome::kWorking), names.response);
  frame.scale[at.offset()] = frame.scale[at.trials()] = 0;
  frame.centre[at.offset()] = names.offset ? means_[dimensions_.first_extra() + *names.offset] : 0;
  if (terms_.family->has_trials()) {
    frame.centre[at.trials()] = std::log(means_[dimensions_.column(Outcome::kTrials)]);
  }
}

// line·t, as coefficients on a row's a.
Vector PlainSums::form_of(const std::vector<double>& line) const {
  Vector form = Vector::Zero(to_index(dimensions_.width()));
  form.head(to_frame_.cols()) = to_frame_.transpose() * matrix_from(line.data(), line.size(), 1);
  return form;
}

Query PlainSums::mixture_query(QueryKind kind, const Mixture& mixture, const Mixture& tilt) const {
  const bool has_sigma = terms_.family->traits.has_sigma;
  const std::optional<std::size_t> offset = terms_.layout->terms.offset;
  Vector origin = Vector::Zero(to_index(dimensions_.width()));
  if (has_sigma || offset) {  // The working response is already less the offset.
    const std::size_t column =
        has_sigma ? dimensions_.column(Outcome::kWorking) : dimensions_.first_extra() + *offset;
    origin[0] = means_[column];
    origin[to_index(column + 1)] = 1;
  }
  Query query{.kind = kind, .law = terms_.family, .k = mixture.size()};
  for (const Mixture* player : {&mixture, &tilt}) {
    for (std::size_t j = 0; const PrivateClass& each : *player) {
      const Vector form = form_of(each.line);
      const Vector index = player == &tilt ? form : Vector(origin + (has_sigma ? -1 : 1) * form);
      append(index * std::exp(-mixture[j++].log_sigma), query.indices);
      query.log_priors.push_back(each.log_weight);
      query.parameters.insert(query.parameters.end(), has_sigma ? 1 : 0, each.log_sigma);
    }
  }
  return query;
}

std::vector<Query> PlainSums::queries_for(const PrivateQuery& query) const {
  std::vector<Query> queries;
  switch (query.sum) {
    case Sum::kPeople:
      return {{.kind = QueryKind::kTotals}};
    case Sum::kSpreads:
      return {{.kind = QueryKind::kSquares}};
    case Sum::kCritic:
      return {mixture_query(QueryKind::kCritic, query.mixtures[0], query.mixtures[1])};
    case Sum::kStatistics:
      return {mixture_query(QueryKind::kStatistics, query.mixtures[0])};
    case Sum::kProbes:  // The gradient of one normal class whose residual is v·t.
      for (const PrivateClass& probe : query.mixtures[0]) {
        queries.push_back({.kind = QueryKind::kGradient, .log_priors = {0}, .parameters = {0}});
        append(form_of(probe.line), queries.back().indices);
      }
      return queries;
    default:
      for (const Mixture& mixture : query.mixtures) {
        queries.push_back(mixture_query(QueryKind::kGradient, mixture));
      }
      return queries;
  }
}

Request PlainSums::request_for(std::span<const PrivateQuery> queries) const {
  Request request{dimensions_, means_, 0, {}};
  for (const PrivateQuery& query : queries) {
    std::ranges::move(queries_for(query), std::back_inserter(request.queries));
  }
  return request;
}

std::size_t PlainSums::reply_size(const PrivateQuery& query) const {
  return request_for({&query, 1}).reply_size();
}

// A contest is half the gain in log-likelihood. A mixture whose sums the site withheld loses a
// little, so that one which every site withholds is never chosen.
std::vector<double> PlainSums::addend(const PrivateQuery& query,
                                      std::span<const double> reply) const {
  const auto withheld = [](double sum) { return std::isnan(sum); };
  if (query.sum != Sum::kContests) {
    return std::ranges::any_of(reply, withheld) ? std::vector<double>()
                                                : std::vector(reply.begin(), reply.end());
  }
  std::vector<double> likelihoods;
  std::vector<double> leads;
  for (const Query& each : queries_for(query)) {
    const double own = reply[0];
    reply = reply.subspan(wmlr::reply_size(each, dimensions_));
    for (const double earlier : likelihoods) {
      const int beaten = (withheld(earlier) ? 1 : 0) - (withheld(own) ? 1 : 0);
      leads.push_back(withheld(own - earlier) ? beaten : (own - earlier) / 2);
    }
    likelihoods.push_back(own);
  }
  return leads;
}

std::vector<double> PlainSums::sums_from(const PrivateQuery& query,
                                         std::span<const double> total) const {
  std::vector<double> sums;
  if (query.sum == Sum::kContests) {
    append(
        matrix_from(total.data(), total.size(), 1) / std::sqrt(static_cast<double>(total.size())),
        sums);
    return sums;
  }
  if (query.sum != Sum::kProbes) {
    return mixture_sums(query, total);
  }
  const double radius = probe_radius(terms_.row_layout.terms, query.mixtures[0].size());
  for (const Query& probe : queries_for(query)) {
    const MixtureLayout layout(probe, dimensions_);
    const double rows = total[layout.gradient_sums + GradientSums::kMass];
    append(to_frame_ * matrix_from(&total[layout.moments], dimensions_.term_width(), 1) *
               (population_.people / (rows * radius)),
           sums);
    total = total.subspan(layout.size);
  }
  return sums;
}

// Each gradient is divided by its own information, and multiplied by the slope that the solver
// expects. So the steps are right however the rows and their information fall among the classes.
std::vector<double> PlainSums::mixture_sums(const PrivateQuery& query,
                                            std::span<const double> total) const {
  const Mixture& mixture = query.mixtures[0];
  const MixtureLayout at(queries_for(query)[0], dimensions_);
  const ScoreLayout layout(terms_);
  const std::size_t own = terms_.family->own_parameters();
  const std::size_t width = dimensions_.term_width();
  const std::size_t p = terms_.row_layout.terms;
  const double scale =
      population_.people / matrix_from(&total[at.class_moments], mixture.size(), 1).sum();
  const double factor = query.sum == Sum::kScores ? 1 : kScoresFactor;
  std::vector<double> scores;
  std::vector<double> sequel;
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    const double* sums = &total[at.gradient_sums + j * GradientSums::size(own)];
    const double mass = scale * total[at.class_moments + j];
    const auto per_information = [&](std::size_t parameter) {
      return mass / std::max(sums[GradientSums::kInformation + parameter], 1e-100);
    };
    const double of_line =
        per_information(0) * std::exp(mixture[j].log_sigma) * line_slope(mixture[j], population_);
    const auto add = [&](std::size_t moments, const double* of_sigma, std::size_t masses, double by,
                         std::vector<double>& list) {
      append(to_frame_ * matrix_from(&total[moments + j * width], width, 1) * (by * of_line), list);
      if (own > 0) {
        list.push_back(by * *of_sigma * per_information(1) * sigma_slope(population_));
      }
      list.push_back(by * scale * total[masses + j] * layout.weight_factor);
    };
    add(at.moments, sums + GradientSums::gradients(own), at.class_moments, factor, scores);
    if (query.sum == Sum::kCritic) {
      add(at.pull, &total[at.own_pull + j * own], at.class_pull, kSequelFactor, sequel);
    } else if (query.sum == Sum::kStatistics) {
      const Matrix gram = symmetric_from(&total[at.grams + j * triangle(width)], width);
      const Matrix products = Matrix(to_frame_ * gram) * Matrix(to_frame_.transpose()) *
                              (kSequelFactor * per_information(0) / std::pow(reach_of(p), 2));
      for (Index a = 0; a < products.rows(); ++a) {
        append(std::numbers::sqrt2 * products.row(a).head(a), sequel);
        sequel.push_back(products(a, a));
      }
    }
  }
  scores.insert(scores.end(), sequel.begin(), sequel.end());
  return scores;
}

}  // namespace wmlr::privacy

#include "analyse/fit_check/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <string>

#include "analyse/questions/effects.hpp"
#include "analyse/questions/term_origins.hpp"
#include "base/text.hpp"
#include "estimate/inference/unusual_rows.hpp"
#include "model/families/special.hpp"
#include "model/formula/plan.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMostFindings = 5;

// A class's own features grow by 4 with each predictor, and the cost as their square. Products
// take what is left of this many, so they are free in a wide model.
constexpr std::size_t kRoomForProducts = 56;

std::vector<Index> run_of(std::size_t first, std::size_t count) {
  std::vector<Index> features(count);
  std::iota(features.begin(), features.end(), to_index(first));
  return features;
}

// About −2 log p. It still ranks tests whose p-values underflow.
double evidence(const ChiSquare& test) {
  const auto df = static_cast<double>(test.df);
  const double p_value = test.p_value();
  return p_value > 1e-300
             ? -2 * std::log(p_value)
             : test.statistic - (df - 2) * std::log(test.statistic / 2) + 2 * log_gamma(df / 2);
}

// A wrong parameter also moves the features of shape, as too large a σ makes the rows look peaked.
// It is the simpler account, so it wins with half the evidence.
double simplicity(Fault fault) { return fault <= Fault::kWeights ? 2 : 1; }

struct Words {
  std::string kind;
  std::string text;
  std::string remedy;
};

// A fit has already set each free parameter, so on its own data only a restriction can be off.
Words words_of_parameters(Fault fault, const std::string& name, const std::string& term,
                          bool positive, bool fitting_data) {
  const std::string remedy = fitting_data ? "Fit again without the option that ties or fixes it."
                                          : "Fit again to the new rows, and compare the two fits.";
  if (fault == Fault::kCoefficient) {
    return {"line",
            term.empty()
                ? fmt::format("The rows of {} lie {} its line.", name, positive ? "above" : "below")
                : fmt::format("In {}, the coefficient of {} is {} than the model's.", name,
                              quote(term), positive ? "higher" : "lower"),
            remedy};
  }
  if (fault == Fault::kLine) {
    return {"line", fmt::format("The line of {} is not where the model has it.", name), remedy};
  }
  if (fault == Fault::kNoise) {
    return {"noise", fmt::format("The noise of {} is not at the model's level.", name), remedy};
  }
  return {"weights", "The classes do not have the model's weights.", remedy};
}

// A term that the formula has made from a column cannot simply be squared.
std::string remedy_for_bend(const TermOrigin& origin, bool counts) {
  if (origin.columns.empty()) {
    return fmt::format("Add interactions to the formula, or {}.",
                       counts ? "splines" : "transform the response");
  }
  return origin.variables.size() == 1 && origin.variables == origin.columns
             ? fmt::format("Add the square of {}, or a spline.", quote(origin.formula_term))
             : fmt::format(
                   "Give {} a more flexible curve, such as a spline.",
                   quote(origin.columns.size() == 1 ? origin.columns[0] : origin.formula_term));
}

Words words_of(const Model& model, const Probe& probe, const std::string& term,
               const TermOrigin& origin, bool positive, bool fitting_data) {
  const std::string name = fmt::format("component {}", probe.component.value_or(0) + 1);
  const std::string& family = model.specification.family;
  const bool counts = family_named(family).is_discrete();
  const bool ordinal = family_named(family).is_ordinal();
  const std::string more =
      fmt::format("[[-k {}]]", model.components.size() + (model.specification.point_mass ? 0 : 1));
  // Any sign of more classes in Poisson counts may be plain overdispersion.
  const std::string wider =
      family == "poisson" ? "[[--family negative-binomial]], or " + more : more;
  switch (probe.fault) {
    case Fault::kInteraction:
      return {"interaction",
              fmt::format("In {}, the effect of {} depends on {}.", name, quote(probe.factors[0]),
                          quote(probe.factors[1])),
              fmt::format("Add {} to the formula.", quote(term))};
    case Fault::kBend:
      return {"bend",
              fmt::format("The line of {} bends {} along {}.", name, positive ? "up" : "down",
                          term.empty() ? "its fitted values" : quote(term)),
              remedy_for_bend(origin, family_named(family).traits.link != Link::kIdentity)};
    case Fault::kNoiseFollowsTerm:
      return {"noise-follows-term",
              fmt::format("The noise of {} {} with {}.", name, positive ? "grows" : "shrinks",
                          quote(term)),
              fmt::format(
                  "{}, or use [[--covariance sandwich]] for its errors.",
                  counts ? "Try " + wider
                         : fmt::format("Add {} to [[--sigma-formula]]", quote(origin.written)))};
    case Fault::kWeightsFollowTerm:
      return {"weights-follow-term",
              fmt::format("The weight of {} {} with {}.", name, positive ? "rises" : "falls",
                          quote(term)),
              fmt::format("Add {} to [[--class-formula]]{}.", quote(origin.written),
                          has_groups(model.specification) ? ", or each group's mean of it" : "")};
    case Fault::kPeak:
      if (positive) {
        return {"heavy-tails",
                fmt::format("The noise of {} has heavier tails than the model's.", name),
                family == "normal" && model.specification.serial.empty()
                    ? "Try [[--family t]], and look for miscoded rows."
                    : fmt::format("Look for miscoded rows, or try {}.", wider)};
      }
      return {
          "missing-class",
          fmt::format("The rows of {} lie to both sides of its line, as two classes would.", name),
          fmt::format("Try {}.", wider)};
    case Fault::kFan:
      return {"missing-class",
              fmt::format("The rows of {} {} far from the middle of the data, as classes with "
                          "other slopes would.",
                          name, positive ? "fan out" : "draw together"),
              fmt::format("Try {}.", more)};
    case Fault::kSkew:
      return {"skew",
              fmt::format("The rows of {} trail off {} its line. A class may be missing there.",
                          name, positive ? "below" : "above"),
              ordinal ? fmt::format("Try {}, or the other ordinal family.", more)
              : counts
                  ? fmt::format("Try {}. For a surplus of zeros, try [[--point-mass 0]].", wider)
              : family == "skewed" ? fmt::format("Try {}.", more)
                                   : fmt::format("Try [[--family skewed]], or {}.", more)};
    case Fault::kDispersion:
      return {"dispersion",
              fmt::format("The {} of {} vary {} than the {} family allows.",
                          ordinal ? "levels" : "counts", name, positive ? "more" : "less", family),
              positive ? fmt::format("Try {}.", wider)
                       : "Try a smaller k, or [[--covariance sandwich]] for its errors."};
    case Fault::kDependence:
      return {"dependence",
              fmt::format("In {}, the rows of a group are {} alike than the model allows.", name,
                          positive ? "more" : "less"),
              positive && model.random_terms.empty()
                  ? fmt::format("Try [[--random '~ 1']], or {}.", more)
                  : fmt::format("Use [[--covariance sandwich]] for its errors, or try {}.", more)};
    default:
      return words_of_parameters(probe.fault, name, term, positive, fitting_data);
  }
}

}  // namespace

bool has_binary_response(const Model& model) {
  return model.specification.levels.size() == 2 ||
         (family_named(model.specification.family).has_trials() &&
          trials_name(model.specification).empty());
}

std::vector<Product> products_for(const Model& model) {
  const std::vector<TermOrigin> terms = TermOrigins(model).terms;
  const std::size_t intercepts = std::ranges::count(model.terms, kInterceptTerm);
  const auto is_missing = [&](const TermOrigin& a, const TermOrigin& b) {
    std::vector<std::string> both = a.variables;
    both.insert(both.end(), b.variables.begin(), b.variables.end());
    return std::ranges::find_first_of(a.columns, b.columns) == a.columns.end() &&
           std::ranges::none_of(terms, [&](const TermOrigin& term) {
             return std::ranges::is_permutation(term.variables, both);
           });
  };
  std::vector<std::size_t> order(terms.size() - intercepts);
  std::iota(order.begin(), order.end(), intercepts);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t term) { return report::influence(model, term); });
  const std::size_t room = kRoomForProducts - std::min(kRoomForProducts, 4 * order.size());
  std::vector<Product> products;
  for (std::size_t later = 1; later < order.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later && products.size() < room; ++earlier) {
      const auto [a, b] = std::minmax(order[earlier], order[later]);
      if (is_missing(terms[a], terms[b])) {
        products.push_back(
            {{a - intercepts, b - intercepts}, {terms[a].written, terms[b].written}});
      }
    }
  }
  return products;
}

void add_squares(const Problem& problem, std::vector<Product>& products) {
  for (std::size_t term = 0; term < problem.dimensions.predictors; ++term) {
    if (!is_indicator(problem, term)) {
      products.push_back({{term, term}, {}});
    }
  }
}

std::vector<Probe> probes_for(const Model& model, const Problem& problem, const Query& query,
                              const std::vector<Product>& products) {
  const Dimensions& dimensions = problem.dimensions;
  const MisfitLayout layout(query, dimensions);
  const bool has_noise = !has_binary_response(model);
  std::vector<Probe> probes = {{Fault::kWeights, {}}};
  for (std::size_t j = 0; j < query.k; ++j) {
    const bool has_line = j < query.regressions();
    const auto add = [&](bool meaningful, Fault fault, std::size_t feature,
                         std::optional<std::size_t> predictor = {}) {
      if (meaningful) {
        probes.push_back({fault, {to_index(feature)}, j, predictor});
      }
    };
    for (const Index score :
         run_of((j + 1) * layout.gradients - dimensions.class_width(), dimensions.class_width())) {
      probes[0].features.push_back(score);
    }
    for (std::size_t term = 0; term < dimensions.predictors; ++term) {
      add(has_line, Fault::kCoefficient, j * layout.gradients + 1 + term, term);
      const auto square = std::ranges::find(products, std::array{term, term}, &Product::predictors);
      add(has_line && square != products.end(), Fault::kBend,
          layout.of_product(j, to_size(square - products.begin())), term);
      add(has_line && has_noise, Fault::kNoiseFollowsTerm,
          layout.of_term(j, MisfitLayout::kNoise, term), term);
      add(query.k > 2 || j == 1, Fault::kWeightsFollowTerm,
          layout.of_term(j, MisfitLayout::kWeights, term), term);
    }
    if (!has_line) {
      continue;
    }
    const std::size_t own = query.own_parameters();
    add(true, Fault::kCoefficient, j * layout.gradients);
    probes.push_back({Fault::kLine, run_of(j * layout.gradients, dimensions.term_width()), j});
    probes.push_back(
        {Fault::kNoise, run_of(j * layout.gradients + dimensions.term_width(), own), j});
    std::map<std::array<std::string, 2>, std::vector<Index>> interactions;
    for (std::size_t product = 0; product < products.size(); ++product) {
      if (const auto& [predictors, factors] = products[product]; predictors[0] != predictors[1]) {
        interactions[factors].push_back(to_index(layout.of_product(j, product)));
      }
    }
    for (const auto& [factors, features] : interactions) {
      probes.push_back({Fault::kInteraction, features, j, {}, factors});
    }
    add(dimensions.predictors > 1, Fault::kBend, layout.of_class(j, MisfitLayout::kCurve));
    add(has_noise, Fault::kSkew, layout.of_class(j, MisfitLayout::kSkew));
    add(has_noise, Fault::kPeak, layout.of_class(j, MisfitLayout::kPeak));
    add(has_noise && dimensions.predictors > 0, Fault::kFan,
        layout.of_class(j, MisfitLayout::kFan));
    add(has_noise && query.family().own_parameters() == 0, Fault::kDispersion,
        layout.of_class(j, MisfitLayout::kDispersion));
    add(has_groups(model.specification), Fault::kDependence,
        layout.of_class(j, MisfitLayout::kDependence));
  }
  return probes;
}

std::vector<Index> features_of(const std::vector<Probe>& probes) {
  std::vector<Index> features;
  for (const Probe& probe : probes) {
    features.insert(features.end(), probe.features.begin(), probe.features.end());
  }
  std::ranges::sort(features);
  features.erase(std::unique(features.begin(), features.end()), features.end());
  return features;
}

std::vector<Finding> find_faults(const Model& model, bool fitting_data,
                                 const std::vector<Probe>& probes, Gaps gaps) {
  const std::size_t intercepts = std::ranges::count(model.terms, kInterceptTerm);
  const TermOrigins origins(model);
  std::vector<Finding> findings;
  while (findings.size() < kMostFindings) {
    std::vector<ChiSquare> tests;
    tests.reserve(probes.size());
    for (const Probe& probe : probes) {
      tests.push_back(gaps.test(probe.features));
    }
    const auto tried = static_cast<double>(
        std::ranges::count_if(tests, [](ChiSquare test) { return test.df > 0; }));
    std::optional<std::size_t> strongest;
    double most = 0;
    for (std::size_t index = 0; index < tests.size(); ++index) {
      const double strength = evidence(tests[index]) * simplicity(probes[index].fault);
      if (tests[index].df > 0 && tests[index].p_value() * tried < kCheckLevel && strength > most) {
        strongest = index;
        most = strength * (1 + 1e-6);  // Of two probes that are one, the first is the plainer.
      }
    }
    if (!strongest) {
      break;
    }
    const Probe& probe = probes[*strongest];
    const double p_value = tests[*strongest].p_value() * tried;
    std::string term = probe.predictor ? model.terms[intercepts + *probe.predictor] : "";
    if (probe.fault == Fault::kInteraction) {
      term = probe.factors[0] + ':' + probe.factors[1];
    }
    const TermOrigin origin =
        probe.predictor ? origins.terms[intercepts + *probe.predictor] : TermOrigin();
    const Words words =
        words_of(model, probe, term, origin, gaps[probe.features[0]] > 0, fitting_data);
    findings.push_back({words.kind, probe.component ? *probe.component + 1 : 0, term, p_value,
                        words.text, words.remedy});
    gaps.condition_on(probe.features);
  }
  return findings;
}

void add_rating_scale(Check& check) {
  const std::size_t symptoms = std::erase_if(check.findings, [](const Finding& finding) {
    return finding.kind == "missing-class" || finding.kind == "skew";
  });
  if (symptoms == 0 && (check.p_value >= kCheckLevel || !check.findings.empty())) {
    return;
  }
  const auto parameter = [](const Finding& finding) {
    return finding.kind == "line" || finding.kind == "noise" || finding.kind == "weights";
  };
  check.findings.insert(
      std::ranges::find_if_not(check.findings, parameter),
      {"rating-scale", 0, "", check.p_value,
       fmt::format(
           "Nearly all values of {} lie on a short scale, as a rating's do, and the model's "
           "law has no such steps and ends.",
           quote(check.response)),
       "Add no class for that. Fit a range of k, or give [[--rounded-to]], [[--lower-limit]] and "
       "[[--upper-limit]]."});
}

void add_outliers(double rows, Check& check) {
  std::vector<Finding>& findings = check.findings;
  const bool most = 2 * rows > static_cast<double>(check.rows);
  if (rows == 0 || (!most && are_many_outliers(rows, check.rows) && !findings.empty())) {
    return;
  }
  findings.insert(
      most ? findings.begin() : findings.end(),
      {kOutliersKind, 0, "", kFalseAlarms,
       fmt::format("{:.0f} {} far from every component.", rows, rows > 1 ? "rows lie" : "row lies"),
       most ? "See whether the columns have the units and meaning that they had in the fit."
            : "Look for a typo or a code for missing, and check again without such rows, which "
              "can hide other faults."});
}

}  // namespace wmlr

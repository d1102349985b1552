#include "estimate/shapes/candidates.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "estimate/shapes/differences.hpp"
#include "model/formula/layout.hpp"

namespace wmlr::shapes {
namespace {

// A probe shares so many columns among the variables, but gives each at least two.
constexpr std::size_t kProbeColumns = 24;
constexpr std::size_t kMostBendColumns = 8;
constexpr std::size_t kFirstRemoteBendColumns = 4;
constexpr std::size_t kMostBendable = 64;
constexpr double kRowsPerColumn = 10;
constexpr std::size_t kMostNoiseColumns = 40;

// With fewer, a line can pass through the rows of high leverage, and a formula can shrink σ there.
constexpr double kRowsPerTermForNoise = 20;

constexpr std::size_t kMostRandomSlopes = 3;
constexpr double kMostOrderedSteps = 10;  // As on a scale from 0 to 10.

bool has_sigma(const Specification& shape) { return family_named(shape.family).traits.has_sigma; }

bool has_closed_form(const Specification& shape) {
  return shape.family == "normal" && Measurement::of(shape).exact() && shape.sigma_formula.empty();
}

bool may_have_an_edge(const Specification& shape) {
  return shape.family == "skewed" || shape.family == "flat";
}

bool is_on_added_scale(const Specification& law, const Specification& plain) {
  return scale_of(law) != scale_of(plain);
}

// Quadrature over two effects, or under a law with a sharp edge, takes minutes for a search.
bool is_slow_to_integrate(const Specification& shape, const std::vector<std::string>& dot_columns) {
  return !shape.random.empty() && !has_closed_form(shape) &&
         (may_have_an_edge(shape) || !make_plan(shape, dot_columns)->random->terms.empty());
}

// Without an interaction, whether another variable is made from the same column, as I(x^2) is.
bool has_relative(const Plan& plan, std::size_t variable) {
  const std::vector<std::string>& own = plan.variables[variable].columns;
  return std::ranges::any_of(plan.predictors.terms, [&](const Term& term) {
    const std::vector<std::string>& other = plan.variables[term[0]].columns;
    return term.size() == 1 && term[0] != variable &&
           std::ranges::find_first_of(other, own) != other.end();
  });
}

// A variant reads the response as numbers, as the written model did, so it must name the levels.
void make_ordinal(const ResponseValues& values, Specification& shape) {
  shape.family = "ordinal-probit";
  shape.levels.resize(values.levels.size());
  std::ranges::transform(values.levels, shape.levels.begin(), number_label);
}

}  // namespace

Candidates::Candidates(const Specification& written, Specification plain,
                       std::span<const Interval> scales, const Schema& schema,
                       const Problem& problem, MayAdd may_add)
    : plain_(std::move(plain)),
      dot_columns_(schema.dot_columns),
      has_zeros_(problem.totals.values.at_point > 0),
      may_divide_(may_add.class_formula),
      may_vary_noise_(problem.totals.weight / problem.evidence_weight >=
                      kRowsPerTermForNoise * static_cast<double>(problem.terms())) {
  find_main_effects(schema, problem);
  most_bend_columns_ = bend_columns_;
  if (problem.totals.smallest_remote_site > 0) {
    bend_columns_ = std::min(bend_columns_, kFirstRemoteBendColumns);
  }
  find_laws(written, scales, problem);
  if (!plain_.sigma_formula.empty()) {
    std::erase_if(laws_, [](const Specification& law) { return !has_sigma(law); });
  }
  if (may_add.random_effects && problem.totals.has_repeats() && plain_.random.empty()) {
    random_effects_ = {"", "~ 1"};
    for (std::size_t place = 0; place < std::min(bendable_.size(), kMostRandomSlopes); ++place) {
      random_effects_.push_back("~ 1 + " + bendable_[place].text);
    }
  }
}

// What the user has already stated is left as it is.
void Candidates::find_main_effects(const Schema& schema, const Problem& problem) {
  const auto layout = make_layout(plain_, schema);
  const Plan& plan = *layout->plan;
  const std::span predictors = std::span(layout->columns).first(problem.dimensions.predictors);
  std::size_t noise_columns = 0;
  for (const Term& term : plan.predictors.terms) {
    const Variable& variable = plan.variables[term[0]];
    const auto is_own = [&term](const DesignColumn& column) {
      return column.product.size() == 1 && column.product[0].variable == term[0];
    };
    const auto first = std::ranges::find_if(predictors, is_own);
    if (term.size() > 1 || first == predictors.end() ||
        std::ranges::count(plan.bends.terms, term) > 0) {
      continue;
    }
    const std::optional<std::size_t> factor = layout->factor_of[term[0]];
    const MainEffect effect{formula_text(variable),
                            factor               ? layout->factors[*factor].levels.size() - 1
                            : variable.expansion ? variable.expansion->width()
                                                 : 1};
    if (plain_.bends.empty() && !first->product[0].level && !variable.expansion &&
        !is_indicator(problem, to_size(first - predictors.begin())) &&
        !has_relative(plan, term[0])) {
      bendable_.push_back(effect);
    }
    if (plain_.sigma_formula.empty() && noise_columns + effect.columns <= kMostNoiseColumns) {
      noise_terms_.push_back(effect);
      noise_columns += effect.columns;
    }
  }
  if (!bendable_.empty() && bendable_.size() <= kMostBendable) {
    const auto affordable = static_cast<std::size_t>(std::min(
        problem.totals.weight / problem.evidence_weight / kRowsPerColumn, 1.0 * kProbeColumns));
    bend_columns_ = std::clamp<std::size_t>(affordable / bendable_.size(), 2, kMostBendColumns);
  }
}

void Candidates::add_law(const char* family) {
  Specification& law = laws_.emplace_back(plain_);
  law.family = family;
  law.levels.clear();
  if (!has_sigma(law)) {
    forget_measurement(law);
    law.point_mass.reset();
  }
}

// Flat classes could end between the values of a coarse grid, and gain by the gaps. As intervals
// they cannot, but only in steps of 1 can a probability be compared with a density.
void Candidates::add_flat_law(const Problem& problem) {
  constexpr double kStepsInFineSigma = 60;
  const double step = problem.totals.values.step;
  const bool is_coarse =
      Measurement::of(plain_).step == 0 && problem.scale < kStepsInFineSigma * step;
  if (!is_coarse || (std::abs(step - 1) < 1e-9 && !plain_.rounded_to && !plain_.point_mass)) {
    add_law("flat");
    laws_.back().rounded_to = is_coarse ? 1 : plain_.rounded_to;
  }
}

// On whole numbers its density stands for their probability. Other rounding would need its
// intervals, which are far too slow.
void Candidates::add_beta_law(Interval scale) {
  const double step = Measurement::of(plain_).step;
  if (step != 0 && step != 1) {
    return;
  }
  add_law("beta");
  Specification& law = laws_.back();
  if (scale != kScaleOfShares) {
    law.scale_min = scale.low;
    law.scale_max = scale.high;
  }
  if (step == 1) {
    forget_measurement(law);
  } else if (law.lower_limit == 0 && scale.low == 0) {
    make_two_parts();
  }
}

// With every main effect, unless the user has a class formula or its terms may vary in a group.
std::optional<Specification> Candidates::with_class_formula(Specification shape) const {
  if (!plain_.class_formula.empty() || has_groups(plain_) || noise_terms_.empty()) {
    return std::nullopt;
  }
  shape.class_formula =
      with_noise(shape, std::vector<std::size_t>(noise_terms_.size(), 1)).sigma_formula;
  return shape;
}

// A floor lets the terms say which rows are 0, so its rival in two parts must be able to as well.
void Candidates::make_two_parts() {
  laws_.back().point_mass = std::exchange(laws_.back().lower_limit, std::nullopt);
  if (std::optional<Specification> law = with_class_formula(laws_.back())) {
    laws_.push_back(std::move(*law));
  }
}

// All the laws must give a density, or all a probability, to the same rows. On whole numbers a
// density is as good as a probability, since the search keeps σ above the step.
void Candidates::find_laws(const Specification& written, std::span<const Interval> scales,
                           const Problem& problem) {
  laws_ = {plain_};
  if (written.family == "poisson") {
    add_law("negative-binomial");
  } else if (written.family == "binomial" && !trials_name(written).empty()) {
    add_law("beta-binomial");
  }
  if (written.family != "normal" || problem.options.keep_family) {
    return;
  }
  const ResponseValues& values = problem.totals.values;
  const Measurement scale = Measurement::of(plain_);
  const bool few_levels =
      !has_sigma(plain_) || scale.upper - scale.lower <= kMostOrderedSteps * scale.step;
  // The negative binomial has the skew and tail of a count, at a small part of the intervals' cost.
  const bool is_count = Measurement::of(written).exact() && scale.step == 1 && scale.lower == 0 &&
                        std::isinf(scale.upper) && offset_name(written).empty();
  if (!few_levels && !is_count) {
    add_law("t");
    add_law("skewed");
    add_flat_law(problem);
  }
  // The user's own limits and point mass must stay. An offset is in the units of its link, so only
  // one that is written as a logarithm suits the families whose link that is.
  const std::string offset = offset_name(written);
  if (!(offset.empty() || offset.starts_with("log(")) || !Measurement::of(written).exact() ||
      written.point_mass) {
    return;
  }
  if (few_levels && has_sigma(plain_) && !values.levels.empty() && offset.empty()) {
    add_law("ordinal-probit");
    make_ordinal(values, laws_.back());
  }
  if (!values.negative && std::abs(values.step - 1) < 1e-9 && plain_.family != "binomial") {
    add_law("poisson");
    add_law("negative-binomial");
  }
  const bool two_parts = plain_.lower_limit == 0 && scale.step == 0;
  if (!values.negative && !few_levels && (!has_zeros_ || two_parts)) {
    for (const char* family : {"lognormal", "gamma"}) {
      add_law(family);
      if (two_parts) {
        make_two_parts();
      }
    }
  }
  for (const Interval ends : few_levels ? std::span<const Interval>() : scales) {
    add_beta_law(ends);
  }
}

Specification Candidates::with_law(const Specification& shape, Specification law) const {
  law.bends = shape.bends;
  law.random = shape.random;
  if (!law.point_mass && !shape.point_mass) {
    law.class_formula = shape.class_formula;
  }
  law.sigma_formula = has_sigma(law) ? shape.sigma_formula : plain_.sigma_formula;
  return law;
}

std::vector<Candidate> Candidates::on_scales(const Specification& shape) const {
  std::vector<Candidate> all;
  for (const Specification& law : laws_) {
    Specification scaled = with_law(shape, law);
    if (is_on_added_scale(law, plain_) && !is_slow_to_integrate(scaled, dot_columns_)) {
      all.push_back({std::move(scaled)});
    }
  }
  return all;
}

std::vector<Candidate> Candidates::around(const Specification& shape) const {
  std::vector<Candidate> all;
  for (const Specification& bare : laws_) {
    // The skewed law can have short tails too, so it leads wherever the flat one could.
    if ((bare.family == "flat" && !may_have_an_edge(shape)) || is_on_added_scale(bare, plain_)) {
      continue;
    }
    const Specification law = with_law(shape, bare);
    all.push_back({law});
    const bool counts = law.family == "poisson" || law.family == "negative-binomial";
    if (counts && has_zeros_ && !law.point_mass) {
      all.emplace_back(Candidate{law}).shape.zero_inflated = true;
    }
  }
  for (const std::string& effects : random_effects_) {
    Specification& other = all.emplace_back(Candidate{shape}).shape;
    other.random = effects;
  }
  if (bend_columns_ > 0) {
    all.push_back({with_bends(shape, {})});
    all.push_back({with_bends(shape, std::vector(bendable_.size(), bend_columns_)),
                   Candidate::Probe::kBends});
  }
  if (may_vary_noise_ && !noise_terms_.empty() && has_sigma(shape)) {
    all.push_back({with_noise(shape, {})});
    all.push_back({with_noise(shape, std::vector<std::size_t>(noise_terms_.size(), 1)),
                   Candidate::Probe::kNoise});
  }
  if (!is_slow_to_integrate(plain_, dot_columns_)) {
    std::erase_if(all, [this](const Candidate& each) {
      return is_slow_to_integrate(each.shape, dot_columns_);
    });
  }
  return all;
}

std::optional<Specification> Candidates::divided(const Specification& shape) const {
  return shape.point_mass || !may_divide_
             ? std::nullopt
             : with_class_formula(bendable_.empty() ? shape : with_bends(shape, {}));
}

std::optional<Candidate> Candidates::wider_probe(const Candidate& probe,
                                                 const Specification& pruned) {
  const auto plan = make_plan(pruned, dot_columns_);
  const auto needs_nearly_all = [&](const Term& bend) {
    return plan->variables[bend[0]].expansion->degree + 1 >= bend_columns_;
  };
  if (probe.probe != Candidate::Probe::kBends || bend_columns_ == most_bend_columns_ ||
      std::ranges::none_of(plan->bends.terms, needs_nearly_all)) {
    return std::nullopt;
  }
  bend_columns_ = most_bend_columns_;
  return Candidate{with_bends(pruned, std::vector(bendable_.size(), bend_columns_)), probe.probe};
}

Specification Candidates::with_bends(Specification shape,
                                     const std::vector<std::size_t>& columns) const {
  std::vector<std::string> terms;
  for (std::size_t place = 0; place < columns.size(); ++place) {
    if (columns[place] > 0) {
      terms.push_back(fmt::format("bend({}, {})", bendable_[place].text, columns[place]));
    }
  }
  shape.bends = fmt::format("{}", fmt::join(terms, " + "));
  return shape;
}

Specification Candidates::with_noise(Specification shape,
                                     const std::vector<std::size_t>& columns) const {
  shape.sigma_formula.clear();
  for (std::size_t place = 0; place < columns.size(); ++place) {
    if (columns[place] > 0) {
      shape.sigma_formula +=
          (shape.sigma_formula.empty() ? "~ " : " + ") + noise_terms_[place].text;
    }
  }
  return shape;
}

Specification with_levels(Specification specification, const Problem& problem) {
  const ResponseValues& values = problem.totals.values;
  if (values.has_few_levels && specification.family == "normal" && !problem.options.keep_family &&
      problem.measurement.exact() && !specification.point_mass &&
      offset_name(specification).empty()) {
    const bool binary = std::abs(values.at_point + problem.mean(Outcome::kResponse) - 1) < 1e-12;
    if (binary) {
      specification.family = "binomial";
    } else if (!values.levels.empty()) {
      make_ordinal(values, specification);
    }
  }
  return specification;
}

}  // namespace wmlr::shapes

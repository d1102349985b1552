#include "analyse/questions/wald.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analyse/questions/hypothesis.hpp"
#include "analyse/questions/term_origins.hpp"
#include "base/text.hpp"
#include "estimate/inference/student.hpp"
#include "model/file/check.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A form adds a degree of freedom if its variance, given the earlier forms, is over this share of
// the variance that it would have if nothing cancelled. A smaller share is only rounding.
constexpr double kLeastNewVariance = 1e-11;

struct JointTest {
  HypothesisTest test;
  bool contradictory = false;
  std::set<std::string> unknown = {};  // The parameters whose forms were left out.
};

// χ² = vᵀ (R Σ Rᵀ)⁻¹ v, by Cholesky's method. A form that the earlier ones or the model's
// constraints already settle adds no degree of freedom.
JointTest test_jointly(const std::vector<LinearForm>& forms, const Covariances& covariances) {
  JointTest joint;
  std::vector<const LinearForm*> kept;
  std::vector<std::vector<double>> factor;
  std::vector<double> standardised;
  DegreesOfSum degrees;
  for (const LinearForm& form : forms) {
    double errors = 0;
    double size = std::abs(form.constant);
    for (const auto& [place, weight] : form.weights) {
      errors += std::abs(weight) * std::sqrt(covariances.at(place, place));
      size += std::abs(weight * covariances.parameters()[place].value);
      if (std::isnan(covariances.at(place, place))) {
        joint.unknown.insert(covariances.parameters()[place].name());
      }
    }
    if (std::isnan(errors)) {
      continue;
    }
    std::vector<double> row;
    const auto less_overlap = [&row](double value, const std::vector<double>& other) {
      return value - std::inner_product(row.begin(), row.end(), other.begin(), 0.0);
    };
    for (std::size_t earlier = 0; earlier < kept.size(); ++earlier) {
      row.push_back(less_overlap(covariances.between(form, *kept[earlier]), factor[earlier]) /
                    factor[earlier].back());
    }
    const double variance = less_overlap(covariances.between(form, form), row);
    const double value = less_overlap(covariances.value(form), standardised);
    if (variance <= kLeastNewVariance * errors * errors) {
      joint.contradictory |= std::abs(value) > 1e-4 * errors + 1e-9 * size;
      continue;
    }
    row.push_back(std::sqrt(variance));
    standardised.push_back(value / row.back());
    joint.test.statistic += std::pow(standardised.back(), 2);
    factor.push_back(std::move(row));
    kept.push_back(&form);
    degrees.add(1, covariances.degrees(form).value_or(HUGE_VAL));
  }
  joint.test.df = kept.size();
  if (!kept.empty() && std::isfinite(joint.test.statistic)) {
    joint.test.p_value = ChiSquare{joint.test.statistic, kept.size()}.p_value(degrees.value());
  }
  return joint;
}

void refuse_boundary_tests(const std::vector<LinearForm>& forms,
                           const std::vector<Parameter>& parameters) {
  for (const LinearForm& form : forms) {
    if (form.weights.size() != 1 || form.constant != 0) {
      continue;
    }
    const Parameter& alone = parameters[form.weights.begin()->first];
    if (!alone.is_coefficient() && !alone.term.starts_with("(covariance")) {
      throw InputError(
          fmt::format("0 is the edge of the range of {}, where Wald's test does not hold",
                      quote(alone.name())));
    }
  }
}

}  // namespace

HypothesisTest wald_test(const Model& model, std::string_view hypothesis) {
  check_model(model, "the model");
  const Covariances covariances = Covariances::required(model);
  const auto [forms, is_exponent] = parse_hypothesis(hypothesis, model);
  refuse_boundary_tests(forms, covariances.parameters());
  auto [test, contradictory, unknown] = test_jointly(forms, covariances);
  if (model.bootstrap && test.df + 1 >= model.bootstrap->replicates) {
    throw InputError(
        "the bootstrap had too few replicates for so many equations; raise [[--replicates]]");
  }
  if (contradictory || !std::isfinite(test.statistic)) {
    throw InputError(
        "the hypothesis contradicts itself or the model's constraints, or its numbers are too "
        "large");
  }
  if (test.df == 0) {
    throw InputError(
        unknown.empty() ? "the hypothesis holds by construction, so there is nothing to test"
                        : fmt::format("the data cannot estimate '{}'", fmt::join(unknown, "', '")) +
                              ", so there is nothing to test");
  }
  test.hypothesis = hypothesis;
  if (!unknown.empty()) {
    test.warnings.push_back({"untestable-terms", {.terms = {unknown.begin(), unknown.end()}}});
  }
  if (forms.size() == 1) {
    test.estimate = covariances.value(forms[0]);
    test.interval =
        wald_interval(*test.estimate, std::sqrt(covariances.between(forms[0], forms[0])),
                      model.level, covariances.degrees(forms[0]));
  }
  if (test.estimate && is_exponent) {
    const auto [error, lower, upper, degrees] = *test.interval;
    test.estimate = std::exp(*test.estimate);
    test.interval = {*test.estimate * error, std::exp(lower), std::exp(upper), degrees};
    test.is_ratio = true;
  }
  return test;
}

std::vector<HypothesisTest> class_differences(const Model& model) {
  if (!model.other_responses.empty()) {
    std::vector<HypothesisTest> tests;
    for (std::size_t index = 0; const std::string& response : response_names(model)) {
      for (HypothesisTest& test : class_differences(response_model(model, index++))) {
        test.hypothesis = fmt::format("{}~{}", response, test.hypothesis);
        tests.push_back(std::move(test));
      }
    }
    return tests;
  }
  const std::optional<Covariances> covariances = Covariances::of(model);
  if (!covariances || model.criteria.k < 2) {
    return {};
  }
  std::vector<TermOrigin> origins = TermOrigins(model).terms;
  if (model.components[0].sigma > 0) {
    origins.push_back({"(sigma)", {}, {}});  // It follows the coefficients.
  }
  std::vector<HypothesisTest> tests;
  for (std::size_t term = 0; term < origins.size();) {
    const std::string& name = origins[term].formula_term;
    std::vector<LinearForm> forms;
    for (; term < origins.size() && origins[term].formula_term == name; ++term) {
      std::optional<std::size_t> base;  // The first that can be estimated.
      for (std::size_t j = 0; j < model.criteria.k; ++j) {
        const std::size_t place = covariances->first_of(j) + term;
        if (base) {
          forms.push_back({{{*base, 1}, {place, -1}}});
        } else if (!std::isnan(covariances->at(place, place))) {
          base = place;
        }
      }
    }
    if (JointTest joint = test_jointly(forms, *covariances);
        joint.test.df > 0 && !joint.contradictory) {
      joint.test.hypothesis = name;
      tests.push_back(std::move(joint.test));
    }
  }
  return tests;
}

}  // namespace wmlr

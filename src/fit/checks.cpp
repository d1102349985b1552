#include "fit/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "options/options.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

bool positive(double value) { return value > 0 && std::isfinite(value); }

void check_start(const Model& start, const Model& model) {
  const auto require_same = [](std::string_view what, const auto& given, const auto& needed) {
    if (given != needed) {
      throw InputError(fmt::format("--start has the {} [{}], but this fit has [{}]", what,
                                   fmt::join(given, ", "), fmt::join(needed, ", ")));
    }
  };
  require_same("terms", start.terms, model.terms);
  if (!start.class_terms.empty() && !model.class_terms.empty()) {
    require_same("class terms", start.class_terms, model.class_terms);
  }
  for (const Component& component : start.components) {
    const auto sound = [](const std::vector<double>& values, std::size_t count) {
      return values.size() == count &&
             std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
    };
    if (!sound(component.coefficients, start.terms.size()) || !positive(component.sigma) ||
        !sound(component.class_coefficients, start.class_terms.size()) ||
        !std::isfinite(component.weight)) {
      throw InputError("--start has a component whose numbers are missing or out of range");
    }
  }
}

}  // namespace

void FitOptions::validate() const {
  FitSettings settings{{}, *this};
  for (const Option& option : options_of(settings)) {
    if (option.check) {
      option.check();
    }
  }
  const auto require_k = [this](std::size_t needed, std::string_view reason) {
    const std::size_t given = k == needed ? k_max.value_or(k) : k;
    require_option(given == needed, "-k", static_cast<double>(given),
                   fmt::format("{}{}", needed, reason));
  };
  if (constraints.symmetric) {
    require_k(2, " with --symmetric");
  }
  if (start) {
    require_k(start->components.size(), ", the components of --start");
  }
}

void check_model(const FitOptions& options, const Terms& terms, const Model& model) {
  if (model.terms.empty()) {
    throw InputError("the formula has no terms");
  }
  if (options.constraints.symmetric && !(terms.shared.empty() && terms.class_covariates.empty())) {
    throw InputError(
        "--symmetric fixes the weights and the signs, so it excludes --shared and "
        "--class-formula");
  }
  const bool sigma_tied = options.constraints.equal_sigma || options.constraints.sigma;
  if (terms.shared.size() == model.terms.size() && sigma_tied &&
      options.k_max.value_or(options.k) > 1) {
    throw InputError(
        "--shared names every term and the noise level is common, so the components "
        "cannot differ");
  }
  if (options.start) {
    check_start(*options.start, model);
  }
}

void check_magnitudes(const Terms& terms, std::span<const double> sums) {
  std::vector<std::string> names = terms.predictors;
  names.insert(names.end(), terms.class_covariates.begin(), terms.class_covariates.end());
  names.push_back(terms.response);
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (!(std::abs(sums[column]) < 1e200)) {
      throw InputError(
          fmt::format("the values of '{}' are too large to square; rescale it", names[column]));
    }
    if (sums[column] != 0 && std::abs(sums[column]) < 1e-130) {
      throw InputError(
          fmt::format("the values of '{}' are too small to square; rescale it", names[column]));
    }
  }
}

// Each component needs a row per coefficient of its own, one more for its noise, and a group.
std::size_t most_components(const FitOptions& options, const Terms& terms, const Totals& totals) {
  const std::size_t all = terms.predictors.size() + (terms.intercept ? 1 : 0);
  const std::size_t common = options.constraints.symmetric ? all : terms.shared.size();
  const std::size_t each = all - common + 1;
  const auto rows = std::max(totals.rows, static_cast<std::size_t>(std::min(totals.weight, 1e15)));
  if (rows < common + options.k * each) {
    throw InputError(fmt::format(
        "too few rows for -k {}: {} terms need at least {} complete rows, and the data has {}",
        options.k, all, common + options.k * each, rows));
  }
  const auto groups = totals.grouped ? static_cast<std::size_t>(totals.units) : rows;
  if (groups < options.k) {
    throw InputError(fmt::format("too few groups for -k {}: the data has {}", options.k, groups));
  }
  return std::min((rows - common) / each, groups);
}

}  // namespace wmlr

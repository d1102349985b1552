// Where each part of a model has its columns in a design.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "model/terms.hpp"

namespace wmlr {

// The columns that describe the response, by how far each is before the design's last.
enum class Outcome : std::uint8_t {
  kWorking,      // y on the scale of η, less any offset.
  kResponse,     // y. A design without extra columns has it as its working response.
  kLogConstant,  // The part of the log density that no parameter changes.
  kTrials,
};

// The columns are the predictors, the class covariates, the terms of the formulas for a family's
// own parameters, the random effects, the extras of Terms, and the working response. A pass sees a
// row as a = (1, each column less its centre).
struct Dimensions {
  std::size_t predictors = 0;
  std::size_t covariates = 0;
  std::size_t effects =
      0;  // Without an intercept, as are the others. Any time of serial noise comes last.
  std::size_t extras = 0;
  std::size_t parameter_terms = 0;

  static Dimensions of(const Terms& terms) {
    return {terms.predictors.size(), terms.class_covariates.size(),
            terms.effects.size() + (terms.time.empty() ? 0 : 1), terms.extras.size(),
            terms.parameter_terms().size()};
  }

  std::size_t first_parameter_term() const { return predictors + covariates; }
  std::size_t first_effect() const { return first_parameter_term() + parameter_terms; }
  std::size_t first_extra() const { return first_effect() + effects; }
  std::size_t time_column() const { return first_extra() - 1; }
  std::size_t columns() const { return first_extra() + extras + 1; }
  std::size_t column(Outcome which) const {
    return columns() - 1 - std::min(static_cast<std::size_t>(which), extras);
  }

  std::size_t width() const { return columns() + 1; }         // Of a.
  std::size_t term_width() const { return predictors + 1; }   // x = (1, predictors)
  std::size_t class_width() const { return covariates + 1; }  // c = (1, class covariates)
  bool operator==(const Dimensions&) const = default;
};

// In a model of several responses, where one part has its columns in the design. The class
// covariates are the first of all, since the parts share them. The part's others begin at `first`,
// and the one after them is 1 in the rows that have its response and 0 in the rest.
struct PartColumns {
  Dimensions dimensions;
  std::size_t first = 0;

  std::size_t place_of(std::size_t column) const {
    if (column < dimensions.predictors) {
      return first + column;
    }
    return column < dimensions.first_parameter_term() ? column - dimensions.predictors
                                                      : first + column - dimensions.covariates;
  }
  std::size_t presence() const { return place_of(dimensions.columns()); }
  std::size_t end() const { return presence() + 1; }
  bool operator==(const PartColumns&) const = default;
};

}  // namespace wmlr

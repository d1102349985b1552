// Whether two fits are the same.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "common/messages.hpp"
#include "wmlr/model.hpp"

namespace wmlr::trial {

// Every estimate and standard error, and the criteria.
inline std::vector<double> figures_of(const Model& model) {
  std::vector<double> figures = {model.criteria.log_likelihood, model.criteria.bic,
                                 model.criteria.entropy};
  for (const Component& part : model.components) {
    figures.insert(figures.end(), {part.weight, part.sigma, part.effective_rows});
    figures.insert(figures.end(), part.coefficients.begin(), part.coefficients.end());
    figures.insert(figures.end(), part.class_coefficients.begin(), part.class_coefficients.end());
    if (part.uncertainty) {
      figures.insert(figures.end(),
                     {part.uncertainty->weight.std_error, part.uncertainty->sigma.std_error});
      for (const ErrorInterval& spread : part.uncertainty->coefficients) {
        figures.push_back(spread.std_error);
      }
    }
  }
  return figures;
}

inline testing::AssertionResult same_fit(const Model& one, const Model& other,
                                         double tolerance = 1e-6) {
  const std::vector<double> left = figures_of(one);
  const std::vector<double> right = figures_of(other);
  if (left.size() != right.size()) {
    return testing::AssertionFailure() << left.size() << " figures against " << right.size();
  }
  for (std::size_t index = 0; index < left.size(); ++index) {
    if (!(std::abs(left[index] - right[index]) <=
          tolerance * std::max(1.0, std::abs(left[index])))) {
      return testing::AssertionFailure()
             << "figure " << index << " is " << left[index] << " against " << right[index];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace wmlr::trial

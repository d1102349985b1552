// Small tables of the kinds that people really have.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/random.hpp"
#include "common/frame.hpp"

namespace wmlr::trial {

struct Line {
  double intercept;
  double slope;
  double sigma;
};

// Columns y, x ~ N(0, 1), `group` and `class`. The groups take the lines in turn.
inline Frame on_lines(std::size_t rows, const std::vector<Line>& lines, std::uint64_t seed = 1,
                      std::size_t group_size = 1) {
  Random random(seed);
  Frame frame;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t group = row / group_size;
    const Line& line = lines[group % lines.size()];
    const double x = random.normal();
    frame["x"].push_back(x);
    frame["y"].push_back(line.intercept + line.slope * x + line.sigma * random.normal());
    frame["group"].push_back(static_cast<double>(group));
    frame["class"].push_back(static_cast<double>(group % lines.size()));
  }
  return frame;
}

inline const std::vector<Line> kCrossingLines = {{1, 2, 0.5}, {6, -1, 0.5}};

// Rounds y to the nearest level from 1 to `top`.
inline Frame rated(Frame frame, double top) {
  frame.derive("y",
               [&](std::size_t row) { return std::clamp(std::round(frame["y"][row]), 1.0, top); });
  return frame;
}

inline Frame slice(const Frame& frame, std::size_t first, std::size_t end) {
  return frame.repeated([=](std::size_t row) { return row >= first && row < end; });
}

inline FitOptions choosing_up_to(std::size_t k_max) {
  FitOptions options;
  options.k = 1;
  options.k_max = k_max;
  return options;
}

// The component whose first slope is the nearest.
inline const Component& with_slope(const Model& model, double slope) {
  return *std::ranges::min_element(model.components, {}, [slope](const Component& component) {
    return std::abs(component.coefficients[1] - slope);
  });
}

inline testing::AssertionResult has_lines(const Model& model, const std::vector<Line>& lines,
                                          double tolerance) {
  if (model.components.size() != lines.size()) {
    return testing::AssertionFailure() << "k is " << model.components.size();
  }
  for (const Line& line : lines) {
    const std::vector<double>& found = with_slope(model, line.slope).coefficients;
    if (!(std::abs(found[0] - line.intercept) < tolerance &&
          std::abs(found[1] - line.slope) < tolerance)) {
      return testing::AssertionFailure() << found[0] << " + " << found[1] << " x stands for "
                                         << line.intercept << " + " << line.slope << " x";
    }
  }
  return testing::AssertionSuccess();
}

// NaN if there is none.
inline double error_of(const Component& component, std::size_t term) {
  return component.uncertainty ? component.uncertainty->coefficients[term].std_error : NAN;
}

// In the terms of `expected`, which come first in `found`.
inline testing::AssertionResult same_line(const Component& found, const Component& expected) {
  for (std::size_t term = 0; term < expected.coefficients.size(); ++term) {
    if (!(std::abs(found.coefficients[term] - expected.coefficients[term]) < 1e-5 &&
          std::abs(error_of(found, term) / error_of(expected, term) - 1) < 1e-4)) {
      return testing::AssertionFailure()
             << "term " << term << " is " << found.coefficients[term] << " ± "
             << error_of(found, term) << " against " << expected.coefficients[term] << " ± "
             << error_of(expected, term);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace wmlr::trial

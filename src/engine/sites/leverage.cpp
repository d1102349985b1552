#include "engine/sites/leverage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/kernels/linear.hpp"

namespace wmlr {
namespace {

// A column of which less is left, in its square, is a combination of earlier ones.
constexpr double kLeastPivot = 1e-11;
constexpr int kPowerSteps = 30;

using Values = std::vector<double>;

double inner(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Overwrites a with L⁻¹ a, given the first rows of a triangle L. A row of zeros gives 0.
void solve_forward(std::span<const double> factor, std::span<double> a) {
  for (std::size_t row = 0; row < a.size(); ++row) {
    const std::span line = factor.subspan(triangle(row), row + 1);
    a[row] = line[row] > 0 ? (a[row] - inner(line.first(row), a)) / line[row] : 0;
  }
}

// Cholesky's factor, with a pivot of 0 for each column that adds nothing.
Values factor_of(std::span<const double> gram, std::size_t width) {
  Values factor(gram.begin(), gram.end());
  for (std::size_t row = 0; row < width; ++row) {
    const std::span line = std::span(factor).subspan(triangle(row), row + 1);
    solve_forward(factor, line.first(row));
    const double left = line[row] - inner(line.first(row), line);
    line[row] = left > kLeastPivot * line[row] ? std::sqrt(left) : 0;
  }
  return factor;
}

// Of Σ b bᵀ, by the power method from the longest b.
double largest_eigenvalue(const std::vector<Values>& vectors) {
  Values direction =
      *std::ranges::max_element(vectors, {}, [](const Values& b) { return inner(b, b); });
  double value = std::sqrt(inner(direction, direction));
  for (int step = 0; step < kPowerSteps; ++step) {
    Values image(direction.size());
    for (const Values& b : vectors) {
      add_multiple(inner(b, direction) / value, b.data(), b.size(), image.data());
    }
    direction = std::move(image);
    value = std::sqrt(inner(direction, direction));
  }
  return value;
}

}  // namespace

Support largest_leverage(const Portion& portion, const Census& census, const Request& request,
                         std::span<const double> gram) {
  const Design& design = portion.design();
  const Values factor = factor_of(gram, request.shape.width());
  const auto whitened = [&](std::size_t row) {
    const double root = std::sqrt(portion.weight_of(row));
    Values a{root};
    for (std::size_t column = 0; column < design.columns(); ++column) {
      a.push_back(root * (design.at(row, column) - request.centre[column]));
    }
    solve_forward(factor, a);
    return a;
  };

  // The sum of a person's rows' leverages bounds the person's, and few people come near the limit.
  Values bounds(census.person_of.size());
  for (std::size_t row = 0; row < design.rows(); ++row) {
    const Values b = whitened(row);
    bounds[census.person_of[portion.origin_of(row)]] += inner(b, b);
  }
  Support most;
  for (std::size_t person = 0; person < bounds.size(); ++person) {
    std::vector<Values> rows;
    std::size_t last = 0;
    for (std::size_t row = 0; bounds[person] > kMostLeverage && row < design.rows(); ++row) {
      if (census.person_of[portion.origin_of(row)] == person) {
        rows.push_back(whitened(last = row));
      }
    }
    if (!rows.empty()) {
      most.add(largest_eigenvalue(rows), portion.origin_of(last));
    }
  }
  return most;
}

}  // namespace wmlr

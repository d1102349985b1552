#include "cli/reproduce/trace.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/optimize/algebra.hpp"

namespace wmlr::reproduce {
namespace {

std::size_t rounds_until_within(const std::vector<double>& errors, double share) {
  std::size_t rounds = errors.size() - 1;
  while (rounds > 0 && std::isfinite(errors.back()) &&
         std::abs(errors[rounds - 1] - errors.back()) <= share * errors.back()) {
    --rounds;
  }
  return rounds;
}

}  // namespace

double error_after(const std::vector<double>& errors, std::size_t rounds) {
  return errors[std::min(rounds, errors.size() - 1)];
}

double pair_error(const std::vector<double>& beta, const std::vector<double>& truth) {
  const Vector found = matrix_from(beta.data(), truth.size(), 1);
  const Vector wanted = matrix_from(truth.data(), truth.size(), 1);
  return std::min((found - wanted).norm(), (found + wanted).norm()) / wanted.norm();
}

std::size_t settling_rounds(const std::vector<double>& errors) {
  return rounds_until_within(errors, 0.05);
}

bool came_to_rest(const std::vector<double>& errors) {
  return errors.back() < 0.5 && 10 * rounds_until_within(errors, 0.01) <= 9 * (errors.size() - 1);
}

Quartiles quartiles(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto at = [&values](double share) {
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const double rest = place - std::floor(place);
    return rest == 0 ? values[below] : (1 - rest) * values[below] + rest * values[below + 1];
  };
  return {at(0.25), at(0.5), at(0.75)};
}

}  // namespace wmlr::reproduce

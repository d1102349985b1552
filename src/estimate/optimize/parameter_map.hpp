// Which entries of θ are free, and how the others follow from them. θ has a column per class.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "estimate/optimize/algebra.hpp"

namespace wmlr {

// How one row of θ runs across the classes.
enum class Tie : std::uint8_t {
  kFree,
  kShared,    // One value for all.
  kOpposite,  // Two classes, with values v and −v.
  kRelative,  // Free, but only differences count, as with log odds.
  kCentred,   // Free, but with the sum 0, since some shared row sets their level.
  kFixed,     // At the row's lowest value.
};

struct RowRule {
  Tie tie = Tie::kFree;
  double lowest = -HUGE_VAL;
  double highest = HUGE_VAL;
  bool skips_last = false;  // The last class is a point mass, and has 0 here.

  static RowRule fixed_at(double value) { return {Tie::kFixed, value, value}; }
};

// Entry i of θ, column by column, is sign[i] × free parameter source[i]; or is fixed, where that
// is negative. With J = ∂θ/∂free, reduce(A) is Jᵀ A J and expand(A) is J A Jᵀ.
struct FreeParameters {
  std::vector<Index> source;
  std::vector<double> sign;
  Index count = 0;
  Matrix directions;  // With restrictions, J has this further factor on the right.

  Matrix reduce(const Matrix& whole) const;
  Matrix expand(const Matrix& of_free) const;
};

// Linear restrictions on the lines, which are the top rows of θ: column by column they are
// origin + directions × anything. The directions are orthonormal.
struct LineRestrictions {
  Index rows = 0;
  Vector origin;
  Matrix directions;

  Index classes() const { return origin.size() / rows; }

  // The step that maximises gradient·step − stepᵀ information step/2. False if that is singular.
  bool solve(const Matrix& information, Matrix& gradient) const;
};

class ParameterMap {
 public:
  ParameterMap() = default;
  explicit ParameterMap(std::vector<RowRule> rows, std::optional<LineRestrictions> lines = {})
      : rows_(std::move(rows)), lines_(std::move(lines)) {}

  const std::optional<LineRestrictions>& restrictions() const { return lines_; }

  const RowRule& rule(Index row) const { return rows_[to_size(row)]; }

  // The nearest parameters that meet the rules.
  Matrix constrained(Matrix theta) const;

  // J (Jᵀ D J)⁻¹ Jᵀ gradient, for a diagonal information D of θ's shape.
  Matrix natural_step(const Matrix& information, Matrix gradient) const;

  Index count(Index classes) const;

  // The entries in `held` count as fixed.
  FreeParameters free_parameters(Index classes, const std::vector<Index>& held = {}) const;

 private:
  FreeParameters tie(Index classes, const std::vector<Index>& held) const;

  std::vector<RowRule> rows_;
  std::optional<LineRestrictions> lines_;
};

}  // namespace wmlr

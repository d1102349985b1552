// poly(), scale(), ns() and bs(), as in R, and bend(): one number becomes one or more columns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/formula/splines.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

// What the formula says. What it leaves unset is learned from the rows.
struct Expansion {
  enum class Kind : std::uint8_t { kOrthogonal, kPowers, kScale, kNatural, kBSpline, kBend };
  Kind kind = Kind::kOrthogonal;
  std::string argument = {};  // The name of the number that is expanded.
  std::size_t degree = 1;

  std::optional<double> centre = {};  // Of kScale.
  std::optional<double> scale = {};

  bool intercept = false;  // Of a spline: whether its columns span the constant.
  std::size_t inner_knots = 0;
  std::vector<double> knots = {};  // Those inner knots, or none if they lie at quantiles.
  std::optional<std::array<double, 2>> boundary = {};

  bool is_spline() const { return kind == Kind::kNatural || kind == Kind::kBSpline; }
  bool learns_knots() const { return is_spline() && (!boundary || knots.size() < inner_knots); }
  bool learns() const {
    return learns_knots() || kind == Kind::kOrthogonal || kind == Kind::kBend ||
           (kind == Kind::kScale && !(centre && scale));
  }
  std::size_t width() const;
};

// Curve j of a bend at u, which is its argument in standard units. With h = √(4 + u²), the curves
// are h Tₚ(u/h) for Chebyshev's polynomials p = 0, 2, 3, … Each is like a polynomial near the
// middle, and straight far from it, so no row far out can decide it. A column of bend() is such a
// curve less its least-squares line in u. Its Learned has the mean and then each line's two
// coefficients as centres, and the standard deviation as its scale.
double bend_curve(std::size_t j, double u);

// An Expansion with nothing left to learn.
class Expander {
 public:
  // `learned` counts only if the expansion learns. It may come from a file or a remote coordinator,
  // so this throws InputError unless it suits the expansion.
  Expander(const Expansion& expansion, Learned learned);

  std::size_t width() const { return width_; }
  const Learned& constants() const { return constants_; }  // Whether learned or given.

  // Column j goes to out[j * stride].
  void expand(double x, double* out, std::size_t stride) const;

 private:
  Expansion::Kind kind_;
  std::size_t width_;
  Learned constants_;
  std::optional<Spline> spline_;
};

}  // namespace wmlr

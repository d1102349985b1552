// The monotone map from one normal mixture to another, and integrals along it.
#pragma once

#include <string_view>
#include <vector>

#include "wmlr/transport.hpp"

namespace wmlr::transport {

// Throws InputError, naming the values, unless all are finite.
void require_finite(const std::vector<double>& values, std::string_view name);

struct Node {
  double y = 0;
  double mass = 0;
};

// The 10-point Gauss-Legendre rule on an interval.
std::vector<Node> legendre_nodes(double first, double last);

// Every y, given or returned, is measured from origin(), so that a large mean costs no digits.
class Coupling {
 public:
  // Throws InputError unless both are laws.
  Coupling(const NormalMixture& from, const NormalMixture& to);

  // The mean of `from`.
  double origin() const { return origin_; }

  double map(double y) const;

  // ∫ 2(t − T(t)) dt from 0 to each y.
  std::vector<double> potential(const std::vector<double>& y) const;

  // Σ mass × g(y) is E_from g(y), for a g that is smooth wherever T is, except near `breaks`.
  std::vector<Node> quadrature(std::vector<double> breaks = {}) const;

 private:
  std::vector<double> piece_ends() const;
  double displacement_integral(double first, double last) const;

  NormalMixture from_;
  NormalMixture to_;
  double origin_ = 0;
};

}  // namespace wmlr::transport

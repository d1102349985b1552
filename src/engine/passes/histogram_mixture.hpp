// A mixture at one x, with each class's law held as a fine histogram. Its distribution function is
// then piecewise linear, so transport between two of them is exact and needs no root finding.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "model/families/family.hpp"

namespace wmlr {

// The law of (y − η)/σ in a family with a scale. It is within 0.01 of the normal law in the
// 2-Wasserstein distance, and ends at the quantiles 2e-8 and 1 − 2e-8.
struct StandardHistogram {
  static constexpr std::size_t kCells = 24;
  using PerEdge = std::array<double, kCells + 1>;

  StandardHistogram(const Family& family, double shape);

  PerEdge edges;
  PerEdge edge_slopes = {};  // In the log of the shape.
  PerEdge densities = {};    // Of the cell that ends at each edge, so the first is 0.
};

struct HistogramClass {
  StandardHistogram law;
  double sigma = 1;
  double eta = 0;
  double weight = 1;
};

// A function g on one interval: ∫ g, ∫ g × (y − the interval's middle), and a weight for ∂F ∂Fᵀ.
struct IntervalLoad {
  double total = 0;
  double moment = 0;
  double curvature = 0;
};

class HistogramMixture {
 public:
  // Between two neighbouring edges, of any classes.
  struct Interval {
    double start;
    double width;
    double density;
    std::size_t opener;  // The class whose edge is the start.
  };

  // `own` counts each class's parameters beyond η and its weight.
  HistogramMixture(std::vector<HistogramClass> members, std::size_t own);

  // Call it after a change to the classes. False if their numbers are out of range.
  bool merge();

  std::span<const Interval> intervals() const { return intervals_; }

  // The local parameters are, class by class: η, the own ones, and the log of the weight.
  std::size_t local_parameters() const { return classes.size() * (own_ + 2); }

  // Writes ∫ g ∂F dy for each local parameter. Unless `curvature` is null, it also adds `weight` ×
  // Σ load.curvature × ∂F ∂Fᵀ to that lower triangle.
  void integrate(std::span<const IntervalLoad> loads, std::span<double> gradient, double weight,
                 double* curvature);

  std::vector<HistogramClass> classes;

 private:
  // One class, during a sweep from left to right.
  struct Cursor {
    std::size_t edges_passed = 0;
    double next_edge = 0;
    double density = 0;  // Times the class's weight, as is
    double mass = 0;     // that to the left.
  };

  void rewind();
  void pass_edge(std::size_t j);

  std::size_t own_;
  std::vector<Interval> intervals_;
  std::vector<Cursor> cursors_;
  std::vector<double> tangent_;
};

// Adds weight × v vᵀ to a lower triangle.
void add_outer_product(std::span<const double> v, double weight, double* sums);

}  // namespace wmlr

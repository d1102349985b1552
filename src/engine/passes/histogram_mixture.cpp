#include "engine/passes/histogram_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wmlr {
namespace {

constexpr std::size_t kHalfCells = StandardHistogram::kCells / 2;

// The probability above an edge, counted from the median. In normal quantiles the cells are 0.33
// wide at the centre, and 0.7 at the end, which is 5.5.
double mass_above_edge(std::size_t edge) {
  const double t = static_cast<double>(edge) / kHalfCells;
  return normal_family().probability(Tail::kUpper, 3.9 * t + 1.6 * t * t * t, {});
}

double mass_of_cell(std::size_t from_median) {
  return mass_above_edge(from_median) -
         (from_median + 1 < kHalfCells ? mass_above_edge(from_median + 1) : 0);
}

// Chords between exact quantiles would all lie outside the quantile function, and so widen the law.
// Each edge moves in by the mean gap of its two cells, which is 2/3 of that at their middles.
StandardHistogram::PerEdge balanced_edges(const Family& family, double shape) {
  const auto quantile = [&](double above) {
    return family.quantile(Tail::kUpper, above, {.shapes = {shape}});
  };
  std::array<double, kHalfCells + 1> exact{};
  std::array<double, kHalfCells + 1> gaps{};
  std::array<double, kHalfCells + 1> masses{};
  for (std::size_t cell = 0; cell < kHalfCells; ++cell) {
    exact[cell + 1] = quantile(mass_above_edge(cell + 1));
    masses[cell] = mass_of_cell(cell);
    gaps[cell] =
        (exact[cell] + exact[cell + 1]) / 2 - quantile(mass_above_edge(cell) - masses[cell] / 2);
  }
  StandardHistogram::PerEdge edges{};
  for (std::size_t edge = 1; edge <= kHalfCells; ++edge) {
    const double gap = (masses[edge - 1] * gaps[edge - 1] + masses[edge] * gaps[edge]) /
                       (masses[edge - 1] + masses[edge]);
    edges[kHalfCells + edge] = exact[edge] - 2 * gap / 3;
    edges[kHalfCells - edge] = -edges[kHalfCells + edge];
  }
  if (family.traits.shapes
          .empty()) {  // With the normal's own variance, distances between normals are exact.
    double variance = 0;
    for (std::size_t cell = 0; cell < kHalfCells; ++cell) {
      const double a = edges[kHalfCells + cell];
      const double b = edges[kHalfCells + cell + 1];
      variance += 2 * masses[cell] * (a * a + a * b + b * b) / 3;
    }
    for (double& edge : edges) {
      edge /= std::sqrt(variance);
    }
  }
  return edges;
}

}  // namespace

StandardHistogram::StandardHistogram(const Family& family, double shape)
    : edges(balanced_edges(family, shape)) {
  for (std::size_t cell = 0; cell < kHalfCells; ++cell) {
    densities[kHalfCells + cell + 1] = densities[kHalfCells - cell] =
        mass_of_cell(cell) / (edges[kHalfCells + cell + 1] - edges[kHalfCells + cell]);
  }
  if (!family.traits.shapes.empty()) {
    constexpr double kStep = 1e-5;
    std::ranges::transform(balanced_edges(family, shape * std::exp(kStep)), edges,
                           edge_slopes.begin(),
                           [](double moved, double edge) { return (moved - edge) / kStep; });
  }
}

HistogramMixture::HistogramMixture(std::vector<HistogramClass> members, std::size_t own)
    : classes(std::move(members)),
      own_(own),
      intervals_(classes.size() * (StandardHistogram::kCells + 1) - 1),
      cursors_(classes.size()),
      tangent_(local_parameters()) {}

void HistogramMixture::rewind() {
  for (std::size_t j = 0; j < classes.size(); ++j) {
    cursors_[j] = {.next_edge = classes[j].eta + classes[j].sigma * classes[j].law.edges[0]};
  }
}

inline void HistogramMixture::pass_edge(std::size_t j) {
  const HistogramClass& member = classes[j];
  Cursor& cursor = cursors_[j];
  const std::size_t next = ++cursor.edges_passed;
  const bool inside = next <= StandardHistogram::kCells;
  cursor.next_edge = inside ? member.eta + member.sigma * member.law.edges[next] : HUGE_VAL;
  cursor.density = inside ? member.weight / member.sigma * member.law.densities[next] : 0;
}

bool HistogramMixture::merge() {
  if (!std::ranges::all_of(classes, [](const HistogramClass& member) {
        return std::isfinite(std::abs(member.eta) + member.sigma * member.law.edges.back() +
                             member.weight / member.sigma);
      })) {
    return false;
  }
  rewind();
  auto opener = static_cast<std::size_t>(
      std::ranges::min_element(cursors_, {}, &Cursor::next_edge) - cursors_.begin());
  for (Interval& interval : intervals_) {
    interval = {cursors_[opener].next_edge, 0, 0, opener};
    pass_edge(opener);
    double end = HUGE_VAL;
    double density = 0;
    for (std::size_t j = 0; j < cursors_.size(); ++j) {
      density += cursors_[j].density;
      opener = cursors_[j].next_edge < end ? j : opener;
      end = std::min(end, cursors_[j].next_edge);
    }
    interval.width = end - interval.start;
    interval.density = density;
  }
  return true;
}

// A parameter that moves a class's mass at the speed v has ∂F = −v × its density.
void HistogramMixture::integrate(std::span<const IntervalLoad> loads, std::span<double> gradient,
                                 double weight, double* curvature) {
  std::ranges::fill(gradient, 0.0);
  rewind();
  double mass = 0;
  for (std::size_t i = 0; i < intervals_.size(); ++i) {
    const Interval& interval = intervals_[i];
    const IntervalLoad& load = loads[i];
    const double half = interval.width / 2;
    pass_edge(interval.opener);
    for (std::size_t j = 0, at = 0; j < classes.size(); ++j) {
      const auto add = [&](double at_middle, double slope) {
        tangent_[at] = at_middle;
        gradient[at++] += load.total * at_middle + load.moment * slope;
      };
      const HistogramClass& member = classes[j];
      Cursor& cursor = cursors_[j];
      const double density = cursor.density;
      const double from_eta = interval.start + half - member.eta;
      add(-density, 0);
      add(-density * from_eta, -density);
      if (own_ > 1) {
        const StandardHistogram& law = member.law;
        const auto end = std::clamp<std::size_t>(cursor.edges_passed, 1, StandardHistogram::kCells);
        const double stretch = (law.edge_slopes[end] - law.edge_slopes[end - 1]) /
                               (law.edges[end] - law.edges[end - 1]);
        add(-density * (member.sigma * law.edge_slopes[end] +
                        stretch * (from_eta - member.sigma * law.edges[end])),
            -density * stretch);
      }
      add(cursor.mass + density * half - member.weight * (mass + interval.density * half),
          density - member.weight * interval.density);
      cursor.mass += density * interval.width;
    }
    mass += interval.density * interval.width;
    if (curvature != nullptr) {
      add_outer_product(tangent_, weight * load.curvature, curvature);
    }
  }
}

void add_outer_product(std::span<const double> v, double weight, double* sums) {
  for (std::size_t a = 0; a < v.size(); sums += ++a) {
    const double factor = weight * v[a];
    for (std::size_t b = 0; b <= a && factor != 0; ++b) {
      sums[b] += factor * v[b];
    }
  }
}

}  // namespace wmlr

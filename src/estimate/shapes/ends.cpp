#include "estimate/shapes/ends.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/passes/heaps.hpp"
#include "engine/passes/values.hpp"

namespace wmlr::shapes {
namespace {

constexpr double kFewestHeapedRows = 5;

// A value on a grid holds a share of about the step over the standard deviation, at most. A heap
// has so many times that, and so many times the share of any other value that is merely popular.
constexpr double kTimesChance = 3;

}  // namespace

HeapFinder::HeapFinder(const Problem& problem, Specification specification)
    : problem_(problem), specification_(std::move(specification)) {
  const ResponseValues& values = problem.totals.values;
  if (!family_named(specification_.family).traits.has_sigma || specification_.point_mass ||
      problem.family.has_events() || specification_.rounded_to || !problem.measurement.exact()) {
    return;
  }
  if (problem.totals.smallest_remote_site == 0) {
    queries_ = {{.kind = QueryKind::kHeaps}};
  } else {
    declare({{0, values.negative ? (1 - values.at_point) / 2 : 0, values.at_point}});
  }
}

void HeapFinder::accept(std::span<const double> sums) {
  const std::vector<double> values = std::exchange(queries_, {})[0].settings;
  if (values.empty()) {
    if (std::vector<double> found = heaped_values(sums); !found.empty()) {
      queries_ = {{.kind = QueryKind::kHeaps, .settings = std::move(found)}};
    }
    return;
  }
  std::vector<Heap> heaps;
  for (std::size_t place = 0; place < values.size(); ++place) {
    heaps.push_back({values[place], sums[1 + 2 * place] / sums[0], sums[2 + 2 * place] / sums[0]});
  }
  declare(heaps);
}

// A few rows beyond a heap are typos, and do not undo it.
void HeapFinder::declare(const std::vector<Heap>& heaps) {
  const auto is_floor = [](const Heap& heap) { return heap.below <= (1 - kNearlyAll) * heap.at; };
  const auto is_ceiling = [](const Heap& heap) {
    return 1 - heap.below - heap.at <= (1 - kNearlyAll) * heap.at;
  };
  const Index y = 1 + to_index(problem_.dimensions.column(Outcome::kResponse));
  double chance = problem_.totals.values.step / std::sqrt(problem_.moments(y, y));
  for (const Heap& heap : heaps) {
    if (!is_floor(heap) && !is_ceiling(heap) && heap.value != 0) {
      chance = std::max(chance, heap.at);
    }
  }
  const double rows = problem_.totals.weight / problem_.evidence_weight;
  for (const Heap& heap : heaps) {
    if (heap.at <= kTimesChance * chance || heap.at * rows < kFewestHeapedRows) {
      continue;
    }
    if (is_floor(heap) != is_ceiling(heap)) {
      (is_floor(heap) ? specification_.lower_limit : specification_.upper_limit) = heap.value;
    } else if (!is_floor(heap)) {
      specification_.point_mass = 0;
    }
  }
}

}  // namespace wmlr::shapes

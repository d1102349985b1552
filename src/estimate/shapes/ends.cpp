#include "estimate/shapes/ends.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/passes/heaps.hpp"
#include "engine/passes/joint.hpp"
#include "engine/passes/values.hpp"
#include "engine/sites/request.hpp"
#include "estimate/session/several_responses.hpp"
#include "estimate/shapes/candidates.hpp"
#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"

namespace wmlr::shapes {
namespace {

constexpr double kFewestHeapedRows = 5;

// A value on a grid holds a share of about the step over the standard deviation, at most. A heap
// has so many times that, and so many times the share of any other value that is merely popular.
constexpr double kTimesChance = 3;

}  // namespace

HeapFinder::HeapFinder(const Problem& problem, Specification specification)
    : problem_(problem), specification_(std::move(specification)) {
  if (!family_named(specification_.family).traits.has_sigma || specification_.point_mass ||
      problem.family.has_events() || specification_.rounded_to || !problem.measurement.exact()) {
    return;
  }
  if (problem.totals.smallest_remote_site == 0) {
    query_ = {.kind = QueryKind::kHeaps};
  } else {
    query_ = {.kind = QueryKind::kEnds, .settings = {kTimesChance * problem.response_step}};
  }
}

void HeapFinder::accept(std::span<const double> sums) {
  const Query query = *std::exchange(query_, std::nullopt);
  if (query.kind == QueryKind::kEnds) {
    return declare_zeros(sums);
  }
  const std::vector<double>& values = query.settings;
  if (values.empty()) {
    std::vector<double> found = heaped_values(sums);
    if (problem_.totals.values.at_point > 0 && std::ranges::count(found, 0) == 0) {
      found.push_back(0);
    }
    if (!found.empty()) {
      query_ = {.kind = QueryKind::kHeaps, .settings = std::move(found)};
    }
    return;
  }
  std::vector<Heap> heaps;
  for (std::size_t place = 0; place < values.size(); ++place) {
    heaps.push_back({values[place], sums[1 + 2 * place] / sums[0], sums[2 + 2 * place] / sums[0]});
  }
  declare(heaps);
}

// The totals have the share of zeros, but for any that a site has hidden. So the fit goes on only
// if that is all the heaps there are, and the sites see in their own rows what the totals show.
void HeapFinder::declare_zeros(std::span<const double> ends) {
  const ResponseValues& values = problem_.totals.values;
  declare({{0, values.negative ? (1 - values.at_point) / 2 : 0, values.at_point}});
  if (ends[EndsLayout::kOtherEnd] != 0 ||
      (ends[EndsLayout::kZerosAtFloor] > 0) != specification_.lower_limit.has_value() ||
      (ends[EndsLayout::kZerosBetween] > 0) != specification_.point_mass.has_value()) {
    throw InputError(
        "the response may be heaped at a floor or a ceiling, and sites do not send its value. Give "
        "[[--lower-limit]] or [[--upper-limit]], or give [[--rounded-to 0]] to take it as exact");
  }
}

// A few rows beyond a heap are typos, and do not undo it.
void HeapFinder::declare(const std::vector<Heap>& heaps) {
  const auto is_floor = [](const Heap& heap) { return heap.below <= (1 - kNearlyAll) * heap.at; };
  const auto is_ceiling = [](const Heap& heap) {
    return 1 - heap.below - heap.at <= (1 - kNearlyAll) * heap.at;
  };
  double chance = problem_.response_step;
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

PlainModel::PlainModel(const Problem& problem, Specification measured,
                       std::vector<std::string> names)
    : problem_(problem), measured_(std::move(measured)), names_(std::move(names)) {
  for (const Problem& response : problem.responses()) {
    const Specification own = with_levels(response_in(measured_, heaps_.size()), response);
    heaps_.emplace_back(response, own);
    scales_.emplace_back(response, own);
  }
}

std::vector<Query> PlainModel::queries() const {
  std::vector<Query> all;
  for (std::size_t index = 0; index < heaps_.size(); ++index) {
    for (std::optional<Query> query : {heaps_[index].query(), scales_[index].query()}) {
      if (query && problem_.is_joint()) {
        query->columns = problem_.responses()[index].in_design;
        all.push_back(joint_query({*query}));
      } else if (query) {
        all.push_back(*query);
      }
    }
  }
  return all;
}

void PlainModel::accept(std::span<const double> sums) {
  for (std::size_t index = 0; index < heaps_.size(); ++index) {
    const auto give = [&](auto& finder) {
      if (finder.query()) {
        const std::size_t size =
            reply_size(*finder.query(), problem_.responses()[index].dimensions);
        finder.accept(std::exchange(sums, sums.subspan(size)).first(size));
      }
    };
    naming_response(problem_.is_joint() ? names_[index] : "", [&] { give(heaps_[index]); });
    give(scales_[index]);
  }
}

// A point mass is a class, which one response among several cannot have to itself.
Specification PlainModel::specification() const {
  Specification whole = measured_;
  for (std::size_t index = 0; index < heaps_.size(); ++index) {
    Specification own = heaps_[index].specification();
    if (problem_.is_joint()) {
      own.point_mass.reset();
    }
    whole = with_response(std::move(whole), index, std::move(own));
  }
  return whole;
}

}  // namespace wmlr::shapes

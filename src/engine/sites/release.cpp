#include "engine/sites/release.hpp"

#include <algorithm>
#include <utility>

namespace wmlr {
namespace {

bool fails(Judgement judgement) { return judgement >= Judgement::kFails; }

// Each count of too few people joins the nearest that passes. If none passes, all are 0.
void merge_small_counts(std::span<const Judgement> judgements, std::span<double> counts) {
  const auto passes = [&](std::size_t bin) {
    return bin < counts.size() && judgements[bin] == Judgement::kPasses;
  };
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const double count = fails(judgements[bin]) ? std::exchange(counts[bin], 0) : 0;
    for (std::size_t gap = 1; count != 0 && gap < counts.size(); ++gap) {
      const bool below = gap <= bin && passes(bin - gap);
      if (below || passes(bin + gap)) {
        counts[below ? bin - gap : bin + gap] += count;
        break;
      }
    }
  }
}

}  // namespace

Release::Release(const Disclosure& disclosure, std::span<const Support> supports,
                 std::vector<Judgement> judgements)
    : disclosure_(disclosure), supports_(supports), judgements_(std::move(judgements)) {}

std::optional<std::size_t> Release::obstacle() const {
  std::optional<std::size_t> found;
  for (std::size_t place = 0; place < supports_.size(); ++place) {
    const Weighting* weighting = supports_[place].weighting;
    if (!fails(judgements_[place]) || weighting == nullptr || weighting->leave_out ||
        weighting->erase) {
      continue;
    }
    if (supports_[place].counts_people()) {
      return place;
    }
    found = found.value_or(place);
  }
  return found;
}

std::vector<const Weighting*> Release::failed_weightings() const {
  std::vector<const Weighting*> failed;
  for (std::size_t place = 0; place < supports_.size(); ++place) {
    const Weighting* weighting = supports_[place].weighting;
    if (fails(judgements_[place]) && weighting != nullptr &&
        (failed.empty() || failed.back() != weighting)) {
      failed.push_back(weighting);
    }
  }
  return failed;
}

void Release::prepare(Query& query) const {
  for (const Weighting* weighting : failed_weightings()) {
    if (weighting->leave_out) {
      weighting->leave_out(query);
    }
  }
}

std::optional<Release::Jitter> Release::jitter() const {
  std::optional<Jitter> found;
  for (std::size_t place = 0; place < supports_.size(); ++place) {
    const Support& support = supports_[place];
    if (judgements_[place] == Judgement::kFailsHere && support.weighting != nullptr &&
        support.weighting->jittered && support.weighting->jittered->size > 0) {
      found = {*support.weighting->jittered, std::max(support.largest, found ? found->doubt : 0)};
    }
  }
  return found;
}

void Release::finish(std::span<double> sums) const {
  const std::vector<double> exact(sums.begin(), disclosure_.blur ? sums.end() : sums.begin());
  for (const Weighting* weighting : failed_weightings()) {
    if (weighting->erase) {
      weighting->erase(sums);
    }
  }
  const auto counts = std::ranges::count(supports_, nullptr, &Support::weighting);
  const std::span of_counts = std::span(judgements_).last(static_cast<std::size_t>(counts));
  for (std::size_t first = 0; const Entries& tally : disclosure_.tallies) {
    merge_small_counts(of_counts.subspan(std::exchange(first, first + tally.size), tally.size),
                       sums.subspan(tally.first, tally.size));
  }
  if (disclosure_.blur) {
    disclosure_.blur(exact, std::ranges::any_of(of_counts, fails), sums);
  }
}

}  // namespace wmlr

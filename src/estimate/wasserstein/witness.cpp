#include "estimate/wasserstein/witness.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wmlr::wasserstein {

WitnessSearch::WitnessSearch(const Problem& problem, const Problem& unconstrained, std::size_t most,
                             MakeSearch make_search)
    : unconstrained_(unconstrained),
      k_(problem.options.k),
      most_(most),
      make_search_(std::move(make_search)) {
  searches_.push_back(make_search_(problem, k_));
}

bool WitnessSearch::done() const { return searches_.back()->done(); }

bool WitnessSearch::refused() const {
  return std::ranges::any_of(searches_, [](const auto& search) { return search->refused(); });
}

void WitnessSearch::add_queries(std::vector<Query>& queries) {
  searches_.back()->add_queries(queries);
}

void WitnessSearch::report(Progress& progress) const { searches_.front()->report(progress); }

bool WitnessSearch::last_is_best() const {
  return searches_.size() == 1 || searches_.back()->score().value_or(HUGE_VAL) <
                                      searches_.rbegin()[1]->score().value_or(HUGE_VAL);
}

void WitnessSearch::accept(std::span<const double>& sums) {
  Solver& last = *searches_.back();
  last.accept(sums);
  if (searches_.size() > 1) {
    const Solver& before = *searches_.rbegin()[1];
    last.set_score_to_beat(before.score().value_or(HUGE_VAL));
  }
  if (last.done() && last_is_best() && k_ + searches_.size() <= most_) {
    searches_.push_back(make_search_(unconstrained_, k_ + searches_.size()));
  }
}

double WitnessSearch::gain_of_one_more() const {
  const std::optional<double> fewer = searches_[0]->score();
  const std::optional<double> more = searches_.size() > 1 ? searches_[1]->score() : std::nullopt;
  return fewer && more ? *fewer - *more : 0;
}

std::optional<Solution> WitnessSearch::witness() const {
  const bool overshot = searches_.size() > 2 && !last_is_best();
  return searches_.rbegin()[overshot ? 1 : 0]->solution();
}

}  // namespace wmlr::wasserstein

#include "estimate/search/range.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/search/subsample.hpp"
#include "estimate/search/tuning.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

// Small data is quick, so there each k gets the search that it would get alone. But a surplus class
// with no noise parameter of its own, as in Poisson counts, lies on a long ridge at any size, and
// quadrature is never quick.
// On large data arithmetic is the cost, so a k waits to learn what it has to beat. Across
// organisations rounds are the cost, so all run at once.
RangeOfK::RangeOfK(const Problem& problem, std::vector<std::unique_ptr<Solver>> solvers,
                   bool in_full, const SearchRules& rules)
    : solvers_(std::move(solvers)),
      first_k_(problem.options.k),
      in_full_(in_full),
      competes_(rules.competition && !in_full &&
                (problem.totals.rows > tuning::kSmallRows || !rules.small_ranges_in_full ||
                 problem.family.own_parameters() == 0 ||
                 problem.outline(QueryKind::kGradient, 1).needs_quadrature())),
      in_turn_(rules.turns && competes_ && problem.totals.smallest_remote_site == 0 &&
               first_fraction(problem, 2) < 1) {}

void RangeOfK::add(std::unique_ptr<Solver> solver) {
  solvers_.push_back(std::move(solver));
  if (competes_) {
    pass_on_scores();
  }
}

// As many solvers share a round as fit in it. The others wait.
void RangeOfK::add_queries(Request& request) {
  constexpr std::size_t kFullReply = kMaxReplySize / 8;
  asked_.clear();
  // A score decides what a solver asks, so it must not change while the sums are under way.
  for (std::size_t k = first_k_; !in_full_ && k < first_k_ + solvers_.size(); ++k) {
    solvers_[k - first_k_]->set_rival_score(rival_scores_[std::min(k, rival_scores_.size() - 1)]);
  }
  for (std::size_t index = 0; index < solvers_.size(); ++index) {
    Solver& solver = *solvers_[index];
    if (in_turn_ && !asked_.empty()) {
      break;
    }
    if (index > 0 && (competes_ || asked_.empty())) {
      grow(index);
    }
    if (!solver.done() && request.reply_size() < kFullReply) {
      solver.add_queries(request.queries);
      asked_.push_back(&solver);
    }
  }
}

void RangeOfK::accept(std::span<const double> sums) {
  for (Solver* solver : asked_) {
    solver->accept(sums);
  }
  if (competes_) {
    pass_on_scores();
  }
}

void RangeOfK::set_rival_scores(std::vector<double> scores) { rival_scores_ = std::move(scores); }

bool RangeOfK::stop_competing() {
  for (const auto& solver : solvers_) {
    solver->set_score_to_beat(HUGE_VAL);
  }
  const bool had_rivals = std::isfinite(std::ranges::min(rival_scores_));
  rival_scores_ = {HUGE_VAL};
  return std::exchange(competes_, false) || had_rivals;
}

std::vector<RefusedFit> RangeOfK::refused_fits() const {
  std::vector<RefusedFit> fits;
  for (const auto& solver : solvers_) {
    fits.push_back({first_k_ + fits.size(), solver->refused_score(), solver->refused()});
  }
  return fits;
}

// The sites' limits hide where a refused climb would have ended, so it counts if it had come close.
// So does a k whose starts were mostly refused, up to the next beyond the best.
void RangeOfK::require_no_refused_rival() const {
  std::vector<double> scores;
  for (const auto& solver : solvers_) {
    const std::optional<Solution> solution = solver->solution();
    scores.push_back(solution ? solution->score.value_or(solver->score().value_or(0)) : HUGE_VAL);
  }
  const auto best = to_size(std::ranges::min_element(scores) - scores.begin());
  for (const auto [k, score, unknown] : refused_fits()) {
    const std::size_t index = k - first_k_;
    if ((unknown && (in_full_ || index <= best + 1)) ||
        score < scores[in_full_ ? index : best] + tuning::kRefusedRival) {
      throw WithheldError(fmt::format("{}, with k = {}", kRefusedBySite, k));
    }
  }
}

void RangeOfK::pass_on_scores() {
  double least = HUGE_VAL;
  for (const auto& solver : solvers_) {
    solver->set_score_to_beat(least);
    least = std::min(least, solver->score().value_or(HUGE_VAL));
  }
}

void RangeOfK::grow(std::size_t index) {
  if (const std::optional<Solution> smaller = solvers_[index - 1]->solution()) {
    solvers_[index]->grow_from(*smaller);
  }
}

}  // namespace wmlr

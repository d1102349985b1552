// One start, iterated by one rule toward a maximum of its objective.
//
// Each round gives the rule's step. The move taken is Anderson's extrapolation where that leads
// uphill, and otherwise the step, stretched further each time as it crosses a plateau. A move that
// lowers the objective is taken back in favour of the plain step, and a plain step that does so is
// shortened from then on. So no rule ever descends. A climb that has not ended after many rounds is
// on a ridge, and goes on by quasi-Newton moves.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/passes/query.hpp"
#include "estimate/optimize/anderson.hpp"
#include "estimate/optimize/evaluation.hpp"
#include "estimate/optimize/gram_memory.hpp"
#include "estimate/optimize/problem.hpp"
#include "estimate/optimize/quasi_newton.hpp"
#include "estimate/optimize/update_rule.hpp"

namespace wmlr {

// The log-likelihood of some of the rows, plain or bounded.
struct Target {
  double fraction = 1;
  bool bounded = false;          // Less its penalty, and with no σ finer than the response's grid.
  Matrix log_sigma_floors = {};  // If given: a row for each response, and a column for each class.
  Parameters pinned = {};        // If given: the entries that stay as they are here, or else NaN.
};

// Whether EM's Gram matrices are most of a round's cost, and the rows so many that a rough copy of
// them does as well.
bool can_spare_grams(const Problem& problem, std::size_t k);

class Climb {
 public:
  Climb(const Problem& problem, const UpdateRule& rule, const Parameters& start, Target target);

  Query query() const;
  std::size_t reply_size() const;
  void accept(std::span<const double> sums);

  // Goes on from the present model, under another rule or on other rows.
  void resume(const UpdateRule& rule, double fraction);

  // Spends its first rounds on fitting each of the known classes.
  void follow_labels();

  // Goes on to the plain maximum on the same rows, with what it has learnt of the curvature.
  void drop_penalty();

  const UpdateRule& rule() const { return *rule_; }
  std::size_t rounds() const { return rounds_; }
  bool failed() const { return failed_; }  // A class emptied, or a sum was not finite.
  bool emptied() const;
  bool refused() const { return refused_; }  // It failed because a site withheld its sums.

  // The last model that was accepted, and what its round found.
  Parameters theta() const { return accepted_.leftCols(k_); }
  double log_likelihood() const { return log_likelihood_; }
  double value() const { return value_; }  // Of the objective.
  const RowVector& mass() const { return mass_; }
  const RowVector& unit_mass() const { return unit_mass_; }
  const std::vector<Iteration>& history() const { return history_; }

  // Where that model's move leads.
  Parameters next_theta() const { return point_.leftCols(k_); }

  // The longer of that model's step and move, each parameter in its own scale.
  double change() const { return change_; }

  // The mean gain in the objective, per distinct row's weight, over the last few accepted rounds;
  // infinite before there are any.
  double recent_gain(std::size_t rounds) const;

 private:
  Query outline() const;  // The rule's query without its numbers.
  QueryKind pending_kind() const;
  void take(std::span<const double> sums);
  Matrix floors() const;
  bool retreats(double fall);
  Matrix plain_move(double length) const;
  bool on_a_ridge() const;
  Matrix ridge_move(const Evaluation& at);
  Matrix choose_move(const Evaluation& at);
  void go(const Matrix& move);
  double own_scale_length(const Matrix& change) const;
  void record(const Evaluation& at);

  const Problem* problem_;
  const UpdateRule* rule_ = nullptr;
  const UpdateRule* after_labels_ = nullptr;
  Index k_;
  Target target_;

  Matrix point_;  // The state in the pending query.
  Matrix accepted_;
  Proposal proposal_;  // From there.
  Anderson anderson_;
  QuasiNewton quasi_newton_;
  double reach_ = 0;  // The length of its last move.
  bool extrapolated_ = false;
  double damping_ = 1;
  double stretch_ = 1;
  GramMemory grams_;
  Parameters grams_at_;

  double log_likelihood_ = 0;
  double value_ = 0;
  std::vector<double> values_;
  double change_ = 0;
  RowVector mass_;
  RowVector unit_mass_;
  std::vector<Iteration> history_;
  std::size_t rounds_ = 0;
  std::size_t refusals_ = 0;
  bool failed_ = false;
  bool refused_ = false;
};

}  // namespace wmlr

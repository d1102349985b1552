// The best fit so far of each shape at each k, and the choice among them.
//
// The lowest score wins, but for these rules.
//
// A shape is only ever close to the truth, and with enough rows more classes gain from what it
// leaves. Such a class gains little for each of its own rows: in simulations 0.01 to 0.03 in
// log-likelihood, where a real one gains 0.12 or more. So more classes must gain kLeastGain for
// each row that they take, or else more in all than the shape of the fewer classes did.
// More classes that have a shape are the best of many tries, so they need a clear lead too.
//
// The lognormal, gamma and beta laws have no parameter for their tails, and get heavier ones from a
// wide class around a narrow one. Where such a law was added, that class is not counted.
//
// With a class formula, classes can divide a predictor's range among them, and so mimic any curve.
// It must gain kLeastGain for every row.
//
// The skewed law can put a sharp edge at the last row, which gains more by chance than its two
// parameters pay. So it has a standard normal prior on its skew and on the log of its tail. The
// flat law has two such edges, and pays as much. So does a beta law whose ends come from the rows.
//
// A shape costs the reader something too. Among the shapes that lead to the same k, one that adds
// to the model, and above all one that changes the units of its coefficients, needs a clear lead.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "estimate/search/solver.hpp"
#include "wmlr/model.hpp"

namespace wmlr::shapes {

struct Standing {
  Standing(Specification of_shape, std::shared_ptr<const Problem> of_problem, const Solution& fit);

  Specification shape;
  std::shared_ptr<const Problem> problem;
  Parameters theta;
  std::size_t k;
  double score;                // On the scale of BIC.
  std::vector<double> shares;  // Of the rows or groups, from the largest class down.
  double handicap = 0;         // Of a law with edges, or of a class formula.
  double burden = 0;           // The lead that its shape needs over the simplest one.

  double rank() const { return score + handicap; }  // Lower is better.
};

class Standings {
 public:
  Standings(Specification written, Specification plain, double min_class_size);

  // It replaces any earlier fit of the same shape and k. Classes with a shape need enough rows.
  void record(Standing standing);
  void forget(const Specification& shape, std::optional<std::size_t> k = {});

  bool empty() const { return all_.empty(); }
  const Specification& plain() const { return plain_; }
  const Standing* find(const Specification& shape, std::size_t k) const;
  const Standing* best(std::size_t k) const;  // By its rank alone.

  // The best of the k that wins, and the simplest that would also make it win. At least one fit
  // must have been recorded.
  const Standing& leader() const;
  const Standing& chosen() const;

  // A k beyond the leader's is worth trying in other shapes only if its rank is below this.
  double reach(std::size_t k) const;

  // A fit of this k with a higher score can neither lead, nor be chosen as simpler than its best.
  double score_of_interest(const Specification& shape, std::size_t k) const;

  // For each k from 0 up: the best rank of any smaller k, per row of evidence, unless a plain fit
  // has it. The last holds for every further k too.
  std::vector<double> rivals_of_plain() const;

  // The k around which the plain model deserves a search: the leader's, or its own best while its
  // further classes gain fast enough to overtake the leader.
  std::size_t promising_plain_k() const;

  // Given the classes, responses are independent, so steps that each change one of them gain about
  // their sum. This takes every response's best step from a shape, by rank with or without burden.
  Specification best_steps_together(const Specification& from, std::size_t k, bool burdened) const;

  // Whether these further classes have the lower score, but gain too little to count.
  bool gains_too_little(const Standing& more, const Standing& fewer) const;

  std::vector<ShapeRow> rows() const;

 private:
  bool has_fixed_tails(const Standing& standing) const;
  double burden(const Specification& shape) const;
  double price_of_dividing(const Specification& shape, const Problem& problem) const;
  bool is_too_small(const Standing& standing) const;
  std::size_t largest_k() const;

  Specification written_;
  Specification plain_;
  double min_class_size_;
  std::vector<Standing> all_;
};

// A start for another shape. Whitened parameters mean nearly the same under any family and link,
// so the lines, noise levels and weights carry over as they are.
Parameters carried_over(const Problem& source, const Parameters& fit, const Problem& to);
inline Parameters carried_over(const Standing& from, const Problem& to) {
  return carried_over(*from.problem, from.theta, to);
}

}  // namespace wmlr::shapes

// The best fit so far of each shape at each k, and the choice among them.
//
// The lowest score wins, but for two rules.
//
// A shape is only ever close to the truth, and with enough rows more classes gain from what it
// leaves. Such a class gains little for each of its own rows: in simulations 0.01 to 0.03 in
// log-likelihood, where a real one gains 0.12 or more. So more classes must gain kLeastGain for
// each row that they take, or else more in all than the shape of the fewer classes did.
//
// Many shapes are tried, and the best of them gains something by chance. A shape costs the reader
// something too, above all if it changes the units of the coefficients. So each option that it adds
// carries a handicap.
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
  double handicap = 0;

  double rank() const { return score + handicap; }  // Lower is better.
};

class Standings {
 public:
  Standings(Specification plain, double min_class_size);

  // It replaces any earlier fit of the same shape and k.
  void record(Standing standing);
  void forget(const Specification& shape);

  const Specification& plain() const { return plain_; }
  const Standing* find(const Specification& shape, std::size_t k) const;
  const Standing* best(std::size_t k) const;

  // The best of the k that wins. At least one fit must have been recorded.
  const Standing& leader() const;

  // The k around which the plain model deserves a search: the leader's, or its own best while its
  // further classes gain fast enough to overtake the leader.
  std::size_t promising_plain_k() const;

  // Whether these further classes have the lower score, but gain too little to count.
  bool gains_too_little(const Standing& more, const Standing& fewer) const;

  std::vector<ShapeRow> rows(const Specification& written) const;

 private:
  bool beats(const Standing& more, const Standing& fewer) const;
  bool is_too_small(const Standing& standing) const;
  std::size_t largest_k() const;

  Specification plain_;
  double min_class_size_;
  std::vector<Standing> all_;
};

// A start for another shape. Whitened parameters mean nearly the same under any family and link,
// so the lines, noise levels and weights carry over as they are.
Parameters carried_over(const Standing& from, const Problem& to);

}  // namespace wmlr::shapes

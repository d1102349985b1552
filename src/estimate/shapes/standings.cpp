#include "estimate/shapes/standings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "estimate/inference/criteria.hpp"
#include "estimate/search/budget.hpp"
#include "estimate/shapes/candidates.hpp"

namespace wmlr::shapes {
namespace {

constexpr double kLeastGain = 0.06;

// All further plain classes are taken to gain at most so many times what the last two did.
constexpr double kHopedGains = 2;

// The score's penalty guards plain classes on few rows. With a shape as well, they fit anything.
constexpr double kRowsPerParameter = 5;

// In the score. A lead of 6 in BIC is what Kass and Raftery (1995) call strong evidence.
constexpr double kLeadForAnOption = 6;
constexpr double kLeadForOtherUnits = kDecisiveBic;

// The share of the rows that must move to turn the one list of classes into the other.
double share_moved(const Standing& more, const Standing& fewer) {
  double moved = 0;
  for (std::size_t j = 0; j < more.k; ++j) {
    moved += std::max(0.0, more.shares[j] - (j < fewer.k ? fewer.shares[j] : 0));
  }
  return moved;
}

}  // namespace

Standing::Standing(Specification of_shape, std::shared_ptr<const Problem> of_problem,
                   const Solution& fit)
    : shape(std::move(of_shape)),
      problem(std::move(of_problem)),
      theta(fit.theta),
      k(to_size(problem->components(theta))),
      score(fit.score.value_or(HUGE_VAL) * problem->evidence_weight) {
  const RowVector& mass = problem->totals.grouped ? fit.unit_mass : fit.mass;
  for (std::size_t j = 0; j < k; ++j) {
    shares.push_back(mass[to_index(j)] / mass.sum());
  }
  std::ranges::sort(shares, std::greater());
  if (&problem->family == &skewed_family()) {
    handicap = theta.col(0).segment(problem->shape_row(), problem->family_shapes()).squaredNorm();
  }
}

Standings::Standings(Specification written, Specification plain, double min_class_size)
    : written_(std::move(written)), plain_(std::move(plain)), min_class_size_(min_class_size) {}

void Standings::record(Standing standing) {
  const Problem& problem = *standing.problem;
  if (standing.k > 1 && standing.shape != plain_ &&
      problem.totals.weight / problem.evidence_weight <
          kRowsPerParameter * static_cast<double>(problem.free_parameters(standing.k))) {
    return;
  }
  std::erase_if(all_, [&standing](const Standing& earlier) {
    return earlier.k == standing.k && earlier.shape == standing.shape;
  });
  all_.push_back(std::move(standing));
}

void Standings::forget(const Specification& shape) {
  std::erase_if(all_, [&shape](const Standing& standing) { return standing.shape == shape; });
}

const Standing* Standings::find(const Specification& shape, std::size_t k) const {
  const auto found = std::ranges::find_if(
      all_, [&](const Standing& other) { return other.k == k && other.shape == shape; });
  return found == all_.end() ? nullptr : &*found;
}

const Standing* Standings::best(std::size_t k) const {
  const auto rank = [this](const Standing& of) { return std::pair(is_too_small(of), of.rank()); };
  const Standing* best = nullptr;
  for (const Standing& other : all_) {
    if (other.k == k && (best == nullptr || rank(other) < rank(*best))) {
      best = &other;
    }
  }
  return best;
}

bool Standings::is_too_small(const Standing& standing) const {
  const double of_all = min_class_size_ < 1 ? 1 : standing.problem->totals.units;
  return standing.shares.back() * of_all < min_class_size_;
}

std::size_t Standings::largest_k() const { return std::ranges::max(all_, {}, &Standing::k).k; }

bool Standings::gains_too_little(const Standing& more, const Standing& fewer) const {
  const Standing* plain = find(plain_, fewer.k);
  if (more.rank() >= fewer.rank() || plain == nullptr) {
    return false;
  }
  // Each class pays the price of its parameters or the least gain, and not both.
  const Problem& problem = *more.problem;
  const double price = static_cast<double>(more.k - fewer.k) * problem.evidence_weight *
                       price_of_one_more(problem, fewer.k);
  const double gain = (fewer.score - more.score + price) / 2;
  return gain < std::min(kLeastGain * problem.totals.units * share_moved(more, fewer),
                         (plain->score - fewer.score) / 2);
}

bool Standings::beats(const Standing& more, const Standing& fewer) const {
  return more.rank() < fewer.rank() && !is_too_small(more) && !gains_too_little(more, fewer);
}

const Standing& Standings::leader() const {
  const Standing* leader = best(std::ranges::min(all_, {}, &Standing::k).k);
  for (std::size_t k = leader->k + 1; k <= largest_k(); ++k) {
    if (const Standing* more = best(k); more != nullptr && beats(*more, *leader)) {
      leader = more;
    }
  }
  return *leader;
}

std::size_t Standings::promising_plain_k() const {
  const Standing* best_plain = nullptr;
  for (const Standing& other : all_) {
    if (other.shape == plain_ && (best_plain == nullptr || other.score < best_plain->score)) {
      best_plain = &other;
    }
  }
  const Standing& first = leader();
  if (best_plain == nullptr) {
    return first.k;
  }
  const Standing* earlier = best_plain->k > 2 ? find(plain_, best_plain->k - 2) : nullptr;
  const bool may_overtake =
      earlier == nullptr ||
      best_plain->score - kHopedGains * (earlier->score - best_plain->score) < first.rank();
  return may_overtake ? std::max(first.k, best_plain->k) : first.k;
}

const Standing& Standings::chosen() const {
  const Standing& first = leader();
  const auto burdened = [this](const Standing& of) {
    const bool other_units = !have_one_link(of.shape, plain_);
    const bool measured = Measurement::of(written_).exact() && !Measurement::of(of.shape).exact();
    const std::size_t options = added_options(plain_, of.shape).size() + (measured ? 1 : 0);
    return of.rank() + (other_units ? kLeadForOtherUnits - kLeadForAnOption : 0) +
           kLeadForAnOption * static_cast<double>(options);
  };
  const auto would_win = [&](const Standing& fit) {
    return std::ranges::none_of(all_, [&](const Standing& other) {
      return other.k != fit.k && other.rank() < fit.rank() && other.rank() >= first.rank();
    });
  };
  const Standing* simplest = &first;
  for (const Standing& other : all_) {
    if (other.k == first.k && burdened(other) < burdened(*simplest) && !is_too_small(other) &&
        would_win(other)) {
      simplest = &other;
    }
  }
  return *simplest;
}

std::vector<ShapeRow> Standings::rows() const {
  const Standing& winner = chosen();
  std::vector<ShapeRow> table;
  for (std::size_t k = 1; k <= largest_k(); ++k) {
    if (const Standing* fit = k == winner.k ? &winner : best(k)) {
      const Standing* plain = find(plain_, k);
      table.push_back({k, plain == nullptr ? std::nullopt : std::optional(plain->score), fit->score,
                       added_options(written_, fit->shape),
                       k > winner.k && gains_too_little(*fit, leader())});
    }
  }
  return table;
}

Parameters carried_over(const Standing& from, const Problem& to) {
  const Problem& source = *from.problem;
  const Parameters known = source.regressions(from.theta);
  const bool same_family = &source.family == &to.family;
  const double ratio =
      source.family.traits.link == to.family.traits.link ? source.scale / to.scale : 1;
  Parameters theta = to.pooled(known.cols());
  const Index lines =
      source.terms() == to.terms() ? to.terms() : std::min(source.basis.own, to.basis.own);
  theta.topRows(lines) = ratio * known.topRows(lines);
  if (source.family.traits.has_sigma) {
    theta.row(to.sigma_row()) = known.row(source.sigma_row()).array() + std::log(ratio);
  }
  const auto carry = [&](Index from_row, Index from_rows, Index to_row, Index to_rows) {
    if (from_rows == to_rows) {
      theta.middleRows(to_row, to_rows) = known.middleRows(from_row, from_rows);
    }
  };
  if (same_family) {
    carry(source.shape_row(), source.family_shapes(), to.shape_row(), to.family_shapes());
  }
  if (source.family.traits.link == to.family.traits.link) {  // An intercept's entry comes first.
    const Index entries = std::min(source.effect_entries(), to.effect_entries());
    for (Index j = 0; j < known.cols(); ++j) {
      theta.col(j).segment(to.effect_row(), entries) =
          known.col(j).segment(source.effect_row(), entries) * source.effect_unit(known, j) /
          to.effect_unit(theta, j);
    }
  }
  carry(source.sigma_slope_row(), source.sigma_slopes(), to.sigma_slope_row(), to.sigma_slopes());
  carry(source.class_row(), source.class_terms(), to.class_row(), to.class_terms());
  return to.map.constrained(to.with_point_mass(theta));
}

}  // namespace wmlr::shapes

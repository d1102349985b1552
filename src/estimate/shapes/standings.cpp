#include "estimate/shapes/standings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "estimate/inference/criteria.hpp"
#include "estimate/optimize/joint_problem.hpp"
#include "estimate/search/budget.hpp"
#include "estimate/shapes/differences.hpp"
#include "model/formula/responses.hpp"
#include "model/formula/shape_options.hpp"

namespace wmlr::shapes {
namespace {

constexpr double kLeastGain = 0.06;

// All further plain classes are taken to gain at most so many times what the last two did.
constexpr double kHopedGains = 2;

// The score's penalty guards plain classes on few rows. With a shape as well, they fit anything.
constexpr double kRowsPerParameter = 5;

// About what the skewed law pays at its shortest tail, for that and for its second parameter.
constexpr double kHandicapOfTwoEdges = 11;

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

// Noise that changes a thousandfold across one term has closed in on a few tied rows.
bool has_collapsed(const Standing& fit) {
  constexpr double kMostNoiseRatio = 1000;
  return std::ranges::any_of(fit.problem->responses(), [&fit](const Problem& response) {
    const ParameterFormula* noise = response.formula_of(response.sigma_row());
    if (noise == nullptr) {
      return false;
    }
    const Matrix slopes = response.part_of(fit.theta)(noise->slope_rows(), Eigen::indexing::all);
    return (Matrix(noise->contrasts * slopes).array().abs() > std::log(kMostNoiseRatio)).any();
  });
}

// The classes that are wider than another, and have its line within one σ of their own.
std::size_t classes_around_another(const Standing& fit) {
  const Problem& problem = *fit.problem;
  const Parameters lines = problem.regressions(fit.theta).topRows(problem.terms());
  const RowVector sigmas = problem.sigmas(problem.regressions(fit.theta));
  std::size_t count = 0;
  for (Index j = 0; j < lines.cols(); ++j) {
    const RowVector gaps = (lines.colwise() - lines.col(j)).colwise().norm();
    count += (sigmas.array() < sigmas[j] && gaps.array() < sigmas[j]).any() ? 1 : 0;
  }
  return count;
}

double handicap_of_edges(const Problem& response, const Parameters& theta) {
  if (&response.family == &skewed_family()) {
    return theta.col(0).segment(response.shape_row(), response.family_shapes()).squaredNorm();
  }
  return &response.family == &flat_family() || !is_usual(response.family.traits.variant.scale)
             ? kHandicapOfTwoEdges
             : 0;
}

double rows_of_evidence(const Problem& problem) {
  double weight = 0;
  for (const Problem& response : problem.responses()) {
    weight += response.totals.weight;
  }
  return weight / problem.evidence_weight;
}

// The lead that one response's shape needs over the simplest one. The top of a short scale may be
// only the largest count, so against that a count family needs none.
double burden_of(const Specification& written, const Specification& plain,
                 const Specification& shape) {
  const bool other_units = !have_one_link(shape, plain);
  const bool measured = Measurement::of(written).exact() && !Measurement::of(shape).exact();
  const bool lifts_ceiling =
      plain.upper_limit && family_named(shape.family).traits.domain == Domain::kCounts;
  const std::size_t options = added_options(plain, shape).size() + (measured ? 1 : 0);
  return kLeadForAnOption * static_cast<double>(options) +
         (other_units ? kLeadForOtherUnits - kLeadForAnOption : 0) -
         (lifts_ceiling ? kLeadForOtherUnits : 0);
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
  for (const Problem& response : problem->responses()) {
    handicap += handicap_of_edges(response, response.part_of(theta));
  }
}

Standings::Standings(Specification written, Specification plain, double min_class_size)
    : written_(std::move(written)), plain_(std::move(plain)), min_class_size_(min_class_size) {}

void Standings::record(Standing standing) {
  const Problem& problem = *standing.problem;
  if (standing.k > 1 && standing.shape != plain_ &&
      rows_of_evidence(problem) <
          kRowsPerParameter * static_cast<double>(problem.free_parameters(standing.k))) {
    return;
  }
  if (differ_in(&Specification::sigma_formula, standing.shape, plain_) && has_collapsed(standing)) {
    return forget(standing.shape, standing.k);
  }
  standing.handicap += price_of_dividing(standing.shape, problem);
  standing.burden = burden(standing.shape);
  std::erase_if(all_, [&standing](const Standing& earlier) {
    return earlier.k == standing.k && earlier.shape == standing.shape;
  });
  all_.push_back(std::move(standing));
}

void Standings::forget(const Specification& shape, std::optional<std::size_t> k) {
  std::erase_if(all_, [&](const Standing& standing) {
    return standing.shape == shape && standing.k == k.value_or(standing.k);
  });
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

// Normal noise has the t and skewed laws as rivals, and a family that the user names is theirs.
// With a class formula, classes around one line still differ in where they lie.
bool Standings::has_fixed_tails(const Standing& standing) const {
  const Family::Traits& law = standing.problem->family.traits;
  return !standing.problem->is_joint() && standing.shape.class_formula.empty() &&
         standing.shape.family != written_.family && law.has_sigma && law.shapes.empty();
}

bool Standings::gains_too_little(const Standing& more, const Standing& fewer) const {
  const Standing* plain = find(plain_, fewer.k);
  if (more.rank() >= fewer.rank() || plain == nullptr) {
    return false;
  }
  if (more.shape != plain_ && more.rank() > fewer.rank() - kLeadForAnOption) {
    return true;
  }
  if (has_fixed_tails(more) && more.k - classes_around_another(more) <= fewer.k) {
    return true;
  }
  // Each class pays the price of its parameters or the least gain, and not both.
  const Problem& problem = *more.problem;
  const double price = static_cast<double>(more.k - fewer.k) * problem.evidence_weight *
                       price_of_one_more(problem, fewer.k);
  const double gain = (fewer.score - more.score + price) / 2;
  return gain < std::min(kLeastGain * problem.totals.units * share_moved(more, fewer),
                         (plain->score - fewer.score) / 2);
}

const Standing& Standings::leader() const {
  const Standing* leader = best(std::ranges::min(all_, {}, &Standing::k).k);
  double lowest = leader->rank();  // Classes that add nothing to fewer cannot win where those lost.
  for (std::size_t k = leader->k + 1; k <= largest_k(); ++k) {
    if (const Standing* more = best(k);
        more != nullptr && !is_too_small(*more) && more->rank() < lowest) {
      lowest = more->rank();
      leader = gains_too_little(*more, *leader) ? leader : more;
    }
  }
  return *leader;
}

double Standings::reach(std::size_t k) const {
  const Standing& first = leader();
  const double weight = first.problem->evidence_weight;
  return k <= first.k ? HUGE_VAL
                      : weight * out_of_reach_above(*first.problem, first.k, first.rank() / weight);
}

double Standings::score_of_interest(const Specification& shape, std::size_t k) const {
  const Standing* to_beat = best(k);
  const double rank = to_beat == nullptr
                          ? HUGE_VAL
                          : to_beat->rank() + std::max(0.0, to_beat->burden - burden(shape));
  return std::min(rank, reach(k)) - price_of_dividing(shape, *leader().problem);
}

double Standings::burden(const Specification& shape) const {
  double sum = 0;
  for (std::size_t index = 0; index < response_count(shape); ++index) {
    sum += burden_of(response_in(written_, index), response_in(plain_, index),
                     response_in(shape, index));
  }
  return sum;
}

Specification Standings::best_steps_together(const Specification& from, std::size_t k,
                                             bool burdened) const {
  const auto rank = [burdened](const Standing& of) {
    return of.rank() + (burdened ? of.burden : 0);
  };
  Specification together = from;
  for (std::size_t index = 0; index < response_count(from); ++index) {
    const Specification own = response_in(from, index);
    const Standing* best = nullptr;
    for (const Standing& other : all_) {
      if (other.k == k && (best == nullptr || rank(other) < rank(*best)) &&
          with_response(other.shape, index, own) == from) {
        best = &other;
      }
    }
    if (best != nullptr) {
      together = with_response(std::move(together), index, response_in(best->shape, index));
    }
  }
  return together;
}

double Standings::price_of_dividing(const Specification& shape, const Problem& problem) const {
  const bool divides = shape.class_formula != plain_.class_formula && !shape.point_mass;
  return divides ? 2 * kLeastGain * problem.totals.units : 0;
}

std::vector<double> Standings::rivals_of_plain() const {
  std::vector<double> ranks{HUGE_VAL};
  const Standing* lowest = nullptr;
  for (std::size_t k = 0; !empty() && k <= largest_k(); ++k) {
    if (const Standing* fit = best(k);
        fit != nullptr && (lowest == nullptr || fit->rank() < lowest->rank())) {
      lowest = fit;
    }
    ranks.push_back(lowest == nullptr || lowest->shape == plain_
                        ? HUGE_VAL
                        : lowest->rank() / lowest->problem->evidence_weight);
  }
  return ranks;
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
  const auto burdened = [](const Standing& of) { return of.rank() + of.burden; };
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

Parameters carried_over(const Problem& source, const Parameters& fit, const Problem& to) {
  if (to.is_joint()) {
    return by_parts(to, [&](const Problem& part) {
      const Problem& own = source.parts[index_of(to, part)];
      return carried_over(own, own.part_of(fit), part);
    });
  }
  const Parameters known = source.regressions(fit);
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
  carry(source.slope_row(), source.slopes(), to.slope_row(), to.slopes());
  carry(source.class_row(), source.class_terms(), to.class_row(), to.class_terms());
  return to.map.constrained(to.with_point_mass(theta));
}

}  // namespace wmlr::shapes

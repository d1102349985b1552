#include "optimize/climb.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace wmlr {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEmptyRows = 1e-6;
constexpr double kLeastDamping = 1e-6;
constexpr double kDampingRecovery = 1.1;
constexpr double kLongestExtrapolation = 2;
constexpr double kStretchGrowth = 1.5;
constexpr double kLongestStretch = 50;

constexpr double kRoundingFall = 1e-11;  // Of the log-likelihood, per row.

}  // namespace

Climb::Climb(const Problem& problem, const UpdateRule& rule, const Parameters& start,
             double fraction)
    : problem_(&problem), k_(start.cols()), point_(problem.map.constrained(start)) {
  resume(rule, fraction);
}

void Climb::resume(const UpdateRule& rule, double fraction) {
  if (fraction != fraction_) {
    history_.clear();
    rounds_ = 0;
  }
  rule_ = &rule;
  fraction_ = fraction;
  const Parameters start = extrapolated_ ? theta() : next_theta();
  point_ = Matrix::Zero(start.rows(), to_index(outline().players()) * k_);
  point_.leftCols(k_) = start;
  accepted_ = point_;
  proposal_ = {};
  anderson_.forget();
  extrapolated_ = false;
  damping_ = stretch_ = 1;
  log_likelihood_ = -kInfinity;
  change_ = kInfinity;
}

Query Climb::query() const {
  Query query = problem_->query(rule_->query(*problem_), next_theta(), point_.rightCols(k_));
  query.fraction = fraction_;
  return query;
}

Query Climb::outline() const {
  Query query;
  query.kind = rule_->query(*problem_);
  query.family_number = problem_->family_number;
  query.k = to_size(k_);
  query.mirrored = problem_->symmetric();
  return query;
}

std::size_t Climb::reply_size() const { return wmlr::reply_size(outline(), problem_->shape); }

void Climb::accept(std::span<const double> sums) {
  ++rounds_;
  const Evaluation at(*problem_, next_theta(), outline(), sums);
  if (retreats(at)) {
    return;
  }
  accepted_ = point_;
  log_likelihood_ = at.log_likelihood;
  mass_ = at.mass;
  unit_mass_ = at.unit_mass;
  proposal_ = rule_->propose(*problem_, accepted_, at);
  if (!proposal_.step.allFinite() || !std::isfinite(log_likelihood_) ||
      mass_.minCoeff() * problem_->rows_per_weight() < kEmptyRows) {
    failed_ = true;
    return;
  }
  go(proposal_.step);
  proposal_.step = point_ - accepted_;
  const Matrix move = choose_move(at);
  change_ = std::max(own_scale_length(proposal_.step), own_scale_length(move));
  go(move);
  record(at);
}

bool Climb::retreats(const Evaluation& at) {
  const double fall = (log_likelihood_ - at.log_likelihood) / at.mass.sum();
  if (proposal_.step.size() == 0 || fall <= kRoundingFall) {
    damping_ = std::min(1.0, damping_ * kDampingRecovery);
    return false;
  }
  if (extrapolated_) {
    extrapolated_ = false;
    stretch_ = 1;
  } else {
    damping_ /= 2;
    // Rounding can hide the rise along a short step, which means that the top is reached.
    change_ = damping_ * own_scale_length(proposal_.step);
    failed_ = damping_ < kLeastDamping && change_ > problem_->options.tolerance;
  }
  go(plain_move(damping_));
  return true;
}

Matrix Climb::plain_move(double length) const {
  return proposal_.move ? proposal_.move(length) : length * proposal_.step;
}

Matrix Climb::choose_move(const Evaluation& at) {
  extrapolated_ = false;
  if (own_scale_length(proposal_.step) > rule_->linear_within) {
    anderson_.forget();
    stretch_ = 1;
    return plain_move(damping_);
  }
  const bool sets_own_length = static_cast<bool>(proposal_.move);
  const Matrix scale = at.information.cwiseSqrt().replicate(1, proposal_.step.cols() / k_);
  const std::optional<Vector> mixed =
      anderson_.extrapolate(accepted_.reshaped(), proposal_.step.reshaped(), scale.reshaped(),
                            sets_own_length ? 1 : damping_);
  if (!mixed) {
    return plain_move(damping_);
  }
  extrapolated_ = true;
  Matrix move = mixed->reshaped(proposal_.step.rows(), proposal_.step.cols());
  if (at.gradient.cwiseProduct(move.leftCols(k_)).sum() <= 0) {
    stretch_ = sets_own_length ? 1 : std::min(stretch_ * kStretchGrowth, kLongestStretch);
    move = plain_move(damping_ * stretch_);
    extrapolated_ = stretch_ > 1;
  }
  return move * std::min(1.0, kLongestExtrapolation / own_scale_length(move));
}

void Climb::go(const Matrix& move) {
  point_ = accepted_ + move;
  point_.leftCols(k_) = problem_->map.constrained(point_.leftCols(k_));
  failed_ = failed_ || !point_.allFinite();
}

double Climb::own_scale_length(const Matrix& change) const {
  const Problem& problem = *problem_;
  double length = change.bottomRows(1 + problem.class_terms()).cwiseAbs().maxCoeff();
  for (Index column = 0; column < change.cols(); ++column) {
    const double sigma = std::exp(accepted_(problem.sigma_row(), column % k_));
    length = std::max(length, change.col(column).head(problem.terms()).norm() / sigma);
  }
  return length;
}

void Climb::record(const Evaluation& at) {
  const auto norm = [&](const Parameters& force) {
    const double square =
        problem_->map.natural_step(at.information, force).cwiseProduct(force).sum();
    return std::sqrt(std::max(square, 0.0) / at.mass.sum());
  };
  const bool minimax = at.pull.size() > 0;
  history_.push_back({log_likelihood_, change_, norm(minimax ? at.pull : at.gradient),
                      minimax ? norm(at.gradient - at.pull) : 0});
}

double Climb::recent_gain(std::size_t rounds) const {
  if (history_.size() <= rounds) {
    return kInfinity;
  }
  return std::abs(log_likelihood_ - history_[history_.size() - 1 - rounds].log_likelihood) /
         static_cast<double>(rounds);
}

}  // namespace wmlr

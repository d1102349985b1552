#include "estimate/optimize/climb.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "estimate/optimize/joint_problem.hpp"
#include "estimate/optimize/penalty.hpp"

namespace wmlr {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEmptyRows = 1e-6;
constexpr double kLeastDamping = 1e-6;
constexpr double kDampingRecovery = 1.1;
constexpr double kLongestExtrapolation = 2;
constexpr double kStretchGrowth = 1.5;
constexpr double kLongestStretch = 50;
constexpr std::size_t kRidgeRounds = 150;  // Several times what a clear optimum takes.
constexpr double kBacktrack = 4;

// A step too far can leave one person with most of a sum, so a step whose sums a site withholds is
// shortened, as one that falls is. But a climb must not feel its way along a site's limit.
constexpr std::size_t kMostRefusals = 3;

constexpr double kLabelledChange = 0.01;
constexpr std::size_t kMostLabelledRounds = 7;
constexpr double kRoundingFall = 1e-11;  // Of the log-likelihood, per row.

constexpr Index kCheapTerms = 12;
constexpr std::size_t kRowsPerCoefficient = 20;
constexpr double kGramsHoldWithin = 0.3;  // Of where they were measured, in own scales.

}  // namespace

bool can_spare_grams(const Problem& problem, std::size_t k) {
  return problem.options.method == Method::kAuto &&
         !problem.outline(QueryKind::kStatistics, 1).couples_rows() &&
         problem.terms() > kCheapTerms &&
         problem.totals.rows >= kRowsPerCoefficient * k * to_size(problem.terms());
}

Climb::Climb(const Problem& problem, const UpdateRule& rule, const Parameters& start, Target target)
    : problem_(&problem), k_(start.cols()), target_(std::move(target)), accepted_(start) {
  go(Matrix::Zero(start.rows(), k_));
  resume(rule, target_.fraction);
}

void Climb::drop_penalty() {
  if (!std::exchange(target_.bounded, false) || problem_->symmetric()) {
    return;
  }
  anderson_.skip();
  quasi_newton_.forget();
  proposal_ = {};
  values_.clear();
  change_ = kInfinity;
}

void Climb::resume(const UpdateRule& rule, double fraction) {
  if (fraction != target_.fraction) {
    values_.clear();
    history_.clear();
    grams_.forget();
    rounds_ = 0;
  }
  rule_ = &rule;
  target_.fraction = fraction;
  const Parameters start = extrapolated_ ? theta() : next_theta();
  point_ = Matrix::Zero(start.rows(), to_index(outline().players()) * k_);
  point_.leftCols(k_) = start;
  accepted_ = point_;
  proposal_ = {};
  anderson_.forget();
  quasi_newton_.forget();
  extrapolated_ = false;
  damping_ = stretch_ = 1;
  log_likelihood_ = value_ = -kInfinity;
  change_ = kInfinity;
}

Query Climb::query() const {
  Query query = problem_->query(pending_kind(), next_theta(), point_.rightCols(k_));
  query.fraction = target_.fraction;
  query.labelled = after_labels_ != nullptr;
  return query;
}

Query Climb::outline() const { return problem_->outline(rule_->query(*problem_), k_); }

QueryKind Climb::pending_kind() const {
  const QueryKind kind = rule_->query(*problem_);
  return kind == QueryKind::kStatistics && !grams_.empty() ? QueryKind::kGradient : kind;
}

std::size_t Climb::reply_size() const {
  return wmlr::reply_size(problem_->outline(pending_kind(), k_), problem_->dimensions);
}

void Climb::accept(std::span<const double> sums) {
  ++rounds_;
  if (pending_kind() != rule_->query(*problem_)) {
    take(grams_.completed(outline(), problem_->dimensions, sums));
  } else {
    if (pending_kind() == QueryKind::kStatistics && can_spare_grams(*problem_, to_size(k_))) {
      grams_.keep(sums);
      grams_at_ = next_theta();
    }
    take(sums);
  }
  if (!grams_.empty() &&
      (damping_ < 1 || own_scale_length(next_theta() - grams_at_) > kGramsHoldWithin)) {
    grams_.forget();
  }
}

void Climb::take(std::span<const double> sums) {
  Evaluation at(*problem_, next_theta(), outline(), sums);
  at.log_sigma_floors = floors().row(0);
  double value = at.log_likelihood;
  if (target_.bounded) {
    const Penalty penalty(*problem_, next_theta());
    value -= penalty.value;
    at.gradient -= penalty.gradient;
    at.information += penalty.information;
  }
  if (std::isnan(value) && !extrapolated_) {
    const bool withheld =
        std::ranges::all_of(sums.first(MixtureLayout(outline(), problem_->dimensions).grams),
                            [](double sum) { return std::isnan(sum); });
    if (!withheld || proposal_.step.size() == 0 || ++refusals_ > kMostRefusals) {
      refused_ = withheld;
      failed_ = true;
      return;
    }
  }
  if (retreats((value_ - value) / at.mass.sum())) {
    return;
  }
  accepted_ = point_;
  log_likelihood_ = at.log_likelihood;
  values_.push_back(value_ = value);
  mass_ = at.mass;
  unit_mass_ = at.unit_mass;
  proposal_ = problem_->is_joint() ? Proposal{joint_step(*rule_, *problem_, accepted_, at)}
                                   : rule_->propose(*problem_, accepted_, at);
  if (!proposal_.step.allFinite() || !std::isfinite(log_likelihood_) || emptied()) {
    failed_ = true;
    return;
  }
  go(proposal_.step);
  proposal_.step = point_ - accepted_;
  const Matrix move = choose_move(at);
  change_ = std::max(own_scale_length(proposal_.step), own_scale_length(move));
  go(move);
  record(at);
  if (after_labels_ != nullptr && (change_ < kLabelledChange || rounds_ >= kMostLabelledRounds)) {
    resume(*std::exchange(after_labels_, nullptr), target_.fraction);
    history_.clear();
    values_.clear();
  }
}

bool Climb::emptied() const {
  return mass_.size() > 0 && mass_.head(problem_->components(theta())).minCoeff() <
                                 kEmptyRows * std::min(1.0, problem_->evidence_weight);
}

void Climb::follow_labels() {
  after_labels_ = rule_;
  resume(kEm, target_.fraction);
}

Matrix Climb::floors() const {
  if (target_.log_sigma_floors.size() > 0) {
    return target_.log_sigma_floors;
  }
  Matrix floors(std::ssize(problem_->responses()), k_);
  for (Index line = 0; const Problem& response : problem_->responses()) {
    floors.row(line++).setConstant(target_.bounded && !response.symmetric()
                                       ? response.log_sigma_resolution
                                       : response.log_sigma_floor());
  }
  return floors;
}

bool Climb::retreats(double fall) {
  if (proposal_.step.size() == 0 || fall <= kRoundingFall) {
    damping_ = std::min(1.0, damping_ * kDampingRecovery);
    return false;
  }
  if (extrapolated_ && on_a_ridge() && reach_ > kBacktrack * own_scale_length(proposal_.step)) {
    reach_ /= kBacktrack;
    go((point_ - accepted_) / kBacktrack);
    return true;
  }
  if (extrapolated_) {
    quasi_newton_.forget();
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

// A rule that sets its own length has a critic, whose tilt has no gradient here.
bool Climb::on_a_ridge() const { return rounds_ >= kRidgeRounds && !proposal_.move; }

// A maximum may lie at infinity, so each move may be twice as long as the one before.
Matrix Climb::ridge_move(const Evaluation& at) {
  const Vector step = damping_ * proposal_.step.reshaped();
  const Vector whole = quasi_newton_.move(accepted_.reshaped(), at.gradient.reshaped(), step);
  extrapolated_ = whole != step;
  const Matrix move = whole.reshaped(accepted_.rows(), k_);
  const double length = own_scale_length(move);
  reach_ = std::min(length, std::max(kLongestExtrapolation, 2 * reach_));
  return reach_ < length ? Matrix(move * (reach_ / length)) : move;
}

Matrix Climb::choose_move(const Evaluation& at) {
  if (on_a_ridge()) {
    return ridge_move(at);
  }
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
  const Matrix lowest = floors();
  for (Index line = 0; const Problem& response : problem_->responses()) {
    auto log_sigma = point_.row(response.row_in_whole(response.sigma_row())).head(k_);
    log_sigma = log_sigma.cwiseMax(lowest.row(line++));
  }
  if (const Parameters& pinned = target_.pinned; pinned.size() > 0) {
    point_.leftCols(k_) = pinned.array().isNaN().select(point_.leftCols(k_), pinned);
  }
  point_.leftCols(k_) = problem_->map.constrained(point_.leftCols(k_));
  failed_ = failed_ || !point_.allFinite();
}

double Climb::own_scale_length(const Matrix& change) const {
  double length = change.bottomRows(problem_->class_terms()).cwiseAbs().maxCoeff();
  for (const Problem& response : problem_->responses()) {
    const auto own = change.middleRows(response.row_in_whole(0), response.class_row());
    length = std::max(length, own.bottomRows(own.rows() - response.terms()).cwiseAbs().maxCoeff());
    const RowVector units = response.index_units(response.part_of(theta()));
    for (Index column = 0; column < change.cols(); ++column) {
      length = std::max(length, own.col(column).head(response.terms()).norm() / units[column % k_]);
    }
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

// A quadrature's gradient is not quite that of its value. So at the top of a ridge the steps can go
// on for ever, each falling by less than rounding would, and that is no gain.
double Climb::recent_gain(std::size_t rounds) const {
  if (values_.size() <= rounds) {
    return kInfinity;
  }
  const double rise = values_.back() - values_[values_.size() - 1 - rounds];
  return (on_a_ridge() ? std::max(rise, 0.0) : std::abs(rise)) / static_cast<double>(rounds) /
         problem_->evidence_weight;
}

}  // namespace wmlr

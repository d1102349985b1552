#include "analyse/questions/third_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "analyse/questions/delta_method.hpp"
#include "estimate/inference/student.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr double kDifferenceStep = 1e-6;

// The precision of a normal prior on each log odds. It keeps them finite where a class lacks a
// level, and its standard deviation of 32 leaves any other as it is.
constexpr double kLogOddsPrecision = 1e-3;

// From log odds against a first category to the log probabilities of all.
Matrix log_softmax(const Matrix& odds) {
  Matrix logs = Matrix::Zero(odds.rows(), odds.cols() + 1);
  logs.rightCols(odds.cols()) = odds;
  logs.colwise() -= Vector(logs.rowwise().maxCoeff());
  logs.colwise() -= Vector(logs.array().exp().rowwise().sum().log());
  return logs;
}

Matrix jacobian(const std::function<Vector(const Vector&)>& function, const Vector& at) {
  const Vector values = function(at);
  Matrix slopes(values.size(), at.size());
  for (Index a = 0; a < at.size(); ++a) {
    slopes.col(a) =
        (function(at + kDifferenceStep * Vector::Unit(at.size(), a)) - values) / kDifferenceStep;
  }
  return slopes;
}

[[noreturn]] void refuse_third_step(bool likelihood) {
  throw FitError(fmt::format(
      "the third step has no maximum, perhaps because a class has few rows or groups with these "
      "columns; use fewer of them, or for an outcome try [[--method {}]]",
      likelihood ? "bch" : "ml"));
}

}  // namespace

void require_distinct_classes(const Misclassification& errors) {
  if (!errors.can_be_undone()) {
    throw InputError(
        "in this data a class is empty, or cannot be told from another, so errors of "
        "classification cannot be corrected; fit fewer classes");
  }
}

ThirdStep::ThirdStep(ClassedUnits& units, Data data, Law law, bool likelihood)
    : units_(units),
      data_(std::move(data)),
      law_(law),
      likelihood_(likelihood),
      ridge_(Vector::Constant(size(), kLogOddsPrecision)),
      beta_(Vector::Zero(size())) {
  require_distinct_classes(errors_);
  ridge_.head(law == Law::kLogit ? 0 : first_odds()).setZero();
  maximise();
  inverse_ = Matrix::Identity(size(), size());
  if (!solve_definite(curvature(beta_, units_.probabilities), inverse_)) {
    refuse_third_step(likelihood_);
  }
  const Vector gradient = evaluate(beta_).gradient;
  const Nudges nudges(units_.model());
  drifts_.resize(size(), to_index(nudges.size()));
  for (std::size_t direction = 0; direction < nudges.size(); ++direction) {
    const Matrix moved = units_.under(nudges[direction]).probabilities;
    const Vector change = evaluate(beta_, moved, errors_of(moved)).gradient - gradient;
    drifts_.col(to_index(direction)) = inverse_ * change / Nudges::kStep;
  }
  covariance_ = Matrix(inverse_ * score_covariance(beta_, units_.probabilities)) * inverse_ +
                drifts_ * Matrix(drifts_.transpose());
}

Matrix ThirdStep::predictor(const Vector& beta, Index j) const {
  const Matrix lines_of =
      matrix_from(beta.data(), to_size(classes() + covariates()), to_size(lines()));
  return Matrix(data_.covariates * Matrix(lines_of.bottomRows(covariates()))).rowwise() +
         lines_of.row(j);
}

ThirdStep::Evaluation ThirdStep::evaluate(const Vector& beta, const Matrix& probabilities,
                                          const Misclassification& errors) const {
  const Index k = classes();
  const Index d = covariates();
  const Matrix& c = data_.covariates;
  Matrix logs = Matrix::Zero(c.rows(), k);  // g
  Matrix priors;
  if (likelihood_) {
    const Matrix odds = matrix_from(&beta[first_odds()], to_size(1 + d), to_size(k - 1));
    logs = log_softmax(Matrix(c * Matrix(odds.bottomRows(d))).rowwise() + odds.row(0));
    priors = logs.array().exp();
  }
  std::vector<Matrix> slopes;  // Of each g_j in its linear predictors.
  for (Index j = 0; j < k && law_ != Law::kNone; ++j) {
    if (law_ == Law::kLogit) {
      const Matrix odds = predictor(beta, j);
      const Matrix of_levels = log_softmax(odds);
      logs.col(j) += of_levels.col(0) + odds.cwiseProduct(data_.outcome).rowwise().sum();
      slopes.emplace_back(data_.outcome.array() - of_levels.rightCols(lines()).array().exp());
      continue;
    }
    const double log_sigma = law_ == Law::kNormal ? beta[first_sigma() + j] : 0;
    const Matrix z = (data_.outcome - predictor(beta, j)) / std::exp(log_sigma);
    logs.col(j).array() -= z.rowwise().squaredNorm().array() / 2 + log_sigma;
    slopes.emplace_back(z / std::exp(log_sigma));
  }

  // By either method, a unit's score is Σ_j shares_j ∇g_j.
  Matrix shares;
  Vector objectives;
  if (likelihood_) {
    const Vector largest = logs.rowwise().maxCoeff();
    const Matrix joint = (logs.colwise() - largest).array().exp().max(1e-280);
    const Matrix assigned = joint * errors.rates();
    shares = joint.cwiseProduct(Matrix(probabilities.cwiseQuotient(assigned)) *
                                Matrix(errors.rates().transpose()));
    objectives = largest.array() + (probabilities.array() * assigned.array().log()).rowwise().sum();
  } else {
    shares = probabilities * errors.undoing();
    objectives = shares.cwiseProduct(logs).rowwise().sum();
  }

  Evaluation at{data_.weights.dot(objectives) - ridge_.dot(beta.cwiseAbs2()) / 2,
                Matrix::Zero(c.rows(), size()),
                {}};
  for (Index j = 0; j < k; ++j) {
    for (Index line = 0; line < lines(); ++line) {
      const Vector slope = shares.col(j).cwiseProduct(slopes[to_size(j)].col(line));
      at.scores.col(line * (k + d) + j) = slope;
      at.scores.middleCols(line * (k + d) + k, d) += slope.asDiagonal() * c;
    }
    if (law_ == Law::kNormal) {
      const Vector z = slopes[to_size(j)] * std::exp(beta[first_sigma() + j]);
      at.scores.col(first_sigma() + j) = shares.col(j).array() * (z.array().square() - 1);
    }
    if (likelihood_ && j > 0) {
      const Index first = first_odds() + (j - 1) * (1 + d);
      const Vector slope = shares.col(j) - priors.col(j);
      at.scores.col(first) = slope;
      at.scores.middleCols(first + 1, d) = slope.asDiagonal() * c;
    }
  }
  at.gradient = at.scores.transpose() * data_.weights - ridge_.cwiseProduct(beta);
  return at;
}

Matrix ThirdStep::curvature(const Vector& beta, const Matrix& probabilities) const {
  const Misclassification errors = errors_of(probabilities);
  const Matrix slopes = jacobian(
      [&](const Vector& near) { return evaluate(near, probabilities, errors).gradient; }, beta);
  return -(slopes + slopes.transpose()) / 2;
}

// Newton's method, with Levenberg's damping wherever a full step would not gain.
void ThirdStep::maximise() {
  constexpr int kMostSteps = 200;
  const double total = data_.weights.sum();
  for (int count = 0; count < kMostSteps; ++count) {
    const Evaluation at = evaluate(beta_);
    const Matrix bend = curvature(beta_, units_.probabilities);
    for (double damping = 0; damping < 1e6; damping = std::max(10 * damping, 1e-5)) {
      Matrix step = at.gradient;
      if (!solve_definite(bend + damping * total * Matrix::Identity(size(), size()), step)) {
        continue;
      }
      const bool done = damping == 0 && at.gradient.dot(step.col(0)) < 1e-11 * total;
      if (done || evaluate(beta_ + step).objective >= at.objective) {
        beta_ += step;
        if (done) {
          return;
        }
        break;
      }
    }
  }
  refuse_third_step(likelihood_);
}

// The derivatives in the overlap need no centring, since its scale changes no score.
Matrix ThirdStep::score_covariance(const Vector& beta, const Matrix& probabilities) const {
  const Matrix& p = probabilities;
  const Matrix overlap = overlap_of(p, units_.weights);
  const Evaluation at = evaluate(beta, p, Misclassification(overlap));
  Matrix influence = (data_.weights.array() > 0).cast<double>().matrix().asDiagonal() * at.scores;
  for (Index a = 0; a < classes(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      const double step = kDifferenceStep * std::min(overlap(a, a), overlap(b, b));
      Matrix moved = overlap;
      moved(a, b) = moved(b, a) = overlap(a, b) + step;
      const Vector slope =
          (evaluate(beta, p, Misclassification(moved)).gradient - at.gradient) / step;
      influence += Vector(p.col(a).cwiseProduct(p.col(b))) * slope.transpose();
    }
  }
  const bool survey = !units_.model().specification.sampling_weights.empty();
  Matrix covariance =
      overlap_of(influence, survey ? Vector(units_.weights.cwiseAbs2()) : units_.weights);
  covariance += ridge_.asDiagonal();
  return covariance;
}

Vector ThirdStep::means_at(const Vector& beta) const {
  Matrix means(classes(), lines());
  for (Index j = 0; j < classes(); ++j) {
    Matrix fitted = predictor(beta, j);
    if (law_ == Law::kLogit) {
      fitted = Matrix(log_softmax(fitted).rightCols(lines()).array().exp());
    }
    means.row(j) = (fitted.transpose() * data_.weights).transpose() / data_.weights.sum();
  }
  return means.reshaped();
}

Matrix ThirdStep::slopes_of_means(const Vector& beta) const {
  return jacobian([this](const Vector& near) { return means_at(near); }, beta);
}

JointEstimate ThirdStep::means() const {
  const Matrix slopes = slopes_of_means(beta_);
  return {means_at(beta_), Matrix(slopes * covariance_) * Matrix(slopes.transpose())};
}

Vector ThirdStep::own_variances(const Refit& refit) const {
  const Matrix& p = refit.classes.probabilities;
  Matrix loadings = slopes_of_means(refit.beta).transpose();
  if (!solve_definite(curvature(refit.beta, p), loadings)) {
    return Vector::Constant(loadings.cols(), NAN);
  }
  return loadings.cwiseProduct(score_covariance(refit.beta, p) * loadings).colwise().sum();
}

// Where classes trade people easily, the variance V of a mean depends strongly on where the first
// step's estimates θ happened to fall. So V is itself uncertain, and by Satterthwaite (1946) has
// ν = 2 V² / Var V degrees of freedom. In the coordinates of the Nudges θ has the covariance I, and
// so Var V = Σ_d (∂_d V)².
//
// V is the third step's own variance plus B = gᵀ J⁻¹ g, for the mean's gradient g in θ and the
// information J. With u the direction of g and ℓ a unit's log-likelihood, J_uu = E (∂_u ℓ)², and
//
//   ∂_d B = 2 √B ∂_d ∂_u mean − B E [2 ∂_u ℓ ∂_d ∂_u ℓ + (∂_u ℓ)² ∂_d ℓ] / J_uu.
//
// Of a class's several shares, the one with the largest B speaks for all.
std::vector<std::optional<double>> ThirdStep::degrees_of_means() {
  constexpr double kStep = 0.01;  // In standard errors, and long enough for second differences.
  // With fewer, V changes by most of itself within one error of θ, and its slope says little.
  constexpr double kFewestDegrees = 5;
  std::vector<std::optional<double>> degrees(to_size(classes()));
  const Index directions = drifts_.cols();
  if (directions == 0) {
    return degrees;
  }
  const Nudges nudges(units_.model(), kStep);
  const auto refit = [&](const Vector& multiples) {  // One Newton step leaves an error of order 3.
    Refit found{units_.under(nudges.at(multiples)), beta_ + kStep * (drifts_ * multiples), {}};
    const Matrix& p = found.classes.probabilities;
    found.beta += inverse_ * evaluate(found.beta, p, errors_of(p)).gradient;
    found.means = means_at(found.beta);
    return found;
  };
  const Refit here = refit(Vector::Zero(directions));
  const auto slopes_of_units = [&](const Refit& there) -> Vector {
    return (there.classes.log_likelihoods - here.classes.log_likelihoods) / kStep;
  };

  struct Mean {
    Index place;
    double first_step;  // B
    Vector direction;   // u
    double moved;       // The mean, one step along u.
    Vector scores;      // ∂_u ℓ
    double variance_of_variance = 0;
  };
  std::vector<Mean> watched;
  const Matrix gradients = slopes_of_means(beta_) * drifts_;
  const Matrix first_step = gradients.rowwise().squaredNorm().reshaped(classes(), lines());
  for (Index j = 0, line = 0; j < classes(); ++j) {
    const double variance = first_step.row(j).maxCoeff(&line);
    const Index place = line * classes() + j;
    const Vector direction = gradients.row(place).normalized();
    const Refit along = refit(direction);
    watched.push_back({place, variance, direction, along.means[place], slopes_of_units(along)});
  }

  const Vector own = own_variances(here);
  for (Index d = 0; d < directions; ++d) {
    const Refit aside = refit(Vector::Unit(directions, d));
    const Vector own_slopes = (own_variances(aside) - own) / kStep;
    const Vector scores = slopes_of_units(aside);
    for (Mean& mean : watched) {
      const Refit both = refit(mean.direction + Vector::Unit(directions, d));
      const double bend =
          (both.means[mean.place] - aside.means[mean.place] - mean.moved + here.means[mean.place]) /
          (kStep * kStep);
      const Vector bends = (slopes_of_units(both) - scores - mean.scores) / kStep;
      const Vector weighted = units_.weights.cwiseProduct(mean.scores);
      const double growth =
          weighted.dot(2 * bends + mean.scores.cwiseProduct(scores)) / weighted.dot(mean.scores);
      mean.variance_of_variance += std::pow(
          own_slopes[mean.place] + 2 * std::sqrt(mean.first_step) * bend - mean.first_step * growth,
          2);
    }
  }
  for (std::size_t j = 0; const Mean& mean : watched) {
    const double variance = own[mean.place] + mean.first_step;
    DegreesOfSum sum;
    sum.add(variance,
            std::max(2 * variance * variance / mean.variance_of_variance, kFewestDegrees));
    degrees[j++] = sum.value();
  }
  return degrees;
}

JointEstimate ThirdStep::log_odds() const {
  const Index count = size() - first_odds();
  return {beta_.tail(count), covariance_.bottomRightCorner(count, count)};
}

}  // namespace wmlr

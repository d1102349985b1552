#include "analyse/questions/third_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "analyse/questions/delta_method.hpp"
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
  Matrix inverse = Matrix::Identity(size(), size());
  if (!solve_definite(curvature(), inverse)) {
    refuse_third_step(likelihood_);
  }
  covariance_ = Matrix(inverse * score_covariance()) * inverse;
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

Matrix ThirdStep::curvature() const {
  const Matrix slopes =
      jacobian([this](const Vector& beta) { return evaluate(beta).gradient; }, beta_);
  return -(slopes + slopes.transpose()) / 2;
}

// Newton's method, with Levenberg's damping wherever a full step would not gain.
void ThirdStep::maximise() {
  constexpr int kMostSteps = 200;
  const double total = data_.weights.sum();
  for (int count = 0; count < kMostSteps; ++count) {
    const Evaluation at = evaluate(beta_);
    const Matrix bend = curvature();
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
Matrix ThirdStep::score_covariance() {
  const Matrix& p = units_.probabilities;
  const Evaluation at = evaluate(beta_);
  Matrix influence = (data_.weights.array() > 0).cast<double>().matrix().asDiagonal() * at.scores;
  for (Index a = 0; a < classes(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      const double step = kDifferenceStep * std::min(overlap_(a, a), overlap_(b, b));
      Matrix moved = overlap_;
      moved(a, b) = moved(b, a) = overlap_(a, b) + step;
      const Vector slope =
          (evaluate(beta_, p, Misclassification(moved)).gradient - at.gradient) / step;
      influence += Vector(p.col(a).cwiseProduct(p.col(b))) * slope.transpose();
    }
  }
  const bool survey = !units_.model().specification.sampling_weights.empty();
  Matrix covariance =
      overlap_of(influence, survey ? Vector(units_.weights.cwiseAbs2()) : units_.weights);
  covariance += ridge_.asDiagonal();
  const Nudges nudges(units_.model());
  for (std::size_t direction = 0; direction < nudges.size(); ++direction) {
    const Matrix moved = units_.probabilities_under(nudges[direction]);
    const Misclassification errors(overlap_of(moved, units_.weights));
    const Vector drift = (evaluate(beta_, moved, errors).gradient - at.gradient) / Nudges::kStep;
    covariance += drift * drift.transpose();
  }
  return covariance;
}

JointEstimate ThirdStep::means() const {
  const auto means_at = [this](const Vector& beta) -> Vector {
    Matrix means(classes(), lines());
    for (Index j = 0; j < classes(); ++j) {
      Matrix fitted = predictor(beta, j);
      if (law_ == Law::kLogit) {
        fitted = Matrix(log_softmax(fitted).rightCols(lines()).array().exp());
      }
      means.row(j) = (fitted.transpose() * data_.weights).transpose() / data_.weights.sum();
    }
    return means.reshaped();
  };
  const Matrix slopes = jacobian(means_at, beta_);
  return {means_at(beta_), Matrix(slopes * covariance_) * Matrix(slopes.transpose())};
}

JointEstimate ThirdStep::log_odds() const {
  const Index count = size() - first_odds();
  return {beta_.tail(count), covariance_.bottomRightCorner(count, count)};
}

}  // namespace wmlr

#include "analyse/questions/pooled_covariates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyse/questions/guarded_columns.hpp"
#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Steps are in log odds for one standard deviation of a term. The last is taken but not checked,
// and leaves an error of about its square.
constexpr double kLongestOddsStep = 2;
constexpr double kLastOddsStep = 1e-4;
constexpr int kMostOddsRounds = 25;

[[noreturn]] void refuse_infinite_odds(const std::string& cause) {
  throw FitError(fmt::format(
      "the odds have no finite estimate, because {}; merge levels, or compare the classes on that "
      "column as an outcome",
      cause));
}

}  // namespace

PooledCovariates::PooledCovariates(std::vector<ProfiledColumn> columns,
                                   std::span<const ProfileSums> sums, OverlapTotals overlap,
                                   bool survey)
    : columns_(std::move(columns)), overlap_(std::move(overlap)), survey_(survey) {
  const Misclassification errors(overlap_.overlap);
  const auto by_class = [](const std::vector<double>& all) -> Vector {
    return matrix_from(all.data(), all.size(), 1);
  };
  const Vector sizes = errors.undoing().transpose() * by_class(sums[0].mass);
  if (!(sizes.minCoeff() > 0)) {
    refuse_infinite_odds("once corrected, a class has nobody with these columns");
  }
  totals_.resize(sizes.size(), to_index(terms_width(columns_)));
  totals_.col(0) = sizes;
  for (std::size_t place = 0; place < columns_.size(); ++place) {
    const ProfiledColumn& column = columns_[place];
    const auto corrected = [&](const std::vector<double>& of_classes) -> Vector {
      return sizes.asDiagonal() * errors.means(by_class(of_classes), by_class(sums[place].mass));
    };
    const auto add_term = [&](std::string name, const Vector& of_classes) {
      terms_.names.push_back(std::move(name));
      terms_.origins.push_back(place);
      totals_.col(std::ssize(terms_.names)) = of_classes;
    };
    if (!column.categorical) {
      add_term(column.name, corrected(sums[place].first));
    }
    for (const std::string& level : column.levels) {
      const Vector counts = corrected(sums[place].levels.at(level));
      if (!(counts.minCoeff() > 0)) {
        refuse_infinite_odds(fmt::format("once corrected, a class has nobody in the level {} of {}",
                                         quote(level), quote(column.name)));
      }
      if (level != column.levels[0]) {
        add_term(fmt::format("{}[{}]", column.name, level), counts);
      }
    }
  }
  standardising_ = Matrix::Identity(width(), width());
  log_odds_ = Matrix::Zero(width(), classes());
  log_odds_.row(0) = (sizes / sizes[0]).array().log();
}

ChancesRequest PooledCovariates::request() const {
  ChancesRequest request{columns_, {}, solved_};
  append(Matrix(standardising_.transpose()) * log_odds_, request.log_odds);
  return request;
}

std::size_t PooledCovariates::reply_size() const { return triangle(to_size(totals_.size())); }

Matrix PooledCovariates::of_class(const Matrix& products, Index j) const {
  Matrix sum = Matrix::Zero(width(), width());
  for (Index l = 0; l < classes(); ++l) {
    sum += products.block(j * width(), l * width(), width(), width());
  }
  return sum;
}

// The log odds have no slopes yet, so the new units leave them as they are.
void PooledCovariates::standardise(const Matrix& products) {
  Matrix moments = Matrix::Zero(width(), width());
  for (Index j = 0; j < classes(); ++j) {
    moments += of_class(products, j);
  }
  weight_ = moments(0, 0);
  moments /= weight_;
  const Index count = width() - 1;
  terms_.centres = moments.col(0).tail(count);
  terms_.deviations = (moments.diagonal().tail(count) - terms_.centres.cwiseAbs2()).cwiseSqrt();
  standardising_.diagonal().tail(count) = terms_.deviations.cwiseInverse();
  standardising_.col(0).tail(count) = -terms_.centres.cwiseQuotient(terms_.deviations);
  for (Index term = 0; term < count; ++term) {
    const ProfiledColumn& column = columns_[terms_.origins[to_size(term)]];
    terms_.centres[term] += column.origin.value_or(0);
    if (!(terms_.deviations[term] > 1e-13 * std::abs(terms_.centres[term]))) {
      throw InputError(fmt::format("the column {} has only one value", quote(column.name)));
    }
  }
  const Matrix transposed = standardising_.transpose();
  require_independent(
      Matrix(Matrix(standardising_ * moments) * transposed).bottomRightCorner(count, count),
      terms_.names);
  totals_ = Matrix(totals_ * transposed) * (weight_ / totals_.col(0).sum());
}

void PooledCovariates::step_from(const Matrix& products) {
  const Index free = (classes() - 1) * width();
  Matrix curvature = -products.bottomRightCorner(free, free);
  Vector gradient(free);
  for (Index j = 1, first = 0; j < classes(); ++j, first += width()) {
    const Matrix own = of_class(products, j);
    curvature.block(first, first, width(), width()) += own;
    gradient.segment(first, width()) = totals_.row(j).transpose() - own.col(0);
  }
  inverse_ = Matrix::Identity(free, free);
  if (++rounds_ > kMostOddsRounds || !solve_definite(curvature, inverse_)) {
    refuse_infinite_odds("a column tells some class for certain");
  }
  const Vector step = inverse_ * gradient;
  const double length = step.cwiseAbs().maxCoeff();
  log_odds_.rightCols(classes() - 1) +=
      step.reshaped(width(), classes() - 1) * std::min(1.0, kLongestOddsStep / length);
  solved_ = length < kLastOddsStep;
}

void PooledCovariates::accept(std::span<const double> totals) {
  if (std::isnan(totals[0])) {
    throw InputError(
        "the sites withheld sums that the odds need, so use fewer columns, or merge rare levels");
  }
  Matrix products = symmetric_from(totals.data(), to_size(totals_.size()));
  if (rounds_ == 0) {
    standardise(products);
  }
  for (Index first = 0; first < products.rows(); first += width()) {
    products.middleRows(first, width()) =
        standardising_ * Matrix(products.middleRows(first, width()));
    products.middleCols(first, width()) =
        Matrix(products.middleCols(first, width())) * Matrix(standardising_.transpose());
  }
  const bool squared = solved_;
  if (!squared) {
    step_from(products);
  }
  if (squared || (solved_ && !survey_)) {
    for_errors_ = products;
  }
}

// Let ν_j be class j's total of c over its whole size, m_j. A unit adds (w_a − π_a) c to the score
// of class a if it has the columns, and through D it takes away b_a = Σ_j p_j (w_a − δ_ja) ν_j.
// Within a class, p is unrelated to c. So every moment of the two is one of R times one of p in a
// class, and those are forms in Q, since each factor is a form in p ⊗ p.
Matrix PooledCovariates::score_covariance() const {
  const Index k = classes();
  const Index w = width();
  const Index free = (k - 1) * w;
  const Matrix& fourth = overlap_.fourth;
  const Matrix undoing = Misclassification(overlap_.overlap).undoing();
  const Matrix identity = Matrix::Identity(k, k);
  const Vector sizes = overlap_.overlap.rowwise().sum();
  const Matrix means = sizes.cwiseInverse().asDiagonal() * totals_;  // ν

  // Row j k + l of each has the coefficient of p_j p_l.
  const Matrix weights = undoing.replicate(k, 1);  // w
  Matrix through_rates(k * k, free);               // b
  for (Index j = 0; j < k; ++j) {
    for (Index a = 1; a < k; ++a) {
      through_rates.block(j * k, (a - 1) * w, k, w) =
          Vector(undoing.col(a).array() - identity(j, a)) * means.row(j);
    }
  }
  Matrix covariance = Matrix(through_rates.transpose()) * Matrix(fourth * through_rates) -
                      for_errors_.bottomRightCorner(free, free);
  Matrix cross = Matrix::Zero(free, free);
  for (Index j = 0; j < k; ++j) {
    const Matrix in_class = fourth.middleRows(j * k, k) / fourth.middleRows(j * k, k).sum();
    const Matrix times_weights = Matrix(undoing.transpose()) * in_class;
    const Matrix squares = times_weights * weights;           // E w wᵀ
    const Matrix with_rates = times_weights * through_rates;  // E w bᵀ
    const RowVector rates = Matrix(in_class * through_rates).colwise().sum();
    const Matrix own = of_class(for_errors_, j);
    for (Index a = 1; a < k; ++a) {
      for (Index b = 1; b < k; ++b) {
        covariance.block((a - 1) * w, (b - 1) * w, w, w) += squares(a, b) * own;
      }
      cross.middleRows((a - 1) * w, w) +=
          own.col(0) * with_rates.row(a) - for_errors_.block(j * w, a * w, w, 1) * rates;
    }
  }
  covariance -= cross + cross.transpose();

  // A class's total is m_j ν_j, and an error of the first step moves both.
  for (const Matrix& derivative : overlap_.derivatives) {
    const Matrix moved = derivative.colwise().sum().asDiagonal() * means -
                         sizes.asDiagonal() * Matrix(Matrix(overlap_.inverse * derivative) * means);
    const Vector drift = Matrix(moved.bottomRows(k - 1).transpose()).reshaped();
    covariance += drift * drift.transpose();
  }
  return covariance;
}

// A survey's weights are scaled to the number of units that they are worth.
ResultTable PooledCovariates::result(const Model& model) const {
  return report_covariates(model, terms_,
                           {log_odds_.rightCols(classes() - 1).reshaped(),
                            Matrix(inverse_ * score_covariance()) * inverse_},
                           ThreeStep::kBch,
                           weight_ * overlap_.overlap.sum() / overlap_.fourth.sum());
}

}  // namespace wmlr

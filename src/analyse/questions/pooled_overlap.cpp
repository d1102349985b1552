#include "analyse/questions/pooled_overlap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analyse/questions/pooled_adjustment.hpp"
#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr double kMostOfASum = 2;

// Each row's Kronecker product with itself.
Matrix squared_rows(const Matrix& rows) {
  Matrix products(rows.rows(), rows.cols() * rows.cols());
  for (Index j = 0; j < rows.cols(); ++j) {
    products.middleCols(j * rows.cols(), rows.cols()) = rows.col(j).asDiagonal() * rows;
  }
  return products;
}

// The covariance of the classes' means, as the model implies it. If a share f of the units have a
// value, and u = A⁻¹p, a unit that has one moves mean j by u_j (z − p·μ) / f, and whether it has
// one moves it by u_j (p·μ − μ_j) / f. The variances of both are quadratic in p.
Matrix implied_covariance(const Matrix& means, const std::function<Vector(Index, Index)>& products,
                          const Matrix& inverse, const Matrix& fourth, double share) {
  const Index k = means.rows();
  const Vector ones = Vector::Ones(k);
  Matrix covariance(means.size(), means.size());
  for (Index first = 0; first < means.size(); ++first) {
    for (Index second = 0; second <= first; ++second) {
      const Vector a = means.col(first / k);
      const Vector b = means.col(second / k);
      const Matrix form =
          products(first / k, second / k) * ones.transpose() - a * b.transpose() +
          (1 - share) * (a - a[first % k] * ones) * (b - b[second % k] * ones).transpose();
      const Matrix loading = inverse.col(first % k) * inverse.row(second % k);
      covariance(first, second) = covariance(second, first) =
          Vector(loading.reshaped()).dot(fourth * Vector(form.reshaped())) / share;
    }
  }
  return covariance;
}

}  // namespace

SiteOverlap::SiteOverlap(Matrix probabilities, Vector weights, std::vector<std::uint32_t> person_of,
                         std::size_t people)
    : probabilities_(std::move(probabilities)),
      weights_(std::move(weights)),
      person_of_(std::move(person_of)) {
  const Index k = probabilities_.cols();
  for (bool changed = people > 1; std::exchange(changed, false);) {
    for (Index a = 0; a < k; ++a) {
      for (Index d = a + 1; d < k; ++d) {
        changed |= hide({a, d}, static_cast<double>(people));
        for (Index b = a; b <= d; ++b) {
          for (Index c = b; c <= d; ++c) {
            changed |= hide({a, b, c, d}, kMostOfASum);
          }
        }
      }
    }
  }
}

// Those of the fewest people without whom the amounts sum to `multiple` times the largest person's.
std::vector<Index> SiteOverlap::units_that_dominate(const Vector& amounts, double multiple) const {
  std::vector<double> of_person(person_of_.empty() ? 0 : std::ranges::max(person_of_) + 1);
  for (Index unit = 0; unit < amounts.size(); ++unit) {
    of_person[person_of_[to_size(unit)]] += weights_[unit] * std::abs(amounts[unit]);
  }
  std::vector<double> rising = of_person;
  std::ranges::sort(rising);
  double total = 0;
  double largest = 0;
  for (const double amount : rising) {
    total += amount;
    largest = total >= multiple * amount ? amount : largest;
  }
  std::vector<Index> units;
  for (Index unit = 0; unit < amounts.size(); ++unit) {
    if (amounts[unit] != 0 && of_person[person_of_[to_size(unit)]] > largest) {
      units.push_back(unit);
    }
  }
  return units;
}

bool SiteOverlap::hide(const std::vector<Index>& classes, double multiple) {
  const std::vector<Index> units =
      units_that_dominate(probabilities_(Eigen::indexing::all, classes).rowwise().prod(), multiple);
  for (const Index unit : units) {
    auto own = probabilities_.row(unit);
    own[std::ranges::min(classes, {}, [&own](Index j) { return own[j]; })] = 0;
    own /= own.sum();
  }
  return !units.empty();
}

Matrix SiteOverlap::without_hidden(const Matrix& probabilities) const {
  const Matrix kept = (probabilities_.array() > 0).select(probabilities, 0);
  return kept.array().colwise() / kept.rowwise().sum().array();
}

std::vector<double> SiteOverlap::overlap() const {
  std::vector<double> sums;
  append(overlap_of(probabilities_, weights_), sums);
  return sums;
}

std::vector<double> SiteOverlap::with_errors(
    const Model& model, const std::function<Matrix(const Model&)>& classify) const {
  std::vector<double> sums = overlap();
  const bool survey = !model.specification.sampling_weights.empty();
  append(overlap_of(squared_rows(probabilities_), survey ? Vector(weights_.cwiseAbs2()) : weights_),
         sums);
  const Matrix before = without_hidden(classify(model));
  const Nudges nudges(model);
  for (std::size_t direction = 0; direction < nudges.size(); ++direction) {
    Matrix slopes = (without_hidden(classify(nudges[direction])) - before) / Nudges::kStep;
    for (bool changed = true; std::exchange(changed, false);) {
      for (Index entry = 0; entry < before.cols() * before.cols(); ++entry) {
        const Vector amounts =
            before.col(entry % before.cols()).cwiseProduct(slopes.col(entry / before.cols()));
        for (const Index unit : units_that_dominate(amounts, kMostOfASum)) {
          slopes.row(unit).setZero();
          changed = true;
        }
      }
    }
    append(Matrix(before.transpose()) * Matrix(weights_.asDiagonal() * slopes), sums);
  }
  return sums;
}

std::size_t overlap_reply_size(const Model& model, bool errors) {
  const std::size_t square = model.components.size() * model.components.size();
  return errors ? square * (1 + square + Nudges(model).size()) : square;
}

OverlapTotals::OverlapTotals(std::size_t k, std::span<const double> totals)
    : inverse(Matrix::Identity(to_index(k), to_index(k))) {
  const auto take = [&totals](std::size_t width) {
    return matrix_from(std::exchange(totals, totals.subspan(width * width)).data(), width, width);
  };
  overlap = take(k);
  fourth = take(k * k);
  while (!totals.empty()) {
    derivatives.push_back(take(k));
  }
  require_distinct_classes(Misclassification(overlap));
  solve_definite(overlap, inverse);
}

ClassOutcome pooled_outcome(const Model& model, const OutcomeOptions& options,
                            std::span<const ProfileSums> columns, std::span<const double> totals,
                            std::span<const double> products) {
  constexpr double kLeastUnexplained =
      0.1;  // Of a class's variance, which may be under the rest's.
  const std::string& column = options.column;
  const ProfileSums& sums = columns[0];
  const std::size_t k = model.components.size();
  const auto [overlap, fourth, derivatives, inverse] = OverlapTotals(k, totals);
  const Misclassification errors(overlap);
  if (std::isnan(sums.second[0])) {
    throw InputError(fmt::format(
        "{} gets no errors, because one person makes up most of its variance in a class",
        quote(column)));
  }

  const Vector mass = matrix_from(sums.mass.data(), k, 1);
  const Matrix cells = sums.cells();
  const bool shares = cells.size() > 0;
  const double origin = shares ? 0 : sums.origin.value_or(0);
  OutcomeEstimate estimate{
      {}, mass, shares ? cells.rightCols(cells.cols() - 1) : matrix_from(sums.first.data(), k, 1)};
  for (const auto& level : sums.levels) {
    estimate.levels.push_back(level.first);
  }
  estimate.levels.resize(to_size(cells.cols()));
  Matrix means = errors.means(estimate.sums, mass);
  const Matrix bounded = shares ? errors.shares(cells).rightCols(means.cols()) : means;
  const Vector squares = shares ? Vector()
                                : Vector(errors.means(matrix_from(sums.second.data(), k, 1), mass)
                                             .cwiseMax(means.cwiseAbs2()));
  const Adjustment adjustment = products.empty()
                                    ? Adjustment{0 * means, Vector::Zero(means.cols()),
                                                 Matrix::Zero(means.size(), means.size())}
                                    : adjustment_of(columns, products, errors);
  means -= adjustment.shifts;
  const Matrix adjusted = bounded - adjustment.shifts;

  // Within each class: the outcome's covariances, and the mean products of what is left of it.
  const auto covariances = [&](Index a, Index b) -> Vector {
    return (shares ? Vector((a == b ? 1.0 : 0.0) * bounded.col(a)) : squares) -
           bounded.col(a).cwiseProduct(bounded.col(b));
  };
  const auto unexplained = [&](Index a) -> Vector {
    return (1 - adjustment.explained[a] / covariances(a, a).array().max(1e-300))
        .max(kLeastUnexplained)
        .sqrt();
  };
  const auto mean_products = [&](Index a, Index b) -> Vector {
    return covariances(a, b).cwiseProduct(unexplained(a)).cwiseProduct(unexplained(b)) +
           adjusted.col(a).cwiseProduct(adjusted.col(b));
  };
  estimate.means = {
      means.reshaped().array() + origin,
      implied_covariance(adjusted, mean_products, inverse, fourth, mass.sum() / overlap.sum()) +
          fourth.sum() / overlap.sum() * adjustment.covariance};
  for (const Matrix& derivative : derivatives) {
    const Vector drift = Matrix(Matrix(inverse * derivative) * means).reshaped();
    estimate.means.covariance += drift * drift.transpose();
  }
  // A survey's weights are scaled to the number of units that they are worth.
  estimate.sums.colwise() += origin * mass;
  estimate.sums *= overlap.sum() / fourth.sum();
  estimate.mass *= overlap.sum() / fourth.sum();
  if (!shares || products.empty()) {
    return report_outcome(model, options, estimate, errors);
  }
  means = means.cwiseMax(0);
  estimate.means.values =
      Matrix(means.rowwise().sum().cwiseMax(1).cwiseInverse().asDiagonal() * means).reshaped();
  ClassOutcome outcome = report_outcome(model, options, estimate, errors);
  outcome.notes.emplace_back(
      "The covariates act on the shares, which are cut at 0 and 1, and not on their log odds.");
  return outcome;
}

}  // namespace wmlr

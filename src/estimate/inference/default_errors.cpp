#include "estimate/inference/default_errors.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace wmlr {
namespace {

// A 95% interval whose variance is too small by this factor still covers 92.6%.
constexpr double kHarmlessRatio = 1.2;

// How often chance alone may make the errors of a right model robust, in a large sample. In a small
// one it is more often, since allowing for leverage errs on the safe side.
constexpr double kNeedlesslyRobust = 0.1;

// The independent units behind an estimate, and the degrees of freedom that the fit leaves them.
struct ErrorSample {
  double units = HUGE_VAL;
  double degrees = HUGE_VAL;

  ErrorSample() = default;
  ErrorSample(double count, double lost) : units(count), degrees(std::max(count - lost, 1.0)) {}

  double ratio() const { return std::isinf(units) ? 1 : std::max(units / degrees, 1.0); }
};

// Whether this row of θ is estimated from all the classes together.
bool is_pooled(const Problem& problem, Index row) {
  return problem.map.rule(row).tie != Tie::kFree ||
         (row < problem.terms() && problem.map.restrictions());
}

// Rows lose a degree for each coefficient.
ErrorSample sample_of_rows(const Problem& problem, const Evaluation& at, Index j, bool pooled) {
  const Index lines = problem.components(at.gradient);
  const Index others = problem.symmetric() ? 0 : (lines - 1) * problem.basis.own;
  return pooled
             ? ErrorSample(at.mass.head(lines).sum(), static_cast<double>(problem.terms() + others))
             : ErrorSample(at.mass[j], static_cast<double>(problem.basis.own));
}

// Each class's groups lose `lost` degrees.
ErrorSample sample_of_groups(const Problem& problem, const Evaluation& at, Index j, bool pooled,
                             double lost) {
  const Index lines = problem.components(at.gradient);
  return pooled ? ErrorSample(at.unit_mass.head(lines).sum(), lost * static_cast<double>(lines))
                : ErrorSample(at.unit_mass[j], lost);
}

// For each row of class j: the share of its variance that comes from the groups' random effects,
// and not from the noise of the rows. Were the effects known, that of a line would be
// 1/information.
Vector shares_between_groups(const Problem& problem, const Evaluation& at,
                             const ThetaCovariance& observed, Index j) {
  Vector shares = Vector::Zero(problem.class_row());
  shares.tail(problem.class_row() - problem.effect_row()).setOnes();
  for (Index row = 0; row < problem.terms() && problem.effect_basis.size() > 0; ++row) {
    const double information =
        is_pooled(problem, row)
            ? at.information.row(row).head(problem.components(at.gradient)).sum()
            : at.information(row, j);
    const double variance = observed.matrix.diagonal()[problem.entry_in_whole(j, row)];
    shares[row] = 1 - 1 / std::max(information * variance, 1.0);
  }
  return shares;
}

// Multiplies each entry's variance by a ratio.
void inflate(const Vector& ratios, ThetaCovariance& covariance) {
  const Vector factors = ratios.cwiseSqrt();
  covariance.matrix = factors.asDiagonal() * covariance.matrix * factors.asDiagonal();
}

// Under the model, the sandwich's variance of a coefficient over the model's has the variance c/ν.
// For rows c is 2(κ − 1), where κ is the term's kurtosis: 3 for a normal term, and far more for a
// rare level. A group's gradient is nearly normal itself, which makes c = 2.
double chance_variation(const Problem& problem, Index coefficient) {
  const double usual = problem.totals.grouped ? 2 : 4;
  if (coefficient == 0 || !is_indicator(problem, to_size(coefficient - 1))) {
    return usual;
  }
  const double share = problem.totals.centre[to_size(coefficient - 1)];
  return std::max(usual, 2 * (1 / (share * (1 - share)) - 4));
}

// A σ or a covariance of effects that the classes share lends each line the rows or groups of all.
// Each coefficient that the groups alone inform takes a degree from one of their effects.
void adjust_response(const Problem& problem, const Evaluation& at, Vector& ratios,
                     ThetaCovariance& observed) {
  const bool common = problem.options.constraints.random_covariance == RandomCovariance::kCommon;
  for (Index j = 0; j < problem.components(at.gradient); ++j) {
    const Vector between = shares_between_groups(problem, at, observed, j);
    const auto effects = static_cast<double>(std::max<Index>(problem.effect_basis.size(), 1));
    const double lost = std::max(between.head(problem.basis.own).sum() / effects, 1.0);
    for (Index row = 0; row < problem.class_row(); ++row) {
      const bool pooled = is_pooled(problem, row);
      const ErrorSample rows =
          problem.sigma_fixed()
              ? ErrorSample()
              : sample_of_rows(problem, at, j,
                               pooled || (row < problem.terms() && problem.sigma_tied()));
      const ErrorSample groups = sample_of_groups(problem, at, j, pooled || common, lost);
      const Index entry = problem.entry_in_whole(j, row);
      ratios[entry] = std::lerp(rows.ratio(), groups.ratio(), between[row]);
      observed.degrees[entry] = 1 / std::lerp(1 / rows.degrees, 1 / groups.degrees, between[row]);
      observed.biases[entry] = row == problem.sigma_row() ? -std::log(rows.ratio()) / 2 : 0;
    }
  }
}

// Whether a ratio of variances is over `reach` of its standard deviations above 1. The coefficients
// are those of the centred columns, so a shift of a predictor changes nothing.
bool understates_line(const Problem& problem, Index j, double reach, const ThetaCovariance& own,
                      const ThetaCovariance& sandwich) {
  const Matrix& slopes = problem.basis.in_columns;
  std::vector<Index> entries;
  for (Index row = 0; row < problem.terms(); ++row) {
    entries.push_back(problem.entry_in_whole(j, row));
  }
  const Vector expected = own.variances(slopes, entries);
  const Vector found = sandwich.variances(slopes, entries);
  // A coefficient that a class lacks has a variance of 0 but for rounding.
  const Vector rounding = 1e-12 * slopes.cwiseAbs2() * Vector(own.matrix.diagonal()(entries));
  for (Index coefficient = 0; coefficient < slopes.rows() && !entries.empty(); ++coefficient) {
    const double by_chance = 1 + reach * std::sqrt(chance_variation(problem, coefficient) /
                                                   sandwich.degrees[entries[0]]);
    if (found[coefficient] >
        std::max(kHarmlessRatio, by_chance) * expected[coefficient] + rounding[coefficient]) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool robust_affordable(const Parameters& theta) {
  constexpr Index kMostEntries = 1000;
  return theta.size() <= kMostEntries;
}

Query robust_query(const Problem& problem, const Parameters& theta) {
  constexpr double kManyUnits = 1000;  // For each coefficient.
  const Totals& totals = problem.totals;
  const auto terms = static_cast<double>(problem.terms());
  if (problem.is_joint() || totals.units > kManyUnits * terms * static_cast<double>(theta.cols())) {
    return problem.query(QueryKind::kSandwich, theta);
  }
  Query query = problem.query(QueryKind::kLeverageSandwich, theta);
  query.settings.push_back(terms * totals.weight / totals.units);
  append((totals.weight * problem.priors(theta)).cwiseMax(1).cwiseInverse(), query.settings);
  Matrix forms = Matrix::Zero(problem.basis.in_columns.rows(), problem.basis.in_columns.rows());
  forms.leftCols(problem.terms()) = problem.basis.in_columns;
  append(forms, query.settings);
  return query;
}

std::optional<ThetaCovariance> adjusted_covariance(const Problem& problem, const Evaluation& at,
                                                   ThetaCovariance observed) {
  Vector ratios = Vector::Ones(observed.matrix.rows());
  observed.degrees.setConstant(ratios.size(), HUGE_VAL);
  observed.biases.setZero(ratios.size());
  for_each_response(problem, at, [&](const Problem& response, const Evaluation& sums) {
    adjust_response(response, sums, ratios, observed);
  });
  inflate(ratios, observed);
  return observed.degrees.array().isFinite().any() ? std::optional(std::move(observed))
                                                   : std::nullopt;
}

ThetaCovariance adjusted_sandwich(const Problem& problem, const Evaluation& at, QueryKind kind,
                                  ThetaCovariance sandwich) {
  Vector ratios = Vector::Ones(sandwich.matrix.rows());
  sandwich.degrees.setConstant(ratios.size(), HUGE_VAL);
  for_each_response(problem, at, [&](const Problem& response, const Evaluation& sums) {
    for (Index j = 0; j < response.components(sums.gradient); ++j) {
      for (Index row = 0; row < response.class_row(); ++row) {
        const bool pooled = is_pooled(response, row);
        const ErrorSample sample = problem.totals.grouped
                                       ? sample_of_groups(response, sums, j, pooled, 1)
                                       : sample_of_rows(response, sums, j, pooled);
        ratios[response.entry_in_whole(j, row)] = sample.ratio();
        sandwich.degrees[response.entry_in_whole(j, row)] = sample.degrees;
      }
    }
  });
  if (kind == QueryKind::kSandwich) {
    inflate(ratios, sandwich);
  }
  return sandwich;
}

bool understates_errors(const Problem& problem, const Evaluation& at, const ThetaCovariance& own,
                        const ThetaCovariance& sandwich) {
  const Index lines = problem.components(at.gradient);
  double coefficients = 0;
  for (const Problem& response : problem.responses()) {
    coefficients += static_cast<double>(lines * response.terms());
  }
  const double reach = normal_family().quantile(Tail::kUpper, kNeedlesslyRobust / coefficients, {});
  for (const Problem& response : problem.responses()) {
    for (Index j = 0; j < lines; ++j) {
      if (understates_line(response, j, reach, own, sandwich)) {
        return true;
      }
    }
  }
  return false;
}

// With R Rᵀ the model's covariance, the sandwich is R U diag(λ) Uᵀ Rᵀ. Each λ is raised to 1.
ThetaCovariance robust_covariance(ThetaCovariance own, const ThetaCovariance& sandwich) {
  constexpr double kLeastValue = 1e-11;  // Of a correlation matrix. The rest are θ's ties.
  const Vector errors = own.matrix.diagonal().cwiseMax(0).cwiseSqrt();
  const Vector inverses = (errors.array() > 0).select(errors.cwiseInverse(), 0);
  const auto [values, vectors] =
      eigen_decomposition(inverses.asDiagonal() * own.matrix * inverses.asDiagonal());
  const Index rank = (values.array() > kLeastValue).count();
  const Vector roots = values.tail(rank).cwiseSqrt();
  const Matrix root = errors.asDiagonal() * vectors.rightCols(rank) * roots.asDiagonal();
  const Matrix whitening =
      inverses.asDiagonal() * vectors.rightCols(rank) * roots.cwiseInverse().asDiagonal();
  const auto [ratios, directions] =
      eigen_decomposition(Matrix(whitening.transpose()) * Matrix(sandwich.matrix * whitening));
  const Matrix excess =
      Matrix(root * directions) * (ratios.array() - 1).max(0).sqrt().matrix().asDiagonal();
  own.matrix += Matrix(excess * Matrix(excess.transpose()));
  own.degrees = sandwich.degrees;
  return own;
}

}  // namespace wmlr

#include "search/starts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace wmlr {
namespace {

enum class StartKind : std::uint8_t {
  kSpectral,        // Lines spread within the spectral directions.
  kRandomLines,     // Lines spread in all directions.
  kUnequalLines,    // The same, with noise levels and weights that differ.
  kRandomClasses,   // Each unit in a random class.
  kSmallSubsets,    // Each line through a few random units.
  kResidualSlices,  // Classes by the size of the residual.
  kRegions,         // Classes by place in (x, r).
};

constexpr std::array kTurns = {StartKind::kSpectral,       StartKind::kRandomLines,
                               StartKind::kResidualSlices, StartKind::kSmallSubsets,
                               StartKind::kUnequalLines,   StartKind::kRandomClasses,
                               StartKind::kRegions,        StartKind::kSmallSubsets};

// A partition sends k Gram matrices. Past this many terms, that would dwarf WMLR's or gradient
// EM's whole fit.
constexpr Index kMostTermsForCheapRules = 16;

StartKind kind_of(const Problem& problem, std::size_t number) {
  const Method method = problem.options.method;
  const bool cheap_rule = method == Method::kWmlr || method == Method::kGem;
  if (problem.symmetric()) {
    return number == 0 ? StartKind::kSpectral : StartKind::kRandomLines;
  }
  // Large groups would all fall to one of a few random lines, so their first start is a partition.
  const StartKind kind = kTurns[(number + (problem.totals.grouped ? 2 : 0)) % kTurns.size()];
  if (kind > StartKind::kUnequalLines && cheap_rule && problem.terms() > kMostTermsForCheapRules) {
    return number % 2 == 0 ? StartKind::kSpectral : StartKind::kRandomLines;
  }
  return kind;
}

Matrix random_normal(Index rows, Index columns, Random& random) {
  Matrix values(rows, columns);
  std::generate_n(values.data(), values.size(), [&random] { return random.normal(); });
  return values;
}

// r has variance 1, which lines of length 0.8 and noise of 0.6 share out.
Parameters spread_lines(const Problem& problem, Matrix lines) {
  lines.bottomRows(problem.terms() - problem.basis.own).setZero();
  lines.colwise() -= Vector(lines.rowwise().mean());
  Parameters theta = Parameters::Zero(problem.height(), lines.cols());
  theta.topRows(problem.terms()) =
      lines * (0.8 / std::max(1e-300, std::sqrt(lines.colwise().squaredNorm().mean())));
  theta.row(problem.sigma_row()).setConstant(std::log(0.6));
  return theta;
}

Parameters unequal_lines(const Problem& problem, Index k, Random& random) {
  Parameters theta = spread_lines(problem, random_normal(problem.terms(), k, random));
  for (Index j = 0; j < k; ++j) {
    const double log_weight = random.normal();
    theta.col(j).head(problem.terms()) *= 2 * random.uniform();
    theta(problem.sigma_row(), j) += 0.6 * random.normal();
    theta(problem.class_row(), j) = log_weight;
  }
  return theta;
}

// Class j wins where the form lies between cuts j − 1 and j.
Matrix slices(const Vector& form, Index k, Random& random) {
  std::vector<double> cuts(to_size(k));
  std::generate(cuts.begin() + 1, cuts.end(), [&random] { return 0.7 * random.normal(); });
  std::sort(cuts.begin() + 1, cuts.end());
  Matrix selectors = Matrix::Zero(form.size(), k);
  for (Index j = 1; j < k; ++j) {
    selectors.col(j) = selectors.col(j - 1) + form;
    selectors(0, j) -= cuts[to_size(j)];
  }
  return selectors;
}

Matrix regions(const Problem& problem, Index k, Random& random) {
  Matrix selectors = problem.residual_form * random_normal(1, k, random);
  selectors.topRows(problem.basis.forms.rows()) += problem.basis.forms *
                                                   random_normal(problem.terms(), k, random) /
                                                   std::sqrt(static_cast<double>(problem.terms()));
  return selectors;
}

Query partition(const Problem& problem, StartKind kind, Index k, double fraction, Random& random) {
  Query query;
  query.kind = QueryKind::kPartition;
  query.k = to_size(k);
  query.fraction = fraction;
  double noise = 1;
  double keep = 1;
  if (kind == StartKind::kResidualSlices || kind == StartKind::kRegions) {
    noise = problem.totals.grouped ? 0.5 * random.uniform() : 0.1;
    const Vector form = problem.residual_form * (problem.totals.grouped ? 2 : 1);
    append(kind == StartKind::kRegions ? regions(problem, k, random) : slices(form, k, random),
           query.forms);
  } else {
    query.forms.resize(query.k * problem.shape.width());
  }
  if (kind == StartKind::kSmallSubsets) {
    const auto rows = static_cast<double>(problem.totals.rows);
    const double wanted = static_cast<double>(problem.terms() + 2) * (1 + random.uniform());
    const double share =
        problem.totals.grouped ? std::max(wanted / rows, 2 / problem.totals.units) : wanted / rows;
    keep = std::min(1.0, static_cast<double>(k) * share / fraction);
  }
  query.scalars = {noise, keep, random.uniform()};
  return query;
}

}  // namespace

Query spectral_query(const Vector& residual_form) {
  Query query;
  query.kind = QueryKind::kGram;
  append(residual_form, query.forms);
  return query;
}

Matrix spectral_directions(const Problem& problem, std::span<const double> sums,
                           std::size_t count) {
  const Matrix& forms = problem.basis.forms;
  const Matrix weighted =
      forms.transpose() * symmetric_from(sums.data(), problem.shape.term_width()) * forms;
  return weighted.allFinite()
             ? top_eigenvectors(weighted, std::min(to_index(count), problem.terms()))
             : Matrix();
}

Vector random_direction(const Problem& problem, Random& random) {
  Vector direction = Vector::Zero(problem.terms());
  direction.head(problem.basis.own) = random_normal(problem.basis.own, 1, random);
  return direction.normalized();
}

Start make_start(const Problem& problem, std::size_t k, std::size_t number,
                 const Matrix& directions, double fraction, Random& random) {
  const Index lines = to_index(k);
  if (k == 1) {
    return Parameters(Parameters::Zero(problem.height(), 1));
  }
  const StartKind kind = kind_of(problem, number);
  const Index span = std::min(directions.cols(), lines - 1);
  if (kind == StartKind::kSpectral && span > 0) {
    return spread_lines(problem, directions.leftCols(span) * random_normal(span, lines, random));
  }
  if (kind <= StartKind::kRandomLines) {
    return spread_lines(problem, random_normal(problem.terms(), lines, random));
  }
  if (kind == StartKind::kUnequalLines) {
    return unequal_lines(problem, lines, random);
  }
  return partition(problem, kind, lines, fraction, random);
}

std::optional<Parameters> fit_partition(const Problem& problem, const Query& partition,
                                        std::span<const double> sums, Random& random) {
  const std::size_t width = problem.shape.width();
  const Matrix& forms = problem.basis.forms;
  const bool subsets = partition.scalars[1] < 1;
  Parameters theta = Parameters::Zero(problem.height(), to_index(partition.k));
  for (Index j = 0; j < theta.cols(); ++j) {
    const double* own = &sums[to_size(j) * (1 + triangle(width))];
    const Matrix moments = symmetric_from(own + 1, width) / own[1];
    const Vector products = moments * problem.residual_form;
    Matrix gram = forms.transpose() * moments.topLeftCorner(forms.rows(), forms.rows()) * forms;
    gram.diagonal().array() += 1e-3;  // A few rows may not fix every coefficient.
    const Vector target = forms.transpose() * products.head(forms.rows());
    Matrix line = target;
    // A subset's size and residuals say little about its class, so those are drawn.
    const double drawn_sigma = 0.15 + 0.6 * random.uniform();
    if (own[0] <= 0 || !solve_definite(gram, line)) {
      if (!subsets) {
        return std::nullopt;
      }
      line = random_direction(problem, random);
    }
    const double variance = problem.residual_form.dot(products) - target.dot(line.col(0));
    theta.col(j).head(problem.terms()) = line;
    theta(problem.sigma_row(), j) =
        std::log(subsets ? drawn_sigma : std::sqrt(std::max(variance, 0.01)));
    theta(problem.class_row(), j) = subsets ? 0 : std::log(own[0]);
  }
  return theta;
}

}  // namespace wmlr

#include "estimate/session/withheld_products.hpp"

#include <algorithm>
#include <cmath>

#include "engine/passes/products.hpp"

namespace wmlr {
namespace {

// Under it, a variance in a reference counts as none. Terms may be collinear within a class.
constexpr double kLeastVariance = 1e-6;

// The places of a run's 1 and columns among the moments.
std::vector<Index> places_of(const Products::Run& run) {
  std::vector<Index> places{0};
  for (std::size_t column = 0; column < run.columns; ++column) {
    places.push_back(to_index(1 + run.first_column + column));
  }
  return places;
}

Matrix precision_of(Matrix reference) {
  reference.diagonal().array() += kLeastVariance;
  Matrix inverse = Matrix::Identity(reference.rows(), reference.rows());
  solve_definite(reference, inverse);
  return inverse;
}

// μ μᵀ + σ ρ σ, with the block's own means μ and deviations σ.
Matrix with_own_moments(const Matrix& block, const Matrix& correlations) {
  const Vector means = block.col(0) / block(0, 0);
  const Vector deviations =
      (block.diagonal() / block(0, 0) - means.cwiseAbs2()).cwiseMax(0).cwiseSqrt();
  return means * means.transpose() +
         (deviations * deviations.transpose()).cwiseProduct(correlations);
}

// Replaces each NaN so that tr(P D Q Dᵀ) is least, where D is the block less a multiple of the
// reference. That is where P D Q is 0 at those entries, which conjugate gradients find.
Matrix completed(const Matrix& block, const Matrix& reference, const Matrix& p, const Matrix& q) {
  const auto withheld = block.array().isNaN().eval();
  const auto known = [&](const Matrix& of) -> Matrix { return withheld.select(0, of); };
  const auto slope = [&](const Matrix& of) -> Matrix {
    return withheld.select(Matrix(p * of) * q, 0);
  };
  const double multiple =
      known(block).cwiseProduct(reference).sum() / known(reference).squaredNorm();
  Matrix gap = known(block - multiple * reference);
  Matrix residual = -slope(gap);
  Matrix direction = residual;
  const double enough = 1e-20 * residual.squaredNorm();
  for (Index step = 0; step < withheld.count() && residual.squaredNorm() > enough; ++step) {
    const Matrix image = slope(direction);
    const double before = residual.squaredNorm();
    const double length = before / direction.cwiseProduct(image).sum();
    gap += length * direction;
    residual -= length * image;
    direction = residual + residual.squaredNorm() / before * direction;
  }
  return gap + multiple * reference;
}

void estimate_block(const Products& products, const Products::Run& first,
                    const Products::Run& second, const Matrix& moments, std::span<double> sums) {
  const auto entry = [&](Index a, Index b) -> double& {
    return sums[products.entry(first.line + to_size(a), second.line + to_size(b))];
  };
  const std::vector<Index> rows = places_of(first);
  const std::vector<Index> columns = places_of(second);
  const Vector scales = moments.diagonal().unaryExpr(
      [](double square) { return square > 0 ? 1 / std::sqrt(square) : 1; });
  const Matrix correlations = scales.asDiagonal() * moments * scales.asDiagonal();
  const Matrix units = scales(rows) * scales(columns).transpose();
  Matrix block = units.cwiseProduct(Matrix::NullaryExpr(
      units.rows(), units.cols(), [&](Index a, Index b) { return entry(a, b); }));
  if (!block.hasNaN()) {
    return;
  }
  if (&first == &second && block(0, 0) > 0 && !block.diagonal().hasNaN()) {
    const Matrix reference = with_own_moments(block, correlations(rows, rows));
    const Matrix precision = precision_of(reference);
    block = completed(block, reference, precision, precision);
  } else {
    block = completed(block, correlations(rows, columns), precision_of(correlations(rows, rows)),
                      precision_of(correlations(columns, columns)));
  }
  for (Index a = 0; a < block.rows(); ++a) {
    for (Index b = 0; b < block.cols(); ++b) {
      entry(a, b) = std::isnan(entry(a, b)) ? block(a, b) / units(a, b) : entry(a, b);
    }
  }
}

struct SandwichLines {
  std::vector<Index> known;
  std::vector<Index> withheld;
};

SandwichLines lines_of(const Matrix& sums) {
  SandwichLines lines;
  for (Index line = 0; line < sums.rows(); ++line) {
    (sums.col(line).array().isNaN().all() ? lines.withheld : lines.known).push_back(line);
  }
  return lines;
}

// Its lines are overdetermined, and under constraints it may curve the wrong way in some direction.
Matrix made_definite(const Matrix& information) {
  const Vector sizes = information.diagonal().unaryExpr(
      [](double square) { return square != 0 ? std::sqrt(std::abs(square)) : 1; });
  const Matrix units = sizes * sizes.transpose();
  const auto [values, vectors] = eigen_decomposition(information.cwiseQuotient(units));
  const Vector positive = values.cwiseAbs().cwiseMax(kLeastVariance);
  return units.cwiseProduct(Matrix(vectors * positive.asDiagonal()) * vectors.transpose());
}

// If it cannot, the whole sandwich counts as withheld.
void estimate_lines(const SandwichLines& lines, const Matrix& information, std::size_t class_width,
                    std::span<double> sums) {
  const auto& [known, withheld] = lines;
  Matrix middle = symmetric_from(sums.data(), known.size() + withheld.size());
  std::ranges::fill(sums, NAN);
  if (information.rows() != middle.rows() || information.hasNaN()) {
    return;
  }
  const Matrix a = made_definite(information);
  double observed = 0;
  double expected = 0;
  for (const Index line : known) {
    observed += to_size(line) % class_width == 0 ? middle(line, line) : 0;
    expected += to_size(line) % class_width == 0 ? a(line, line) : 0;
  }
  Matrix slopes = a(known, withheld);  // Rᵀ
  if (!(observed > 0) || !solve_definite(a(known, known), slopes)) {
    return;
  }
  const Matrix cross = Matrix(middle(known, known)) * slopes;
  const Matrix rest = a(withheld, withheld) - Matrix(a(withheld, known)) * slopes;
  middle(known, withheld) = cross;
  middle(withheld, known) = cross.transpose();
  middle(withheld, withheld) = Matrix(slopes.transpose()) * cross + observed / expected * rest;
  for (Index line = 0; line < middle.rows(); ++line) {
    std::copy_n(middle.col(line).data(), line + 1, &sums[triangle(to_size(line))]);
  }
}

bool estimate_products(const Query& query, const Dimensions& dimensions, const Matrix& moments,
                       std::span<double> sums) {
  const auto is_withheld = [](double sum) { return std::isnan(sum); };
  if (moments.size() == 0 || std::ranges::all_of(sums, is_withheld) ||
      std::ranges::none_of(sums, is_withheld)) {
    return false;
  }
  const std::vector<Products> all = products_in(query, dimensions);
  for (const Products& products : all) {
    for (std::size_t first = 0; first < products.runs.size(); ++first) {
      for (std::size_t second = 0; second <= first; ++second) {
        estimate_block(products, products.runs[first], products.runs[second], moments, sums);
      }
    }
  }
  return !all.empty();
}

}  // namespace

bool WithheldProducts::estimate(const Request& request, std::span<double> sums) {
  bool estimated = false;
  for (const Query& query : request.queries) {
    const std::span own = sums.first(reply_size(query, request.dimensions));
    sums = sums.subspan(own.size());
    if (!query.parts.empty()) {
      continue;
    }
    if (query.kind == QueryKind::kGram && moments_.size() == 0) {
      moments_ = symmetric_from(own.data(), request.dimensions.width());
    }
    const std::size_t width = gradient_width(query, request.dimensions);
    const SandwichLines lines = query.is_sandwich()
                                    ? lines_of(symmetric_from(own.data(), query.k * width))
                                    : SandwichLines();
    const bool filled = estimate_products(query, request.dimensions, moments_, own);
    if (query.kind == QueryKind::kInformation) {
      information_ = symmetric_from(own.data(), query.k * width);
    } else if (filled && !lines.withheld.empty()) {
      estimate_lines(lines, information_, width, own);
    }
    estimated |= filled && !std::isnan(own[0]);
  }
  return estimated;
}

}  // namespace wmlr

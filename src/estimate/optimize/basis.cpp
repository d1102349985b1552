#include "estimate/optimize/basis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "model/terms.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A combination whose mean square is under this share of its parts' is rounding error. R's lm
// has the same limit, which lets through a factor times a date such as 20240301.
constexpr double kCollinear = 1e-14;

// `form` is a combination of columns that is constant over the rows.
[[noreturn]] void refuse_collinear(const BasisTerms& terms, const Matrix& moments,
                                   const Vector& form, const std::string& term) {
  const Vector parts = form.cwiseAbs().cwiseProduct(moments.diagonal().cwiseSqrt());
  std::vector<std::string> others;
  for (Index column = 1; column < form.size(); ++column) {
    const std::string& name = terms.columns[to_size(column - 1)];
    if (name != term && parts[column] > 1e-5 * parts.maxCoeff()) {
      others.push_back(fmt::format("'{}'", name));
    }
  }
  if (others.empty()) {
    throw InputError(fmt::format("the term '{}' is constant; drop it from the formula", term));
  }
  throw InputError(fmt::format("the term '{}' is collinear with {}; drop one from the formula",
                               term, fmt::join(others, ", ")));
}

// With moments = L Lᵀ, the forms are the columns of L⁻ᵀ. For many terms that is far quicker than
// Gram-Schmidt, but it is as exact only if no term is nearly a combination of the others.
std::optional<Basis> basis_by_cholesky(const BasisTerms& terms, const Matrix& moments) {
  constexpr double kNearlyCollinear = 1e-6;
  const Index size = moments.rows();
  Basis basis{.in_columns = {}, .in_terms = {}, .products = {}, .own = size};
  if (size < kLargeMatrix || !terms.intercept || !terms.shared.empty() ||
      !factor_and_inverse(moments, basis.products, basis.in_columns)) {
    return std::nullopt;
  }
  for (Index term = 1; term < size; ++term) {
    if (kNearlyCollinear * basis.in_columns.col(term).cwiseAbs2().dot(moments.diagonal()) > 1 ||
        basis.products(term, term) <= 1e-15 * std::abs(terms.centre[to_size(term - 1)])) {
      return std::nullopt;
    }
  }
  const Vector centre = matrix_from(terms.centre.data(), terms.centre.size(), 1);
  basis.in_terms = basis.in_columns;
  basis.in_terms.row(0) -= centre.transpose() * basis.in_columns.bottomRows(size - 1);
  return basis;
}

}  // namespace

std::vector<std::string> term_names(const std::vector<std::string>& columns, bool intercept) {
  std::vector<std::string> names = columns;
  if (intercept) {
    names.insert(names.begin(), kInterceptTerm);
  }
  return names;
}

// Gram-Schmidt with the shared terms last, so that equal coefficients stay equal in the basis.
Basis orthonormal_basis(const BasisTerms& terms, const Matrix& moments) {
  if (std::optional<Basis> basis = basis_by_cholesky(terms, moments)) {
    return std::move(*basis);
  }
  const std::vector<std::string> names = term_names(terms.columns, terms.intercept);
  std::vector<Index> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  const auto shared = std::stable_partition(order.begin(), order.end(), [&](Index term) {
    return std::count(terms.shared.begin(), terms.shared.end(), names[to_size(term)]) == 0;
  });

  const Index size = to_index(names.size());
  Basis basis{Matrix(moments.rows(), size), Matrix(size, size), Matrix(moments.rows(), size),
              shared - order.begin()};
  Matrix& duals = basis.products;
  const Index own_terms = basis.own;
  Index done = 0;
  for (Index place = 0; place < size; ++place) {
    const Index term = order[to_size(place)];
    const Index column = terms.intercept ? term : term + 1;
    Vector form = Vector::Unit(moments.rows(), column);
    form[0] += column > 0 ? terms.centre[to_size(column - 1)] : 0;
    Vector in_terms = Vector::Unit(size, term);
    // The first pass leaves rounding error in proportion to a large mean; the others remove it.
    for (int pass = 0; pass < 3; ++pass) {
      const Vector overlap = duals.leftCols(done).transpose() * form;
      form -= basis.in_columns.leftCols(done) * overlap;
      in_terms -= basis.in_terms.leftCols(done) * overlap;
    }
    const Vector dual = moments * form;
    const double square = form.dot(dual);
    if (square <= kCollinear * form.cwiseAbs2().dot(moments.diagonal()) ||
        (column > 0 && square <= std::pow(1e-15 * terms.centre[to_size(column - 1)], 2))) {
      if (std::ranges::count(terms.optional, names[to_size(term)]) == 0) {
        refuse_collinear(terms, moments, form, names[to_size(term)]);
      }
      basis.aliased.push_back(term);
      basis.own -= place < own_terms ? 1 : 0;
      continue;
    }
    const double length = std::sqrt(square);
    basis.in_columns.col(done) = form / length;
    basis.in_terms.col(done) = in_terms / length;
    duals.col(done++) = dual / length;
  }
  basis.in_columns.conservativeResize(Eigen::NoChange, done);
  basis.in_terms.conservativeResize(Eigen::NoChange, done);
  basis.products.conservativeResize(Eigen::NoChange, done);
  return basis;
}

}  // namespace wmlr

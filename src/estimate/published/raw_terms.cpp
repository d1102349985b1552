#include "estimate/published/raw_terms.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace wmlr::published {

RawTerms::RawTerms(Dimensions dimensions, const std::vector<double>& centre, bool intercept,
                   double weight)
    : dimensions_(dimensions), response_centre_(centre.back()), weight_(weight) {
  const Index width = to_index(dimensions.term_width());
  Matrix uncentre = Matrix::Identity(width, width);
  for (Index column = 1; column < width; ++column) {
    uncentre(0, column) = centre[to_size(column - 1)];
  }
  to_forms_ = uncentre.rightCols(intercept ? width : width - 1);
}

std::vector<double> RawTerms::indices(const Matrix& lines) const {
  std::vector<double> list;
  append(to_forms_ * lines, list);
  return list;
}

Matrix RawTerms::means(const double* sums, Index count) const {
  return to_forms_.transpose() * matrix_from(sums, dimensions_.term_width(), to_size(count)) /
         weight_;
}

double RawTerms::mean_log_likelihood(double sum, std::size_t k, double sigma) const {
  return sum / weight_ - std::log(static_cast<double>(k) * sigma * std::sqrt(2 * std::numbers::pi));
}

Matrix RawTerms::random_lines(Index count, Random& random) const {
  Matrix lines(size(), count);
  std::generate_n(lines.data(), lines.size(), [&random] { return random.normal(); });
  return lines / std::sqrt(static_cast<double>(size()));
}

Query RawTerms::anchor_query() const {
  Query query;
  query.kind = QueryKind::kGram;
  query.indices.resize(dimensions_.width());
  query.indices.front() = response_centre_;
  query.indices.back() = 1;
  return query;
}

Vector RawTerms::anchor(std::span<const double> sums) const {
  const Matrix half = symmetric_from(sums.data(), dimensions_.term_width()) * to_forms_;
  return top_eigenvectors(means(half.data(), size()), 1);
}

}  // namespace wmlr::published

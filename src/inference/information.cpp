// Louis (1982): the observed information is the information were the classes known, less the
// variance of the score given the data. For a unit that variance is
//   Σ_{j>l} w_j w_l (u_j − u_l)(u_j − u_l)ᵀ,  with u_j the score of class j (passes/scores.cpp).
#include "inference/information.hpp"

#include <cmath>

namespace wmlr {
namespace {

constexpr Index kMostParameters = 4000;

// A parameter about which the data keeps less than this share of what known classes would tell.
constexpr double kLeastInformation = 1e-8;

std::size_t score_width(const Problem& problem) {
  return score_width({.family_number = problem.family_number}, problem.shape);
}

// From a class's score as sites sum it to its score in θ, for σ = 1.
Matrix score_map(const Problem& problem) {
  const Matrix& forms = problem.basis.forms;
  const Matrix& class_forms = problem.class_basis.forms;
  Matrix map = Matrix::Zero(problem.height(), to_index(score_width(problem)));
  map.topLeftCorner(forms.cols(), forms.rows()) = forms.transpose();
  map(problem.sigma_row(), forms.rows()) = 1;
  map.bottomRightCorner(class_forms.cols(), class_forms.rows()) = class_forms.transpose();
  return map;
}

// This and the next are in the coordinates of the sites' scores. This one leaves out η.
Matrix complete_information(const Problem& problem, const Evaluation& at) {
  const Index width = to_index(score_width(problem));
  const Index k = at.mass.size();
  Matrix information = Matrix::Zero(k * width, k * width);
  for (Index j = 0; j < k; ++j) {
    const Matrix gram = at.centred_gram(j);
    information.block(j * width, j * width, gram.rows(), gram.cols()) = gram;
  }
  return information;
}

Matrix missing_information(const Problem& problem, Index k, const double* overlap) {
  const Index width = to_index(score_width(problem));
  Matrix missing = Matrix::Zero(k * width, k * width);
  for (Index j = 0; j < k; ++j) {
    for (Index l = 0; l < j; ++l, overlap += triangle(to_size(2 * width))) {
      const Matrix pair = symmetric_from(overlap, to_size(2 * width));
      missing.block(j * width, j * width, width, width) += pair.topLeftCorner(width, width);
      missing.block(l * width, l * width, width, width) += pair.bottomRightCorner(width, width);
      missing.block(j * width, l * width, width, width) -= pair.topRightCorner(width, width);
      missing.block(l * width, j * width, width, width) -= pair.bottomLeftCorner(width, width);
    }
  }
  return missing;
}

Matrix in_parameters(const Problem& problem, const Parameters& theta, const Matrix& sums) {
  const Index width = to_index(score_width(problem));
  const Index height = problem.height();
  const RowVector sigmas = problem.sigmas(theta);
  const Matrix unscaled = score_map(problem);
  Matrix result(theta.size(), theta.size());
  for (Index j = 0; j < theta.cols(); ++j) {
    for (Index l = 0; l <= j; ++l) {
      Matrix block =
          unscaled * sums.block(j * width, l * width, width, width) * unscaled.transpose();
      block.topRows(problem.terms()) /= sigmas[j];
      block.leftCols(problem.terms()) /= sigmas[l];
      result.block(l * height, j * height, height, height) = block.transpose();
      result.block(j * height, l * height, height, height) = block;
    }
  }
  return result;
}

}  // namespace

bool information_affordable(const Problem& problem, std::size_t k) {
  return to_index(k * score_width(problem)) <= kMostParameters;
}

std::vector<Query> information_queries(const Problem& problem, const Parameters& theta) {
  std::vector<Query> queries = {problem.query(QueryKind::kOverlap, theta)};
  if (problem.options.covariance == Covariance::kSandwich) {
    queries.push_back(problem.query(QueryKind::kScores, theta));
  }
  return queries;
}

std::optional<Matrix> parameter_covariance(const Problem& problem, const Parameters& theta,
                                           const Evaluation& at, std::span<const double> sums) {
  const bool sandwich = problem.options.covariance == Covariance::kSandwich;
  if (sandwich && problem.totals.grouped && at.unit_mass.minCoeff() < kFewestSandwichGroups) {
    return std::nullopt;
  }
  const Index k = theta.cols();
  const std::size_t width = score_width(problem);
  Matrix observed = in_parameters(
      problem, theta,
      complete_information(problem, at) - missing_information(problem, k, sums.data()));
  std::vector<Index> class_entries;
  for (Index entry = 0; entry < theta.size(); ++entry) {
    if (entry % problem.height() >= problem.class_row()) {
      class_entries.push_back(entry);
    }
  }
  observed(class_entries, class_entries) += at.class_information();

  const FreeParameters free = problem.map.free_parameters(k);
  const Vector scale =
      free.reduce(at.information.reshaped().asDiagonal()).diagonal().cwiseSqrt().cwiseInverse();
  Matrix inverse = Matrix::Identity(free.count, free.count);
  if (!solve_definite(scale.asDiagonal() * free.reduce(observed) * scale.asDiagonal(), inverse) ||
      inverse.diagonal().maxCoeff() * kLeastInformation > 1) {
    return std::nullopt;
  }
  Matrix covariance = scale.asDiagonal() * inverse * scale.asDiagonal();
  if (sandwich) {
    const double* scores = &sums[pair_count(to_size(k)) * triangle(2 * width)];
    const Matrix meat =
        free.reduce(in_parameters(problem, theta, symmetric_from(scores, to_size(k) * width)));
    covariance = covariance * meat * covariance;
  }
  return free.expand(covariance);
}

}  // namespace wmlr

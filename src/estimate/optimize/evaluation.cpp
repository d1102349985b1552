#include "estimate/optimize/evaluation.hpp"

#include "engine/passes/joint.hpp"
#include "estimate/optimize/joint_problem.hpp"

namespace wmlr {

Evaluation::Evaluation(const Problem& problem, const Parameters& theta, const Query& query,
                       std::span<const double> sums)
    : log_likelihood(sums[0]),
      problem_(problem),
      layout_(query, problem.dimensions),
      sums_(sums.data()) {
  if (problem.is_joint()) {
    for (const Entries& entries : entries_of_parts(query)) {
      const Problem& part = problem.parts[parts.size()];
      parts.emplace_back(part, part.part_of(theta), query.parts[parts.size()],
                         sums.subspan(entries.first, entries.size));
    }
    const auto stacked = [&](Parameters Evaluation::*member) {
      return by_parts(problem,
                      [&](const Problem& part) { return parts[index_of(problem, part)].*member; });
    };
    mass = parts[0].mass;
    unit_mass = parts[0].unit_mass;
    prior_mass = parts[0].prior_mass;
    gradient = stacked(&Evaluation::gradient);
    information = stacked(&Evaluation::information);
    gradient.topRows(problem.shape_row()).setZero();
    return;
  }
  const auto per_class = [&](std::size_t start, std::size_t height) {
    return matrix_from(sums_ + start, height, query.k);
  };
  const auto assemble = [&](std::size_t moments, const Matrix& of_own, const Matrix& classes) {
    const Index lines = to_index(query.lines());
    Parameters result = Parameters::Zero(theta.rows(), theta.cols());
    result.topLeftCorner(problem.terms(), lines) = problem.basis.in_columns.transpose().lazyProduct(
        matrix_from(sums_ + moments, problem.dimensions.term_width(), query.lines()));
    result.topRows(problem.terms()) *= problem.index_units(theta).cwiseInverse().asDiagonal();
    result.middleRows(problem.own_row(), of_own.rows()) = of_own;
    result.bottomRows(problem.class_terms()) =
        problem.class_basis.in_columns.transpose().lazyProduct(classes);
    return result;
  };
  const std::size_t class_width = problem.dimensions.class_width();
  const Matrix posterior = per_class(layout_.class_moments, class_width);
  const Matrix prior = per_class(layout_.prior_moments, class_width);
  const std::size_t own = query.own_parameters();
  const Matrix totals = per_class(layout_.gradient_sums, GradientSums::size(own));
  mass = totals.row(GradientSums::kMass);
  unit_mass = posterior.row(0);
  prior_mass = prior.row(0);
  gradient = assemble(layout_.moments, totals.bottomRows(to_index(own)), posterior - prior);
  if (query.kind == QueryKind::kCritic) {
    pull = assemble(layout_.pull, per_class(layout_.own_pull, own),
                    per_class(layout_.class_pull, class_width));
  }

  log_sigma_floors = RowVector::Constant(theta.cols(), problem.log_sigma_floor());
  information.setOnes(theta.rows(), theta.cols());
  information.topRows(problem.terms()).rowwise() =
      totals.row(GradientSums::kInformation).cwiseQuotient(problem.index_units(theta).cwiseAbs2());
  information.middleRows(problem.own_row(), problem.own_rows()) =
      totals.middleRows(GradientSums::kInformation + 1, problem.own_rows());
  information.bottomRows(problem.class_terms()).rowwise() = unit_mass.cwiseMax(prior_mass);
}

Vector Evaluation::centred_moment(Index j) const {
  const std::size_t width = problem_.dimensions.term_width();
  return matrix_from(sums_ + layout_.moments + to_size(j) * width, width, 1);
}

Matrix Evaluation::centred_gram(Index j) const {
  const std::size_t width = problem_.dimensions.term_width();
  return symmetric_from(sums_ + layout_.grams + to_size(j) * triangle(width), width);
}

// diag π − π πᵀ = Σ_{j>l} π_j π_l (e_j − e_l)(e_j − e_l)ᵀ
Matrix Evaluation::class_information() const {
  const std::size_t width = problem_.dimensions.class_width();
  const Matrix& forms = problem_.class_basis.in_columns;
  const Index size = forms.cols();
  Matrix whole = Matrix::Zero(size * mass.size(), size * mass.size());
  for (Index j = 0; j < mass.size(); ++j) {
    for (Index l = 0; l < j; ++l) {
      const std::size_t start = pair_index(to_size(j), to_size(l)) * triangle(width);
      const Matrix gram =
          width == 1 ? Matrix::Constant(1, 1, prior_mass[j] * prior_mass[l] / prior_mass.sum())
                     : symmetric_from(sums_ + layout_.prior_grams + start, width);
      const Matrix pair = forms.transpose() * gram * forms;
      whole.block(j * size, j * size, size, size) += pair;
      whole.block(l * size, l * size, size, size) += pair;
      whole.block(j * size, l * size, size, size) -= pair;
      whole.block(l * size, j * size, size, size) -= pair;
    }
  }
  return whole;
}

}  // namespace wmlr

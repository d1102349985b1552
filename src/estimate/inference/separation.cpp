// A fit that has run off along a separating direction stops only because it gains nothing more.
// There the information is all but 0, and yet Newton's step does not shrink: it would still move
// the log odds, or the log mean, of the separated rows by about 1. At a true maximum the step is 0,
// however little the information, as when one x lies far out.
//
// Both are measured in the orthonormal coordinates of θ, where a direction of length 1 has mean
// square 1 over the rows. So the test is the same for year + I(year^2) as for poly(year, 2).
#include "estimate/inference/separation.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "estimate/inference/unusual_rows.hpp"
#include "estimate/inference/warnings.hpp"
#include "estimate/search/likeness.hpp"

namespace wmlr {
namespace {

constexpr double kFlatInformation = 0.01;  // A standard error of 10 in η.
constexpr double kRoundingShare = 1e-13;   // Information this small leaves no step to see.
constexpr double kPartOfARow = 0.1;
constexpr double kWholeClass = 0.999;
constexpr double kNamedShare = 0.25;  // Of the term that has run farthest.

// The projection of θ onto the directions in which it has run off, or an empty matrix if there are
// none. `blocks` is the information on the rows of θ from `first_row`, class after class, were the
// classes known. One unit of those rows is `unit` in η.
Matrix runaway_directions(const Problem& problem, const Evaluation& at, const Matrix& blocks,
                          Index first_row, double unit) {
  const Index classes = at.mass.size();
  const Index size = blocks.rows() / classes;
  std::vector<Index> entries;
  std::vector<Index> others;
  for (Index entry = 0; entry < classes * problem.height(); ++entry) {
    const Index row = entry % problem.height();
    (row >= first_row && row < first_row + size ? entries : others).push_back(entry);
  }
  const FreeParameters free = problem.map.free_parameters(classes, others);
  Matrix whole = Matrix::Zero(at.gradient.size(), at.gradient.size());
  whole(entries, entries) = blocks;
  const Matrix information = free.reduce(whole);
  const auto rows = static_cast<double>(problem.totals.rows);
  const double rounding = kRoundingShare * std::max(information.trace(), problem.totals.weight);
  const double flat = std::max(kFlatInformation * problem.totals.weight / rows, rounding);
  Matrix nothing = Matrix::Zero(information.rows(), 1);
  if (solve_definite(information - flat * Matrix::Identity(nothing.size(), nothing.size()),
                     nothing)) {
    return {};
  }
  const Vector gradient = at.gradient.reshaped() / unit;
  const Matrix squared_gradient = free.reduce(gradient * gradient.transpose());
  const auto [values, vectors] = eigen_decomposition(information);
  std::vector<Index> running;
  for (Index place = 0; place < values.size() && values[place] < flat; ++place) {
    const Vector direction = vectors.col(place);
    const double slope = std::sqrt(std::abs(direction.dot(squared_gradient * direction)));
    // To move one row by 1 is a step of 1/√rows.
    if (values[place] <= rounding || slope / values[place] > kPartOfARow / std::sqrt(rows)) {
      running.push_back(place);
    }
  }
  const Matrix directions = vectors(Eigen::indexing::all, running);
  return running.empty() ? Matrix() : free.expand(directions * Matrix(directions.transpose()));
}

// If the class's whole line has run off to one side, what all its responses are. `means` are the
// class's own of the centred columns.
const char* edge_of(const Problem& problem, const Vector& component, const Vector& means) {
  constexpr double kFarOff = 5;      // In η.
  constexpr double kDeviations = 2;  // Of the line over the rows.
  const Vector line = problem.centred_line(component);
  const Index slopes = line.size() - 1;
  const double level = line.dot(means);
  const double variance =
      line.tail(slopes).dot(problem.moments.block(1, 1, slopes, slopes) * line.tail(slopes));
  if (problem.family.has_events()) {
    return "no events";
  }
  return std::abs(level) < kFarOff + kDeviations * std::sqrt(variance) ? nullptr
         : level < 0 ? "the lowest response in every row"
                     : "the highest response in every row";
}

// Other warnings and the errors of its noise would take its estimates at face value.
void warn_of_edge(const char* edge, std::size_t place, bool own_sigma, Model& model) {
  std::erase_if(model.warnings, [place](const Message& other) {
    return other.component == place + 1 &&
           (other.code == "collapsing-component" || other.code == "not-estimable");
  });
  warn(model, "component-at-edge", {.component = place + 1, .detail = edge});
  if (Component& component = model.components[place]; component.uncertainty && own_sigma) {
    component.uncertainty->sigma = {NAN, NAN, NAN};
  }
}

void warn_of_separated_responses(const Problem& problem, const Parameters& theta,
                                 const Evaluation& at, const std::vector<Index>& order,
                                 const Matrix& term_sums, Model& model) {
  const Index size = problem.terms();
  const Matrix& forms = problem.basis.in_columns;
  Matrix blocks = Matrix::Zero(size * at.mass.size(), size * at.mass.size());
  for (Index j = 0; j < to_index(model.criteria.k); ++j) {
    blocks.block(j * size, j * size, size, size) = forms.transpose() * at.centred_gram(j) * forms;
  }
  const Matrix projection = runaway_directions(problem, at, blocks, 0, problem.scale);
  for (std::size_t place = 0; place < model.criteria.k && projection.size() > 0; ++place) {
    const Index first = order[place] * problem.height();
    const Vector sums = forms.transpose() * term_sums.col(to_index(place));
    // A class is also silent on a level that it has no rows of, which is not separation.
    const double rows_there = (projection.block(first, first, size, size) * sums).norm();
    const Vector of_class = term_sums.col(to_index(place));
    const char* edge = rows_there > kWholeClass * sums.norm() && !is_empty(problem, of_class[0])
                           ? edge_of(problem, theta.col(order[place]), of_class / of_class[0])
                           : nullptr;
    if (edge != nullptr) {
      warn_of_edge(edge, place, !problem.sigma_fixed() && !problem.sigma_tied(), model);
    } else if (order.size() == 1 ||
               rows_there > kPartOfARow * std::min(1.0, problem.evidence_weight)) {
      warn(model, "separation", {.component = place + 1});
    }
  }
}

void warn_of_separated_classes(const Problem& problem, const Parameters& theta,
                               const Evaluation& at, Model& model) {
  const Matrix projection =
      runaway_directions(problem, at, at.class_information(), problem.class_row(), 1);
  if (projection.size() == 0) {
    return;
  }
  const Vector against_first = Matrix(theta.colwise() - theta.col(0)).reshaped();
  const Matrix run = Vector(projection * against_first).reshaped(theta.rows(), theta.cols());
  Vector reach = (problem.class_basis.in_terms * run.bottomRows(problem.class_terms()))
                     .cwiseAbs()
                     .rowwise()
                     .maxCoeff();
  reach[0] = 0;
  for (Index term = 1; term < reach.size(); ++term) {
    const Index column = to_index(problem.dimensions.predictors) + term;
    reach[term] *=
        is_indicator(problem, to_size(column - 1)) ? 1 : std::sqrt(problem.moments(column, column));
  }
  std::vector<std::string> names;
  for (Index term = 1; term < reach.size(); ++term) {
    if (reach[term] >= kNamedShare * reach.maxCoeff()) {
      names.push_back(model.class_terms[to_size(term)]);
    }
  }
  warn(model, "class-separation", {.terms = names});
}

// A level with no events has an endless survival time, as one with no counts has a mean of 0.
bool responses_may_separate(const Family& family) {
  return family.is_discrete() || family.has_events();
}

}  // namespace

bool may_be_separated(const Problem& problem) {
  const auto separates = [](const Problem& response) {
    return responses_may_separate(response.family);
  };
  return std::ranges::any_of(problem.responses(), separates) || problem.dimensions.covariates > 0;
}

// An empty class has log odds of −∞ whatever the class formula, and has its own warning.
void warn_of_separation(const Problem& problem, const Parameters& theta, const Evaluation& at,
                        const std::vector<Index>& order, const Matrix& term_sums, Model& model) {
  if (responses_may_separate(problem.family)) {
    warn_of_separated_responses(problem, theta, at, order, term_sums, model);
  }
  if (problem.dimensions.covariates > 0 && theta.cols() > 1 &&
      !is_empty(problem, at.mass.minCoeff())) {
    warn_of_separated_classes(problem, theta, at, model);
  }
}

}  // namespace wmlr

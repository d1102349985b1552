#include "estimate/inference/description.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "engine/passes/diagnostics.hpp"
#include "engine/passes/joint.hpp"
#include "estimate/inference/components.hpp"
#include "estimate/inference/family_warnings.hpp"
#include "estimate/inference/separation.hpp"
#include "estimate/inference/unusual_rows.hpp"
#include "estimate/inference/warnings.hpp"

namespace wmlr {
namespace {

Diagnostics diagnostics_of(const Problem& problem, const std::vector<Index>& order,
                           std::span<const double> sums) {
  using Layout = DiagnosticsLayout;
  const auto counts = [&sums](std::size_t start, std::size_t bins) {
    return std::vector<double>(&sums[start], &sums[start] + bins);
  };
  Diagnostics diagnostics;
  diagnostics.certainty = {0, 1, counts(Layout::kCertainty, Layout::kCertaintyBins)};
  for (const Index j : order) {
    diagnostics.residuals.push_back(
        {-Layout::kResidualRange, Layout::kResidualRange,
         counts(Layout::kResiduals + to_size(j) * Layout::kResidualBins, Layout::kResidualBins)});
  }
  if (problem.intercept) {
    diagnostics.term_means.push_back(1);
    diagnostics.term_deviations.push_back(0);
  }
  for (std::size_t column = 0; column < problem.dimensions.predictors; ++column) {
    diagnostics.term_means.push_back(problem.totals.centre[column]);
    diagnostics.term_deviations.push_back(
        std::sqrt(problem.moments.diagonal()[to_index(column + 1)]));
  }
  return diagnostics;
}

// `level_mass` holds Σ w_j x, on the centred columns.
void add_class_means(const Problem& problem, const Matrix& level_mass, Diagnostics& diagnostics) {
  for (const auto& sums : level_mass.colwise()) {
    std::vector<double>& means =
        diagnostics.class_means.emplace_back(problem.intercept ? 1 : 0, 1.0);
    for (std::size_t column = 0; column < problem.dimensions.predictors; ++column) {
      means.push_back(problem.totals.centre[column] + sums[to_index(column + 1)] / sums[0]);
    }
  }
}

// Of one response, or of the classes alone.
void describe_part(const Problem& problem, const Solution& solution, const LastRound& found,
                   Model& model) {
  const std::vector<Index> order = reporting_order(problem, solution.theta, found.at);
  model.components = components_of(problem, solution.theta, found.at, found.covariance);
  model.diagnostics = diagnostics_of(problem, order, found.diagnostics);
  const DiagnosticsLayout layout(order.size(), problem.dimensions);
  const Matrix level_mass =
      matrix_from(&found.diagnostics[layout.class_means], problem.dimensions.term_width(),
                  order.size())(Eigen::indexing::all, order);
  add_class_means(problem, level_mass, model.diagnostics);

  Solution ordered = solution;
  ordered.mass = found.at.mass;
  ordered = reordered(std::move(ordered), order);
  drop_errors_on_boundaries(problem, ordered.theta, model);
  if (!model.response.empty()) {
    warn_of_unusual_rows(problem, found.diagnostics, model);
  }
  warn_of_components(problem, ordered, model);
  warn_of_family(problem, ordered.theta, model);
  warn_of_coefficients(problem, level_mass, model);
  if (found.has_grams) {
    warn_of_separation(problem, solution.theta, found.at, order, level_mass, model);
  }
}

// Classes may well coincide in one response, and the others may tell what its few trials cannot.
// What has been said of a class need not be said again of each response.
void pass_on_warnings(Model& response, Model& whole) {
  constexpr std::array<std::string_view, 2> kOfAllResponses = {"coinciding-components",
                                                               "few-trials"};
  for (Message& warning : std::exchange(response.warnings, {})) {
    const auto says_it = [&warning](const Message& other) {
      return other.response.empty() && other.code == warning.code &&
             other.component == warning.component && other.terms == warning.terms;
    };
    if (std::ranges::count(kOfAllResponses, warning.code) == 0 &&
        std::ranges::none_of(whole.warnings, says_it)) {
      warning.response = response.response;
      std::erase_if(warning.remedy, [](const NamedOption& of) { return of.name == "point_mass"; });
      whole.warnings.push_back(std::move(warning));
    }
  }
}

void share_classes(const Model& classes, Model& response) {
  response.diagnostics.certainty = classes.diagnostics.certainty;
  for (std::size_t j = 0; j < classes.components.size(); ++j) {
    const Component& common = classes.components[j];
    Component& own = response.components[j];
    own.weight = common.weight;
    own.class_coefficients = common.class_coefficients;
    own.effective_rows = common.effective_rows;
    own.effective_groups = common.effective_groups;
    if (common.uncertainty && own.uncertainty) {
      own.uncertainty->weight = common.uncertainty->weight;
      own.uncertainty->class_coefficients = common.uncertainty->class_coefficients;
    }
  }
}

void describe_responses(const Problem& problem, const Solution& solution, const LastRound& found,
                        Model& model) {
  const std::vector<Entries> entries =
      entries_of_parts(problem.outline(QueryKind::kDiagnostics, solution.theta.cols()));
  const auto sums_of = [&](std::size_t part) {
    return found.diagnostics.subspan(entries[part].first, entries[part].size);
  };
  Model classes;
  classes.terms = {kInterceptTerm};
  classes.class_terms = model.class_terms;
  classes.criteria = model.criteria;
  Solution of_classes = solution;
  of_classes.held.clear();
  describe_part(problem, of_classes, {found.at, found.covariance, sums_of(0), found.has_grams},
                classes);
  std::ranges::move(classes.warnings, std::back_inserter(model.warnings));

  model.response_rows.clear();
  for (std::size_t index = 0; const Problem& response : problem.responses()) {
    Model own = index == 0 ? model : model.other_responses[index - 1];
    own.warnings.clear();
    own.criteria = model.criteria;
    own.observations = model.observations;
    own.converged = model.converged;
    model.response_rows.push_back(response.totals.weight);
    Solution alone;
    alone.theta = response.part_of(solution.theta);
    alone.held = solution.held_in_response[index];
    const std::span<const double> sums = sums_of(++index);
    describe_part(response, alone, {found.at.parts[index], found.covariance, sums, found.has_grams},
                  own);
    pass_on_warnings(own, model);
    share_classes(classes, own);
    if (index > 1) {
      model.other_responses[index - 2] = std::move(own);
    } else {
      model.components = std::move(own.components);
      model.diagnostics = std::move(own.diagnostics);
    }
  }
}

}  // namespace

void describe_fit(const Problem& problem, const Solution& solution, const LastRound& found,
                  Model& model) {
  (problem.is_joint() ? describe_responses : describe_part)(problem, solution, found, model);
  if (found.covariance) {
    add_covariance_matrix(problem, solution.theta, found.at, *found.covariance, model);
  }
}

Solution reordered(Solution solution, const std::vector<Index>& order) {
  solution.theta = Parameters(solution.theta(Eigen::indexing::all, order));
  solution.mass = RowVector(solution.mass(order));
  for (Index& j : solution.held) {
    j = std::ranges::find(order, j) - order.begin();
  }
  return solution;
}

}  // namespace wmlr

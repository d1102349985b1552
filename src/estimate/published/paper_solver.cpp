#include "estimate/published/paper_solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/passes/published.hpp"
#include "estimate/published/gda.hpp"
#include "model/options/idle_options.hpp"
#include "wmlr/error.hpp"

namespace wmlr::published {
namespace {

constexpr std::size_t kPaperIterations = 300;
constexpr double kSameEnd = 1e-3;  // Between two starts' coefficients, as a share of σ.
constexpr const char* kScaleAdvice =
    "wmlr-paper's fixed steps suit uncorrelated predictors with mean 0 and variance 1; try a "
    "larger [[--lambda]], the true [[--sigma]], or [[--method wmlr]]";

class PaperSolver final : public Solver {
 public:
  explicit PaperSolver(const Problem& problem)
      : problem_(problem),
        options_(problem.options),
        terms_(problem.dimensions, problem.totals.centre, problem.intercept,
               problem.totals.weight) {
    if (options_.anchor) {
      begin(lines_of(*options_.anchor));
    } else if (!problem.symmetric()) {
      begin(Matrix::Zero(terms_.size(), to_index(options_.k)));
    }
  }

  bool done() const override {
    return !runs_.empty() &&
           std::none_of(runs_.begin(), runs_.end(), [this](const Run& run) { return going(run); });
  }

  void add_queries(std::vector<Query>& queries) override {
    if (runs_.empty()) {
      queries.push_back(terms_.anchor_query());
    }
    for (const Run& run : runs_) {
      if (going(run)) {
        queries.push_back(run.gda.query());
      }
    }
  }

  void accept(std::span<const double>& sums) override {
    const auto take = [&](const Query& query) {
      return std::exchange(sums, sums.subspan(reply_size(query, problem_.dimensions)));
    };
    if (runs_.empty()) {
      return begin(terms_.anchor(take(terms_.anchor_query())));
    }
    for (Run& run : runs_) {
      if (going(run)) {
        run.gda.accept(take(run.gda.query()));
        run.history.push_back(run.gda.last());
      }
    }
    std::erase_if(runs_, [this](const Run& run) {
      return run.gda.diverged() || (!going(run) && run.gda.ran_away());
    });
    if (runs_.empty()) {
      throw FitError(fmt::format("the iteration diverged: {}", kScaleAdvice));
    }
  }

  void report(Progress& progress) const override {
    progress.stage = "search";
    if (!runs_.empty() && !best().history.empty()) {
      progress.log_likelihood = best().gda.last().log_likelihood;
    }
  }

  std::optional<Solution> solution() const override {
    const Run& run = best();
    const Matrix beta = all_lines(run);
    Solution result;
    result.theta = problem_.from_model(model_of(beta));
    result.mass = RowVector::Constant(to_index(options_.k),
                                      problem_.totals.weight / static_cast<double>(options_.k));
    result.converged = converged(run);
    result.termination =
        result.converged
            ? Message("parameters-settled", {.values = {{"tolerance", options_.tolerance}}})
            : Message("iteration-limit", {.values = {{"iterations", run.history.size()}}});
    result.history = run.history;
    result.search.starts = options_.starts.value_or(1);
    result.search.failed = result.search.starts - runs_.size();
    for (const Run& other : runs_) {
      result.search.reached += same_lines(all_lines(other), beta) ? 1 : 0;
    }
    if (run.gda.last().step > kSameEnd) {
      result.warnings.push_back({"long-last-step", {.detail = kScaleAdvice}});
    }
    if (options_.k > 1 && !problem_.symmetric() && !options_.anchor) {
      result.warnings.push_back({"no-anchor", {.remedy = {{"anchor"}}}});
    }
    return result;
  }

 private:
  struct Run {
    Gda gda;
    std::vector<Iteration> history = {};
  };

  double sigma() const { return options_.constraints.sigma.value(); }

  bool converged(const Run& run) const {
    return !run.history.empty() && run.history.back().step <= options_.tolerance;
  }

  bool going(const Run& run) const {
    return !converged(run) &&
           run.history.size() < options_.max_iterations.value_or(kPaperIterations);
  }

  const Run& best() const {
    return *std::ranges::max_element(runs_, {},
                                     [](const Run& run) { return run.gda.last().log_likelihood; });
  }

  // As the game holds them: in units of σ, and with one column for the pair ±β.
  Matrix lines_of(const Model& model) const {
    Matrix lines(terms_.size(), to_index(options_.k));
    for (Index j = 0; j < lines.cols(); ++j) {
      lines.col(j) =
          matrix_from(model.components[to_size(j)].coefficients.data(), to_size(terms_.size()), 1) /
          sigma();
    }
    return problem_.symmetric() ? Matrix((lines.col(0) - lines.col(1)) / 2) : lines;
  }

  // In the data's units, with a column for each class.
  Matrix all_lines(const Run& run) const {
    Matrix lines = run.gda.coefficients();
    if (problem_.symmetric()) {
      lines.conservativeResize(Eigen::NoChange, 2);
      lines.col(1) = -lines.col(0);
    }
    return lines;
  }

  // In any order.
  bool same_lines(const Matrix& one, const Matrix& other) const {
    for (Index j = 0; j < one.cols(); ++j) {
      if ((other.colwise() - one.col(j)).colwise().norm().minCoeff() >= kSameEnd * sigma()) {
        return false;
      }
    }
    return true;
  }

  void begin(const Matrix& anchor) {
    const std::optional<Model>& first = options_.start ? options_.start : options_.anchor;
    for (std::size_t number = 0; number < options_.starts.value_or(1); ++number) {
      Matrix start = published_start(terms_, options_.seed, number, anchor.cols());
      if (number == 0 && first) {
        start.leftCols(anchor.cols()) = lines_of(*first);
      }
      const Game game{anchor, problem_.symmetric(), options_.lambda, sigma(), options_.seed};
      runs_.push_back({Gda(terms_, game, std::move(start))});
    }
  }

  Model model_of(const Matrix& lines) const {
    Model model;
    for (Index j = 0; j < lines.cols(); ++j) {
      Component& component = model.components.emplace_back();
      component.weight = 1 / static_cast<double>(lines.cols());
      component.sigma = sigma();
      append(lines.col(j), component.coefficients);
    }
    return model;
  }

  const Problem& problem_;
  const FitOptions& options_;
  RawTerms terms_;
  std::vector<Run> runs_;  // Empty until the anchor is known.
};

}  // namespace

FitOptions with_paper_constraints(const Specification& specification, FitOptions options) {
  if (options.method != Method::kWmlrPaper) {
    if (options.anchor) {
      throw InputError("[[--anchor]] needs [[--method wmlr-paper]]");
    }
    return options;
  }
  if (options.k_max.value_or(options.k) != options.k) {
    throw InputError("[[--method wmlr-paper]] does not choose k, so [[-k]] cannot be a range");
  }
  if (!specification.group.empty() || specification.group_scope == GroupScope::kWholeSite ||
      !specification.shared.empty() || !specification.class_formula.empty()) {
    throw InputError(
        "[[--method wmlr-paper]] fits equally likely lines to independent rows, so it excludes "
        "[[--group]], [[--group-by-site]], [[--shared]] and [[--class-formula]]");
  }
  if (asks_for_errors(options.covariance)) {
    throw InputError(
        "[[--method wmlr-paper]] gives no standard errors, so it excludes [[--covariance " +
        std::string(to_string(options.covariance)) + "]]");
  }
  options.constraints.symmetric |= options.k == 2 && !options.anchor;
  options.constraints.sigma = options.constraints.sigma.value_or(1);
  options.covariance = Covariance::kNone;  // Its answer is not the likelihood's maximum.
  return options;
}

std::unique_ptr<Solver> make_paper_solver(Problem& problem) {
  std::vector<RowRule> rules;
  for (Index row = 0; row < problem.height(); ++row) {
    rules.push_back(row < problem.class_row() ? problem.map.rule(row) : RowRule::fixed_at(0));
  }
  problem.map = ParameterMap(std::move(rules));
  return std::make_unique<PaperSolver>(problem);
}

}  // namespace wmlr::published

#include "published/paper_solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "passes/published.hpp"
#include "published/gda.hpp"
#include "wmlr/error.hpp"

namespace wmlr::published {
namespace {

constexpr std::size_t kPaperIterations = 300;
constexpr double kSameEnd = 1e-3;  // Between two starts' coefficients, as a share of σ.
constexpr const char* kScaleAdvice =
    "wmlr-paper's fixed steps suit uncorrelated predictors with mean 0 and variance 1; try a "
    "larger --lambda, the true --sigma, or --method wmlr --symmetric";

class PaperSolver final : public Solver {
 public:
  explicit PaperSolver(const Problem& problem)
      : problem_(problem),
        options_(problem.options),
        terms_(problem.shape, problem.totals.centre, problem.intercept, problem.totals.weight) {}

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
      return std::exchange(sums, sums.subspan(reply_size(query, problem_.shape)));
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
    const Matrix beta = run.gda.coefficients();
    Solution result;
    result.theta = problem_.from_model(pair_model(beta));
    result.mass = RowVector::Constant(2, problem_.totals.weight / 2);
    result.converged = converged(run);
    result.termination =
        result.converged
            ? fmt::format("the parameters changed by less than {:g}", options_.tolerance)
            : fmt::format("the limit of {} iterations was reached", run.history.size());
    result.history = run.history;
    result.search.starts = options_.starts.value_or(1);
    result.search.failed = result.search.starts - runs_.size();
    for (const Run& other : runs_) {
      const Matrix end = other.gda.coefficients();
      const double gap = std::min((end - beta).norm(), (end + beta).norm());
      result.search.reached += gap < kSameEnd * sigma() ? 1 : 0;
    }
    if (run.gda.last().step > kSameEnd) {
      result.warnings.push_back(fmt::format("the last step was still long: {}", kScaleAdvice));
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

  void begin(const Vector& anchor) {
    for (std::size_t number = 0; number < options_.starts.value_or(1); ++number) {
      Matrix start = published_start(terms_, options_.seed, number);
      if (number == 0 && options_.start) {
        const auto line = [this](std::size_t j) {
          return matrix_from(options_.start->components[j].coefficients.data(),
                             to_size(terms_.size()), 1);
        };
        start.leftCols(1) = (line(0) - line(1)) / (2 * sigma());
      }
      const Game game{anchor, true, options_.lambda, sigma(), options_.seed};
      runs_.push_back({Gda(terms_, game, std::move(start))});
    }
  }

  Model pair_model(const Matrix& beta) const {
    Model model;
    for (const double sign : {1.0, -1.0}) {
      Component& component = model.components.emplace_back();
      component.weight = 0.5;
      component.sigma = sigma();
      append(sign * beta, component.coefficients);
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
    return options;
  }
  if (options.k != 2 || options.k_max.value_or(2) != 2) {
    throw InputError("--method wmlr-paper fits two opposite components, so -k must be 2");
  }
  if (!specification.group.empty() || specification.group_scope == GroupScope::kWholeSite ||
      !specification.shared.empty() || !specification.class_formula.empty()) {
    throw InputError(
        "--method wmlr-paper fits two opposite components to independent rows, so it excludes "
        "--group, --group-by-site, --shared and --class-formula");
  }
  if (options.covariance == Covariance::kSandwich) {
    throw InputError(
        "--method wmlr-paper gives no standard errors, so it excludes --covariance sandwich");
  }
  options.constraints.symmetric = true;
  options.constraints.sigma = options.constraints.sigma.value_or(1);
  options.covariance = Covariance::kNone;  // Its answer is not the likelihood's maximum.
  return options;
}

std::unique_ptr<Solver> make_paper_solver(const Problem& problem) {
  return std::make_unique<PaperSolver>(problem);
}

}  // namespace wmlr::published

#include "wmlr/minimax.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/require.hpp"
#include "engine/passes/published.hpp"
#include "estimate/optimize/basis.hpp"
#include "estimate/published/gda.hpp"
#include "estimate/published/raw_sites.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

void check_minimax(const MinimaxOptions& options) {
  require_range("k", options.k, 1, kMaxComponents);
  for (const auto& [name, value] :
       {std::pair("sigma", options.sigma), std::pair("lambda", options.lambda),
        std::pair("ascent", options.ascent.value_or(1)),
        std::pair("descent", options.descent.value_or(1)),
        std::pair("max_iterations", static_cast<double>(options.max_iterations)),
        std::pair("tolerance", options.tolerance)}) {
    require_value(value > 0 && std::isfinite(value), name, value, "finite and above 0");
  }
}

Matrix matrix_of_lines(std::string_view name, const Lines& lines, std::size_t k,
                       const std::vector<std::string>& terms) {
  std::vector<double> all;
  bool sound = lines.size() == k;
  for (const std::vector<double>& line : lines) {
    sound = sound && line.size() == terms.size() &&
            std::all_of(line.begin(), line.end(), [](double x) { return std::isfinite(x); });
    all.insert(all.end(), line.begin(), line.end());
  }
  if (!sound) {
    throw InputError(
        fmt::format("{} must hold k = {} vectors, with a finite number for each of: {}", name, k,
                    fmt::join(terms, ", ")));
  }
  return matrix_from(all.data(), terms.size(), k);
}

Lines lines_of_matrix(const Matrix& matrix) {
  Lines lines(to_size(matrix.cols()));
  for (Index j = 0; j < matrix.cols(); ++j) {
    append(matrix.col(j), lines[to_size(j)]);
  }
  return lines;
}

published::Gda begin_game(const published::RawTerms& terms, const std::vector<std::string>& names,
                          const MinimaxOptions& options) {
  const Index k = to_index(options.k);
  Matrix anchor = Matrix::Zero(terms.size(), k);
  if (!options.anchor.empty()) {
    anchor = matrix_of_lines("anchor", options.anchor, options.k, names) / options.sigma;
  }
  Matrix start = published::published_start(terms, options.seed, 0, k);
  if (!options.start.empty()) {
    start.leftCols(k) = matrix_of_lines("start", options.start, options.k, names) / options.sigma;
  }
  return {terms,
          {std::move(anchor), false, options.lambda, options.sigma, options.seed, options.ascent,
           options.descent},
          std::move(start)};
}

}  // namespace

MinimaxResult solve_minimax(const std::vector<Source>& sources, const std::string& formula,
                            const MinimaxOptions& options, const Observer& observer) {
  check_minimax(options);
  if (sources.empty()) {
    throw InputError("there is no data to fit");
  }
  Progress progress{"reading", 0, 0, std::nullopt};
  const auto poll = [&] {
    if (observer && !observer(progress)) {
      throw Interrupted();
    }
  };
  published::RawSites sites(sources, formula, Workers(options.threads, poll));
  MinimaxResult result;
  result.terms = term_names(sites.names().predictors, sites.names().intercept);
  published::Gda gda = begin_game(sites.terms(), result.terms, options);
  while (!result.converged && !gda.diverged() && result.history.size() < options.max_iterations) {
    progress = {"search", result.history.size() + 1, 1, std::nullopt};
    sites.step({&gda});
    const Iteration& last = gda.last();
    result.history.push_back({gda.objective(), last.model_gradient, last.critic_gradient});
    result.converged = last.step <= options.tolerance;
  }
  if (gda.diverged() || gda.ran_away()) {
    throw FitError("the iteration diverged: scale the predictors, or take shorter steps");
  }
  const Index k = to_index(options.k);
  result.coefficients = lines_of_matrix(gda.coefficients());
  result.plus = lines_of_matrix(options.sigma * gda.point().middleCols(k, k));
  result.minus = lines_of_matrix(options.sigma * gda.point().rightCols(k));
  return result;
}

}  // namespace wmlr

// Transport between two models, row by row.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "analyse/predict/mixture.hpp"
#include "analyse/predict/scored_rows.hpp"
#include "base/parallel.hpp"
#include "wmlr/error.hpp"
#include "wmlr/transport.hpp"

namespace wmlr {
namespace {

// By the source's rows.
struct ConditionedRows {
  std::vector<std::optional<NormalMixture>> laws;
  std::vector<double> responses;
  std::vector<double> weights;
};

void require_normal_mixture(const Specification& specification) {
  constexpr std::string_view kNeed = "transport needs a mixture of normal laws, but the model has";
  if (&family_named(specification.family) != &normal_family()) {
    throw InputError(fmt::format("{} the {} family", kNeed, specification.family));
  }
  if (!Measurement::of(specification).exact()) {
    throw InputError(fmt::format("{} a rounded or limited response", kNeed));
  }
  if (!specification.other_responses.empty()) {
    throw InputError(fmt::format("{} several responses", kNeed));
  }
  if (specification.point_mass) {
    throw InputError(fmt::format("{} a point mass", kNeed));
  }
}

ConditionedRows condition(const Model& model, const Source& source) {
  require_normal_mixture(model.specification);
  const ScoredRows rows(model, source, {});
  ConditionedRows result;
  result.laws.resize(rows.source_rows());
  result.responses.resize(rows.source_rows(), std::numeric_limits<double>::quiet_NaN());
  result.weights.resize(rows.source_rows());

  const std::vector<double> per_class(model.components.size());
  NormalMixture law{per_class, per_class, per_class};
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    rows.log_priors(unit, law.weights);
    logs_to_probabilities(law.weights);
    for (std::size_t row = rows.first_row(unit); row < rows.first_row(unit + 1); ++row) {
      for (std::size_t j = 0; j < law.means.size(); ++j) {
        const ClassAtRow at = rows.class_at_row(row, j);
        law.means[j] = at.law.eta;
        law.sigmas[j] = std::hypot(at.law.sigma, at.loadings.norm());
      }
      const std::size_t at = rows.source_row(row);
      result.laws[at] = law;
      result.responses[at] = rows.response(row);
      result.weights[at] = rows.weight(row) * rows.group_weight(unit);
    }
  }
  return result;
}

// The laws under `to`, for rows that `from` has already read.
std::vector<std::optional<NormalMixture>> target_laws(const Model& from, const Model& to,
                                                      const Source& source, std::size_t rows) {
  if (from.response != to.response) {
    throw InputError(fmt::format("transport needs two models of one response, not of {} and {}",
                                 from.response, to.response));
  }
  auto laws = conditional_laws(to, source);
  if (laws.size() != rows)
    throw InputError("transport reads the source twice, and its rows changed");
  return laws;
}

// In parallel, with a pause after each batch in which the observer may stop the work.
void for_each_row(std::size_t rows, std::size_t rows_per_thread, const Observer& observer,
                  const std::function<void(std::size_t)>& task) {
  const std::size_t batch = rows_per_thread * thread_count(0);
  for (std::size_t first = 0; first < rows; first += batch) {
    if (observer && !observer({"transport", 0, 0, std::nullopt})) throw Interrupted();
    parallel_for(std::min(batch, rows - first), 0,
                 [&](std::size_t index, std::size_t /*worker*/) { task(first + index); });
  }
}

}  // namespace

std::vector<std::optional<NormalMixture>> conditional_laws(const Model& model,
                                                           const Source& source) {
  return condition(model, source).laws;
}

std::vector<double> transport_map(const Model& from, const Model& to, const Source& source,
                                  const Observer& observer) {
  const ConditionedRows rows = condition(from, source);
  const auto targets = target_laws(from, to, source, rows.laws.size());
  std::vector<double> images(targets.size(), std::numeric_limits<double>::quiet_NaN());
  for_each_row(targets.size(), 4096, observer, [&](std::size_t row) {
    if (rows.laws[row] && targets[row] && !std::isnan(rows.responses[row])) {
      images[row] = transport_map(*rows.laws[row], *targets[row], rows.responses[row]);
    }
  });
  return images;
}

double wasserstein_distance(const Model& from, const Model& to, const Source& source,
                            const Observer& observer) {
  ConditionedRows rows = condition(from, source);
  const auto targets = target_laws(from, to, source, rows.laws.size());
  std::vector<double> costs(targets.size());
  for_each_row(targets.size(), 32, observer, [&](std::size_t row) {
    if (rows.laws[row] && targets[row]) {
      costs[row] = std::pow(wasserstein_distance(*rows.laws[row], *targets[row]), 2);
    } else {
      rows.weights[row] = 0;
    }
  });
  const double total = std::accumulate(rows.weights.begin(), rows.weights.end(), 0.0);
  if (total == 0) throw InputError("no row has the predictors of both models and a weight above 0");
  return std::sqrt(std::inner_product(costs.begin(), costs.end(), rows.weights.begin(), 0.0) /
                   total);
}

}  // namespace wmlr

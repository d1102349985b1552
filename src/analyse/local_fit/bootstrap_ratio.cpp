#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analyse/local_fit/bootstrap.hpp"
#include "analyse/predict/scored_rows.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A full search for a surplus component takes ten times as long. The data gets this same search, so
// the test keeps its size.
constexpr std::size_t kTestStarts = 12;
constexpr double kMostRepeatedRows = 1e7;

// Every site's rows as one design, in which a weight has become copies, since each needs its own
// draw.
Design with_copies(const std::vector<Site>& sites) {
  std::vector<std::pair<const Design*, std::size_t>> rows;
  std::vector<std::size_t> starts;
  const auto copies = [](const std::vector<double>& weights, std::size_t index) {
    return weights.empty() ? 1 : static_cast<std::size_t>(weights[index]);
  };
  for (const Site& site : sites) {
    const Design& design = site.rows().design();
    require_whole_weights(design.weights, "--weights");
    require_whole_weights(design.group_weights, "--group-weights");
    const std::vector<std::size_t> cuts =
        site.rows().grouped() ? design.group_starts : std::vector<std::size_t>{0, design.rows()};
    for (std::size_t group = 0; group + 1 < cuts.size(); ++group) {
      for (std::size_t copy = 0; copy < copies(design.group_weights, group); ++copy) {
        starts.push_back(rows.size());
        for (std::size_t row = cuts[group]; row < cuts[group + 1]; ++row) {
          rows.insert(rows.end(), copies(design.weights, row), {&design, row});
        }
      }
    }
  }
  Design design(rows.size(), rows[0].first->columns());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    copy_row(*rows[row].first, rows[row].second, design, row);
  }
  if (sites[0].rows().grouped()) {
    design.group_starts = std::move(starts);
    design.group_starts.push_back(rows.size());
  }
  return design;
}

ScoredRows rows_under(const Model& model, const std::vector<Site>& sites) {
  double copies = 0;
  for (const Component& component : model.components) {
    copies += component.effective_rows;
  }
  if (copies > kMostRepeatedRows) {
    throw InputError(
        fmt::format("--criterion bootstrap draws each row and each copy of it, and {:.0f} are past "
                    "its limit of "
                    "{:.0f}",
                    copies, kMostRepeatedRows));
  }
  ScoringRows rows{with_copies(sites), {}};
  rows.source_rows = rows.design.rows();
  rows.source_row.resize(rows.source_rows);
  std::iota(rows.source_row.begin(), rows.source_row.end(), 0);
  rows.terms = expand_terms(model.specification, model.schema);
  return {model, std::move(rows)};
}

std::optional<double> likelihood_ratio(const Original& original, const FitOptions& options,
                                       Design design, Workers& workers) {
  Site site(std::move(design));
  const std::optional<FitSession> refit = fit_replicate(original, options, site, workers);
  if (!refit || refit->each_k().size() < 2) {
    return std::nullopt;
  }
  return 2 *
         (refit->each_k()[1].criteria.log_likelihood - refit->each_k()[0].criteria.log_likelihood);
}

}  // namespace

// It stops once a tenth of the replicates have reached the data's ratio, which keeps the p-value
// exact (Besag and Clifford 1991). A replicate without a fit counts as one that reached it.
double likelihood_ratio_p_value(const Original& original, const Model& smaller,
                                const Model& larger) {
  const ScoredRows rows = rows_under(smaller, original.sites);
  FitOptions options = original.refit_options();
  options.k = smaller.criteria.k;
  options.k_max = larger.criteria.k;
  options.keep_all = true;
  options.starts = options.starts.value_or(kTestStarts);
  Workers all(options.threads);
  const double observed =
      likelihood_ratio(original, options, with_copies(original.sites), all).value_or(0);

  const std::size_t count = original.options.replicates.value_or(kTestReplicates);
  std::vector<double> ratios(count);
  const auto run = [&](std::size_t replicate, Workers& workers) {
    const Draws draws = rows.draw(original.random(options.k, replicate).word());
    ratios[replicate] =
        likelihood_ratio(original, options, rows.with_responses(draws.response), workers)
            .value_or(HUGE_VAL);
  };
  const std::size_t enough = (count + 1) / 10;
  std::size_t reached = 0;
  std::size_t drawn = 0;
  run_replicates(original, count, run, [&](std::size_t replicate) {
    ++drawn;
    reached += ratios[replicate] >= observed ? 1 : 0;
    return reached < enough;
  });
  const std::size_t own = reached < enough ? 1 : 0;  // The data counts as one more draw.
  return static_cast<double>(reached + own) / static_cast<double>(drawn + own);
}

}  // namespace wmlr

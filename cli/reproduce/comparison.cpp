#include "cli/reproduce/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "cli/reproduce/trial.hpp"

namespace wmlr::reproduce {
namespace {

constexpr int kSweptSteps = 10;
constexpr double kSameStep = 2e-3;  // The fixed α is a swept one, rounded to three digits.

Sweep sweep_of(Algorithm algorithm, double least, double most) {
  Sweep sweep;
  for (int index = 0; index < kSweptSteps; ++index) {
    sweep.entries.push_back(
        {algorithm, least * std::pow(most / least, index / (kSweptSteps - 1.0))});
  }
  return sweep;
}

// The steps that are stable depend on n/d, which this keeps.
Setting quarter_of(const Setting& whole) {
  const std::size_t sites = (whole.sites + 3) / 4;
  return {whole.sites > 1 ? whole.n / whole.sites * sites : whole.n / 4, (whole.d + 3) / 4,
          whole.snr, sites};
}

std::vector<Sweep> run_sweeps(const Setting& setting, const Effort& effort) {
  std::vector<Sweep> sweeps = {sweep_of(Algorithm::kPublishedWmlr, 0.1, 2),
                               sweep_of(Algorithm::kPublishedGem, 1e-4, 10)};
  if (setting.sites > 1) {
    sweeps.push_back(sweep_of(Algorithm::kPublishedFederatedEm, 1e-4, 10));
  }
  Trial trial(setting, effort);
  for (Sweep& sweep : sweeps) {
    sweep.traces = trial.run(sweep.entries, effort.rounds);
  }
  return sweeps;
}

std::vector<Standing> line_up(const std::vector<Sweep>& sweeps) {
  std::vector<Standing> standings;
  standings.reserve(sweeps.size());
  for (const Sweep& sweep : sweeps) {
    standings.push_back({sweep.entries[best_of(sweep.traces)], true});
  }
  for (const Entry& fixed : {kFixedWmlr, kFixedGem}) {
    const auto same = [&fixed](const Standing& other) {
      return other.entry.algorithm == fixed.algorithm &&
             std::abs(other.entry.step / fixed.step - 1) < kSameStep;
    };
    if (std::ranges::none_of(standings, same)) {
      standings.push_back({fixed});
    }
  }
  standings.insert(standings.end(), {{{Algorithm::kPublishedEm}},
                                     {{Algorithm::kOurWmlr}},
                                     {{Algorithm::kOurEm}},
                                     {{Algorithm::kOurGem}}});
  std::ranges::stable_sort(standings, {}, [](const Standing& one) { return one.entry.algorithm; });
  return standings;
}

}  // namespace

std::size_t best_of(const std::vector<Trace>& traces) {
  auto best = std::ranges::min_element(
      traces, {}, [](const Trace& run) { return std::pair(!run.converged, run.errors.back()); });
  if (best->converged) {
    const double bound = 1.05 * best->errors.back();
    best = std::ranges::min_element(traces, {}, [bound](const Trace& run) {
      return std::tuple(!run.converged || run.errors.back() > bound, settling_rounds(run.errors));
    });
  }
  return static_cast<std::size_t>(best - traces.begin());
}

Comparison compare(const Setting& setting, const Effort& effort) {
  const Setting swept = effort.small_sweeps ? quarter_of(setting) : setting;
  Comparison result{setting, swept, run_sweeps(swept, effort), {}};
  result.standings = line_up(result.sweeps);
  std::vector<Entry> entries;
  std::ranges::transform(result.standings, std::back_inserter(entries), &Standing::entry);
  for (std::size_t set = 1; set <= effort.data_sets; ++set) {
    std::vector<Trace> traces = Trial(setting, effort, set).run(entries, effort.rounds);
    for (std::size_t index = 0; index < entries.size(); ++index) {
      result.standings[index].traces.push_back(std::move(traces[index]));
    }
  }
  return result;
}

}  // namespace wmlr::reproduce

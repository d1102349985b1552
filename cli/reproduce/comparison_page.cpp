// The tables and plots of one experiment's comparisons.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "cli/reproduce/curves.hpp"
#include "cli/reproduce/pages.hpp"
#include "present/figures.hpp"

namespace wmlr::reproduce {
namespace {

using report::Figure;
using report::Mark;
using report::Panel;
using report::Spacing;

constexpr std::size_t kEarlyRounds = 100;

std::string title_of(const Setting& setting) {
  return fmt::format("n = {}, SNR {:g}", setting.n, setting.snr);
}

std::string step_symbol(Algorithm algorithm) {
  return algorithm == Algorithm::kPublishedWmlr ? "λ" : "α";
}

std::string step_text(const Entry& entry) {
  return entry.step == 0 ? ""
                         : fmt::format("{} = {:.3g}", step_symbol(entry.algorithm), entry.step);
}

Document::Row row_of(const Standing& standing, std::size_t early) {
  const auto median = [&standing](auto measure) {
    return quartiles_over(standing.traces, measure).median;
  };
  const Quartiles error =
      quartiles_over(standing.traces, [](const Trace& run) { return run.errors.back(); });
  const auto converged =
      static_cast<std::size_t>(std::ranges::count_if(standing.traces, &Trace::converged));
  const bool settled = 2 * converged > standing.traces.size();
  const double rounds = median([](const Trace& run) { return settling_rounds(run.errors); });
  const double bytes =
      median([](const Trace& run) { return run.bytes[settling_rounds(run.errors)]; });
  const double loss = median([](const Trace& run) { return run.negative_log_likelihood; });
  return {std::string(name_of(standing.entry.algorithm)),
          step_text(standing.entry) + (standing.swept ? " *" : ""),
          error_text(error.median),
          error_text(error.lower) + " to " + error_text(error.upper),
          error_text(median([early](const Trace& run) { return error_after(run.errors, early); })),
          fmt::format("{}/{}", converged, standing.traces.size()),
          settled ? fmt::format("{:g} + {:g}",
                                median([](const Trace& run) { return run.setup_rounds; }), rounds)
                  : "",
          settled ? fmt::format("{:.0f}", bytes / 1000) : "",
          fmt::format("{:.5g}", loss)};
}

// A step that the sweep did not choose is dashed.
report::Layer line_of(const Standing& standing) {
  const Entry& entry = standing.entry;
  const bool fixed = entry.step > 0 && !standing.swept;
  return {fixed ? Mark::kDashed : Mark::kLine,
          report::series_colour(static_cast<std::size_t>(entry.algorithm)),
          {},
          std::string(name_of(entry.algorithm)) + (fixed ? ", " + step_text(entry) : "")};
}

// `cost` gives a run's position after each of its rounds.
template <typename Cost>
Figure course_figure(const std::vector<Comparison>& comparisons, const std::string& axis,
                     Cost cost) {
  Figure figure{axis + " against the error: medians and quartiles over the data sets"};
  for (const Comparison& comparison : comparisons) {
    Panel panel{title_of(comparison.setting), {axis, Spacing::kLog}, kErrorAxis};
    for (const Standing& standing : comparison.standings) {
      std::vector<std::vector<double>> errors;
      std::vector<double> longest;
      for (const Trace& run : standing.traces) {
        errors.push_back(run.errors);
        if (run.errors.size() > longest.size()) {
          longest = cost(run);
        }
      }
      add_quartile_curve(longest, errors, line_of(standing), panel);
    }
    figure.panels.push_back(std::move(panel));
  }
  return figure;
}

Figure sweep_figure(const std::vector<Comparison>& comparisons) {
  Figure figure{"The last error at each step of the sweep. Dots mark the runs that converged"};
  figure.columns = 3;
  for (const Sweep& sweep : comparisons.front().sweeps) {
    const Algorithm algorithm = sweep.entries.front().algorithm;
    figure.panels.push_back(
        {std::string(name_of(algorithm)), {step_symbol(algorithm), Spacing::kLog}, kErrorAxis});
  }
  for (std::size_t index = 0; index < comparisons.size(); ++index) {
    for (std::size_t panel = 0; panel < figure.panels.size(); ++panel) {
      const Sweep& sweep = comparisons[index].sweeps[panel];
      const std::string colour = report::series_colour(index);
      report::Layer line{Mark::kLine, colour, {}, title_of(comparisons[index].swept)};
      report::Layer dots{Mark::kMarkers, colour, {}};
      for (std::size_t step = 0; step < sweep.entries.size(); ++step) {
        const Trace& run = sweep.traces[step];
        line.points.push_back(
            {sweep.entries[step].step, std::min(run.errors.back(), kHighestDrawnError)});
        if (run.converged) {
          dots.points.push_back(line.points.back());
        }
      }
      figure.panels[panel].layers.push_back(std::move(line));
      figure.panels[panel].layers.push_back(std::move(dots));
    }
  }
  return figure;
}

}  // namespace

void add_comparisons(const std::string& name, const std::vector<Comparison>& comparisons,
                     std::size_t rounds, Document& document) {
  const std::size_t early = std::min(kEarlyRounds, rounds);
  for (const Comparison& comparison : comparisons) {
    document.add_text("### " + title_of(comparison.setting));
    std::vector<Document::Row> rows = {{"Method", "Step", "Error", "Quartiles",
                                        fmt::format("Round {}", early), "Converged", "Rounds", "kB",
                                        "NLL"}};
    for (const Standing& standing : comparison.standings) {
      rows.push_back(row_of(standing, early));
    }
    document.add_table(rows);
  }
  const auto rounds_of = [](const Trace& run) {
    const auto first = static_cast<double>(run.setup_rounds);
    const std::size_t count = run.errors.size();
    return report::evenly_spaced(first, first + static_cast<double>(count - 1), count);
  };
  document.add_figure(name + "-rounds",
                      course_figure(comparisons, "Rounds, set-up included", rounds_of));
  document.add_figure(name + "-bytes", course_figure(comparisons, "Bytes sent by one site",
                                                     std::mem_fn(&Trace::bytes)));
  document.add_figure(name + "-steps", sweep_figure(comparisons));
}

}  // namespace wmlr::reproduce

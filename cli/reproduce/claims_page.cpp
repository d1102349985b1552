// The tables and plots of the paper's claims.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "analyse/transport/separation.hpp"
#include "base/parallel.hpp"
#include "cli/reproduce/claims.hpp"
#include "cli/reproduce/curves.hpp"
#include "cli/reproduce/pages.hpp"
#include "cli/reproduce/trace.hpp"
#include "present/figures.hpp"

namespace wmlr::reproduce {
namespace {

using report::Figure;
using report::Layer;
using report::Mark;
using report::Panel;
using report::series_colour;
using report::Spacing;
using Rows = std::vector<Document::Row>;

constexpr std::array kLowAndHighSnr{1.0, 10.0};

std::string snr_title(double snr) { return fmt::format("SNR {:g}", snr); }

Effort for_longer(Effort effort, std::size_t factor) {
  effort.rounds *= factor;
  return effort;
}

Panel gradient_panel(std::string title, const std::vector<Iteration>& history) {
  Layer model{Mark::kLine, series_colour(0), {}, "model"};
  Layer critic{Mark::kLine, series_colour(1), {}, "critic"};
  for (const Iteration& iteration : history) {
    const auto round = static_cast<double>(model.points.size() + 1);
    model.points.push_back({round, iteration.model_gradient});
    critic.points.push_back({round, iteration.critic_gradient});
  }
  return {std::move(title), {"Round"}, {"Norm of the gradient", Spacing::kLog}, {model, critic}};
}

void add_stationarity(const Plan& plan, Document& document) {
  const Effort effort = for_longer(plan.effort, 5);
  Setting setting{plan.n / 10, plan.d};
  document.add_text("### (A) Both players' gradients vanish");
  document.add_text(
      fmt::format("Their norms in the first and the last of {} rounds; n = {}, d = {}. Where λ "
                  "does not suit the data, the players cycle.",
                  effort.rounds, setting.n, setting.d));
  Rows rows = {{"SNR", "λ", "Model, first", "Model, last", "Critic, first", "Critic, last"}};
  Figure figure{"The norm of each player's gradient"};
  for (const double snr : kLowAndHighSnr) {
    setting.snr = snr;
    for (const double lambda : {kFixedWmlr.step, 2 * kFixedWmlr.step}) {
      const std::vector<Iteration> history = gradient_history(setting, lambda, effort);
      rows.push_back({fmt::format("{:g}", snr), fmt::format("{:g}", lambda),
                      error_text(history.front().model_gradient),
                      error_text(history.back().model_gradient),
                      error_text(history.front().critic_gradient),
                      error_text(history.back().critic_gradient)});
      figure.panels.push_back(
          gradient_panel(fmt::format("{}, λ = {:g}", snr_title(snr), lambda), history));
    }
  }
  document.add_table(rows);
  document.add_figure("stationary", figure);
}

void add_global_solution(const Plan& plan, Document& document) {
  constexpr std::size_t kStarts = 10;
  Setting setting{plan.n, std::min<std::size_t>(plan.d, 8)};
  document.add_text("### (B) Random starts reach the global solution");
  document.add_text(fmt::format(
      "Errors after {} rounds, from {} starts; n = {}, d = {}. Sampling alone leaves an error near "
      "√(2d/n)/SNR where the classes are well apart. There is one end near β and one near −β, "
      "which differ by the drawn noise.",
      plan.effort.rounds, kStarts, setting.n, setting.d));
  Rows rows = {{"SNR", "Best start", "Worst start", "√(2d/n)/SNR"}};
  Figure figure{"The error from each random start"};
  for (const double snr : kLowAndHighSnr) {
    setting.snr = snr;
    Panel& panel = figure.panels.emplace_back(Panel{snr_title(snr), {"Round"}, kErrorAxis});
    std::vector<double> ends;
    for (const std::vector<double>& errors : errors_from_starts(setting, kStarts, plan.effort)) {
      add_quartile_curve(
          report::evenly_spaced(0, static_cast<double>(plan.effort.rounds), errors.size()),
          {errors}, {Mark::kLine, series_colour(ends.size()), {}}, panel);
      ends.push_back(errors.back());
    }
    const double floor =
        std::sqrt(2 * static_cast<double>(setting.d) / static_cast<double>(setting.n)) / snr;
    rows.push_back({fmt::format("{:g}", snr), error_text(std::ranges::min(ends)),
                    error_text(std::ranges::max(ends)), error_text(floor)});
  }
  document.add_table(rows);
  document.add_figure("starts", figure);
}

void add_equal_steps(const Plan& plan, Document& document) {
  const std::size_t sites = std::min<std::size_t>(plan.n / kRowsPerSite, 200);
  const Setting setting{sites * kRowsPerSite, std::min<std::size_t>(plan.d, 16), 5, sites};
  const std::vector<Entry> entries = {kFixedWmlr,
                                      {Algorithm::kPublishedEm},
                                      {Algorithm::kPublishedGem, 1},
                                      {Algorithm::kPublishedFederatedEm, 1}};
  document.add_text("### (C) Federated steps equal centralised steps");
  document.add_text(fmt::format(
      "The largest ‖β_sites − β_pooled‖/‖β_pooled‖ in {} rounds. Each of {} sites answers alone "
      "from its {} rows; d = {}, SNR {:g}.",
      plan.effort.rounds, sites, kRowsPerSite, setting.d, setting.snr));
  Rows rows = {{"Method", "Largest gap"}};
  for (const double gap : federation_gaps(setting, entries, plan.effort)) {
    rows.push_back({std::string(name_of(entries[rows.size() - 1].algorithm)), error_text(gap)});
  }
  document.add_table(rows);
}

void add_separation(Document& document) {
  document.add_text("### The softmax potential nears the optimal one as components separate");
  document.add_text(
      "Root mean square errors by quadrature, from the pair ±β to a parallel pair that is longer "
      "by 1. p is the classification error.");
  Rows rows = {{"SNR", "p", "Potential's error", "Map's error"}};
  Layer potential{Mark::kLine, series_colour(0), {}, "potential"};
  Layer map{Mark::kLine, series_colour(1), {}, "map"};
  Layer bound{Mark::kDashed, report::kInk, {}, "the slope of the paper's bound, p^¼"};
  for (const double snr : {1, 2, 5, 10, 20, 50}) {
    const SoftmaxError error = transport::symmetric_pair_error(snr, 1);
    const double p = error.classification;
    potential.points.push_back({p, error.potential});
    map.points.push_back({p, error.map});
    const report::Point first = potential.points.front();
    bound.points.push_back({p, first.y * std::pow(p / first.x, 0.25)});
    rows.push_back({fmt::format("{:g}", snr), error_text(p), error_text(error.potential),
                    error_text(error.map)});
  }
  document.add_table(rows);
  document.add_figure("separation",
                      {"The softmax potential's error against the classification error",
                       {{"",
                         {"Classification error, p", Spacing::kLog},
                         {"Error", Spacing::kLog},
                         {potential, map, bound}}}});
}

void add_one_component(Document& document) {
  document.add_text("### For k = 1 the map is linear and the potential quadratic");
  document.add_text("The largest gaps for y from −4 to 4, with a pair of mixtures for contrast.");
  const auto row = [](std::string name, const NormalMixture& from, const NormalMixture& to) {
    const Bend bend = bend_of(from, to);
    return Document::Row{std::move(name), error_text(bend.map), error_text(bend.potential)};
  };
  document.add_table(
      {{"Transport", "Map, from a line", "Potential, from a parabola"},
       row("N(1, 1) to N(−2, 9)", {{1}, {1}, {1}}, {{1}, {-2}, {3}}),
       row("N(±2, 1) to N(±3, 1)", {{1, 1}, {-2, 2}, {1, 1}}, {{1, 1}, {-3, 3}, {1, 1}})});
}

void add_sample_complexity(const Plan& plan, Document& document) {
  constexpr double kTarget = 0.025;
  constexpr double kSnr = 5;
  Effort effort = plan.effort;
  effort.data_sets *= 2;
  effort.rounds = std::max(effort.rounds, Effort().rounds);  // Too few would leave no n enough.
  Rows rows = {{"d", "Rows", "Rows/d"}};
  std::vector<double> sizes;
  std::vector<double> needs;
  Layer dots{Mark::kMarkers, series_colour(0), {}, "measured"};
  for (std::size_t d = 4; d <= std::max<std::size_t>(plan.d, 8); d *= 2) {
    const double size = sizes.emplace_back(static_cast<double>(d));
    const double need = needs.emplace_back(rows_needed({50, d, kSnr}, kTarget, effort));
    rows.push_back(
        {std::to_string(d), fmt::format("{:.0f}", need), fmt::format("{:.1f}", need / size)});
    dots.points.push_back({size, need});
  }
  document.add_text("### The rows needed grow linearly in d");
  document.add_text(fmt::format(
      "The n at which the root mean square error over {} data sets falls to {:g}, at SNR {:g}. It "
      "grows as d to the power {:.2f}.",
      effort.data_sets, kTarget, kSnr, growth_exponent(sizes, needs)));
  document.add_table(rows);
  const report::Point last = dots.points.back();
  const Layer line{Mark::kDashed,
                   report::kInk,
                   {{sizes[0], last.y * sizes[0] / last.x}, last},
                   "proportional to d"};
  document.add_figure("rows",
                      {"The rows needed for a given error against d",
                       {{"", {"d", Spacing::kLog}, {"Rows", Spacing::kLog}, {line, dots}}}});
}

}  // namespace

void add_claims(const Plan& plan, Document& document) {
  document.add_text("## The paper's claims");
  document.add_text(
      fmt::format("WMLR here is the published one, with λ = {:g} unless stated.", kFixedWmlr.step));
  add_stationarity(plan, document);
  add_global_solution(plan, document);
  add_equal_steps(plan, document);
  add_separation(document);
  add_one_component(document);
  add_sample_complexity(plan, document);
}

void add_general_objective(const Plan& plan, Document& document) {
  constexpr double kRecovered = 0.1;
  constexpr std::array kAnchors{AnchorKind::kNone, AnchorKind::kRandomStart,
                                AnchorKind::kNearTruth};
  const Setting setting{std::max<std::size_t>(plan.n / 50, 200), std::min<std::size_t>(plan.d, 8),
                        5};
  const Effort effort = for_longer(plan.effort, 5);
  const std::size_t sets = 2 * effort.data_sets;
  document.add_text("## The general objective");
  document.add_text(fmt::format(
      "k free components and 2k critic vectors; n = {}, d = {}, ‖β_j‖ = {:g}, at most {} rounds. A "
      "cell has the median error, and how many of {} data sets ended under {:g}.",
      setting.n, setting.d, setting.snr, effort.rounds, sets, kRecovered));
  Rows rows = {
      {"k", "No anchor", "Anchor at the random start", "Anchor and start 30% off the truth"}};
  for (const std::size_t k : {1, 2, 3, 5}) {
    Document::Row& row = rows.emplace_back(1, std::to_string(k));
    for (const AnchorKind anchor : kAnchors) {
      std::vector<double> errors(sets);
      parallel_for(sets, effort.threads, [&](std::size_t set, std::size_t /*worker*/) {
        errors[set] = minimax_error(
            setting, k, anchor, {.rounds = effort.rounds, .seed = effort.seed + set, .threads = 1});
      });
      effort.poll();
      row.push_back(
          fmt::format("{} ({})", error_text(quartiles(errors).median),
                      std::ranges::count_if(errors, [](double e) { return e < kRecovered; })));
    }
  }
  document.add_table(rows);
}

}  // namespace wmlr::reproduce

#include "cli/reproduce/reproduce.hpp"

#include <fmt/format.h>

#include <string>
#include <vector>

#include "base/require.hpp"
#include "cli/reproduce/curves.hpp"
#include "cli/reproduce/pages.hpp"
#include "wmlr/error.hpp"

namespace wmlr::reproduce {
namespace {

void add_key(const Plan& plan, Document& document) {
  document.add_text(fmt::format(
      "The data is the pair ±β with ‖β‖ = SNR, x ~ N(0, I) in {} dimensions and σ = 1. Figures are "
      "medians over {} data set{}, after at most {} rounds. Plots cut errors off at {:g}.",
      plan.d, plan.effort.data_sets, plan.effort.data_sets == 1 ? "" : "s", plan.effort.rounds,
      kHighestDrawnError));
  document.add_table(
      {{"Column", "Meaning"},
       {"Step", fmt::format("* marks the best of a sweep on one further data set{}",
                            plan.effort.small_sweeps ? ", a quarter as large in n and d" : "")},
       {"Error", "‖β − β*‖/‖β*‖ up to sign, at the end"},
       {"Converged",
        "Ours: by their stopping rule. Published: the error is steady to 1%, and under ½"},
       {"Rounds", "Of set-up, plus those until the error stays within 5% of where it ends"},
       {"kB", "Sent by one site in those rounds"},
       {"NLL", "The mean negative log-likelihood"}});
}

}  // namespace

void Plan::validate() const {
  require_range("[[-d]]", d, 2, 1000);
  require_range("[[-n]]", n, 100 * d, 1'000'000);
  require_value(n % kRowsPerSite == 0, "[[-n]]", n,
                fmt::format("a multiple of a site's {} rows", kRowsPerSite));
  require_range("[[--data-sets]]", effort.data_sets, 1, 1000);
  require_range("[[--rounds]]", effort.rounds, 10, 10'000);
}

Document run_plan(Plan plan, const Observer& observer) {
  plan.validate();
  std::string stage;
  plan.effort.poll = [&] {
    if (observer && !observer({stage, 0, 0, std::nullopt})) {
      throw Interrupted();
    }
  };
  Document document;
  const auto wanted = [&plan](Part part) { return plan.only.value_or(part) == part; };
  const auto add_experiment = [&](const std::string& name, const std::vector<Setting>& settings) {
    std::vector<Comparison> comparisons;
    for (const Setting& setting : settings) {
      stage = fmt::format("{}, n = {}, SNR {:g}", name, setting.n, setting.snr);
      comparisons.push_back(compare(setting, plan.effort));
    }
    add_comparisons(name, comparisons, plan.effort.rounds, document);
  };

  document.add_text("# A Wasserstein Minimax Framework for Mixed Linear Regression, reproduced");
  if (wanted(Part::kCentralised) || wanted(Part::kFederated)) {
    add_key(plan, document);
  }
  const std::size_t n = plan.n;
  const std::size_t d = plan.d;
  if (wanted(Part::kCentralised)) {
    document.add_text("## Centralised");
    add_experiment("centralised", {{n / 10, d, 1}, {n / 10, d, 10}, {n, d, 1}, {n, d, 10}});
  }
  if (wanted(Part::kFederated)) {
    const std::size_t sites = n / kRowsPerSite;
    document.add_text(
        fmt::format("## Federated: {} sites of {} rows, with one sign each", sites, kRowsPerSite));
    add_experiment("federated",
                   {{n, d, 1, sites}, {n, d, 5, sites}, {n, d, 10, sites}, {n, d, 20, sites}});
  }
  if (wanted(Part::kClaims)) {
    stage = "the claims";
    add_claims(plan, document);
  }
  if (wanted(Part::kGeneral)) {
    stage = "the general objective";
    add_general_objective(plan, document);
  }
  if (wanted(Part::kAgents)) {
    stage = "private and sampled agents";
    add_agents(plan, document);
  }
  return document;
}

}  // namespace wmlr::reproduce

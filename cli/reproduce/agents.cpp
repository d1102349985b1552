// The solvers on the paper's agents where their sums are noisy: private, sampled, or both.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "cli/reproduce/pages.hpp"
#include "estimate/privacy/private_fit.hpp"
#include "wmlr/error.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::reproduce {
namespace {

constexpr std::array kAgentSnrs{0.3, 5.0};
constexpr double kAgentEpsilon = 1;
constexpr double kAgentDelta = 1e-6;
constexpr double kAgentShare = 0.05;

struct Hardship {
  const char* name;
  bool is_private;
  bool is_sampled;
};

struct Contender {
  const char* name;
  Method method;
  double pace;  // The multiple of the usual steps that it takes.
};

// The rows are simulated, so seeded normal noise of the same scale can stand in for the exact
// sampler, and the run can be repeated.
privacy::Sampler repeatable_noise(std::uint64_t seed) {
  return [random = Random(seed, 3)](std::span<std::int64_t> sums, double scale) mutable {
    for (std::int64_t& sum : sums) {
      sum += std::llround(scale * random.normal());
    }
  };
}

class AgentTrial {
 public:
  AgentTrial(const Plan& plan, std::size_t d, double snr, std::uint64_t seed)
      : data_(simulate({.n = plan.n,
                        .d = d,
                        .norm = snr,
                        .symmetric = true,
                        .group_size = kRowsPerSite,
                        .seed = seed})),
        observer_([&plan](const Progress& /*progress*/) {
          plan.effort.poll();
          return true;
        }) {
    options_.k = 2;
    options_.seed = seed;
    options_.threads = plan.effort.threads;
    options_.covariance = Covariance::kNone;
    privacy_.facts.bounds["y"] = {-5 * std::hypot(snr, 1), 5 * std::hypot(snr, 1)};
    specification_.formula = "y ~ 0";  // In a private fit, "." has the order of the names.
    for (const std::string& term : data_.truth.terms) {
      privacy_.facts.bounds[term] = {-5, 5};
      specification_.formula += " + " + term;
    }
    FitOptions from_truth = options_;
    from_truth.start = data_.truth;
    try {
      full_error_ = error_of(fit({data_.table()}, specification_, from_truth, observer_).model);
    } catch (const FitError&) {
      full_error_ = 0;  // Too few agents show no classes, and then no ratio is finite.
    }
  }

  // The error over that of the full fit, and the bytes from an agent. Neither is finite if it
  // fails.
  std::pair<double, double> run(const Hardship& hardship, const Contender& contender) const {
    FitOptions options = options_;
    options.method = contender.method;
    options.participation = hardship.is_sampled ? std::optional(kAgentShare) : std::nullopt;
    try {
      const Model model =
          hardship.is_private
              ? fit_privately({data_.table()}, specification_, options, privacy_, observer_,
                              repeatable_noise(options.seed), contender.pace)
              : privacy::fit_sampled({data_.table()}, specification_, options, observer_,
                                     contender.pace);
      return {error_of(model) / full_error_,
              static_cast<double>(sizeof(double) * model.communication.values_per_site)};
    } catch (const FitError&) {
      return {HUGE_VAL, HUGE_VAL};
    }
  }

 private:
  double error_of(const Model& model) const {
    if (model.components.size() != 2) {
      return HUGE_VAL;
    }
    std::array<double, 2> squares{};  // With the classes in order, and swapped.
    for (std::size_t j = 0; j < 2; ++j) {
      for (std::size_t l = 0; l < 2; ++l) {
        for (std::size_t term = 0; term < model.terms.size(); ++term) {
          squares[j ^ l] += std::pow(
              model.components[j].coefficients[term] - data_.truth.components[l].coefficients[term],
              2);
        }
      }
    }
    return std::sqrt(std::ranges::min(squares));
  }

  Simulation data_;
  Specification specification_ = data_.truth.specification;
  Observer observer_;
  FitOptions options_;
  privacy::PrivacyOptions privacy_{kAgentEpsilon, kAgentDelta};
  double full_error_;
};

std::string median_text(const std::vector<double>& values, double unit) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  const double median = (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  return std::isfinite(median) ? fmt::format("{:.3g}", median / unit) : "–";
}

}  // namespace

void add_agents(const Plan& plan, Document& document) {
  const std::size_t d = std::max<std::size_t>(plan.d / 4, 2);
  const auto scores = static_cast<double>(d + 2);
  const auto products = static_cast<double>(d) * static_cast<double>(d + 1) / 2;
  const std::array<Contender, 6> contenders{{{"the default", Method::kAuto, 1},
                                             {"gradient EM", Method::kGem, 1},
                                             {"WMLR", Method::kWmlr, 0.5},
                                             {"EM", Method::kEm, scores / (scores + products)},
                                             {"WMLR, with all the steps", Method::kWmlr, 1},
                                             {"EM, with all the steps", Method::kEm, 1}}};
  constexpr std::array<Hardship, 3> kHardships{
      {{"private", true, false}, {"sampled", false, true}, {"both", true, true}}};

  // By hardship and contender, and then by SNR with the bytes last.
  std::vector results(kHardships.size() * contenders.size(),
                      std::vector<std::vector<double>>(kAgentSnrs.size() + 1));
  for (std::size_t column = 0; column < kAgentSnrs.size(); ++column) {
    for (std::size_t set = 0; set < plan.effort.data_sets; ++set) {
      const AgentTrial trial(plan, d, kAgentSnrs[column], plan.effort.seed + set);
      for (std::size_t row = 0; row < results.size(); ++row) {
        const auto [ratio, bytes] =
            trial.run(kHardships[row / contenders.size()], contenders[row % contenders.size()]);
        results[row][column].push_back(ratio);
        results[row].back().push_back(bytes);
      }
    }
  }

  std::vector<Document::Row> table{{"Sums", "Method"}};
  for (const double snr : kAgentSnrs) {
    table[0].push_back(fmt::format("SNR {:g}", snr));
  }
  table[0].emplace_back("kB");
  for (std::size_t row = 0; row < results.size(); ++row) {
    table.push_back(
        {kHardships[row / contenders.size()].name, contenders[row % contenders.size()].name});
    for (const std::vector<double>& values : results[row]) {
      table.back().push_back(median_text(values, &values == &results[row].back() ? 1000 : 1));
    }
  }
  document.add_text("## Private and sampled agents");
  document.add_text(fmt::format(
      "{} agents hold {} rows each, of one sign, in {} dimensions. Private sums have ε = {:g} and "
      "δ = {:g} for each agent, and a sampled round asks {:g}% of them. A method whose steps are "
      "dearer takes fewer, so that an agent sends about the same kB. Each figure is the error of "
      "two "
      "free lines over that of the full fit, as a median over the data sets. A dash means that two "
      "classes were not found.",
      plan.n / kRowsPerSite, kRowsPerSite, d, kAgentEpsilon, kAgentDelta, 100 * kAgentShare));
  document.add_table(table);
}

}  // namespace wmlr::reproduce

// Compares the solvers' accuracy, success, rounds, bytes and time, and measures the search and the
// intervals, all on simulated data.
// usage: bench_solvers [pair|starts|defaults|search|coverage]...
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>

#include "common/recovery.hpp"
#include "measure.hpp"
#include "wmlr/error.hpp"

namespace wmlr::bench {
namespace {

constexpr std::uint64_t kDataSets = 20;

struct Setting {
  std::string name;
  SimulateOptions data;
  bool poor_start = false;
};

// One solver's fits of a setting's data sets.
struct Tally {
  std::size_t at_best = 0;  // As likely as the maximum beside the truth.
  std::size_t recovered = 0;
  std::vector<double> errors;
  std::vector<double> error_ratios;  // To that maximum's error.
  std::vector<double> rounds;
  std::vector<double> kilobytes;
  std::vector<double> times;
};

// Lines three times too long, in directions unrelated to the truth, and a tenth of its noise.
Model poor_start(SimulateOptions setting) {
  setting.seed += 1000;
  setting.norm *= 3;
  setting.sigmas = {0.1};
  return simulate(setting).truth;
}

void add_fit(const Simulation& data, const Model& best, const FitOptions& options, Tally& tally) {
  Model model;
  try {
    tally.times.push_back(seconds([&] { model = trial::fit_simulated(data, options); }));
  } catch (const FitError&) {
    return;  // It counts as neither at the best nor recovered.
  }
  const double error = relative_error(model, data.truth);
  tally.at_best += model.criteria.log_likelihood > best.criteria.log_likelihood - 0.01 ? 1 : 0;
  tally.recovered += error < 0.1 ? 1 : 0;
  tally.errors.push_back(error);
  tally.error_ratios.push_back(error / relative_error(best, data.truth));
  tally.rounds.push_back(static_cast<double>(model.communication.rounds));
  tally.kilobytes.push_back(8e-3 * static_cast<double>(model.communication.values_per_site));
}

// With one start, all methods begin at the same parameters.
std::vector<Tally> tally_of(Setting setting, const std::vector<Method>& methods,
                            std::optional<std::size_t> starts, std::uint64_t data_sets) {
  std::vector<Tally> tallies(methods.size());
  for (std::uint64_t seed = 1; seed <= data_sets; ++seed) {
    setting.data.seed = seed;
    const Simulation data = simulate(setting.data);
    const Model best = trial::fit_from_truth(data);
    for (std::size_t index = 0; index < methods.size(); ++index) {
      FitOptions options = trial::options_for(setting.data, methods[index]);
      options.starts = starts;
      options.covariance = starts ? Covariance::kNone : Covariance::kObserved;
      if (setting.poor_start) {
        options.start = poor_start(setting.data);
      }
      add_fit(data, best, options, tallies[index]);
    }
  }
  return tallies;
}

double largest(const std::vector<double>& values) {
  return *std::max_element(values.begin(), values.end());
}

void pair_rounds() {
  print_head("The pair ±β at d = 128, one start, 10 data sets",
             {"Rows", "SNR", "WMLR's rounds", "Its most", "EM's rounds", "Worst error ratio"});
  for (const std::size_t n : {20'000, 100'000}) {
    for (const double norm : {1, 5, 10, 20}) {
      const std::vector<Tally> tallies =
          tally_of({"", {.n = n, .d = 128, .norm = norm, .symmetric = true}},
                   {Method::kWmlr, Method::kEm}, 1, 10);
      print_row({std::to_string(n), fmt::format("{:g}", norm),
                 fmt::format("{:g}", median(tallies[0].rounds)),
                 fmt::format("{:g}", largest(tallies[0].rounds)),
                 fmt::format("{:g}", median(tallies[1].rounds)),
                 fmt::format("{:.3f}", largest(tallies[0].error_ratios))});
    }
  }
}

std::vector<Setting> comparison_settings() {
  const auto three = [](const std::string& name, const auto& change) {
    Setting setting{name, {.n = 4000, .d = 10, .k = 3}};
    change(setting.data);
    return setting;
  };
  return {
      three("k = 3", [](auto&) {}),
      three("Weights 0.7, 0.2, 0.1",
            [](auto& data) {
              data.weights = {7, 2, 1};
            }),
      three("k = 5", [](auto& data) { data.k = 5; }),
      {"k = 5, weights 8:5:3:2:2", {.n = 4000, .d = 10, .k = 5, .weights = {8, 5, 3, 2, 2}}},
      three("σ = 0.3, 1, 2",
            [](auto& data) {
              data.sigmas = {0.3, 1, 2};
            }),
      three("‖β‖ = 1.5", [](auto& data) { data.norm = 1.5; }),
      three("5% outliers", [](auto& data) { data.noise = NoiseLaw::kOutliers; }),
      three("t₃ noise", [](auto& data) { data.noise = NoiseLaw::kHeavyTailed; }),
      three("Log-normal x", [](auto& data) { data.x = PredictorLaw::kLogNormal; }),
      three("x shifted by 3 per class", [](auto& data) { data.class_shift = 3; }),
      {"d = 128, n = 10,000", {.n = 10'000, .d = 128, .k = 3}},
  };
}

void compare(const std::string& title, const std::vector<Setting>& settings,
             const std::vector<Method>& methods, std::optional<std::size_t> starts,
             std::uint64_t data_sets) {
  print_head(title, {"Setting", "At the best", "Error, %", "Rounds", "kB sent", "ms"});
  for (const Setting& setting : settings) {
    const std::vector<Tally> tallies = tally_of(setting, methods, starts, data_sets);
    const auto cell = [&tallies](const char* format, const auto& figure) {
      std::vector<std::string> parts(tallies.size());
      std::transform(tallies.begin(), tallies.end(), parts.begin(), [&](const Tally& tally) {
        return fmt::format(fmt::runtime(format), figure(tally));
      });
      return fmt::format("{}", fmt::join(parts, " / "));
    };
    print_row({setting.name, cell("{}", [](const Tally& tally) { return tally.at_best; }),
               cell("{:.1f}", [](const Tally& tally) { return 100 * median(tally.errors); }),
               cell("{:.0f}", [](const Tally& tally) { return median(tally.rounds); }),
               cell("{:.0f}", [](const Tally& tally) { return median(tally.kilobytes); }),
               cell("{:.0f}", [](const Tally& tally) { return 1e3 * median(tally.times); })});
  }
}

void single_starts() {
  std::vector<Setting> settings = comparison_settings();
  settings.push_back({"A poor start", settings[0].data, true});
  compare("One start, 50 data sets: WMLR / gradient EM / EM", settings,
          {Method::kWmlr, Method::kGem, Method::kEm}, 1, 50);
}

void default_searches() {
  compare("The default search, 20 data sets: WMLR / gradient EM / EM / auto", comparison_settings(),
          {Method::kWmlr, Method::kGem, Method::kEm, Method::kAuto}, std::nullopt, kDataSets);
}

// How often the default chooses the true k, with normal noise.
int true_choices(const Setting& setting) {
  int count = 0;
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    SimulateOptions seeded = setting.data;
    seeded.seed = seed;
    const Model model = trial::fit_simulated(simulate(seeded), {});
    count += model.criteria.k == seeded.k && model.specification.family == "normal" ? 1 : 0;
  }
  return count;
}

void hard_mixtures() {
  print_head("Hard mixtures, with the defaults, 20 data sets",
             {"Setting", "Recovered", "At the best", "Rounds", "Seconds", "With no k, of 3"});
  for (const Setting& setting : std::vector<Setting>{
           {"n = 1,500, d = 64, k = 4", {.n = 1500, .d = 64, .k = 4, .norm = 10}},
           {"n = 4,000, d = 20, weights 63:25:8:4",
            {.n = 4000, .d = 20, .k = 4, .weights = {63, 25, 8, 4}, .norm = 10}},
           {"n = 6,000, d = 16, k = 7", {.n = 6000, .d = 16, .k = 7, .norm = 10}},
           {"n = 1,700, d = 100, weights 4:3:2:1, ‖β‖ = 1,000",
            {.n = 1700, .d = 100, .k = 4, .weights = {4, 3, 2, 1}, .norm = 1000}},
           {"n = 500,000, d = 8, weights 600:399:1",
            {.n = 500'000, .d = 8, .k = 3, .weights = {600, 399, 1}, .norm = 10}}}) {
    const Tally tally = tally_of(setting, {Method::kAuto}, std::nullopt, kDataSets)[0];
    print_row({setting.name, std::to_string(tally.recovered), std::to_string(tally.at_best),
               fmt::format("{:.0f}", median(tally.rounds)),
               fmt::format("{:.2f}", median(tally.times)), std::to_string(true_choices(setting))});
  }
}

// The weights are far enough apart that the order by weight matches the components to the truth.
void coverage() {
  constexpr std::uint64_t kRepeats = 1000;
  print_head("Coverage of 95% intervals in 1,000 data sets, lowest to highest over the parameters",
             {"Standard errors", "Coefficients", "Noise levels", "Weights"});
  for (const Covariance covariance : {Covariance::kObserved, Covariance::kSandwich}) {
    std::array<std::map<std::size_t, double>, 3> percents;
    const auto count = [](double& percent, const ErrorInterval& spread, double truth) {
      percent += spread.lower < truth && truth < spread.upper ? 100.0 / kRepeats : 0;
    };
    for (std::uint64_t seed = 1; seed <= kRepeats; ++seed) {
      const Simulation data = simulate({.n = 1000,
                                        .d = 3,
                                        .weights = {7, 3},
                                        .sigmas = {1, 1.5},
                                        .intercept = true,
                                        .seed = seed});
      FitOptions options;
      options.k = 2;
      options.covariance = covariance;
      const Model model = trial::fit_simulated(data, options);
      for (std::size_t j = 0; j < 2 && model.components[j].uncertainty; ++j) {
        const Component& truth = data.truth.components[j];
        const Uncertainty& found = *model.components[j].uncertainty;
        for (std::size_t term = 0; term < truth.coefficients.size(); ++term) {
          count(percents[0][2 * term + j], found.coefficients[term], truth.coefficients[term]);
        }
        count(percents[1][j], found.sigma, truth.sigma);
        count(percents[2][j], found.weight, truth.weight);
      }
    }
    std::vector<std::string> cells = {std::string(to_string(covariance))};
    for (const auto& kind : percents) {
      const auto [low, high] = std::minmax_element(
          kind.begin(), kind.end(), [](auto one, auto other) { return one.second < other.second; });
      cells.push_back(fmt::format("{:.1f} to {:.1f}%", low->second, high->second));
    }
    print_row(cells);
  }
}

}  // namespace
}  // namespace wmlr::bench

int main(int count, char** words) {
  namespace bench = wmlr::bench;
  const std::vector<std::string> wanted(words + 1, words + count);
  for (const auto& [name, part] : {std::pair("pair", &bench::pair_rounds),
                                   {"starts", &bench::single_starts},
                                   {"defaults", &bench::default_searches},
                                   {"search", &bench::hard_mixtures},
                                   {"coverage", &bench::coverage}}) {
    if (wanted.empty() || std::count(wanted.begin(), wanted.end(), name) > 0) {
      part();
    }
  }
}

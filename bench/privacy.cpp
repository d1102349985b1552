// What a private or a sampled fit loses against the plain fit of the same rows, as Markdown.
// usage: bench_privacy [DATA SETS [PART OF A SETTING'S NAME]]
#include <fmt/format.h>

#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "privacy/cohorts.hpp"

namespace {

using namespace wmlr;
using namespace wmlr::privacy;

struct Setting {
  std::string name;
  std::function<Cohort(std::uint64_t seed)> draw;
  std::optional<double> participation = {};  // In place of privacy.
};

Setting planes(const std::string& name, const Planes& of) {
  return {name, [of](std::uint64_t seed) { return draw_planes(of, seed); }};
}

void measure(const Setting& setting, std::size_t sets) {
  std::vector<double> ratios;
  std::size_t found = 0;
  std::size_t with_errors = 0;
  Accuracy total;
  for (std::uint64_t seed = 1; seed <= sets; ++seed) {
    const Cohort cohort = setting.draw(seed);
    FitOptions sampled;
    sampled.k = cohort.lines.size();
    sampled.participation = setting.participation;
    const Model model = setting.participation
                            ? fit({cohort.table()}, cohort.specification, sampled).model
                            : fit_cohort(cohort, cohort.lines.size(), 1, seed);
    const Accuracy own = accuracy_of(model, cohort);
    ratios.push_back(own.error);
    if (std::isfinite(own.error)) {
      FitOptions options;
      options.start = model;
      options.tolerance = 1e-4;
      options.covariance = Covariance::kNone;
      options.threads = 1;
      ratios.back() /=
          accuracy_of(fit({cohort.table()}, cohort.specification, options).model, cohort).error;
      ++found;
    }
    with_errors += own.intervals > 0 ? 1 : 0;
    total.intervals += own.intervals;
    total.covered += own.covered;
  }
  std::ranges::sort(ratios);
  fmt::print("| {} | {} | {:.2f} | {:.2f} | {} | {} of {} |\n", setting.name, found,
             (ratios[(sets - 1) / 2] + ratios[sets / 2]) / 2, ratios[(9 * sets - 1) / 10],
             with_errors, total.covered, total.intervals);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Setting> settings = {
      planes("20,000 rows, d = 8", {}),
      planes("20,000 rows, d = 8, three classes", {.k = 3}),
      {"20,000 patients", [](std::uint64_t seed) { return draw_patients(20'000, seed); }},
      {"5,000 patients", [](std::uint64_t seed) { return draw_patients(5'000, seed); }},
      planes("5,000 Poisson counts, d = 3", {5'000, 1, 3, 2, "poisson", 0.5}),
      planes("2,000 groups of 5 binomial counts, d = 3", {2'000, 5, 3, 2, "binomial", 0.5}),
      planes("10,000 agents of 10 rows, d = 128", {10'000, 10, 128}),
      {"The same, sampled at 5% and not private",
       [](std::uint64_t seed) {
         return draw_planes({10'000, 10, 128}, seed);
       },
       0.05},
  };
  fmt::print("| Data | Found k | Median ratio | Nine in ten | With errors | Covered |\n");
  fmt::print("|---|---|---|---|---|---|\n");
  for (const Setting& setting : settings) {
    if (argc < 3 || setting.name.find(argv[2]) != std::string::npos) {
      measure(setting, argc > 1 ? std::stoul(argv[1]) : 20);
    }
  }
}

// How often `wmlr check` rejects at the 5% level: true models, and models with a known fault.
// usage: bench_check [SETS [PART OF A ROW'S NAME]]
#include <map>
#include <numeric>
#include <string>

#include "check/scenes.hpp"
#include "measure.hpp"

namespace wmlr::bench {
namespace {

using trial::Scene;
using trial::test_of;

constexpr std::size_t kWholeChecks = 20;

struct Tally {
  double sets = 0;
  double rejected = 0;
  double ratios = 0;

  void add(const Check& result) {
    ++sets;
    rejected += result.p_value < 0.05 ? 1 : 0;
    ratios += result.statistic / static_cast<double>(result.df);
  }
  std::string text() const {
    return fmt::format("{:.1f}% ({:.2f})", 100 * rejected / sets, ratios / sets);
  }
};

struct Study {
  std::size_t sets;
  std::string filter;

  // Each fit is checked on its own rows, and on a draw of `later`.
  void size(const std::string& name, const Scene& scene, const Scene& later,
            std::size_t thinning = 4) const {
    if (name.find(filter) == std::string::npos) {
      return;
    }
    const std::size_t count = sets / thinning;
    Tally own;
    Tally fresh;
    const std::uint64_t first = std::accumulate(name.begin(), name.end(), std::uint64_t{0}) << 24U;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
      const trial::Frame frame = scene.draw(seed);
      const Model model = scene.fit(frame);
      own.add(test_of(model, frame));
      fresh.add(test_of(model, later.draw(~seed)));
    }
    print_row({name, std::to_string(count), own.text(), fresh.text()});
  }

  void size(const std::string& name, const Scene& scene, std::size_t thinning = 4) const {
    size(name, scene, scene, thinning);
  }

  void power(const std::string& name, const Scene& scene) const {
    if (name.find(filter) == std::string::npos) {
      return;
    }
    const std::size_t count = sets / 10;
    Tally all;
    std::map<std::string, std::size_t> firsts;
    for (std::uint64_t seed = 1; seed <= count; ++seed) {
      const trial::Frame frame = scene.draw(seed);
      const Model model = scene.fit(frame);
      const bool whole = seed <= kWholeChecks;
      const Check result = whole ? check(model, {frame.table()}, {1}) : test_of(model, frame);
      all.add(result);
      if (whole && !result.findings.empty()) {
        ++firsts[result.findings[0].kind + " " + result.findings[0].term];
      }
    }
    std::vector<std::string> tally;
    tally.reserve(firsts.size());
    for (const auto& [finding, times] : firsts) {
      tally.push_back(fmt::format("{}: {}", finding, times));
    }
    print_row({name, std::to_string(count), all.text(), fmt::format("{}", fmt::join(tally, ", "))});
  }
};

void measure_sizes(const Study& study) {
  const std::string formula = "y ~ x1 + x2";
  print_head("True models rejected, and the mean of χ²/df",
             {"Model", "Sets", "On its own rows", "On new rows"});
  study.size("Normal, n = 200", {.rows = 200}, 1);
  study.size("Normal, n = 2,000", {.rows = 2000}, 2);
  study.size("Normal, n = 100,000", {.rows = 100'000, .covariance = Covariance::kNone}, 10);
  study.size("Fitted to 200, with 5,000 new", {.rows = 200}, Scene{.rows = 5000});
  study.size("Fitted to 2,000, with 200 new", {.rows = 2000}, Scene{.rows = 200}, 1);
  study.size("New rows have x1 higher by 2", {.rows = 500}, Scene{.x_shift = 2}, 1);
  study.size("Without standard errors: fitted to 200, with 5,000 new",
             {.rows = 200, .covariance = Covariance::kNone}, Scene{.rows = 5000});
  study.size("Without standard errors: x1 higher by 2", {.covariance = Covariance::kNone},
             Scene{.x_shift = 2});
  for (const char* family : {"t", "poisson", "negative-binomial"}) {
    study.size(fmt::format("Family {}", family), {{.formula = formula, .family = family}, 200});
  }
  study.size("Family binomial, 10 trials",
             {{.formula = formula, .family = "binomial", .trials = "trials"}, 200});
  study.size("Point mass", {{.formula = formula, .point_mass = 0}, 200});
  study.size("Point mass and poisson",
             {{.formula = formula, .family = "poisson", .point_mass = 0}, 200});
  study.size("Sampling weights", {{.formula = formula, .sampling_weights = "survey"}, 200});
  study.size("Tallied counts, n = 2,000",
             {{.formula = formula, .row_weights = "copies", .family = "poisson"}, 2000});
  study.size("Groups, 100 of 4", {{.formula = formula, .group = "group"}, 400, 4});
  study.size("Groups with random effects",
             {{.formula = formula, .group = "group", .random = "~ 1"}, 400, 4});
  study.size("Groups, binary, 100 of 8",
             {{.formula = formula, .group = "group", .family = "binomial"}, 800, 8});
}

void measure_power(const Study& study) {
  print_head("Faults found at n = 500",
             {"Fault", "Sets", "Rejected", "First finding, in 20 of them"});
  study.power("Fault: t noise with 4 df", {.tail_df = 4});
  study.power("Fault: a bend of 0.25 x1²", {.bend = 0.25});
  study.power("Fault: an interaction of 0.3 x1 x2", {.interaction = 0.3});
  study.power("Fault: log odds follow x1", {.weight_slope = 1});
  study.power("Fault: log σ follows 0.3 x1", {.noise_slope = 0.3});
  study.power("Fault: a third class of 20%", {.third_class = 0.2});
  study.power("Fault: a group effect of 0.5 σ",
              {.specification = {.formula = "y ~ x1 + x2", .group = "group"},
               .group_size = 4,
               .group_noise = 0.5});
}

}  // namespace
}  // namespace wmlr::bench

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const wmlr::bench::Study study{arguments.empty() ? 1000 : std::stoul(arguments[0]),
                                 arguments.size() > 1 ? arguments[1] : ""};
  wmlr::bench::measure_sizes(study);
  wmlr::bench::measure_power(study);
}

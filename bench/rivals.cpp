// Times whole fits: beside flexmix and a NumPy EM, and as the rows grow tenfold.
// usage: bench_rivals WMLR PYTHON BENCH_FOLDER, in a folder for scratch files
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "common/recovery.hpp"
#include "measure.hpp"
#include "targets.hpp"

namespace wmlr::bench {
namespace {

constexpr std::uint64_t kSeeds = 5;

struct Run {
  double seconds = 0;
  double log_likelihood = 0;
};

struct Entrant {
  std::string name;
  std::function<Run(std::uint64_t seed)> run;
  std::vector<Run> runs = {};
};

std::string output_of(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(cert-env33-c): the commands are our own.
  std::string output;
  for (int byte = 0; pipe != nullptr && (byte = std::fgetc(pipe)) != EOF;) {
    output += static_cast<char>(byte);
  }
  if (pipe == nullptr || pclose(pipe) != 0) {
    throw std::runtime_error("this failed: " + command);
  }
  return output;
}

// The script times itself, so that it pays for neither start-up nor reading.
Entrant script(const std::string& name, const std::string& command) {
  return {name, [command](std::uint64_t seed) {
            const std::string output = output_of(fmt::format("{} rivals.csv 3 {}", command, seed));
            return Run{std::stod(output), std::stod(output.substr(output.find(' ')))};
          }};
}

Entrant library(const std::string& name, const Source& source, FitOptions options) {
  return {name, [source, options](std::uint64_t seed) mutable {
            options.seed = seed;
            Model model;
            const double time = seconds([&] { model = fit({source}, {"y ~ ."}, options).model; });
            return Run{time, model.criteria.log_likelihood};
          }};
}

Entrant whole_command(const std::string& wmlr) {
  return {"wmlr, the whole default command", [wmlr](std::uint64_t seed) {
            std::string json;
            const double time = seconds([&] {
              json = output_of(fmt::format(
                  "'{}' fit rivals.csv --formula 'y ~ .' -k 3 --seed {} --json", wmlr, seed));
            });
            return Run{time, model_from_json(json).criteria.log_likelihood};
          }};
}

double median_seconds(const Entrant& entrant) {
  std::vector<double> times;
  for (const Run& run : entrant.runs) {
    times.push_back(run.seconds);
  }
  return median(times);
}

void run_in_turn(std::vector<Entrant>& entrants) {
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
    for (Entrant& entrant : entrants) {
      entrant.runs.push_back(entrant.run(seed));
    }
  }
}

void beside_rivals(const std::string& wmlr, const std::string& python, const std::string& folder) {
  output_of(fmt::format("'{}' simulate -n 100000 -d 32 -k 3 -o rivals.csv", wmlr));
  const Simulation data = simulate({.n = 100'000, .d = 32, .k = 3});
  const double best =
      fit({data.table()}, {"y ~ ."}, trial::options_for({.k = 3})).model.criteria.log_likelihood;
  std::vector<Entrant> others = {
      script("flexmix, one call", fmt::format("Rscript '{}/rivals.R' flexmix", folder)),
      script("NumPy EM, one start", fmt::format("'{}' '{}/numpy_em.py'", python, folder)),
      whole_command(wmlr)};
  run_in_turn(others);

  print_head("Whole fits of 100,000 × 32 with k = 3, over 5 seeds",
             {"Fit", "Median time", "Speed against flexmix", "Log-likelihood below the best"});
  const auto print = [&](const std::vector<Entrant>& entrants) {
    for (const Entrant& entrant : entrants) {
      const auto [lowest, highest] = std::minmax_element(
          entrant.runs.begin(), entrant.runs.end(), [](const Run& one, const Run& other) {
            return one.log_likelihood < other.log_likelihood;
          });
      print_row({entrant.name, fmt::format("{:.3g} s", median_seconds(entrant)),
                 fmt::format("{:.3g}", median_seconds(others[0]) / median_seconds(entrant)),
                 fmt::format("{:.3f} to {:.3f}", std::abs(best - highest->log_likelihood),
                             std::abs(best - lowest->log_likelihood))});
    }
  };
  print(others);
  on_each_target([&](const std::string& target) {
    FitOptions options = trial::options_for({.k = 3});
    std::vector<Entrant> ours = {
        library("wmlr, default fit from CSV, " + target, File{"rivals.csv"}, options)};
    options.starts = 1;
    options.covariance = Covariance::kNone;
    for (const Method method : {Method::kAuto, Method::kWmlr}) {
      options.method = method;
      ours.push_back(library(fmt::format("wmlr, one start of `{}`, {}", to_string(method), target),
                             data.table(), options));
    }
    run_in_turn(ours);
    print(ours);
  });
  std::remove("rivals.csv");
}

void as_rows_grow() {
  print_head("A default fit from memory, d = 16, k = 3", {"Rows", "Median time", "Growth"});
  double last = 0;
  for (std::size_t rows = 10'000; rows <= 10'000'000; rows *= 10) {
    const Simulation data = simulate({.n = rows, .d = 16, .k = 3});
    std::vector<Entrant> entrants = {library("", data.table(), trial::options_for({.k = 3}))};
    run_in_turn(entrants);
    const double time = median_seconds(entrants[0]);
    print_row({std::to_string(rows), fmt::format("{:.3g} s", time),
               last > 0 ? fmt::format("{:.1f}", time / last) : ""});
    last = time;
  }
}

}  // namespace
}  // namespace wmlr::bench

int main(int count, char** words) {
  if (count != 4) {
    fmt::print(stderr, "usage: bench_rivals WMLR PYTHON BENCH_FOLDER\n");
    return 2;
  }
  wmlr::bench::beside_rivals(words[1], words[2], words[3]);
  wmlr::bench::as_rows_grow();
}

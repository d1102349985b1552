// Times single rounds: beside a streaming read, on one thread and two, and over 10,000 sites.
#include "common/rounds.hpp"

#include <numeric>

#include "base/kernels/linear.hpp"
#include "base/parallel.hpp"
#include "common/recovery.hpp"
#include "measure.hpp"
#include "targets.hpp"

namespace wmlr::bench {
namespace {

constexpr std::size_t kRows = 100'000;
constexpr std::size_t kTurns = 31;

// Rounds at the true parameters, with the solver's reading of the sums.
class RoundAtTruth {
 public:
  RoundAtTruth(const SimulateOptions& setting, std::size_t threads, std::size_t sites = 1)
      : data_(simulate(setting)),
        rounds_(data_.sites(sites), data_.truth.specification, on_threads(setting, threads)),
        theta_(rounds_.problem().from_model(data_.truth)) {}

  Work round(QueryKind kind) {
    return [this, kind] { rounds_.evaluate(kind, theta_, 0.01 * theta_); };
  }

  // The sum of squares of every number in the design, by the same vector code and threads.
  Work read() {
    return [this] {
      constexpr std::size_t kParts = 48;
      const Design& design = rounds_.federation().sites().front().rows().design();
      std::array<double, kParts> sums{};
      parallel_for(kParts, rounds_.problem().options.threads, [&](std::size_t part, std::size_t) {
        const double* first = design.tile(design.tiles() * part / kParts);
        const double* end = design.tile(design.tiles() * (part + 1) / kParts);
        sums[part] = dot(first, first, static_cast<std::size_t>(end - first));
      });
    };
  }

 private:
  static FitOptions on_threads(const SimulateOptions& setting, std::size_t threads) {
    FitOptions options = trial::options_for(setting);
    options.threads = threads;
    return options;
  }

  Simulation data_;
  trial::Rounds rounds_;
  Parameters theta_;
};

void rounds_beside_a_read() {
  print_head("One round at 100,000 × 128, in multiples of a streaming read",
             {"Model", "Vectors", "Threads", "Read", "WMLR", "Gradient EM", "EM"});
  for (const bool pair : {true, false}) {
    on_each_target([pair](const std::string& target) {
      for (const std::size_t threads : {1, 2}) {
        RoundAtTruth at({.n = kRows, .d = 128, .symmetric = pair}, threads);
        // For the pair ±β, EM needs no more sums than its gradient.
        const std::vector<double> times =
            side_by_side({at.read(), at.round(QueryKind::kCritic), at.round(QueryKind::kGradient),
                          at.round(pair ? QueryKind::kGradient : QueryKind::kStatistics)},
                         kTurns);
        std::vector<std::string> cells = {pair ? "±β" : "free k = 2", target,
                                          std::to_string(threads),
                                          fmt::format("{:.2f} ms", 1e3 * times[0])};
        for (std::size_t solver = 1; solver < times.size(); ++solver) {
          cells.push_back(fmt::format("{:.2f}", times[solver] / times[0]));
        }
        print_row(cells);
      }
    });
  }
}

void two_threads() {
  print_head("Two threads against one, on 100,000 rows",
             {"Round", "Vectors", "One thread", "Two threads", "Speed-up"});
  const auto compare = [](const std::string& name, const SimulateOptions& setting, QueryKind kind) {
    RoundAtTruth one(setting, 1);
    RoundAtTruth two(setting, 2);
    on_each_target([&](const std::string& target) {
      const std::vector<double> times = side_by_side({one.round(kind), two.round(kind)}, kTurns);
      print_row({name, target, fmt::format("{:.1f} ms", 1e3 * times[0]),
                 fmt::format("{:.1f} ms", 1e3 * times[1]),
                 fmt::format("{:.2f}", times[0] / times[1])});
    });
  };
  compare("EM, d = 128, k = 3", {.n = kRows, .d = 128, .k = 3}, QueryKind::kStatistics);
  compare("WMLR, d = 16, k = 7", {.n = kRows, .d = 16, .k = 7}, QueryKind::kCritic);
}

void many_sites() {
  print_head("A WMLR round over 10,000 sites of 10 rows in one process, k = 2",
             {"d", "Pooled", "Sites", "Ratio"});
  for (const std::size_t d : {16, 128}) {
    RoundAtTruth pooled({.n = kRows, .d = d}, 2);
    RoundAtTruth sites({.n = kRows, .d = d}, 2, 10'000);
    const std::vector<double> times =
        side_by_side({pooled.round(QueryKind::kCritic), sites.round(QueryKind::kCritic)}, kTurns);
    print_row({std::to_string(d), fmt::format("{:.2f} ms", 1e3 * times[0]),
               fmt::format("{:.2f} ms", 1e3 * times[1]),
               fmt::format("{:.2f}", times[1] / times[0])});
  }
}

}  // namespace
}  // namespace wmlr::bench

int main() {
  wmlr::bench::rounds_beside_a_read();
  wmlr::bench::two_threads();
  wmlr::bench::many_sites();
}

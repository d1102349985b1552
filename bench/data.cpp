// Measures the reading of data and the memory of whole fits, and prints a Markdown table.
// usage: bench_data WMLR FOLDER [ROWS]
// WMLR is the command. At the default 10 million rows, FOLDER needs 7 GB on a disk.
#include <fmt/format.h>
#include <fmt/os.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "engine/sites/local_federation.hpp"
#include "measure.hpp"
#include "wmlr/model.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPredictors = 16;
constexpr std::size_t kThreads = 2;

struct Seconds {
  double elapsed = 0;
  double processor = 0;  // Of this process, over all threads.
};

Seconds seconds_of(const Work& work) {
  const std::clock_t ticks = std::clock();
  const double elapsed = seconds(work);
  return {elapsed, static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC};
}

// From sources to design matrices that are ready for a round: the median of five runs.
Seconds seconds_to_set_up(const std::vector<Source>& sources) {
  const Specification specification{"y ~ ."};
  std::vector<Seconds> times(5);
  std::ranges::generate(times, [&] {
    return seconds_of([&] {
      std::vector<SiteTable> tables = read_sites(sources, specification, {kThreads});
      const Schema schema = agree(specification, describe(tables));
      const LocalFederation federation(std::move(tables), schema, Workers(kThreads, {}));
    });
  });
  std::ranges::sort(times, {}, &Seconds::elapsed);
  return times[times.size() / 2];
}

struct Usage {
  bool succeeded = false;
  Seconds time;
  double peak_bytes = 0;  // Resident, with the pages of mapped files.
};

// `before` is shell text that runs first in the same process.
Usage try_command(const std::string& arguments, const std::string& before) {
  const std::string script = before + " && exec \"$WMLR\" " + arguments + " >/dev/null";
  rusage resources{};
  Usage usage;
  usage.time = seconds_of([&] {
    const pid_t child = fork();
    if (child == 0) {
      execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
      _exit(127);
    }
    int status = 0;
    usage.succeeded = child > 0 && wait4(child, &status, 0, &resources) > 0 && status == 0;
  });
  usage.peak_bytes = 1024.0 * static_cast<double>(resources.ru_maxrss);
  return usage;
}

Usage run_command(const std::string& arguments, const std::string& before = ":") {
  const Usage usage = try_command(arguments, before);
  if (!usage.succeeded) {
    throw std::runtime_error("this failed: wmlr " + arguments);
  }
  return usage;
}

void simulate_csv(std::size_t rows) {
  run_command(fmt::format("simulate -n {} -d {} -k 3 -o data.csv", rows, kPredictors));
}

std::string fit_arguments(const std::string& path) {
  return fmt::format("fit {0} --formula 'y ~ .' -k 3 --threads {1} -o {0}.json", path, kThreads);
}

Usage fit_converted(const std::string& before = ":") {
  const Usage usage = run_command(fit_arguments("data.wmlr"), before);
  if (load_model("data.wmlr.json").criteria.log_likelihood !=
      load_model("data.csv.json").criteria.log_likelihood) {
    throw std::runtime_error("the converted file gives another fit than its source");
  }
  return usage;
}

void measure_large_fits(std::size_t rows) {
  const auto design_bytes = static_cast<double>(rows * (kPredictors + 1) * sizeof(double));
  const auto print_fit = [&](const std::string& from, const Usage& usage) {
    print_row(
        {fmt::format("Peak memory of a default fit, {} × {}, from {}", rows, kPredictors, from),
         fmt::format("{:.2f} × the design matrix ({:.1f} s)", usage.peak_bytes / design_bytes,
                     usage.time.elapsed)});
  };
  simulate_csv(rows);
  print_fit("CSV", run_command(fit_arguments("data.csv")));
  run_command("convert data.csv -o data.wmlr");
  print_fit("a file converted without `--formula`", fit_converted());
  const Usage conversion = run_command("convert data.csv -o data.wmlr --formula 'y ~ .'");
  print_fit("a file converted with `--formula`", fit_converted());
  print_row(
      {fmt::format("`wmlr convert` of that CSV, {} MB", fs::file_size("data.csv") / 1'000'000),
       fmt::format("{:.1f} s, in {:.0f} MB of memory", conversion.time.elapsed,
                   conversion.peak_bytes / 1e6)});

  // The cap counts all private memory, but not the file's pages, which the kernel can drop.
  const std::size_t file_bytes = fs::file_size("data.wmlr");
  const std::string cap = fmt::format("ulimit -d {}", file_bytes / 2 / 1024);
  const Usage capped = fit_converted(cap);
  const Usage control = try_command(fit_arguments("data.csv") + " 2>/dev/null", cap);
  print_row({fmt::format("That fit from its file of {} MB, under `ulimit -d` of half that",
                         file_bytes / 1'000'000),
             fmt::format("the same fit in {:.1f} s; from CSV it {}", capped.time.elapsed,
                         control.succeeded ? "also ends" : "fails")});
}

void write_short_numbers(std::size_t rows) {
  auto file = fmt::output_file("data.csv");
  Random random(1);
  for (std::size_t column = 1; column <= kPredictors; ++column) {
    file.print("x{},", column);
  }
  file.print("y\n");
  for (std::size_t cell = 1; cell <= rows * (kPredictors + 1); ++cell) {
    file.print("{:.3f}{}", random.normal(), cell % (kPredictors + 1) == 0 ? '\n' : ',');
  }
}

void measure_reading(std::size_t rows) {
  const auto print_speed = [](const std::string& cells) {
    const double megabytes = static_cast<double>(fs::file_size("data.csv")) / 1e6;
    const Seconds time = seconds_to_set_up({File{"data.csv"}});
    print_row(
        {fmt::format("CSV to design matrix on two threads, {:.0f} MB of {}", megabytes, cells),
         fmt::format("{:.0f} MB/s; {:.0f} MB for each second of processor time",
                     megabytes / time.elapsed, megabytes / time.processor)});
  };
  simulate_csv(rows);
  print_speed("numbers in full precision");
  write_short_numbers(rows);
  print_speed("numbers with 3 decimals");

  const Simulation data = simulate({.n = 100'000, .d = kPredictors});
  print_row(
      {fmt::format("Setting up 10,000 tables of 10 × {} in memory, in processor time", kPredictors),
       fmt::format("{:.0f} ms; as one table, {:.0f} ms",
                   1e3 * seconds_to_set_up(data.sites(10'000)).processor,
                   1e3 * seconds_to_set_up(data.sites(1)).processor)});
}

// Two lines that are far apart, and an effect for each level.
void write_factor(std::size_t levels) {
  auto file = fmt::output_file("data.csv");
  Random random(1);
  std::vector<double> effects(levels);
  std::ranges::generate(effects, [&random] { return random.normal(); });
  file.print("y,x1,x2,f\n");
  for (std::size_t row = 0; row < 20'000; ++row) {
    const std::size_t level = random.below(levels);
    const double x1 = random.normal();
    const double x2 = random.normal();
    const double line = random.below(2) == 0 ? 3 + 2 * x1 - x2 : -3 - x1 + 2 * x2;
    file.print("{},{},{},L{}\n", line + effects[level] + random.normal(), x1, x2, level);
  }
}

void measure_factors() {
  const auto seconds_to_fit = [](std::size_t levels) {
    write_factor(levels);
    const std::string arguments =
        fmt::format("fit data.csv --formula 'y ~ x1 + x2 + f' -k 2 --threads {}", kThreads);
    std::vector<double> times(3);
    std::ranges::generate(times, [&] { return run_command(arguments).time.elapsed; });
    return median(times);
  };
  const double few = seconds_to_fit(50);
  const double many = seconds_to_fit(500);
  print_row({"A default fit with k = 2 of 20,000 rows and a factor of 500 levels",
             fmt::format("{:.2f} s, {:.0f} times that with 50 levels", many, many / few)});
}

class WorkingFolder {
 public:
  explicit WorkingFolder(const fs::path& parent)
      : path_(fs::absolute(parent) / fmt::format("bench-data-{}", getpid())) {
    fs::create_directories(path_);
    fs::current_path(path_);
  }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder() { fs::remove_all(path_); }

 private:
  fs::path path_;
};

}  // namespace
}  // namespace wmlr::bench

int main(int count, char** words) try {
  if (count != 3 && count != 4) {
    throw std::runtime_error("usage: bench_data WMLR FOLDER [ROWS]");
  }
  const std::size_t rows = count == 4 ? std::stoul(words[3]) : 10'000'000;
  setenv("WMLR", std::filesystem::absolute(words[1]).c_str(), 1);
  const wmlr::bench::WorkingFolder folder(words[2]);
  wmlr::bench::print_head("Large data", {"Work", "Measured"});
  // First, while this process is small: a child's peak counts what it held at the fork.
  wmlr::bench::measure_large_fits(rows);
  wmlr::bench::measure_reading(rows / 10);
  wmlr::bench::measure_factors();
} catch (const std::exception& error) {
  fmt::print(stderr, "bench_data: {}\n", error.what());
  return 1;
}

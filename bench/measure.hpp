// Timing, and rows of Markdown.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace wmlr::bench {

using Work = std::function<void()>;

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

inline double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Each work's median time. They take turns, so a drift in speed hits all alike, and each runs twice
// in its turn, so that the timed run finds the threads awake as in a fit.
inline std::vector<double> side_by_side(const std::vector<Work>& works, std::size_t turns) {
  std::vector<std::vector<double>> times(works.size());
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (std::size_t index = 0; index < works.size(); ++index) {
      works[index]();
      times[index].push_back(seconds(works[index]));
    }
  }
  std::vector<double> medians(works.size());
  std::transform(times.begin(), times.end(), medians.begin(), median);
  return medians;
}

inline void print_row(const std::vector<std::string>& cells) {
  fmt::print("| {} |\n", fmt::join(cells, " | "));
  std::fflush(stdout);
}

inline void print_head(const std::string& title, const std::vector<std::string>& cells) {
  fmt::print("\n### {}\n\n", title);
  print_row(cells);
  print_row(std::vector<std::string>(cells.size(), "---"));
}

}  // namespace wmlr::bench

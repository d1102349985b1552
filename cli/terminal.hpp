// Standard error and signals.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <string>
#include <string_view>

#include "wmlr/fit.hpp"
#include "wmlr/message.hpp"

namespace wmlr::cli {

// "wmlr: kind: text" on standard error.
void print_message(std::string_view kind, std::string_view text);

inline void print_warnings(const std::vector<Message>& warnings, bool quiet) {
  for (std::size_t index = 0; index < warnings.size() && !quiet; ++index) {
    print_message("warning", to_string(warnings[index]));
  }
}

// One line that redraws itself once the work has taken a while, and is erased at the end.
// It writes nothing unless standard error is a terminal.
class ProgressLine {
 public:
  explicit ProgressLine(bool quiet);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  Observer observer();

 private:
  using Clock = std::chrono::steady_clock;

  void show(const Progress& progress);

  bool enabled_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_;
};

// While it lives, a signal to stop removes unfinished output files and ends the process at once,
// even in a read that waits. Ctrl-C gives status 130. A signal that was ignored stays ignored.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

 private:
  using Action = struct sigaction;
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
  std::array<Action, kSignals.size()> earlier_{};
};

// The path "-" is standard input.
Model read_model(const std::string& path);

}  // namespace wmlr::cli

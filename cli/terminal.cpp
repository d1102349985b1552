#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <string>

#include "base/atomic_file.hpp"
#include "base/printable.hpp"

namespace wmlr::cli {
namespace {

constexpr int kInterruptedStatus = 130;
constexpr std::chrono::milliseconds kFirstProgress{500};
constexpr std::chrono::milliseconds kBetweenProgress{100};
constexpr std::size_t kBarLength = 20;
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::atomic<bool> progress_visible = false;

// Safe in a signal handler. If standard error is closed, there is nowhere to say so.
void write_to_stderr(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void erase_progress() {
  if (progress_visible.exchange(false)) {
    write_to_stderr(kEraseLine);
  }
}

void stop_on_signal(int number) {
  discard_unfinished_files();
  erase_progress();
  if (number == SIGINT) {
    write_to_stderr("wmlr: interrupted\n");
    _exit(kInterruptedStatus);
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void print_message(std::string_view kind, std::string_view text) {
  erase_progress();
  write_to_stderr(fmt::format("wmlr: {}: {}\n", kind, printable(text)));
}

ProgressLine::ProgressLine(bool quiet)
    : enabled_(!quiet && isatty(STDERR_FILENO) != 0), next_(began_ + kFirstProgress) {}

ProgressLine::~ProgressLine() { erase_progress(); }

Observer ProgressLine::observer() {
  return [this](const Progress& progress) {
    if (enabled_ && Clock::now() >= next_) {
      show(progress);
    }
    return true;
  };
}

void ProgressLine::show(const Progress& progress) {
  const auto now = Clock::now();
  next_ = now + kBetweenProgress;
  std::string line =
      fmt::format("{}{:.0f} s  {}", kEraseLine, std::chrono::duration<double>(now - began_).count(),
                  progress.stage);
  if (progress.stage == "bootstrap") {
    const std::string done(kBarLength * progress.round / progress.candidates, '#');
    line +=
        fmt::format(" [{:<{}}] {} of {}", done, kBarLength, progress.round, progress.candidates);
  } else if (progress.round > 0) {
    line += fmt::format(", round {}", progress.round);
    line += progress.candidates > 1 ? fmt::format(", {} models", progress.candidates) : "";
  }
  if (progress.log_likelihood) {
    line += fmt::format(", log-likelihood {:.10g}", *progress.log_likelihood);
  }
  progress_visible = true;
  write_to_stderr(line);
}

StopSignals::StopSignals() {
  Action action{};
  action.sa_handler = stop_on_signal;
  sigfillset(&action.sa_mask);
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals[index], nullptr, &earlier_[index]);
    if (earlier_[index].sa_handler != SIG_IGN) {
      sigaction(kSignals[index], &action, nullptr);
    }
  }
}

StopSignals::~StopSignals() {
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals[index], &earlier_[index], nullptr);
  }
}

Model read_model(const std::string& path) { return load_model(path == "-" ? "/dev/stdin" : path); }

}  // namespace wmlr::cli

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "analyse/sessions/bootstrap.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A wave has at most this many replicates, and at most this many cells in their designs together.
constexpr double kLargestWave = 64;
constexpr double kMostCellsInWave = 4e6;

constexpr double kMostRepeatedRows = 1e7;

}  // namespace

Replicates::Replicates(const FitSession& original, const FitOptions& options, Resampling resampling,
                       std::size_t sites, std::size_t count)
    : original_(original),
      options_(options),
      resampling_(std::make_shared<Resampling>(std::move(resampling))),
      count_(count) {
  resampling_->first_copies.resize(sites + 1);
  // A refit needs no errors and chooses no k.
  options_.covariance = Covariance::kNone;
  options_.criterion = Criterion::kScore;
  options_.min_class_size = 0;
  options_.constraints = original.model().constraints;
}

std::uint64_t Replicates::seed_of(std::size_t series, std::size_t replicate) const {
  return Random(options_.seed, (series + 1) << 32U | replicate).word();
}

Progress Replicates::progress() const { return {"bootstrap", finished_, count_, std::nullopt}; }

void Replicates::fill(Round& round) const {
  round.resampling = resampling_;
  if (!counted_) {
    round.tasks.push_back({Task::Kind::kCopies});
  }
  for (const Refit& refit : wave_) {
    if (refit.next == Task::Kind::kRows) {
      round.tasks.push_back({Task::Kind::kRows, {}, refit.seed});
    } else if (refit.next == Task::Kind::kSums) {
      round.tasks.push_back({Task::Kind::kSums, {refit.fit->request()}, refit.seed});
    } else if (refit.next) {
      round.tasks.push_back({Task::Kind::kOverlap,
                             {original_.final_request(), refit.fit->final_request()},
                             refit.seed});
    }
  }
  for (Task& task : round.tasks) {
    task.terms = original_.terms();
  }
}

void Replicates::take_copies(std::span<const double> copies) {
  resampling_ = std::make_shared<Resampling>(*resampling_);  // The last request shares the old one.
  std::partial_sum(copies.begin(), copies.end(), resampling_->first_copies.begin() + 1);
  const double rows = resampling_->model ? resampling_->first_copies.back()
                                         : static_cast<double>(original_.model().rows);
  if (resampling_->model && rows > kMostRepeatedRows) {
    throw InputError(
        fmt::format("[[--criterion bootstrap]] draws each row and each copy of it, and {:.0f} are "
                    "past its limit of {:.0f}",
                    rows, kMostRepeatedRows));
  }
  const double cells = rows * static_cast<double>(original_.request().dimensions.columns());
  wave_size_ = static_cast<std::size_t>(std::clamp(kMostCellsInWave / cells, 1.0, kLargestWave));
  counted_ = true;
}

void Replicates::advance(Refit& refit, std::span<const double> sums) const {
  const std::optional<Task::Kind> answered = std::exchange(refit.next, std::nullopt);
  if (answered == Task::Kind::kOverlap) {
    const std::size_t classes = refit.fit->model().components.size();
    refit.overlap = matrix_from(sums.data(), classes, classes);
    return;
  }
  try {
    if (answered == Task::Kind::kRows) {
      refit.fit = original_.refit(options_, static_cast<std::size_t>(sums[0]));
    } else {
      refit.fit->accept(sums);
    }
    if (!refit.fit->done()) {
      refit.next = Task::Kind::kSums;
    } else if (!resampling_->model) {
      refit.next = Task::Kind::kOverlap;
    }
  } catch (const InputError&) {  // As when no row with some level was drawn.
    refit.fit.reset();
  } catch (const FitError&) {
    refit.fit.reset();
  }
}

void Replicates::accept(const Round& round, std::span<const double> sums) {
  if (!counted_) {
    take_copies(sums);
  }
  std::vector<std::pair<Refit*, std::span<const double>>> answers;
  for (Refit& refit : wave_) {
    if (refit.next) {
      const std::size_t size = round.answer_size(round.tasks[answers.size()]);
      answers.emplace_back(&refit, std::exchange(sums, sums.subspan(size)).first(size));
    }
  }
  parallel_for(answers.size(), options_.threads, [&](std::size_t index, std::size_t /*worker*/) {
    advance(*answers[index].first, answers[index].second);
  });
  for (const auto& [refit, own_sums] : answers) {
    finished_ += !refit->next && refit->seed ? 1 : 0;
  }
  if (std::ranges::any_of(wave_, [](const Refit& refit) { return refit.next.has_value(); })) {
    return;
  }
  for (const Refit& refit : std::exchange(wave_, {})) {
    take(refit);
  }
  for (const std::optional<std::uint64_t> seed : next_seeds(wave_size_)) {
    wave_.push_back({seed});
  }
}

}  // namespace wmlr

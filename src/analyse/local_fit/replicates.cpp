#include "analyse/local_fit/replicates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Above this a refit has blocks enough for the threads, and one copy of the rows is enough.
constexpr std::size_t kMostRowsSideBySide = 50'000;
constexpr std::size_t kReplicatesPerThread = 4;  // Between reports of progress.

}  // namespace

FitOptions Original::refit_options() const {
  FitOptions refit = options;
  refit.covariance = Covariance::kNone;
  refit.criterion = Criterion::kScore;
  refit.min_class_size = 0;
  return refit;
}

Random Original::random(std::size_t series, std::size_t replicate) const {
  return Random(options.seed, (series + 1) << 32U | replicate);
}

std::optional<FitSession> fit_replicate(const Original& original, const FitOptions& options,
                                        Site& site, Workers& workers) {
  FitSession session = original.session.refit(options, site.rows().design().rows());
  try {
    while (!session.done()) {
      std::vector<double> sums(session.request().reply_size());
      site.add_reply(session.request(), workers, sums);
      session.accept(sums);
    }
  } catch (const InputError&) {  // As when no row with some level was drawn.
    return std::nullopt;
  } catch (const FitError&) {
    return std::nullopt;
  }
  return session;
}

void run_replicates(const Original& original, std::size_t count,
                    const std::function<void(std::size_t, Workers&)>& run,
                    const std::function<bool(std::size_t)>& wants_more) {
  std::size_t done = 0;
  const std::function<void()> poll = [&] {
    if (!original.observer({"bootstrap", done, count, std::nullopt})) {
      throw Interrupted();
    }
  };
  const std::size_t threads = thread_count(original.options.threads);
  const bool side_by_side = threads > 1 && original.session.model().rows <= kMostRowsSideBySide;
  while (done < count) {
    poll();
    const std::size_t end =
        std::min(count, done + (side_by_side ? kReplicatesPerThread * threads : 1));
    if (side_by_side) {
      parallel_for(end - done, threads, [&](std::size_t index, std::size_t /*worker*/) {
        Workers alone(1);
        run(done + index, alone);
      });
    } else {
      Workers all(threads, poll);
      run(done, all);
    }
    for (; done < end; ++done) {
      if (wants_more && !wants_more(done)) {
        return;
      }
    }
  }
}

void require_whole_weights(const std::vector<double>& weights, std::string_view flag) {
  constexpr double kLargest = 1e12;
  if (std::ranges::any_of(weights, [](double w) { return w != std::floor(w) || w > kLargest; })) {
    throw InputError(
        fmt::format("a bootstrap draws the copies that {} counts, so it needs whole numbers up to "
                    "{:g}; a survey's weights go to --sampling-weights",
                    flag, kLargest));
  }
}

}  // namespace wmlr

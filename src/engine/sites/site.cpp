#include "engine/sites/site.hpp"

#include <algorithm>

#include "base/kernels/linear.hpp"
#include "base/parallel.hpp"
#include "engine/passes/pass.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A wave of tasks runs in parallel, and its sums are then added in order.
constexpr std::size_t kWaveTasks = 512;
constexpr std::size_t kWaveNumbers = std::size_t{1} << 20U;

struct BlockTask {
  const Query* query;
  Block block;
  std::span<double> target;
  std::size_t offset;  // In Workers::partial_sums.
};

void run_wave(const std::vector<BlockTask>& wave, std::size_t numbers, Workers& workers) {
  workers.partial_sums.resize(std::max(numbers, workers.partial_sums.size()));
  parallel_for(wave.size(), workers.threads, [&](std::size_t index, std::size_t worker) {
    const BlockTask& task = wave[index];
    double* partial = workers.partial_sums.data() + task.offset;
    std::fill_n(partial, task.target.size(), 0.0);
    workers.workspaces[worker].reset();
    pass_of(*task.query).add_sums(*task.query, task.block, workers.workspaces[worker], partial);
  });
  for (const BlockTask& task : wave) {
    add_multiple(1, workers.partial_sums.data() + task.offset, task.target.size(),
                 task.target.data());
  }
  if (workers.poll) {
    workers.poll();
  }
}

}  // namespace

Workers::Workers(std::size_t requested, std::function<void()> on_poll)
    : threads(thread_count(requested)), poll(std::move(on_poll)), workspaces(threads) {}

std::vector<const Portion*> Site::portions_for(const Request& request, std::size_t threads) {
  if (request.dimensions.columns() != whole_.design().columns()) {
    throw InputError("the request is for other terms than this site holds");
  }
  std::erase_if(samples_, [&request](const auto& sample) {
    return std::none_of(request.queries.begin(), request.queries.end(), [&](const Query& query) {
      return sample.first == SampleKey(query.fraction, request.salt);
    });
  });
  std::vector<const Portion*> portions;
  for (const Query& query : request.queries) {
    const SampleKey key(query.fraction, request.salt);
    if (query.fraction < 1 && !samples_.contains(key)) {
      samples_.emplace(key, whole_.subsample(query.fraction, request, threads));
    }
    Portion& portion = query.fraction < 1 ? samples_.at(key) : whole_;
    if (const auto needs_keys = pass_of(query).needs_keys;
        needs_keys != nullptr && needs_keys(query, portion.grouped())) {
      portion.find_keys(threads);
    }
    portion.find_sparse(request.dimensions.predictors, threads);
    portions.push_back(&portion);
  }
  return portions;
}

void Site::add_reply(const Request& request, Workers& workers, std::span<double> sums) {
  const std::vector<const Portion*> portions = portions_for(request, workers.threads);
  std::vector<std::span<double>> targets;
  std::size_t blocks = 0;
  for (std::size_t q = 0; q < portions.size(); ++q) {
    targets.push_back(sums.first(reply_size(request.queries[q], request.dimensions)));
    sums = sums.subspan(targets.back().size());
    blocks = std::max(blocks, portions[q]->blocks());
  }
  // Every query visits a block while it is in the cache.
  std::vector<BlockTask> wave;
  std::size_t numbers = 0;
  for (std::size_t block = 0; block < blocks; ++block) {
    for (std::size_t q = 0; q < portions.size(); ++q) {
      if (block >= portions[q]->blocks()) {
        continue;
      }
      wave.push_back(
          {&request.queries[q], portions[q]->block(block, request), targets[q], numbers});
      numbers += round_up(targets[q].size(), kMaxLanes) + kMaxLanes;  // No shared cache lines.
      if (wave.size() == kWaveTasks ||
          (numbers > kWaveNumbers && wave.size() % workers.threads == 0)) {
        run_wave(wave, std::exchange(numbers, 0), workers);
        wave.clear();
      }
    }
  }
  run_wave(wave, numbers, workers);
}

}  // namespace wmlr

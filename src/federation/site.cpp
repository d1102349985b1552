#include "federation/site.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/linear.hpp"
#include "passes/pass.hpp"
#include "support/parallel.hpp"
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

double fewest_in_any(const std::vector<std::uint32_t>& cells, std::span<const Support> finest) {
  std::vector<Support> merged(std::ranges::max(cells) + std::size_t{1});
  for (std::size_t cell = 0; cell < finest.size(); ++cell) {
    merged[cells[cell]].add(finest[cell]);
  }
  return std::ranges::min(merged, {}, &Support::rows).rows();
}

}  // namespace

Workers::Workers(std::size_t requested, std::function<void()> on_poll)
    : threads(thread_count(requested)), poll(std::move(on_poll)), workspaces(threads) {}

std::vector<const Portion*> Site::portions_for(const Request& request, std::size_t threads) {
  if (request.shape.columns() != whole_.design().columns()) {
    throw InputError("the request is for other terms than this site holds");
  }
  std::erase_if(samples_, [&request](const auto& sample) {
    return std::none_of(request.queries.begin(), request.queries.end(), [&](const Query& query) {
      return sample.first == SampleKey(query.fraction, request.salt, request.rows_repeat);
    });
  });
  std::vector<const Portion*> portions;
  for (const Query& query : request.queries) {
    const SampleKey key(query.fraction, request.salt, request.rows_repeat);
    if (query.fraction < 1 && !samples_.contains(key)) {
      samples_.emplace(key, whole_.subsample(query.fraction, request, threads));
    }
    Portion& portion = query.fraction < 1 ? samples_.at(key) : whole_;
    if (const auto needs_keys = pass_of(query).needs_keys;
        needs_keys != nullptr && needs_keys(query, portion.grouped())) {
      portion.find_keys(threads);
    }
    portion.find_sparse(request.shape.predictors, threads);
    portions.push_back(&portion);
  }
  return portions;
}

void Site::add_reply(const Request& request, Workers& workers, std::span<double> sums) {
  const std::vector<const Portion*> portions = portions_for(request, workers.threads);
  std::vector<std::span<double>> targets;
  std::size_t blocks = 0;
  for (std::size_t q = 0; q < portions.size(); ++q) {
    targets.push_back(sums.first(reply_size(request.queries[q], request.shape)));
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

std::vector<double> Site::fewest_rows(const Request& request, Workers& workers) {
  const std::vector<const Portion*> portions = portions_for(request, workers.threads);
  std::vector<double> fewest(portions.size(), HUGE_VAL);
  parallel_for(portions.size(), workers.threads, [&](std::size_t q, std::size_t worker) {
    const Query& query = request.queries[q];
    const bool by_cell = !coarser_.empty() && pass_of(query).sums_terms;
    const std::size_t width = by_cell ? coarser_.front().size() : 1;
    std::vector<std::vector<Support>> by_class(query.k, std::vector<Support>(width));
    const TakeWeights take = [&](std::size_t j, const Chunk& chunk, const double* weights) {
      if (!by_cell) {
        return by_class[j][0].add(weights, chunk.rows().count);
      }
      for (std::size_t row = 0; row < chunk.rows().count; ++row) {
        if (chunk.weights()[row] > 0) {
          by_class[j][portions[q]->cells()[chunk.first_row() + row]].add(weights[row]);
        }
      }
    };
    for (std::size_t block = 0; block < portions[q]->blocks(); ++block) {
      workers.workspaces[worker].reset();
      pass_of(query).add_support(query, portions[q]->block(block, request),
                                 workers.workspaces[worker], take);
    }
    for (const std::vector<Support>& supports : by_class) {
      if (!by_cell) {
        fewest[q] = std::min(fewest[q], supports[0].rows());
        continue;
      }
      for (const std::vector<std::uint32_t>& cells : coarser_) {
        fewest[q] = std::min(fewest[q], fewest_in_any(cells, supports));
      }
    }
  });
  return fewest;
}

}  // namespace wmlr

#include "engine/passes/published.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/kernels/linear.hpp"
#include "base/kernels/mixture.hpp"
#include "base/random.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {
namespace published {
namespace {

Sheet even_lines(Sheet sheet) { return {sheet.cells, 2 * sheet.stride, sheet.lines / 2}; }

// Each index gives a line of `means`, followed by its negative if mirrored.
void find_means(const Query& query, bool mirrored, const Chunk& chunk, Sheet means) {
  project(chunk.terms(), query.indices.data(), mirrored ? even_lines(means) : means);
  for (std::size_t line = 0; mirrored && line < means.lines; line += 2) {
    combine(-1, means[line], 0, means[line], chunk.rows().count, means[line + 1]);
  }
}

// y/σ, with its centre put back.
void find_response(const Query& query, const Chunk& chunk, Sheet y) {
  const Rows column = chunk.rows().only(chunk.dimensions().column(Outcome::kWorking), 1);
  const std::array form = {column.centre[0] * query.parameters[0], query.parameters[0]};
  project(column, form.data(), y);
}

// A mixture of k equally likely classes with noise 1, at one y per row.
struct EqualMixture {
  EqualMixture(std::size_t k, std::size_t capacity, Workspace& workspace)
      : residuals(workspace.sheet(k, capacity)),
        posterior(workspace.sheet(k, capacity)),
        log_total(workspace.take(capacity)),
        zeros(workspace.zeros(capacity)) {}

  void find_residuals(Sheet means, const double* y, std::size_t count) const {
    for (std::size_t j = 0; j < means.lines; ++j) {
      combine(1, y, -1, means[j], count, residuals[j]);
    }
  }

  void classify(Sheet means, const double* y, std::size_t count) const {
    find_residuals(means, y, count);
    const double unit_peak = -std::log(2 * std::numbers::pi) / 2;  // The log σ that makes it 1.
    for (std::size_t j = 0; j < means.lines; ++j) {
      normal_family().kernel().add_log_density({count, residuals[j], &unit_peak}, zeros,
                                               posterior[j]);
    }
    Lookahead none;
    softmax(posterior, count, posterior, log_total, none);
  }

  Sheet residuals;
  Sheet posterior;
  double* log_total;  // log Σ_j exp(−residual_j²/2)
  double* zeros;
};

class GamePass {
 public:
  GamePass(const Query& query, const Block& block, Workspace& workspace, double* sums)
      : query_(query),
        keys_(block.keys),
        sums_(sums),
        chunk_(block, Chunk::Length::kShort, workspace),
        mixture_(query.k, chunk_.capacity(), workspace),
        means_(workspace.sheet(kLineSets * query.k, chunk_.capacity())),
        loadings_(workspace.sheet(kLineSets * query.k, chunk_.capacity())),
        y_(workspace.sheet(1, chunk_.capacity())),
        noise_(workspace.take(chunk_.capacity())),
        moments_(kLineSets * query.lines(), block.dimensions.term_width(), workspace) {}

  void run() {
    while (chunk_.advance()) {
      find_means(query_, query_.mirrored, chunk_, means_);
      std::fill_n(loadings_.cells, loadings_.lines * loadings_.stride, 0.0);
      add_data();
      add_model();
      moments_.add(chunk_.terms(), weighted_loadings());
    }
    moments_.add_to(sums_ + ReplyLayout::kMoments);
  }

 private:
  std::size_t count() const { return chunk_.rows().count; }

  void add_data() {
    find_response(query_, chunk_, y_);
    mixture_.classify(means_.part(0, query_.k), y_[0], count());
    sums_[ReplyLayout::kLogLikelihood] += dot(mixture_.log_total, chunk_.weights(), count());
    add_potential(1, nullptr);
  }

  // A mirrored potential is even in y, so the pair's first class stands for both.
  void add_model() {
    const auto salt = std::bit_cast<std::uint64_t>(query_.parameters[1]);
    for (std::size_t row = 0; row < count(); ++row) {
      noise_[row] = Random(salt, keys_[chunk_.first_row() + row]).normal();
    }
    for (std::size_t j = 0; j < query_.lines(); ++j) {
      combine(1, means_[j], 1, noise_, count(), y_[0]);
      add_potential(-1 / static_cast<double>(query_.lines()), loadings_[j]);
    }
  }

  // Adds share × φ at y_, and its derivatives. A log-sum's derivative in its mean j is
  // posterior_j × residual_j, and its derivative in y is minus the sum of those.
  void add_potential(double share, double* slope) {
    for (const std::size_t first : {query_.k, 2 * query_.k}) {
      const double factor = first == query_.k ? share : -share;
      mixture_.classify(means_.part(first, query_.k), y_[0], count());
      sums_[ReplyLayout::kValue] += factor * dot(mixture_.log_total, chunk_.weights(), count());
      for (std::size_t j = 0; j < query_.k; ++j) {
        double* derivative = mixture_.posterior[j];
        multiply(derivative, mixture_.residuals[j], count(), derivative);
        combine(1, loadings_[first + j], factor, derivative, count(), loadings_[first + j]);
        if (slope != nullptr) {
          combine(1, slope, -factor, derivative, count(), slope);
        }
      }
    }
  }

  Sheet weighted_loadings() {
    for (std::size_t line = 0; query_.mirrored && line < loadings_.lines; line += 2) {
      combine(1, loadings_[line], -1, loadings_[line + 1], count(), loadings_[line]);
    }
    const Sheet result = query_.mirrored ? even_lines(loadings_) : loadings_;
    for (std::size_t line = 0; line < result.lines; ++line) {
      multiply(result[line], chunk_.weights(), count(), result[line]);
    }
    return result;
  }

  const Query& query_;
  const std::uint32_t* keys_;
  double* sums_;
  Chunk chunk_;
  EqualMixture mixture_;
  Sheet means_;
  Sheet loadings_;
  Sheet y_;
  double* noise_;
  MomentSums moments_;
};

void sum_game(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  GamePass(query, block, workspace, sums).run();
}

// With posteriors p and q, h y − m = p (y − m) − q (y + m), and the value is the same for squares.
void sum_pair_moments(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  const EqualMixture pair(2, chunk.capacity(), workspace);
  const Sheet means = workspace.sheet(4, chunk.capacity());
  const Sheet loadings = workspace.sheet(2, chunk.capacity());
  const Sheet y = workspace.sheet(1, chunk.capacity());
  MomentSums moments(1, block.dimensions.term_width(), workspace);
  while (chunk.advance()) {
    const std::size_t count = chunk.rows().count;
    find_means(query, true, chunk, means);
    find_response(query, chunk, y);
    pair.classify(means.part(0, 2), y[0], count);
    sums[ReplyLayout::kLogLikelihood] += dot(pair.log_total, chunk.weights(), count);
    pair.find_residuals(means.part(2, 2), y[0], count);
    for (std::size_t j = 0; j < 2; ++j) {
      multiply(pair.posterior[j], chunk.weights(), count, loadings[j]);
      multiply(loadings[j], pair.residuals[j], count, loadings[j]);
      sums[ReplyLayout::kValue] += dot(loadings[j], pair.residuals[j], count);
    }
    combine(1, loadings[0], -1, loadings[1], count, loadings[0]);
    moments.add(chunk.terms(), loadings.part(0, 1));
  }
  moments.add_to(sums + ReplyLayout::kMoments);
}

// One class's posterior under one set of lines or, with `scored`, its weighted residual.
WeighRows weigh_by_line(std::size_t set, std::size_t j, bool scored) {
  return [=](const RowFacts& rows, double* weights) {
    const Query& query = rows.query;
    const bool pairs = query.kind == QueryKind::kPairMoments;
    const std::size_t k = pairs ? 2 : query.k;
    const std::size_t count = rows.chunk.rows().count;
    const EqualMixture mixture(k, count, rows.workspace);
    const Sheet means = rows.workspace.sheet((pairs ? 2 : kLineSets) * k, count);
    const Sheet y = rows.workspace.sheet(1, count);
    find_means(query, pairs || query.mirrored, rows.chunk, means);
    find_response(query, rows.chunk, y);
    mixture.classify(means.part(set * k, k), y[0], count);
    std::copy_n(mixture.posterior[j], count, weights);
    if (scored) {
      multiply(weights, rows.chunk.weights(), count, weights);
      multiply(weights, mixture.residuals[j], count, weights);
    }
  };
}

// The sums of the pair ±β are over both its classes, so there it is no matter who is in which.
Disclosure disclosure_of_lines(const Query& query, const Dimensions& /*dimensions*/) {
  using enum Weighting::Kind;
  using enum Weighting::Reach;
  const bool pairs = query.kind == QueryKind::kPairMoments;
  Disclosure disclosure;
  for (std::size_t set = 0; set < (pairs ? 2 : kLineSets); ++set) {
    for (std::size_t j = 0; j < (pairs ? 2 : query.k); ++j) {
      if (!pairs && !query.mirrored) {
        disclosure.weightings.push_back({kMembership, kTerms, weigh_by_line(set, j, false)});
      }
      disclosure.weightings.push_back({kSum, kTerms, weigh_by_line(set, j, true)});
      disclosure.weightings.push_back({kSquare, kAlone});
    }
  }
  return disclosure;
}

}  // namespace
}  // namespace published

using published::kLineSets, published::ReplyLayout;

const Pass kGamePass = {
    [](const Query& query, const Dimensions& dimensions) {
      return ListSizes{kLineSets * query.lines() * dimensions.term_width(), 0, 2};
    },
    [](const Query& query, const Dimensions& dimensions) {
      return ReplyLayout::kMoments + kLineSets * query.lines() * dimensions.term_width();
    },
    published::sum_game, published::disclosure_of_lines, [](const Query&, bool) { return true; }};

const Pass kPairMomentsPass = {[](const Query&, const Dimensions& dimensions) {
                                 return ListSizes{2 * dimensions.term_width(), 0, 1};
                               },
                               [](const Query&, const Dimensions& dimensions) {
                                 return ReplyLayout::kMoments + dimensions.term_width();
                               },
                               published::sum_pair_moments, published::disclosure_of_lines};

}  // namespace wmlr

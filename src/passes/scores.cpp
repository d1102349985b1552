// The passes behind standard errors. Were a unit known to be of class j, its score would be
//   u_j = (Σ s_j x, Σ the scores of its own parameters, c),  with sums over its rows,
// less a part π c that is the same for every j.
#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/gram.hpp"
#include "passes/classifier.hpp"
#include "passes/pass.hpp"

namespace wmlr {
namespace {

// A unit adds w_j w_l times a few thousand at most, beside terms near 1.
constexpr double kNegligibleOverlap = 1e-12;

// The units whose vectors are on a panel, and a factor for each.
struct Picked {
  std::vector<std::size_t> units;
  std::vector<double> factors;
};

// Each class's scores, row by row.
class RowScores {
 public:
  RowScores(const Query& query, const Chunk& chunk, Workspace& workspace)
      : each_(1 + query.own_parameters()),
        scores_(workspace.sheet(query.k * each_, chunk.capacity())),
        curvature_(workspace.sheet(triangle(each_), chunk.capacity())) {}

  void find(const Classifier& classes) const {
    for (std::size_t j = 0; j * each_ < scores_.lines; ++j) {
      classes.kernel().differentiate(classes.rows_of(j), (*this)[j], curvature_);
    }
  }

  Sheet operator[](std::size_t j) const { return scores_.part(j * each_, each_); }

 private:
  std::size_t each_;
  Sheet scores_;
  Sheet curvature_;
};

// Writes factor × the sums in u_j of each picked unit to the panel's lines from `first` on.
void write_scores(const Chunk& chunk, Sheet scores, const Picked& picked, GramPanel& panel,
                  std::size_t first) {
  const std::size_t count = picked.units.size();
  const auto write = [&](std::size_t coordinate, const auto& of_row) {
    double* line = panel.line(first + coordinate);
    if (!chunk.grouped()) {
      for (std::size_t i = 0; i < count; ++i) {
        line[i] = picked.factors[i] * of_row(picked.units[i]);
      }
      return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const auto [begin, end] = chunk.rows_of(picked.units[i]);
      double sum = 0;
      for (std::size_t row = begin; row < end; ++row) {
        sum += chunk.weights()[row] * of_row(row);
      }
      line[i] = picked.factors[i] * sum;
    }
  };
  const Rows terms = chunk.terms();
  const double* s = scores[0];
  write(0, [s](std::size_t row) { return s[row]; });
  for (std::size_t column = 0; column < terms.columns; ++column) {
    write(column + 1,
          [&terms, s, column](std::size_t row) { return s[row] * terms.centred(row, column); });
  }
  for (std::size_t own = 1; own < scores.lines; ++own) {
    write(terms.columns + own, [line = scores[own]](std::size_t row) { return line[row]; });
  }
}

// The same for c, whose lines are the last before `end`.
void write_covariates(const Chunk& chunk, const Picked& picked, GramPanel& panel, std::size_t end) {
  const std::size_t start = end - chunk.shape().class_width();
  std::copy(picked.factors.begin(), picked.factors.end(), panel.line(start));
  for (std::size_t column = 0; column < chunk.shape().covariates; ++column) {
    for (std::size_t i = 0; i < picked.units.size(); ++i) {
      panel.line(start + 1 + column)[i] =
          picked.factors[i] * chunk.covariates().centred(picked.units[i], column);
    }
  }
}

// Calls use(picked) with panel-sized batches of the units whose share is not negligible.
// Each factor is √(share × the unit's weight).
template <typename Share, typename Use>
void for_each_batch(const Chunk& chunk, std::size_t capacity, const Share& share, const Use& use) {
  Picked picked;
  for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
    if (chunk.unit_weights()[unit] > 0 && share(unit) > kNegligibleOverlap) {
      picked.units.push_back(unit);
      picked.factors.push_back(std::sqrt(share(unit) * chunk.unit_weights()[unit]));
    }
    if (picked.units.size() == capacity || unit + 1 == chunk.units()) {
      use(picked);
      picked = {};
    }
  }
}

// Per pair of classes j > l: Σ w_j w_l (u_j, u_l)(u_j, u_l)ᵀ
void sum_overlap(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const std::size_t width = score_width(query, block.shape);
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  Classifier classes(query, chunk, workspace);
  const RowScores scores(query, chunk, workspace);
  GramPanel panel(2 * width, workspace);
  const Sheet w = classes.posterior();
  while (chunk.advance()) {
    classes.classify();
    scores.find(classes);
    for (std::size_t j = 0; j < query.k; ++j) {
      for (std::size_t l = 0; l < j; ++l) {
        const auto overlap = [&](std::size_t unit) { return w[j][unit] * w[l][unit]; };
        for_each_batch(chunk, panel.capacity(), overlap, [&](const Picked& picked) {
          write_scores(chunk, scores[j], picked, panel, 0);
          write_covariates(chunk, picked, panel, width);
          write_scores(chunk, scores[l], picked, panel, width);
          write_covariates(chunk, picked, panel, 2 * width);
          panel.add_vectors(picked.units.size(), sums + pair_index(j, l) * triangle(2 * width));
        });
      }
    }
  }
}

// Σ s sᵀ, where a unit's score s is (w_j u_j − (0, 0, π_j c)) for each j in turn.
void sum_scores(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const std::size_t width = score_width(query, block.shape);
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  Classifier classes(query, chunk, workspace);
  const RowScores scores(query, chunk, workspace);
  GramPanel panel(query.k * width, workspace);
  while (chunk.advance()) {
    classes.classify();
    scores.find(classes);
    const auto whole = [](std::size_t /*unit*/) { return 1.0; };
    for_each_batch(chunk, panel.capacity(), whole, [&](const Picked& picked) {
      Picked member = picked;
      Picked surprise = picked;
      for (std::size_t j = 0; j < query.k; ++j) {
        for (std::size_t i = 0; i < picked.units.size(); ++i) {
          const double w = classes.posterior()[j][picked.units[i]];
          member.factors[i] = picked.factors[i] * w;
          surprise.factors[i] = picked.factors[i] * (w - classes.prior()[j][picked.units[i]]);
        }
        write_scores(chunk, scores[j], member, panel, j * width);
        write_covariates(chunk, surprise, panel, (j + 1) * width);
      }
      panel.add_vectors(picked.units.size(), sums);
    });
  }
}

}  // namespace

const Pass kOverlapPass = {mixture_lists,
                           [](const Query& query, const Shape& shape) {
                             return pair_count(query.k) * triangle(2 * score_width(query, shape));
                           },
                           sum_overlap};

const Pass kScoresPass = {mixture_lists,
                          [](const Query& query, const Shape& shape) {
                            return triangle(query.k * score_width(query, shape));
                          },
                          sum_scores};

}  // namespace wmlr

// One kind of sum: what its query holds, how long its reply is, its loop over a block of rows, and
// the rows on which its sums rest.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <span>

#include "kernels/workspace.hpp"
#include "passes/block.hpp"
#include "passes/query.hpp"

namespace wmlr {

// The lengths of a query's forms, class_forms, scalars and settings.
using ListSizes = std::array<std::size_t, 4>;

// The weights that one sum gives to the rows.
struct Support {
  double sum = 0;
  double squares = 0;
  double magnified_squares = 0;  // While squares underflow. Tiny weights still show their rows.

  void add(double weight);
  void add(const double* weights, std::size_t count);
  void add(const Support& other);

  // Kish's effective number of rows, (Σ w)² / Σ w².
  double rows() const;
};

// Takes the weights that the sums of class j, or of class 0 in a pass without classes, give to the
// rows of a chunk.
using TakeWeights = std::function<void(std::size_t j, const Chunk&, const double* weights)>;

// For a pass that weighs all rows by their own weights, and for one that weighs them by class.
void support_of_rows(const Query&, const Block&, Workspace&, const TakeWeights&);
void support_of_classes(const Query&, const Block&, Workspace&, const TakeWeights&);

struct Pass {
  ListSizes (*list_sizes)(const Query&, const Shape&);
  std::size_t (*reply_size)(const Query&, const Shape&);
  void (*add_sums)(const Query&, const Block&, Workspace&, double* sums);
  void (*add_support)(const Query&, const Block&, Workspace&, const TakeWeights&);
  bool (*needs_keys)(const Query&, bool grouped) = nullptr;  // Whether it reads Block::keys.
  bool sums_terms = true;  // If so, a level's indicator makes a sum over that level's rows alone.
};

const Pass& pass_of(const Query& query);

extern const Pass kTransportPass, kDualPass, kAssignmentsPass;
extern const Pass kTotalsPass, kGramPass, kTiesPass, kScalePass, kMixturePass, kInformationPass,
    kScoresPass, kDiagnosticsPass, kGamePass, kPairMomentsPass, kMisfitPass, kSlicesPass;

// For a query that holds a mixture.
ListSizes mixture_lists(const Query& query, const Shape& shape);

}  // namespace wmlr

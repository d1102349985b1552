// What each row adds to a pass's sums, so that a site can tell how many people a sum describes.
//
// Nearly every sum is Σ m × (1, a term, or a product of two terms), for some weight m of each row.
// So a pass lists its weights, and engine/sites/support.hpp finds each person's part in the sum
// over all rows, in the sum over each level, and in the sum times each numeric term. The other sums
// are counts, which a pass lists by their places in the reply.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/passes/unit_gradients.hpp"

namespace wmlr {

// A chunk of rows. It has classes and derivatives only if the Disclosure asks for them.
struct RowFacts {
  const Query& query;
  const Chunk& chunk;
  Workspace& workspace;
  const Classifier* classes = nullptr;
  const RowDerivatives* derivatives = nullptr;
};

// Writes a weight for each row of the chunk.
using WeighRows = std::function<void(const RowFacts&, double* weights)>;

// Adjacent numbers in a reply.
struct Entries {
  std::size_t first = 0;
  std::size_t size = 1;
};

struct Weighting {
  enum class Kind : std::uint8_t {
    kMembership,  // How far each row belongs to the people whom the sums describe.
    kSum,         // A unit adds the sum of its rows' weights.
    kSquare,      // A unit adds the square of that sum.
  };
  enum class Reach : std::uint8_t {
    kAlone,       // The weights multiply nothing.
    kTerms,       // They multiply each numeric term, and the indicator of each level.
    kProducts,    // As kTerms, and they multiply the indicators of two terms together.
    kResponse,    // As kTerms, and they multiply the working response, and a number by a level.
    kAllColumns,  // As kResponse, and they multiply the extra columns.
  };

  Kind kind = Kind::kSum;
  Reach reach = Reach::kAlone;
  WeighRows weigh = {};  // If empty, the weights are those of the weighting before this one.
  int power = 1;         // Of the numeric terms that the weights multiply.

  // If these sums fail a limit, the site withholds the whole reply, unless they are the overlap of
  // a pair of classes, by pair_index, or it has a way to erase their part.
  std::optional<std::size_t> overlap = {};
  std::function<void(std::span<double> sums)> erase = {};

  // The line of a sandwich whose squares these are: a class's first, for its terms, or that of one
  // of its own parameters. If they fail, the site withholds only the lines that they reach.
  std::optional<std::size_t> line = {};

  // In a joint query: PartColumns::first of the part whose columns alone the weights multiply.
  std::optional<std::size_t> part = {};
};

struct Disclosure {
  bool classifies = false;
  std::vector<Weighting> weightings = {};

  // Runs of counts, such as the bins of a histogram. A count of too few people joins the nearest
  // count of enough people, so that it cannot be had by subtraction from their known total.
  std::vector<Entries> tallies = {};

  // The last change to a reply, where other sums would give a hidden count away. `exact` is the
  // reply before its small counts were moved, and `hid` says whether any site had to move one.
  std::function<void(std::span<const double> exact, bool hid, std::span<double> sums)> blur = {};

  // They get noise if an overlap fails: see engine/sites/jitter.hpp.
  std::vector<Entries> sums_of_terms = {};
};

// Each row's own weight, and a weight of 1.
void weigh_as_declared(const RowFacts& rows, double* weights);
void weigh_equally(const RowFacts& rows, double* weights);

// For a pass over a mixture: who is in each class, and their weights and gradients. If the pass has
// second moments, their weights are the curvatures.
enum class Moments : bool { kFirst, kSecond };
Disclosure disclosure_of_classes(const Query& query, Moments moments);

// The overlap of two classes rests on the units that could be of either, and those may be few, in
// all or in a level. A site then leaves theirs out of any sums that hold it: see
// People::few_in_doubt. The same few would show in `sums_of_terms`, so those get noise. `factors`
// weighs the rows beside their own weights, if the pass does.
void add_overlaps(const Query& query, Entries sums_of_terms, Disclosure& disclosure,
                  const WeighRows& factors = weigh_equally);

}  // namespace wmlr

// A copy of a block whose responses the model draws afresh, so that one loop serves both the data
// and the model's own draws at the same x.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/passes/classifier.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {

// The first of the settings of a pass that draws, after the family's.
struct DrawSettings {
  static constexpr std::size_t kSize = 2;
  static constexpr double kMostDraws = 4096;

  std::size_t draws;  // Of each unit.
  bool by_place;      // A unit's place seeds its draws beside its values, as equal units need.
  std::span<const double> rest;

  DrawSettings(const Query& query, const Shape& shape);
};

class Replica {
 public:
  Replica(const Query& query, const Block& block, Workspace& workspace);

  // To the next chunk, with the data's own responses.
  bool advance();

  // Gives each unit of the chunk a class from its prior, and each row a response from that class.
  void redraw();

  const Chunk& chunk() const { return chunk_; }
  const Classifier& classes() const { return classes_; }  // Of the responses as they now stand.

  // y less its mean in class j. In a family with a scale, y is less any offset too.
  double residual(std::size_t j, std::size_t row) const;
  double response(std::size_t row) const;

  std::size_t drawn_class(std::size_t unit) const { return drawn_[unit]; }

 private:
  Block copy_of(const Block& block);
  void draw_unit(std::size_t unit, std::size_t j);
  double* cell(Outcome which, std::size_t row);

  const Query& query_;
  bool by_place_;
  std::size_t origin_;  // The copy's first row, in the site's design.
  Design design_;
  std::vector<std::size_t> group_starts_;
  Block block_;
  Chunk chunk_;
  Classifier classes_;
  std::vector<Random> randoms_;
  std::vector<std::size_t> drawn_;
};

}  // namespace wmlr

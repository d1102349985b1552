// A copy of a block whose responses the model draws afresh, so that one loop serves both the data
// and the model's own draws at the same x.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "engine/passes/classifier.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {

// The first of the settings of a pass that draws, after the family's.
struct DrawSettings {
  static constexpr std::size_t kSize = 1;
  static constexpr double kMostDraws = 4096;

  std::size_t draws;  // Of each unit.
  std::span<const double> rest;

  DrawSettings(const Query& query, const Dimensions& dimensions);
};

// Puts a drawn response in a row, where cell(which) gives each column that describes it.
void put_response(const Family& family, const Dimensions& dimensions, double y,
                  const std::function<double*(Outcome)>& cell);

class Replica {
 public:
  Replica(const Query& query, const Block& block, Workspace& workspace);

  // To the next chunk, with the data's own responses. The model cannot draw when a row would be
  // censored, so each censored time is first drawn on to its end, given all that its unit shows. If
  // the model is right, those completed times have the law of its own draws.
  bool advance();

  // Draws other ends for those times. It must come before redraw().
  void complete_again();

  // Gives each unit of the chunk a class from its prior, and each row a response from that class.
  void redraw();

  const Chunk& chunk() const { return chunk_; }
  const Classifier& classes() const { return classes_; }  // Of the responses as they now stand.

  double response(std::size_t row) const;  // With the identity link, it is less any offset.
  double residual(std::size_t j, std::size_t row) const;  // y less its mean in class j.

  std::size_t drawn_class(std::size_t unit) const { return drawn_[unit]; }

 private:
  Block copy_of(const Block& block);
  std::size_t draw_class(Sheet probabilities, std::size_t unit);
  void complete_censored_times();
  void set_response(std::size_t row, double y);
  double* cell(Outcome which, std::size_t row);

  const Query& query_;
  std::size_t origin_;  // The copy's first row, in the site's design.
  Design design_;
  std::vector<std::size_t> group_starts_;
  Block block_;
  Chunk chunk_;
  Classifier classes_;
  std::vector<Random> randoms_;
  std::vector<std::size_t> drawn_;
  Sheet indices_;                                         // Of each class, given drawn effects.
  std::vector<std::pair<std::size_t, double>> censored_;  // Rows of the chunk, with their times.
};

}  // namespace wmlr

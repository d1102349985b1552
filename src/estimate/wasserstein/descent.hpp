// One player's way down a function, by BFGS from the curvature at its start.
//
// Between far classes W₂² has a kink in the weights, which no curvature at one point shows. A step
// that crosses it is rejected, but its gradient still teaches the matrix, so the next one stays
// off.
#pragma once

#include <cstddef>
#include <vector>

#include "estimate/wasserstein/player.hpp"

namespace wmlr::wasserstein {

class Descent {
 public:
  // The player must outlive the descent.
  Descent(const Player& player, const Parameters& start);

  // What the next round must evaluate.
  const Parameters& trial() const { return trial_; }
  TransportDetail detail() const {
    return values_.empty() ? TransportDetail::kMatrices : TransportDetail::kGradient;
  }
  void accept(const Reading& reading);

  // The lowest point so far. Its value is infinite if the start could not be evaluated.
  const Parameters& theta() const { return theta_; }
  double value() const { return values_.empty() ? HUGE_VAL : values_.back(); }
  std::size_t rounds() const { return values_.size(); }

  // The fall over the last rounds, which is infinite if there have not been so many.
  double gain(std::size_t rounds) const;

  // The fall that the quadratic model still expects, and what the rows' noise alone would put
  // there.
  double expected_gain() const { return expected_gain_; }
  double gain_by_chance() const { return gain_by_chance_; }

  // Whether no fall of this size is to be had.
  bool settled(double least_gain) const;

 private:
  std::vector<Index> pressed_on_bounds() const;
  void reset_inverse();
  void learn(const Vector& step, const Vector& change);
  void propose();

  const Player* player_;
  Parameters theta_;
  Parameters trial_;
  Vector gradient_;
  Matrix curvature_;
  Matrix inverse_;
  std::vector<Index> held_;
  std::vector<double> values_;  // The lowest, after each round.
  double reach_ = 0.5;          // The most that an entry of θ may move.
  double expected_gain_ = HUGE_VAL;
  double gain_by_chance_ = 0;
};

}  // namespace wmlr::wasserstein

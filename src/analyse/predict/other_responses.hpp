// In a model of several responses, what those after the first say of each unit's class.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analyse/predict/scored_rows.hpp"

namespace wmlr {

class OtherResponses {
 public:
  // The model and the rows' designs must outlive it.
  OtherResponses(const Model& model, const ScoringRows& rows);

  const std::vector<ScoredRows>& each() const { return each_; }
  std::span<const double> log_densities(std::size_t unit) const {  // In each class.
    return {&log_densities_[unit * k_], k_};
  }
  std::int32_t count(std::size_t unit) const { return counts_[unit]; }

 private:
  void add_evidence(const ScoredRows& rows);

  std::size_t k_;
  std::vector<ScoredRows> each_;
  std::vector<double> log_densities_;
  std::vector<std::int32_t> counts_;
};

}  // namespace wmlr

// The search for a model's witness: the best mixture with at least the model's components, in
// its family, with whatever bends and uneven noise they share.
#pragma once

#include <cstddef>
#include <vector>

#include "estimate/shapes/shape_session.hpp"
#include "estimate/wasserstein/witness.hpp"

namespace wmlr::shapes {

class WitnessSession {
 public:
  // `options` are those of the model's fit, and `schema` is the model's.
  WitnessSession(const Specification& specification, const FitOptions& options,
                 const Schema& schema, const std::vector<Description>& sites, Sites kind);

  bool done() const { return search_.done(); }
  std::size_t rounds() const { return search_.progress().round - 1; }
  std::vector<Question> questions() const { return search_.questions(); }
  void accept(std::span<const double> sums);

  wasserstein::Witness witness() const;  // Once done.

 private:
  std::size_t least_k_;
  ShapeSession search_;
};

}  // namespace wmlr::shapes

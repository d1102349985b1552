// The observed information of one class were the classes known: Σ w_j × −∂² log f_j.
#pragma once

#include "kernels/gram.hpp"
#include "passes/classifier.hpp"

namespace wmlr {

class ObservedCurvature {
 public:
  ObservedCurvature(const Query& query, const Chunk& chunk, const Classifier& classes,
                    Workspace& workspace);

  // Adds the classified chunk to a lower triangle over (x, the class's own parameters).
  void add(std::size_t j, GramPanel& panel, double* sums);

 private:
  const Chunk& chunk_;
  const Classifier& classes_;
  Sheet scores_;
  Sheet curvature_;
  double* mass_;
  double* lanes_;
  double* negative_part_;
};

}  // namespace wmlr

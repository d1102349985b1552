// The information and the sandwich of a model with several responses. They are those of
// information.cpp and sandwich.cpp, where class j's gradient u_j is now each response's in turn,
// and then c. Were the classes known, the responses would tell nothing of each other, so the
// curvature has a block for each.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "engine/passes/joint.hpp"

namespace wmlr {

std::size_t joint_gradient_width(const Query& query);

// Where a part's numbers begin in u_j. Those of the classes, part 0, come last.
std::size_t start_in_gradient(const Query& query, std::size_t index);

// Of each unit of a block.
class JointUnits {
 public:
  JointUnits(const Query& query, std::span<const PartRows> parts, Workspace& workspace);

  // An entry of the gradient of the unit's log-likelihood, in the order of `gradients`.
  double score(std::size_t place, std::size_t unit) const {
    const std::size_t j = place / width;
    return (posterior[j][unit] - (place % width < starts_[0] ? 0 : prior[j][unit])) *
           gradients[place][unit];
  }

  // The gradient of one part in class j's η.
  double in_eta(std::size_t part, std::size_t j, std::size_t unit) const {
    return gradients[j * width + starts_[part]][unit];
  }

  // Adds sign × Σ weight × share(unit) × v vᵀ, where value(place, unit) is v at these places of a
  // triangle, and v is 0 at all others.
  void add_squares(const std::vector<std::size_t>& places,
                   const std::function<double(std::size_t)>& share,
                   const std::function<double(std::size_t, std::size_t)>& value, double sign,
                   Workspace& workspace, double* sums) const;

  std::size_t count;
  std::size_t width;
  Sheet gradients;  // u_j, class after class.
  Sheet posterior;
  Sheet prior;
  double* weights;

 private:
  void add_classes(const PartRows& part, Workspace& workspace) const;
  void add_response(const PartRows& part, std::size_t start, Workspace& workspace) const;

  std::vector<std::size_t> starts_;  // Of each part in u_j.
};

void add_joint_information(const Query& query, std::span<const PartRows> parts,
                           Workspace& workspace, double* sums);

// Completes the parts' own disclosures with the sums that multiply two responses' gradients.
void add_products_of_responses(const Query& query, const Dimensions& dimensions,
                               Disclosure& disclosure);

}  // namespace wmlr

#include "analyse/predict/open_ends.hpp"

#include <algorithm>

#include "model/families/measurement.hpp"

namespace wmlr {
namespace {

// Of the scale. It is far less than the room that a fit leaves between its rows and an end.
constexpr double kShareBeyondLimit = 1e-7;

void open_ends(Specification& response) {
  const Interval scale = scale_of(response);
  if (response.scale_min && !response.lower_limit && response.point_mass != scale.low) {
    response.lower_limit = scale.at_share(kShareBeyondLimit);
  }
  if (response.scale_max && !response.upper_limit) {
    response.upper_limit = scale.at_share(1 - kShareBeyondLimit);
  }
}

}  // namespace

std::optional<Model> with_open_ends(const Model& model) {
  if (!model.shape ||
      std::ranges::count(model.shape->added, "scale_max", &NamedOption::name) == 0) {
    return std::nullopt;
  }
  Model open = model;
  open_ends(open.specification);
  std::ranges::for_each(open.specification.other_responses, open_ends);
  for (Model& response : open.other_responses) {
    open_ends(response.specification);
  }
  return open.specification == model.specification ? std::nullopt : std::optional(open);
}

}  // namespace wmlr

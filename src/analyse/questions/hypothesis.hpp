// From the text of a hypothesis to linear forms that it says are 0. A function that is not linear
// becomes its tangent at the estimates, which is the delta method.
#pragma once

#include <string_view>
#include <vector>

#include "analyse/questions/covariances.hpp"

namespace wmlr {

struct Hypothesis {
  std::vector<LinearForm> forms;
  bool is_exponent = false;  // The whole text is exp() of the forms.
};

// Throws InputError, which quotes the place where it stopped.
Hypothesis parse_hypothesis(std::string_view text, const Model& model);

}  // namespace wmlr

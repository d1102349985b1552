// A binomial model's predictions as chances of success, which is the scale of R's glm().
#pragma once

#include "wmlr/predict.hpp"

namespace wmlr {

// predict(), with each mean and interval divided by the row's trials. A row of no trials, or of
// unknown ones, has the chance of one trial whose outcome is not seen, and no interval.
Prediction predict_per_trial(Model model, Table table, const PredictOptions& options,
                             const Observer& observer);

}  // namespace wmlr

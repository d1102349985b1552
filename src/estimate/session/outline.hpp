// What is known of a model before any sum.
#pragma once

#include <vector>

#include "model/terms.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

// Fills the model's options and names.
void outline_model(const Specification& specification, const Schema& schema,
                   const FitOptions& options, const Terms& terms, Model& model);

// Fills its counts of rows, and passes on the sites' warnings.
void record_sites(const Specification& specification, const std::vector<Description>& sites,
                  Model& model);

// For a specification that the set-up has changed.
void record_specification(const Specification& specification, Model& model);

}  // namespace wmlr

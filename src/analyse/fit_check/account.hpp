// The simplest account of the data: what a fit that chooses k and the shape makes of the model's
// formula. Further classes can mimic a shape so well that no test of the model objects.
#pragma once

#include <memory>
#include <vector>

#include "estimate/shapes/shape_session.hpp"
#include "wmlr/check.hpp"

namespace wmlr {

// Null if it could add nothing to the test's result, as when the test accepts `clear_classes`,
// which no shape could mimic. Throws what a ShapeSession does.
std::unique_ptr<ShapeSession> search_for_account(const Model& model, const Check& check,
                                                 bool clear_classes,
                                                 const std::vector<Description>& sites);

// Puts the account first if it has fewer classes. Any other account must gain more than all the
// probes found together, since a class or a shape also gains from a fault that they name better.
// With `few_outliers`, further classes may only be taking typos.
void add_account(const Model& model, const Model& account, bool few_outliers, Check& check);

}  // namespace wmlr

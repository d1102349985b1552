// An option that has no effect is an error, or else it would pass for one that has: a --lambda that
// was ignored would pass for a lasso.
//
// An option is idle if it is away from its default, and asks for something that the model does not
// have. A restriction that already holds misleads nobody, and is not idle: so --equal-sigma may go
// with -k 1, and one set of options serves a loop over k. Each function throws InputError.
#pragma once

#include "model/terms.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/questions.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {

void refuse_idle_options(const FitOptions& options);

// Whether a method that has no standard errors must refuse this. Programs may name kObserved,
// which was once the default.
constexpr bool asks_for_errors(Covariance covariance) {
  return covariance != Covariance::kAuto && covariance != Covariance::kObserved &&
         covariance != Covariance::kNone;
}
void refuse_idle_options(const FitOptions& options, const Specification& specification,
                         const Terms& terms);
void refuse_idle_options(const SimulateOptions& options);

// The curve may run along levels, in place of a number, and the model may be unable to give a band.
struct CurveKind {
  bool along_levels = false;
  bool has_band = true;
};
void refuse_idle_options(const CurveOptions& options, CurveKind kind);

}  // namespace wmlr

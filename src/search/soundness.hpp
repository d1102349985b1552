// Whether a fit describes the data, or has only exploited the likelihood's lack of a bound.
#pragma once

#include <cstdint>
#include <vector>

#include "optimize/problem.hpp"

namespace wmlr {

// A fit of a higher grade beats one of a lower, whatever their likelihoods.
enum class Grade : std::uint8_t {
  kThin,    // A component has fewer rows than its coefficients plus 2.
  kNarrow,  // A component's σ is under the limit, and too few rows bear it out.
  kSound,
};

struct ComponentHealth {
  double rows = 0;
  bool thin = false;
  bool narrow = false;     // σ / max σ is under the limit.
  bool exact = false;      // Its rows lie on the line, to rounding.
  bool on_floor = false;   // σ is as low as it may go.
  bool many_rows = false;  // It has too many rows to be chance, even if it is narrow.
  bool sizeable = false;   // It has enough rows for a large gain in likelihood to bear it out.
  bool small = false;      // Chance alone could line up so few rows.
};

// `mass` is each class's sum of weights.
std::vector<ComponentHealth> health_of(const Problem& problem, const Parameters& theta,
                                       const RowVector& mass);

// A fit is admitted if it is far more likely than every sound one.
Grade grade_of(const std::vector<ComponentHealth>& components, bool admitted);

// The squared distance between two components: ‖b − b'‖²/σσ' + 2 log²(σ/σ').
double separation(const Problem& problem, const Vector& one, const Vector& other);

// Whether every component of each mixture has a twin in the other.
bool same_mixture(const Problem& problem, const Parameters& one, const Parameters& other);

// Whether a subsample with these class sizes was large enough to find and tell apart each class.
bool well_supported(const Problem& problem, const Parameters& theta, const RowVector& mass,
                    const RowVector& unit_mass);

}  // namespace wmlr

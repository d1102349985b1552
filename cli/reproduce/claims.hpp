// The measurement behind each of the paper's claims. WMLR here is the published one, at λ = 0.41
// unless λ is given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cli/reproduce/setting.hpp"
#include "wmlr/model.hpp"
#include "wmlr/transport.hpp"

namespace wmlr::reproduce {

// (A) Both players' gradients, round by round.
std::vector<Iteration> gradient_history(const Setting& setting, double lambda,
                                        const Effort& effort);

// (B) The error, round by round, of each of several random starts on one data set.
std::vector<std::vector<double>> errors_from_starts(const Setting& setting, std::size_t starts,
                                                    const Effort& effort);

// (C) The largest ‖β_sites − β_pooled‖/‖β_pooled‖ in any round, for each entry. Every site has a
// design of its own and answers alone.
std::vector<double> federation_gaps(const Setting& setting, const std::vector<Entry>& entries,
                                    const Effort& effort);

// The n at which the root mean square error over the data sets falls to `target`. n doubles from
// the setting's until it does, and the last step is interpolated in the logarithms.
double rows_needed(Setting setting, double target, const Effort& effort);

// The least-squares slope of log y on log x.
double growth_exponent(const std::vector<double>& x, const std::vector<double>& y);

// Each is the largest gap, for y from −4 to 4, to the polynomial through the ends and the middle.
struct Bend {
  double map = 0;        // From a straight line through the ends.
  double potential = 0;  // From a parabola.
};
Bend bend_of(const NormalMixture& from, const NormalMixture& to);

enum class AnchorKind : std::uint8_t {
  kNone,
  kRandomStart,  // The random lines at which β starts.
  kNearTruth,    // The true lines, each moved at random by 30% of its length. β starts there too.
};

// Where solve_minimax() ends for k free components, with the setting's n, d and ‖β_j‖.
// The error is ‖B − B*‖/‖B*‖ under the best matching, and infinite if it diverged.
double minimax_error(const Setting& setting, std::size_t k, AnchorKind anchor,
                     const Effort& effort);

}  // namespace wmlr::reproduce

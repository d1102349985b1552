// The paper's claim that the softmax potential nears the optimal one as components separate.
#pragma once

#include "wmlr/transport.hpp"

namespace wmlr::transport {

// softmax_error() over x ~ N(0, I), from the pair ±β with ‖β‖ = snr to the parallel pair that is
// longer by `offset`. σ is 1. The two distances are root mean squares over x and y.
SoftmaxError symmetric_pair_error(double snr, double offset);

}  // namespace wmlr::transport

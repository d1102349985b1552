// How a parameter with a limited range, such as a mean above 0, maps onto the whole real line.
#pragma once

#include <cmath>
#include <cstdint>

namespace wmlr {

enum class Link : std::uint8_t {
  kIdentity,
  kLog,
  kLogit,
  kSoftplus,    // Like the log for a small value, and like the identity for a large one.
  kThresholds,  // η is no function of the mean, and the functions below do not apply.
};

inline double linked(Link link, double value) {
  return link == Link::kIdentity   ? value
         : link == Link::kSoftplus ? value + std::log(-std::expm1(-value))
                                   : std::log(link == Link::kLog ? value : value / (1 - value));
}

inline double unlinked(Link link, double eta) {
  return link == Link::kIdentity   ? eta
         : link == Link::kLog      ? std::exp(eta)
         : link == Link::kSoftplus ? std::fmax(eta, 0) + std::log1p(std::exp(-std::abs(eta)))
                                   : 1 / (1 + std::exp(-eta));
}

// The derivative of unlinked(), where that has this value.
inline double link_slope(Link link, double value) {
  return link == Link::kIdentity   ? 1
         : link == Link::kLog      ? value
         : link == Link::kSoftplus ? -std::expm1(-value)
                                   : value * (1 - value);
}

}  // namespace wmlr

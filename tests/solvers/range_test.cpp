// Ranges of k on data so large that the surplus values are cut short.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/frame.hpp"

namespace wmlr::trial {
namespace {

// A surplus k starts again from the fit before it, in the round in which the next k asks for its
// fit.
TEST(Range, FindsTheOneLineOfARatingAmongManySurplusK) {
  for (const std::uint64_t seed : {1U, 5U}) {
    Frame frame(simulate({.n = 1100, .d = 1, .k = 1, .norm = 1, .intercept = true, .seed = seed}));
    frame.derive("y", [&frame](std::size_t row) {
      return std::clamp(std::round(4 + frame["y"][row]), 1.0, 5.0);
    });
    FitOptions options;
    options.k = 1;
    options.k_max = 5;
    const Model model = frame.fit({"y ~ x1"}, options);
    EXPECT_EQ(model.criteria.k, 1);
    EXPECT_EQ(model.selection.size(), 5);
  }
}

}  // namespace
}  // namespace wmlr::trial

// Fits whose plain maximum is hard to reach from the best optimum of the score.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "base/random.hpp"
#include "common/frame.hpp"

namespace wmlr::trial {
namespace {

// The classes part exactly at c = 0, so the likelihood rises for ever with the log odds of c. Its
// bound is at least the sum over one line for each side.
TEST(Ending, ReachesTheBoundOfAClassFormulaThatSeparates) {
  Random random(1);
  Frame frame;
  for (std::size_t row = 0; row < 2000; ++row) {
    const double c = random.normal();
    const double x = random.normal();
    frame["c"].push_back(c);
    frame["x"].push_back(x);
    frame["y"].push_back((c > 0 ? x : -x) + random.normal() / 2);
  }
  double bound = 0;
  for (const bool above : {false, true}) {
    const Frame side =
        frame.repeated([&](std::size_t row) { return (frame["c"][row] > 0) == above; });
    FitOptions one_line;
    one_line.k = 1;
    bound += side.fit({"y ~ x"}, one_line).criteria.log_likelihood;
  }
  FitOptions options;
  options.k = 2;
  options.starts = 3;
  const Model model = frame.fit({.formula = "y ~ x", .class_formula = "~ c"}, options);
  EXPECT_TRUE(model.converged) << model.termination;
  EXPECT_GT(model.criteria.log_likelihood, bound - 1e-4);
}

// People rate ten times each on six points, and a few of them nearly always give the top one. To
// the score those lie past the scale, with a wide noise at which the plain likelihood empties their
// class.
TEST(Ending, GoesOnAfterAClassEmpties) {
  for (const unsigned seed : {2U, 5U}) {
    Random random(seed);
    Frame frame;
    for (std::size_t row = 0; row < 1200; ++row) {
      const std::size_t person = row / 10;
      const double x = static_cast<double>(row % 2);
      const double latent = person < 12   ? 8.5 + x + 3 * random.normal()
                            : person < 60 ? 3 + x + 5 * random.normal()
                                          : 4 + 2 * x + 2 * random.normal();
      frame["g"].push_back(static_cast<double>(person));
      frame["x"].push_back(x);
      frame["y"].push_back(person < 4 ? 6 : std::clamp(std::round(latent), 1.0, 6.0));
    }
    FitOptions options;
    options.k = 1;
    const Specification model{.formula = "y ~ x", .group = "g"};
    const double of_one_line = frame.fit(model, options).criteria.log_likelihood;
    options.k = 3;
    options.starts = 5;
    const Model fit = frame.fit(model, options);
    EXPECT_TRUE(fit.converged) << fit.termination;
    EXPECT_GT(fit.criteria.log_likelihood, of_one_line);
  }
}

}  // namespace
}  // namespace wmlr::trial

#include <gtest/gtest.h>

#include <cmath>

#include "front/full_model.hpp"
#include "front/helpers.hpp"
#include "wmlr/report.hpp"

namespace wmlr {
namespace {

TEST(Summary, ShowsTheWholeFit) {
  EXPECT_EQ("\n" + summary(full_model()), R"(
Formula         y ~ . - age
Class formula   ~ age
Components      2
Chosen by       the score
Constraints     sigma = 0.5
Method          gem
Rows            108 at 3 sites; 4 dropped (missing: 3 in dose, 2 in sex)
Row weights     count
Groups          27 by clinic within each site

Component 1           Estimate  Std. error     5%    95%  p-value
  (Intercept)               10         0.5    9.2   10.8   <0.001
  dose (shared)              2       0.125    1.8    2.2   <0.001
  sex[mâle "M"]             -3        0.25   -3.4   -2.6   <0.001
  (sigma)                  0.5       fixed
  (weight)                0.75        0.04   0.66   0.82
  (effective rows)        80.5

Component 2           Estimate  Std. error     5%    95%  p-value
  (Intercept)               -4           1   -5.6   -2.4   <0.001
  dose (shared)              2       0.125    1.8    2.2   <0.001
  sex[mâle "M"]              6        0.75    4.8    7.2   <0.001
  (sigma)                  0.5       fixed
  (weight)                0.25        0.04   0.18   0.34
  (effective rows)        27.5
  Log odds against 1
    (Intercept)             -2       0.625     -3     -1    0.001
    age                  0.025        0.01  0.009  0.041    0.012

k  Parameters  Log-likelihood     AIC     BIC     ICL  Entropy  Rel. entropy
1           3         -300.00  606.00  609.90  609.90     0.00
2           7         -240.25  494.50  503.60  510.10     3.25         0.826      chosen
3          11         -230.00  482.00  496.30  504.30     4.00         0.865  degenerate

Std. errors     from the sandwich estimator
Starts          14 of 20 reached this optimum; 1 failed
Rivals          log-likelihood -243.50, from 5 starts
Converged       the parameters stopped changing
Rounds          31, with 4000 numbers from each site in all
)");
}

TEST(Summary, SaysWhatIsLacking) {
  Model model = full_model();
  for (Component& component : model.components) component.uncertainty.reset();
  model.converged = false;
  model.termination = "it ran out of rounds";
  const std::string text = summary(model);
  EXPECT_TRUE(mentions(text, "Std. errors     none"));
  EXPECT_TRUE(mentions(text, "Not converged   it ran out of rounds"));
  EXPECT_FALSE(mentions(text, "95%"));
}

TEST(Summary, OneCoefficientMayLackItsError) {
  Model model = full_model();
  model.components[0].uncertainty->coefficients[0] = {NAN, NAN, NAN};
  model = model_from_json(to_json(model));
  EXPECT_TRUE(mentions(summary(model),
                       "  (Intercept)               10           –\n"
                       "  dose (shared)              2       0.125    1.8    2.2   <0.001\n"));
  const std::string page = html_report(model);
  EXPECT_TRUE(mentions(page, "<td>10<small>no standard error</small></td><td>-4 (1)"));
  EXPECT_FALSE(mentions(page, "nan"));
}

TEST(Summary, ShowsEnoughDigitsForTheError) {
  Model model = full_model();
  model.components[0].coefficients[0] = 1700000123.25;
  EXPECT_TRUE(mentions(summary(model), "1700000123.25"));
}

TEST(Summary, ControlCharactersDoNotReachTheTerminal) {
  Model model = full_model();
  model.missing[0].column = "a\x1b[2J\nb\u009bc";
  EXPECT_TRUE(mentions(summary(model), "3 in a [2J b c,"));
}

}  // namespace
}  // namespace wmlr

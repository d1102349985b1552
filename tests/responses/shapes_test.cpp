// With no k, each of several responses may get a shape of its own.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "analyse/questions/finding.hpp"
#include "responses/cohorts.hpp"
#include "wmlr/predict.hpp"

namespace wmlr::trial {
namespace {

using testing::HasSubstr;

// A product, a capped score and a curve. The second class is `apart` higher in each.
Frame unlike_responses(double apart) {
  Random random(2);
  Frame frame;
  for (std::size_t row = 0; row < 400; ++row) {
    const double x = random.normal();
    const double level = row % 3 == 0 ? apart : 0;
    frame["x"].push_back(x);
    frame["cost"].push_back(std::exp(0.8 * (level + x + random.normal())));
    frame["score"].push_back(std::min(level + random.normal(), apart + 0.5));
    frame["path"].push_back(level + x * x + random.normal());
  }
  return frame;
}

Specification three_responses() {
  return {.formula = "cost ~ x", .other_responses = {{"score ~ 1"}, {"path ~ x"}}};
}

// In one class the responses are independent, so each must end as it would alone.
TEST(ShapesOfSeveral, OnePopulationIsTheSumOfItsResponses) {
  const Frame frame = unlike_responses(0);
  const Model model = frame.fit(three_responses(), {});
  ASSERT_EQ(model.criteria.k, 1);
  double alone = 0;
  for (const char* formula : {"cost ~ x", "score ~ 1", "path ~ x"}) {
    alone += frame.fit({formula}, {}).criteria.log_likelihood;
  }
  EXPECT_NEAR(model.criteria.log_likelihood, alone, 1e-5);
  EXPECT_THAT(report::finding_of(model),
              HasSubstr("log(cost) is normal around one line; score is normal, "
                        "with a ceiling at 0.5; path is normal around a curve in x."));
  EXPECT_THAT(report::direct_call(model, as_flag),
              HasSubstr("--family lognormal --family '' --family '' --upper-limit '' "
                        "--upper-limit 0.5 --upper-limit ''"));
  EXPECT_THAT(report::direct_call(model, as_argument), HasSubstr("upper_limit=[None, 0.5, None]"));
  EXPECT_THAT(report::direct_call(model, as_r_argument),
              HasSubstr("family=list('lognormal', NULL, NULL)"));

  FitOptions plain;
  plain.shape = Shape::kPlain;
  plain.k_max = 2;
  EXPECT_EQ(frame.fit(three_responses(), plain).criteria.k, 2);
}

TEST(ShapesOfSeveral, HideNoClassAndSurviveTheFile) {
  const Frame frame = unlike_responses(2.5);
  const Model model = frame.fit(three_responses(), {});
  ASSERT_EQ(model.criteria.k, 2);
  EXPECT_NEAR(model.components[1].weight, 1.0 / 3, 0.03);
  EXPECT_EQ(model.specification.family, "lognormal");
  EXPECT_GT(response_model(model, 2).bend_terms, 0);

  const Model loaded = model_from_json(to_json(model));
  EXPECT_EQ(to_json(loaded), to_json(model));
  EXPECT_EQ(loaded.other_responses[1].terms, model.other_responses[1].terms);
  EXPECT_EQ(report::finding_of(loaded), report::finding_of(model));
  EXPECT_NEAR(frame.fit(loaded.specification).criteria.log_likelihood,
              model.criteria.log_likelihood, 1e-5);
}

TEST(ShapesOfSeveral, ItemsOfZeroAndOneAreLatentClassesWithNoFamilyNamed) {
  const Frame frame = answers(300, 5);
  Specification items{.formula = "i1 ~ 1"};
  for (const char* formula : {"i2 ~ 1", "i3 ~ 1", "i4 ~ 1", "i5 ~ 1"}) {
    items.other_responses.push_back({formula});
  }
  const Model model = frame.fit(items, {});
  EXPECT_EQ(report::direct_call(model, as_flag), "-k 2 --family binomial");
}

}  // namespace
}  // namespace wmlr::trial

#include "wmlr/check.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "responses/cohorts.hpp"
#include "wmlr/error.hpp"

namespace wmlr::trial {
namespace {

Check check_of(const Frame& data, const Specification& specification) {
  return check(data.fit(specification, quickly(2)), {data.table()}, {.threads = 1});
}

TEST(CheckOfSeveral, PassesTheRightModelOnItsOwnRowsAndOnNewOnes) {
  const Frame data = visits(300, 2, 0.2);
  const Model model = data.fit(of_people(), quickly(2));
  const Check own = check(model, {data.table()}, {.threads = 1});
  EXPECT_TRUE(own.fitting_data);
  EXPECT_GT(own.p_value, 0.05);
  const Check fresh = check(model, {visits(300, 2, 0.2, 2).table()}, {.threads = 1});
  EXPECT_FALSE(fresh.fitting_data);
  EXPECT_GT(fresh.p_value, 0.05);
}

// Among the rows that have the count, the classes are then far from their priors.
TEST(CheckOfSeveral, AllowsForAResponseThatIsMissingWhereAnotherIsHigh) {
  Frame data = visits(1500, 1, 0);
  data.derive("n", [&](std::size_t row) { return data["y"][row] > 1.5 ? NAN : data["n"][row]; });
  EXPECT_GT(check_of(data, level_and_count()).p_value, 0.05);
}

TEST(CheckOfSeveral, NamesTheResponseThatBends) {
  Frame data = visits(600, 1, 0.1);
  Random random(5);
  data.derive("z", [&](std::size_t row) { return std::pow(data["x"][row], 2) + random.normal(); });
  Specification specification = level_and_count();
  specification.other_responses.push_back({"z ~ x"});
  const Check found = check_of(data, specification);
  EXPECT_LT(found.p_value, 1e-6);
  EXPECT_EQ(found.response, "z");
  EXPECT_THAT(found.findings, testing::Contains(testing::AllOf(
                                  testing::Field(&Finding::kind, "bend"),
                                  testing::Field(&Finding::text, testing::StartsWith("z: ")))));
}

TEST(CheckOfSeveral, NamesTwoItemsThatAreLinkedWithinAClass) {
  Frame data = answers(800, 6);
  EXPECT_GT(check_of(data, latent_classes(6)).p_value, 0.05);
  data.derive("i5", [&](std::size_t row) { return data[row % 3 == 0 ? "i2" : "i5"][row]; });
  const Check found = check_of(data, latent_classes(6));
  ASSERT_FALSE(found.findings.empty());
  EXPECT_EQ(found.findings[0].kind, "linked-responses");
  EXPECT_EQ(found.findings[0].term, "i2 and i5");
}

TEST(CheckOfSeveral, HasNothingToTestInASaturatedModel) {
  EXPECT_THAT([] { check_of(answers(400, 3), latent_classes(3)); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("nothing to test")));
}

}  // namespace
}  // namespace wmlr::trial

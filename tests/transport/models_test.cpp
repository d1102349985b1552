// Transport between two models, given the rows of a table.
#include <gmock/gmock.h>

#include <cmath>

#include "wmlr/error.hpp"
#include "wmlr/transport.hpp"

namespace wmlr {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsNan;

const std::vector<double> kA{0, 1, NAN, 2};
const std::vector<double> kB{5, -1, 0, 3};
const std::vector<double> kY{1, 5, 0, NAN};
const std::vector<double> kCount{1, 3, 9, 0};
const Table kRows{"rows",
                  4,
                  {{"y", Numbers{kY.data()}},
                   {"b", Numbers{kB.data()}},
                   {"a", Numbers{kA.data()}},
                   {"count", Numbers{kCount.data()}}}};

Model line_in(const std::string& predictor, double intercept, double slope, double sigma) {
  Model model;
  model.specification.formula = "y ~ " + predictor;
  model.response = "y";
  model.terms = {"(Intercept)", predictor};
  model.components = {{1, sigma, {intercept, slope}, {}, 0, {}}};
  model.criteria.k = 1;
  return model;
}

// The means are 1, 3, 5 under the first and 5, −1, 3 under the second.
const Model kFirst = line_in("a", 1, 2, 1);
const Model kSecond = line_in("b", 0, 1, 3);

TEST(ModelTransport, MapsEachResponseGivenItsOwnPredictors) {
  EXPECT_THAT(transport_map(kFirst, kSecond, kRows),
              ElementsAre(DoubleNear(5, 1e-12), DoubleNear(5, 1e-12), IsNan(), IsNan()));
}

TEST(ModelTransport, DistanceAveragesTheGaussianCostOverCompleteRows) {
  const double expected = std::sqrt((16 + 16 + 4) / 3.0 + 4);
  EXPECT_NEAR(wasserstein_distance(kFirst, kSecond, kRows), expected, 1e-12);
  EXPECT_NEAR(wasserstein_distance(kSecond, kFirst, kRows), expected, 1e-12);
}

TEST(ModelTransport, RowWeightsCountAsRepeatedRows) {
  Model weighted = kFirst;
  weighted.specification.row_weights = "count";
  EXPECT_NEAR(wasserstein_distance(weighted, line_in("b", 0, 2, 1), kRows),
              std::sqrt((81 + 3 * 25) / 4.0), 1e-12);
}

TEST(ModelTransport, LawsFollowTheClassFormula) {
  Model model = kFirst;
  model.specification.class_formula = "~ b";
  model.class_terms = {"(Intercept)", "b"};
  model.components = {{0.5, 1, {1, 2}, {0, 0}, 0, {}}, {0.5, 4, {0, -1}, {0, -std::log(3)}, 0, {}}};
  model.criteria.k = 2;
  const auto laws = conditional_laws(model, kRows);
  EXPECT_FALSE(laws.at(2));
  EXPECT_THAT(laws.at(1).value().weights,
              ElementsAre(DoubleNear(0.25, 1e-15), DoubleNear(0.75, 1e-15)));
  EXPECT_THAT(laws.at(1).value().means, ElementsAre(3, -1));
  EXPECT_THAT(laws.at(1).value().sigmas, ElementsAre(1, 4));
}

TEST(ModelTransport, RefusesModelsOfDifferentResponses) {
  Model other = kSecond;
  other.specification.formula = "log(y) ~ b";
  other.response = "log(y)";
  EXPECT_THAT([&] { wasserstein_distance(kFirst, other, kRows); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("y and log(y)")));
}

TEST(ModelTransport, TakesAnOffsetAndRandomEffects) {
  Model model = line_in("a", 1, 2, 3);
  model.specification.offset = "b";
  model.specification.group = "count";
  model.specification.random = "~ 0 + a";
  model.random_terms = {"a"};
  model.components[0].random_covariance = {{4}};
  const NormalMixture law = conditional_laws(model, kRows).at(3).value();
  EXPECT_THAT(law.means, ElementsAre(1 + 2 * 2 + 3));
  EXPECT_THAT(law.sigmas, ElementsAre(DoubleNear(5, 1e-14)));
}

TEST(ModelTransport, RefusesWhatIsNoNormalMixture) {
  const Model normal = line_in("a", 1, 2, 3);
  Model heavy = normal;
  heavy.specification.family = "t";
  Model inflated = normal;
  inflated.specification.point_mass = 0;
  using testing::HasSubstr;
  EXPECT_THAT([&] { wasserstein_distance(normal, heavy, kRows); },
              testing::ThrowsMessage<InputError>(HasSubstr("has the t family")));
  EXPECT_THAT([&] { transport_map(inflated, normal, kRows); },
              testing::ThrowsMessage<InputError>(HasSubstr("has a point mass")));
}

}  // namespace
}  // namespace wmlr

// Fits of several responses, against a likelihood that is written out here and against invariances.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "common/messages.hpp"
#include "estimate/optimize/algebra.hpp"
#include "model/file/parameters.hpp"
#include "responses/cohorts.hpp"
#include "wmlr/error.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/questions.hpp"
#include "wmlr/report.hpp"

namespace wmlr::trial {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

double log_normal(double y, double mean, double sigma) {
  return -std::pow((y - mean) / sigma, 2) / 2 - std::log(sigma * std::sqrt(2 * std::numbers::pi));
}

// Each person's log-likelihood under of_people(), whose free parameters are `p`: y's line and σ,
// n's line, and once's mean and σ in each class, and then the log odds.
std::vector<double> by_hand(const std::vector<double>& p, Frame& data, std::size_t each) {
  const double* xs = data["x"].data();
  const double* ys = data["y"].data();
  const double* ns = data["n"].data();
  const double* cs = data["c"].data();
  const double* onces = data["once"].data();
  std::vector<double> all;
  for (std::size_t first = 0, rows = data.rows(); first < rows; first += each) {
    const double second = 1 / (1 + std::exp(-p[14] - p[15] * cs[first]));
    double sum = 0;
    for (std::size_t j = 0; j < 2; ++j) {
      const double* b = &p[7 * j];
      double log_density = log_normal(onces[first], b[5], b[6]);
      for (std::size_t row = first; row < first + each; ++row) {
        const double eta = b[3] + b[4] * xs[row];
        log_density += std::isnan(ys[row]) ? 0 : log_normal(ys[row], b[0] + b[1] * xs[row], b[2]);
        log_density += std::isnan(ns[row])
                           ? 0
                           : ns[row] * eta - std::exp(eta) - std::log(std::tgamma(ns[row] + 1));
      }
      sum += (j == 0 ? 1 - second : second) * std::exp(log_density);
    }
    all.push_back(std::log(sum));
  }
  return all;
}

std::vector<Parameter> free_parameters_of(const Model& model) {
  std::vector<Parameter> free = parameters_of(model);
  std::erase_if(free, [](const Parameter& parameter) { return parameter.kind == "weight"; });
  return free;
}

double total_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double x) { return std::isnan(x) ? sum : sum + x; });
}

void expect_same_fit(const Model& found, const Model& expected, double tolerance = 1e-5) {
  EXPECT_NEAR(found.criteria.log_likelihood, expected.criteria.log_likelihood, 1e-6);
  const std::vector<Parameter> all = parameters_of(found);
  for (const Parameter& parameter : parameters_of(expected)) {
    const auto same = std::ranges::find(all, parameter.name(), &Parameter::name);
    ASSERT_NE(same, all.end()) << parameter.name();
    EXPECT_NEAR(same->value, parameter.value, tolerance) << parameter.name();
    EXPECT_NEAR(same->interval->std_error, parameter.interval->std_error, tolerance)
        << parameter.name();
  }
}

TEST(SeveralResponses, HaveTheMaximumAndBothKindsOfErrorOfTheLikelihoodByHand) {
  constexpr std::size_t kEach = 2;
  constexpr double kStep = 1e-4;
  Frame data = visits(150, kEach, 0.25);
  const Model model = data.fit(of_people(), quickly(2));
  FitOptions options = quickly(2);
  options.covariance = Covariance::kSandwich;
  const std::vector<Parameter> robust = free_parameters_of(data.fit(of_people(), options));
  const std::vector<Parameter> observed = free_parameters_of(model);
  ASSERT_EQ(observed.size(), 16U);
  EXPECT_EQ(model.criteria.parameters, 16U);

  const auto at = [&](Index a, double along_a, Index b, double along_b) {
    std::vector<double> values(observed.size());
    std::ranges::transform(observed, values.begin(), &Parameter::value);
    values[to_size(a)] += along_a * kStep;
    values[to_size(b)] += along_b * kStep;
    return by_hand(values, data, kEach);
  };
  EXPECT_NEAR(model.criteria.log_likelihood, total_of(at(0, 0, 0, 0)), 1e-7);
  Matrix information(16, 16);
  Matrix scores(16, 150);
  for (Index a = 0; a < 16; ++a) {
    const std::vector<double> above = at(a, 1, a, 0);
    const std::vector<double> below = at(a, -1, a, 0);
    for (std::size_t person = 0; person < above.size(); ++person) {
      scores(a, to_index(person)) = (above[person] - below[person]) / (2 * kStep);
    }
    EXPECT_NEAR(scores.row(a).sum(), 0, 1e-3);
    for (Index b = 0; b <= a; ++b) {
      information(a, b) = information(b, a) =
          (total_of(at(a, 1, b, -1)) + total_of(at(a, -1, b, 1)) - total_of(at(a, 1, b, 1)) -
           total_of(at(a, -1, b, -1))) /
          (4 * kStep * kStep);
    }
  }
  Matrix inverse = Matrix::Identity(16, 16);
  ASSERT_TRUE(solve_definite(information, inverse));
  const Matrix influence = inverse.lazyProduct(scores);
  for (Index a = 0; a < 16; ++a) {
    SCOPED_TRACE(observed[to_size(a)].name());
    EXPECT_NEAR(observed[to_size(a)].interval->std_error / std::sqrt(inverse(a, a)), 1, 1e-3);
    EXPECT_NEAR(robust[to_size(a)].interval->std_error / influence.row(a).norm(), 1, 1e-2);
  }
}

TEST(SeveralResponses, InOneClassAreTheSeparateFits) {
  Frame data = visits(60, 4, 0.2);
  data.derive("positive", [&](std::size_t row) { return std::exp(data["y"][row] / 3); });
  data.derive("cut", [&](std::size_t row) { return data["x"][row] * data["c"][row]; });
  data.derive("grade", [&](std::size_t row) { return std::clamp(data["n"][row], 1.0, 4.0); });
  const std::vector<Specification> each = {
      {.formula = "y ~ x", .group = "id", .random = "~ 1"},
      {.formula = "n ~ I(x > 0) + poly(c, 2)", .group = "id", .family = "negative-binomial"},
      {.formula = "positive ~ x", .group = "id", .family = "gamma", .sigma_formula = "~ c"},
      {.formula = "cut ~ 1", .group = "id", .lower_limit = -0.5},
      {.formula = "grade ~ x", .group = "id", .family = "ordinal-logit"}};
  Specification all = each[0];
  all.other_responses.assign(each.begin() + 1, each.end());
  const Model joint = data.fit(all, quickly(1));
  double sum = 0;
  for (std::size_t index = 0; index < each.size(); ++index) {
    const Model alone = data.fit(each[index], quickly(1));
    sum += alone.criteria.log_likelihood;
    const Parameter expected = parameters_of(alone)[1];
    const Parameter found = parameters_of(response_model(joint, index))[1];
    EXPECT_NEAR(found.value, expected.value, 1e-5);
    EXPECT_NEAR(found.interval->std_error, expected.interval->std_error, 1e-5);
  }
  EXPECT_NEAR(joint.criteria.log_likelihood, sum, 1e-6);
  EXPECT_NEAR(total_of(predict(joint, data.table()).log_likelihood), sum, 1e-6);
}

TEST(SeveralResponses, CountASurvivalTimeOnceForEachPerson) {
  Frame data = visits(200, 3, 0);
  data.derive("time", [&](std::size_t row) { return std::min(std::exp(data["once"][row]), 6.0); });
  data.derive("died", [&](std::size_t row) { return data["time"][row] < 6; });
  const Specification joint{
      .formula = "y ~ x",
      .group = "id",
      .other_responses = {{.formula = "Surv(time, died) ~ 1", .family = "lognormal"}}};
  const Model model = data.fit(joint, quickly(2));
  const std::vector<Component>& times = model.other_responses[0].components;
  EXPECT_NEAR(times[1].coefficients[0] - times[0].coefficients[0], 1.5, 0.4);
  EXPECT_NEAR(total_of(predict(model, data.table()).log_likelihood), model.criteria.log_likelihood,
              1e-6);

  data.derive("time", [&](std::size_t row) { return row % 3 == 2 ? data["time"][row] : NAN; });
  expect_same_fit(data.fit(joint, quickly(2)), model);
}

TEST(SeveralResponses, DoNotDependOnTheirOrderOrOnTheSplitAmongSites) {
  Frame data = visits(200, 1, 0.2);
  const Model model = data.fit(level_and_count(), quickly(2));
  const Specification turned{.formula = "n ~ x",
                             .class_formula = "~ c",
                             .family = "poisson",
                             .other_responses = {{"y ~ x"}}};
  expect_same_fit(data.fit(turned, quickly(2)), model);

  // One site never measured y.
  const Frame lacking = data.repeated([&](std::size_t row) { return std::isnan(data["y"][row]); });
  const Frame having = data.repeated([&](std::size_t row) { return !std::isnan(data["y"][row]); });
  expect_same_fit(fit({lacking.table(), having.table()}, level_and_count(), quickly(2)).model,
                  model);
}

TEST(SeveralResponses, TakeWholeWeightsAsCopiesAndSurveyWeightsAtAnyScale) {
  Frame data = visits(120, 2, 0.2);
  data.derive("w", [](std::size_t row) { return 1 + row / 2 % 3; });
  Specification weighted = level_and_count();
  weighted.row_weights = "w";
  expect_same_fit(data.fit(weighted, quickly(2)),
                  data.repeated([&](std::size_t row) { return data["w"][row]; })
                      .fit(level_and_count(), quickly(2)));

  Specification survey = of_people();
  survey.sampling_weights = "w";
  const Model model = data.fit(survey, quickly(2));
  EXPECT_EQ(model.covariance, Covariance::kSandwich);
  data.derive("w", [&](std::size_t row) { return 37.5 * data["w"][row]; });
  expect_same_fit(data.fit(survey, quickly(2)), model);
}

TEST(SeveralResponses, KeepARowThatHasAnyOfThem) {
  Frame data = visits(100, 1, 0);
  data["y"][0] = data["n"][1] = data["y"][2] = data["n"][2] = data["x"][3] = NAN;
  const Model model = data.fit(level_and_count(), quickly(1));
  EXPECT_EQ(model.rows, 98U);
  EXPECT_EQ(model.rows_dropped, 2U);
  EXPECT_THAT(model.response_rows, testing::ElementsAre(97, 97));
}

TEST(LatentClasses, AreFoundWithTheirNumber) {
  FitOptions options = quickly(kChooseK);
  options.max_iterations = 100;
  const Model model = answers(500, 5).fit(latent_classes(5), options);
  ASSERT_EQ(model.criteria.k, 2U);
  EXPECT_NEAR(model.components[0].weight, 0.6, 0.06);
  const ResultTable table = table_of(model, "responses");
  EXPECT_THAT(std::get<std::vector<double>>(table.columns[1].cells),
              testing::AllOf(testing::SizeIs(5), testing::Each(testing::DoubleNear(0.8, 0.08))));
}

// Seven parameters reproduce the eight cells exactly.
TEST(LatentClasses, OfThreeItemsFitTheirTableExactlyAndNoMoreAreIdentified) {
  Frame data = answers(400, 3);
  std::array<double, 8> cells{};
  for (std::size_t row = 0; row < data.rows(); ++row) {
    ++cells.at(
        static_cast<std::size_t>(data["i1"][row] + 2 * data["i2"][row] + 4 * data["i3"][row]));
  }
  double saturated = 0;
  for (const double count : cells) {
    saturated += count * std::log(count / 400);
  }
  FitOptions options = quickly(1);
  options.k_max = 4;
  const Model model = data.fit(latent_classes(3), options);
  EXPECT_NEAR(model.criteria.log_likelihood, saturated, 1e-6);
  EXPECT_TRUE(warns(model, "unidentified-k"));
  EXPECT_THAT([&] { data.fit(latent_classes(3), quickly(3)); },
              ThrowsMessage<InputError>(HasSubstr("3 classes cannot be identified")));
  EXPECT_THAT([] { answers(100, 4).fit(latent_classes(4), quickly(3)); },
              ThrowsMessage<InputError>(HasSubstr("3 classes cannot be identified")));
}

TEST(SeveralResponses, AreRefusedWithTheReasonWhereTheyHaveNoMeaning) {
  Frame data = visits(40, 3, 0);
  data.derive("none", [](std::size_t) { return NAN; });
  const auto refuses = [&](const auto& change, const char* reason) {
    Specification specification = of_people();
    FitOptions options = quickly(2);
    change(specification, options);
    EXPECT_THAT([&] { data.fit(specification, options); },
                ThrowsMessage<InputError>(HasSubstr(reason)));
  };
  refuses([](auto& s, auto&) { s.per_group.clear(); }, "--per-group once");
  refuses([](auto& s, auto&) { s.per_group = {"once", "y"}; }, "varies within group");
  refuses([](auto& s, auto&) { s.per_group = {"once", "x"}; }, "the column of a response");
  refuses([](auto& s, auto&) { s.formula = "y ~ log(n + 1)"; }, "cannot stand in another formula");
  refuses([](auto& s, auto&) { s.formula = "once ~ c"; }, "cannot stand in another formula");
  refuses([](auto& s, auto&) { s.formula = "y ~ x + (1 | c)"; }, "one column of groups");
  refuses([](auto& s, auto&) { s.formula = "none ~ x"; }, "'none'");
  refuses([](auto& s, auto&) { s.other_responses[1].family = "poisson"; }, "the response 'once'");
  refuses([](auto& s, auto&) { s.point_mass = 0; }, "exclude several responses");
  refuses([](auto&, auto& o) { o.method = Method::kWmlr; }, "exclude several");
}

class FitOfPeople : public testing::Test {
 protected:
  Frame data_ = visits(150, 3, 0.2);
  Fit fit_ = fit({data_.table()}, of_people(), quickly(2));
  const Model& model_ = fit_.model;
};

TEST_F(FitOfPeople, SurvivesItsFileAndStartsAnotherFit) {
  const Model loaded = model_from_json(to_json(model_));
  EXPECT_EQ(to_json(loaded), to_json(model_));
  FitOptions options = quickly(2);
  options.starts.reset();
  options.start = relabelled({loaded, {}}, {2, 1}, {"rare", "common"}).model;
  const Model again = data_.fit(of_people(), options);
  expect_same_fit(again, *options.start);
  EXPECT_LT(again.history.size(), 4U);
  EXPECT_EQ(response_model(again, 2).components[0].name, "rare");

  Model damaged = model_;
  damaged.other_responses.pop_back();
  EXPECT_THROW(model_from_json(to_json(damaged)), InputError);
}

TEST_F(FitOfPeople, PredictsEachResponseWithTheSameClasses) {
  const Prediction first = predict(model_, data_.table());
  const Prediction counts = predict(model_, data_.table(), {.response = "n"});
  EXPECT_NEAR(total_of(first.log_likelihood), model_.criteria.log_likelihood, 1e-6);
  EXPECT_NEAR(total_of(counts.log_likelihood), model_.criteria.log_likelihood, 1e-6);
  EXPECT_THAT(counts.probabilities,
              testing::Pointwise(testing::DoubleNear(1e-10), first.probabilities));
  const std::vector<double>& line = model_.other_responses[0].components[1].coefficients;
  EXPECT_NEAR(counts.component_means[1], std::exp(line[0] + line[1] * data_["x"][0]), 1e-10);

  // A row's own response is left out of its forecast, and the others are not.
  Frame changed = data_;
  changed["n"][0] = 30;
  EXPECT_NEAR(predict(model_, changed.table(), {.response = "n"}).mean[0], counts.mean[0], 1e-10);
  EXPECT_NE(predict(model_, changed.table()).mean[0], first.mean[0]);
  EXPECT_THROW(predict(model_, data_.table(), {.response = "x"}), InputError);
}

TEST_F(FitOfPeople, DrawsAllTheResponsesFromOneClass) {
  Frame fresh = visits(1500, 2, 0);
  const Draws draws = draw_responses(model_, fresh.table(), 3);
  fresh["y"] = draws.response;
  fresh["n"] = draws.other_responses[0];
  fresh["once"] = draws.other_responses[1];
  FitOptions options = quickly(2);
  options.starts.reset();
  options.start = model_;
  const std::vector<Parameter> truth = free_parameters_of(model_);
  for (std::size_t place = 0;
       const Parameter& found : free_parameters_of(fresh.fit(of_people(), options))) {
    EXPECT_NEAR(found.value, truth[place++].value, 4 * found.interval->std_error) << found.name();
  }
}

TEST_F(FitOfPeople, AnswersQuestionsOfEachResponse) {
  const auto slope = [&](std::size_t response, std::size_t j) {
    return response_model(model_, response).components[j].coefficients[1];
  };
  const char* const across = "y~x@1 - n~x@2";
  EXPECT_NEAR(wald_test(model_, across).estimate.value_or(NAN), slope(0, 0) - slope(1, 1), 1e-12);
  EXPECT_NEAR(wald_test(with_response_first(model_, "once"), across).statistic,
              wald_test(model_, across).statistic, 1e-8);
  EXPECT_EQ(wald_test(model_, "x").df, 4U);
  EXPECT_EQ(wald_test(model_, "n~x").df, 2U);

  const CurveOptions along{.along = "x", .lowest = 0, .highest = 1, .points = 2, .response = "n"};
  const auto means =
      std::get<std::vector<double>>(class_curves(model_, along, {}).columns[2].cells);
  EXPECT_NEAR(std::log(means[1] / means[0]), slope(1, 0), 1e-10);

  const std::string page = html_report(model_, fit_.sample);
  for (const char* part : {"<h3>y</h3>", "<h3>n</h3>", "<h3>once</h3>", "n: x"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_EQ(std::ranges::count(fit_.sample, 2U, &SampledRow::response_index), 150);
  EXPECT_THAT(summary(model_), HasSubstr("150 groups, once in each"));
}

TEST_F(FitOfPeople, HasBothBootstraps) {
  FitOptions options = quickly(2);
  options.covariance = Covariance::kBootstrap;
  options.replicates = 40;
  const std::vector<Parameter> observed = parameters_of(model_);
  for (std::size_t place = 0;
       const Parameter& found : parameters_of(data_.fit(of_people(), options))) {
    EXPECT_NEAR(std::log(found.interval->std_error / observed[place++].interval->std_error), 0, 0.5)
        << found.name();
  }

  options = quickly(1);
  options.k_max = 2;
  options.criterion = Criterion::kBootstrap;
  options.replicates = 19;
  options.max_iterations = 30;
  EXPECT_EQ(data_.fit(of_people(), options).criteria.bootstrap_p_value, 0.05);
}

}  // namespace
}  // namespace wmlr::trial

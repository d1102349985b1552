#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/random.hpp"
#include "engine/sites/wire.hpp"
#include "front/full_model.hpp"
#include "front/helpers.hpp"
#include "wmlr/model.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/report.hpp"

namespace wmlr {
namespace {

const std::string kVersionOne = WMLR_SOURCE_DIR "/tests/front/model_v1.json";

std::string with_replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

// Never edit the file to make this pass: users hold files like it.
TEST(ModelFile, VersionOneOpensWithEveryField) {
  const Model model = load_model(kVersionOne);
  EXPECT_EQ(to_json(model), to_json(full_model()));
  EXPECT_EQ(model.specification.group_scope, GroupScope::kLocal);
  EXPECT_EQ(model.schema.factors.at(0).levels.at(1), "mâle \"M\"");
  EXPECT_EQ(model.components.at(1).uncertainty.value().class_coefficients.at(1).upper, 0.041);
  EXPECT_TRUE(model.selection.at(2).degenerate);
  EXPECT_EQ(model.history.at(1).critic_gradient, 3e-8);
  EXPECT_EQ(summary(model), summary(full_model()));
  EXPECT_EQ(html_report(model), html_report(full_model()));
}

TEST(ModelFile, EveryFiniteDoubleComesBackExactly) {
  using Limits = std::numeric_limits<double>;
  Model model = full_model();
  std::vector values = {-0.0,   0.1,           1e23,          0x1p63,
                        0x1p64, Limits::max(), Limits::min(), Limits::denorm_min()};
  for (Random random(1); values.size() < 20000;) {
    const auto value = std::bit_cast<double>(random.word());
    if (std::isfinite(value)) values.push_back(value);
  }
  model.history.clear();
  for (const double value : values) model.history.push_back({value});
  const auto read = model_from_json(to_json(model)).history;
  ASSERT_EQ(read.size(), values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(std::bit_cast<std::uint64_t>(read[i].log_likelihood),
              std::bit_cast<std::uint64_t>(values[i]));
  }
}

TEST(ModelFile, WhatIsAbsentIsNull) {
  Model model = full_model();
  model.components[0].uncertainty.reset();
  model.history[0].step = INFINITY;
  const std::string text = to_json(model);
  EXPECT_TRUE(mentions(text, "\"std_errors\": null"));
  EXPECT_FALSE(model_from_json(text).components[0].uncertainty);
  EXPECT_TRUE(std::isnan(model_from_json(text).history[0].step));
}

TEST(ModelFile, UnknownKeysAndAByteOrderMarkAreIgnored) {
  const std::string text = to_json(full_model());
  EXPECT_EQ(to_json(model_from_json(with_replaced(text, "{", "\xEF\xBB\xBF{\"note\": [1],"))),
            text);
}

TEST(ModelFile, AnOldFileIsSavedInTheNewestVersion) {
  EXPECT_EQ(nlohmann::json::parse(to_json(load_model(kVersionOne)))["format_version"], 3);
}

TEST(ModelFile, WhatOnlyInformsMayBeAbsent) {
  auto file = nlohmann::json::parse(contents_of(kVersionOne));
  for (const char* key : {"selection", "missing", "termination", "warnings", "search",
                          "communication", "history", "diagnostics"}) {
    ASSERT_EQ(file.erase(key), 1U);
  }
  const Model model = model_from_json(file.dump());
  EXPECT_EQ(model.components.at(1).coefficients, full_model().components[1].coefficients);
  EXPECT_TRUE(model.history.empty());
  EXPECT_TRUE(mentions(summary(model), "Component 2"));
  EXPECT_TRUE(mentions(html_report(model), "Component 2"));
}

// Checkpoints hold this text, and compare it.
TEST(Wire, ASpecificationKeepsItsText) {
  const std::string text = R"({"formula":"y ~ x","class_formula":"","shared":"","row_weights":"",)"
                           R"("group":"","group_scope":"global"})";
  EXPECT_EQ(to_wire(Specification{"y ~ x"}), text);
  EXPECT_EQ(from_wire<Specification>(text).formula, "y ~ x");
  EXPECT_TRUE(refuses([&] { from_wire<Specification>(with_replaced(text, "{", R"({"warp":2,)")); },
                      "does not know"));
  EXPECT_TRUE(refuses([&] { from_wire<Specification>(text.substr(1)); }, "malformed"));
}

TEST(ModelFile, DamagedTextIsRefusedByKey) {
  const std::string text = contents_of(kVersionOne);
  const std::vector<std::array<std::string, 3>> cases{
      {"\"format_version\": 1", "\"format_version\": 4", "m.json is from a newer release"},
      {"\"format_version\": 1", "\"format_version\": 0", "format_version must be 1 or more"},
      {"\"format_version\": 1", "\"format_version\": \"1\"", "format_version must be a whole"},
      {"\"gem\"", "gem", "line 3 is not JSON"},
      {"\"gem\"", "\"magic\"", "method is 'magic'"},
      {"\"group\"", "\"grupe\"", "group is missing"},
      {"\"rows\": 108", "\"rows\": -1", "rows must be a whole number"},
      {"\"rows\": 108", "\"rows\": 1.5", "rows must be a whole number"},
      {"\"converged\": true", "\"converged\": 1", "converged must be true or false"},
      {"\"weight\": 0.75", "\"weight\": \"0.75\"", "components[0].weight must be a number"},
      {"\"weight\": 0.75", "\"weight\": null", "components[0].weight must be from 0 to 1"},
      {"\"weight\": 0.75", "\"weight\": 0.7", "weights must sum to 1"},
      {"10.0,", "1e999,", "too large to be finite"},
      {"10.0,", "NaN,", "is not JSON"},
      {"10.0,", "null,", "components[0].coefficients must be finite"},
      {"10.0,", "", "components[0].coefficients must have 3 entries, not 2"},
      {"\"std_error\": 0.75", "\"std_error\": 0.7", "components[1].std_errors must be equal"},
      {"y ~ . - age", "y ~ sex + dose", "terms must be those of the formula"},
      {"\"~ age\"", "\"\"", "class_terms must"},
      {"\"female\"", R"("mâle \"M\"")", "distinct levels"}};
  for (const auto& bad : cases) {
    const auto read = [&] { model_from_json(with_replaced(text, bad[0], bad[1]), "m.json"); };
    EXPECT_TRUE(refuses(read, bad[2])) << bad[1];
    EXPECT_TRUE(refuses(read, "m.json"));
  }
}

TEST(ModelFile, InconsistentModelIsNeitherSavedNorRead) {
  const std::vector<std::pair<std::function<void(Model&)>, std::string>> cases{
      {[](Model& m) { m.components.clear(); }, "components must have 1 to 50"},
      {[](Model& m) { m.criteria.k = 3; }, "components must have 3"},
      {[](Model& m) { m.components[1].sigma = 0; }, "components[1].sigma"},
      {[](Model& m) { m.components[1].class_coefficients.pop_back(); }, "class_coefficients"},
      {[](Model& m) { m.components[1].uncertainty->coefficients.pop_back(); }, "uncertainty"},
      {[](Model& m) { m.diagnostics.residuals.pop_back(); }, "diagnostics.residuals"},
      {[](Model& m) { m.diagnostics.term_means.pop_back(); }, "diagnostics.term_means"},
      {[](Model& m) { m.shared_terms.clear(); }, "shared_terms"},
      {[](Model& m) { m.response = "z"; }, "response"},
      {[](Model& m) { m.constraints.sigma = -1; }, "constraints.sigma"},
      {[](Model& m) { m.level = 1; }, "level"},
      {[](Model& m) { m.components[1].sigma = 1e-320; }, "components[1].sigma must be from"},
      {[](Model& m) { m.components[1].sigma = 1e308; }, "components[1].sigma must be from"},
      {[](Model& m) { m.components[0].coefficients[1] = -1e308; }, "coefficients must be from"},
      {[](Model& m) { m.components[1].class_coefficients[1] = 1e308; }, "class_coefficients"},
      {[](Model& m) { m.components[1].effective_rows = -1; }, "effective_rows"},
      {[](Model& m) { m.components[1].uncertainty->weight.std_error = -1; }, "negative std_error"},
      {[](Model& m) { m.components[1].uncertainty->sigma.lower = 9; }, "lower above its upper"},
      {[](Model& m) {
         m.covariance_matrix = {{"a", "b"}, {{1}, {0, -1}}};
       },
       "negative variance"},
      {[](Model& m) {
         m.covariance_matrix = {{"a", "b"}, {{1}, {0}}};
       },
       "covariance_matrix"},
      {[](Model& m) { m.constraints.df = 1e-320; }, "constraints.df"},
      {[](Model& m) { m.criteria.entropy = -1; }, "entropy"},
      {[](Model& m) { m.selection[0].bootstrap_p_value = 2; }, "bootstrap_p_value"},
      {[](Model& m) { m.observations = -1; }, "observations"},
      {[](Model& m) { m.distance = DualDistance{-1}; }, "distance"},
      {[](Model& m) { m.diagnostics.certainty.counts[0] = -1; }, "certainty.counts"},
      {[](Model& m) { m.diagnostics.residuals[0].upper = -9; }, "residuals.upper"},
      {[](Model& m) { m.diagnostics.term_deviations[1] = -1; }, "term_deviations"},
      {[](Model& m) {
         m.diagnostics.assignments = {{1, 2}, {3}};
       },
       "assignments"},
      {[](Model& m) {
         m.diagnostics.class_means = {{1, 2, 3}};
       },
       "class_means"},
      {[](Model& m) { m.criteria.log_likelihood = NAN; }, "log_likelihood"}};
  const ScratchFolder folder;
  const std::string path = folder.write("m.json", "earlier");
  for (const auto& bad : cases) {
    Model model = full_model();
    bad.first(model);
    EXPECT_TRUE(refuses([&] { save_model(model, path); }, bad.second));
    EXPECT_TRUE(refuses([&] { model_from_json(to_json(model)); }, bad.second));
  }
  EXPECT_EQ(contents_of(path), "earlier");
  save_model(full_model(), path);
  EXPECT_EQ(contents_of(path), to_json(full_model()));
}

TEST(ModelFile, AShapeOpensWithinItsStatedLimitsAlone) {
  for (const bool counts : {false, true}) {
    Model model = full_model();
    model.specification.family = counts ? "negative-binomial" : "t";
    const auto open_with = [&](double value) {
      for (Component& component : model.components) {
        (counts ? component.theta : component.df) = value;
        component.sigma = counts ? 0 : 1;
      }
      model_from_json(to_json(model));
    };
    for (const double limit : {counts ? 1e-4 : 0.1, 1e6}) {
      EXPECT_NO_THROW(open_with(std::exp(std::log(limit))));
    }
    for (const double value : {1e-320, 1e-5, 2e6, 1e308}) {
      EXPECT_TRUE(refuses([&] { open_with(value); }, counts ? "theta must be" : "df must be"));
    }
  }
}

TEST(ModelFile, OtherFilesAreRefused) {
  const ScratchFolder folder;
  EXPECT_TRUE(refuses([&] { load_model(folder.path("absent")); }, "absent: No such file"));
  EXPECT_TRUE(refuses([&] { load_model(folder.path("")); }, "Is a directory"));
  EXPECT_TRUE(refuses([] { model_from_json(""); }, "ends too early"));
  EXPECT_TRUE(refuses([] { model_from_json("y,x\n1,2\n"); }, "not a model file: line 1"));
  EXPECT_TRUE(refuses([] { model_from_json("[]"); }, "not a JSON object"));
  EXPECT_TRUE(refuses([] { model_from_json(std::string(1'000'000, '[')); }, "nests deeper"));
}

TEST(ModelFile, BracketsInTextAreNotNesting) {
  Model model = full_model();
  model.warnings = {"\\", "\"" + std::string(100, '[')};
  EXPECT_EQ(model_from_json(to_json(model)).warnings, model.warnings);
}

TEST(ModelFile, EveryTruncationIsRefused) {
  const std::string text = contents_of(kVersionOne);
  for (std::size_t size = 0; size <= text.rfind('}'); size += 7) {
    ASSERT_TRUE(refuses([&] { model_from_json(text.substr(0, size)); }, "damaged")) << size;
  }
}

// Half of the changes swap one value for another, so that they get past the JSON parser.
std::string mutated(std::string text, Random& random) {
  static const std::vector<std::string> values{
      "null", "0",  "-1", "0.5", "3",    "1e308",   "1e-320",        "18446744073709551615",
      "true", "[]", "{}", "[1]", "\"\"", "\"age\"", "\"y ~ 0 + .\"", "\"\\u0000\""};
  const std::size_t at = random.below(text.size());
  if (random.below(2) == 0) {
    const std::size_t end = text.find_first_of(",\n", at);
    const std::size_t begin = text.rfind(' ', end) + 1;
    return text.replace(begin, end - begin, values[random.below(values.size())]);
  }
  return text.replace(at, random.below(20),
                      random.below(2) == 0 ? std::string(1, static_cast<char>(random.word()))
                                           : text.substr(random.below(text.size()), 30));
}

TEST(ModelFile, MutatedFileIsRefusedOrUsable) {
  const std::string text = contents_of(kVersionOne);
  const double one = 1;
  const Table row{
      "row",
      1,
      {{"age", Numbers{&one}}, {"dose", Numbers{&one}}, {"sex", Labels{{0}, {"female"}}}}};
  Random random(2);
  int opened = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Model model;
    try {
      model = model_from_json(mutated(text, random));
      EXPECT_EQ(predict(model, row, {.level = 0.9}).rows, 1U);
    } catch (const InputError&) {
      continue;
    }
    ++opened;
    EXPECT_TRUE(mentions(summary(model), "Component 2"));
    EXPECT_EQ(to_json(model_from_json(to_json(model))), to_json(model));
  }
  EXPECT_GT(opened, 100);
  EXPECT_LT(opened, 1000);
}

TEST(ModelFile, NamesOfMethodsAndCovariances) {
  for (const char* name : {"auto", "wmlr", "em", "gem", "wmlr-paper"}) {
    EXPECT_EQ(to_string(parse_method(name)), name);
  }
  EXPECT_EQ(parse_method("em"), Method::kEm);
  EXPECT_EQ(parse_method("wmlr"), Method::kWmlr);
  EXPECT_EQ(parse_method("wmlr-paper"), Method::kWmlrPaper);
  EXPECT_EQ(parse_covariance("none"), Covariance::kNone);
  EXPECT_TRUE(refuses([] { parse_covariance("jackknife"); }, "observed, sandwich, none"));
}

}  // namespace
}  // namespace wmlr

// Designs against R's model.matrix, whose values model_matrix.R stored.
#include <array>
#include <cmath>
#include <sstream>

#include "engine/sites/guarded_site.hpp"
#include "model/formula/axes.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

// The file's paragraphs: the fitted rows, the new rows, and each formula with its columns.
std::vector<Names> stored_paragraphs() {
  std::vector<Names> paragraphs(1);
  std::istringstream text(bytes_of(WMLR_SOURCE_DIR "/tests/table/model_matrix.txt"));
  for (std::string line; std::getline(text, line);) {
    line.empty() ? static_cast<void>(paragraphs.emplace_back()) : paragraphs.back().push_back(line);
  }
  paragraphs.pop_back();
  return paragraphs;
}

// The table's rows from each start to the next, as one site each.
std::vector<Source> sites_of(const Names& lines, std::vector<std::size_t> starts = {1}) {
  std::vector<Source> sites;
  starts.push_back(lines.size());
  for (std::size_t site = 0; site + 1 < starts.size(); ++site) {
    std::string text = lines[0] + "\n";
    for (std::size_t line = starts[site]; line < starts[site + 1]; ++line) {
      text += lines[line] + "\n";
    }
    sites.emplace_back(file(text, "site" + std::to_string(site) + ".csv"));
  }
  return sites;
}

TEST(ModelMatrix, FittedAndNewRowsAreRsHoweverTheyAreSplit) {
  const std::vector<Names> stored = stored_paragraphs();
  ASSERT_GT(stored.size(), 40);
  for (const Names& paragraph : std::span(stored).subspan(2)) {
    for (const std::vector<std::size_t>& starts : {std::vector<std::size_t>{1}, {1, 2, 7}}) {
      const Specification specification{paragraph[0]};
      SCOPED_TRACE(specification.formula);
      Loaded data = load_all(sites_of(stored[0], starts), specification);
      const Rows fresh =
          rows_of(read_for_scoring(sites_of(stored[1])[0], specification, data.schema, {1}).design);
      data.rows.insert(data.rows.end(), fresh.begin(), fresh.end());
      ASSERT_EQ(data.terms.predictors.size(), paragraph.size() - 1);
      for (std::size_t column = 0; column + 1 < paragraph.size(); ++column) {
        std::istringstream values(paragraph[column + 1]);
        for (const std::vector<double>& row : data.rows) {
          double expected = NAN;
          ASSERT_TRUE(values >> expected);
          ASSERT_NEAR(row[column], expected, 1e-10 * (1 + std::abs(expected))) << column;
        }
      }
    }
  }
}

TEST(ModelMatrix, ColumnsAreNamedAsRPrintsTheCall) {
  const auto names = [](const std::string& formula) {
    return load_all(sites_of(stored_paragraphs()[0]), {formula}).terms.predictors;
  };
  EXPECT_EQ(names("y ~ ns(x,knots=c(6.0)) + scale(z) + I(x>10) + relevel(f,ref='b')"),
            (Names{"ns(x, knots = c(6))[1]", "ns(x, knots = c(6))[2]", "scale(z)",
                   "I(x > 10)[TRUE]", "relevel(f, ref = \"b\")[a]", "relevel(f, ref = \"b\")[c]"}));
  EXPECT_EQ(names("y ~ C(g) + np.log(z) + I(x**2)"), (Names{"C(g)[v]", "np.log(z)", "I(x^2)"}));
}

TEST(Learning, KnotsAreExactAtAnyScale) {
  const Loaded data =
      load("y,x\n1,-1e300\n1,-1e-300\n1,0\n1,1e-305\n1,3e200\n", {"y ~ bs(x, 4, degree = 1)"});
  EXPECT_EQ(data.schema.learned[0].knots, (std::vector{-1e300, -1e-300, 0.0, 1e-305, 3e200}));
}

TEST(Learning, CopiesCountAndASurveysWeightsDoNot) {
  const std::string formula = "y ~ ns(x, 3) + poly(x, 2) + scale(x)";
  const std::string counted = "y,x,w,id\n1,1,3,a\n1,2,1,b\n1,4,2,c\n1,8,1,d\n1,9,1,e\n1,99,0,f\n";
  const auto expect_same = [](const Loaded& found, const Loaded& expected) {
    for (std::size_t place = 0; place < 3; ++place) {
      const Learned& a = found.schema.learned.at(place);
      const Learned& b = expected.schema.learned.at(place);
      EXPECT_EQ(a.knots, b.knots);
      EXPECT_THAT(a.centres, Pointwise(DoubleNear(1e-13), b.centres));
      EXPECT_THAT(a.scales, Pointwise(DoubleNear(1e-13), b.scales));
    }
  };
  const Loaded repeated = load("y,x\n1,1\n1,1\n1,1\n1,2\n1,4\n1,4\n1,8\n1,9\n", {formula});
  expect_same(load(counted, {.formula = formula, .row_weights = "w"}), repeated);
  expect_same(load(counted, {.formula = formula, .group = "id", .group_weights = "w"}), repeated);
  expect_same(load(counted, {.formula = formula, .sampling_weights = "w"}),
              load("y,x\n1,1\n1,2\n1,4\n1,8\n1,9\n", {formula}));
}

TEST(Learning, WhatTheRowsCannotTeachIsNamed) {
  const std::string text = "y,x,c,f\n1,0,0.1,a\n2,0,0.1,b\n3,0,0.1,a\n4,1,0.1,b\n5,2,0.1,a\n";
  for (const auto& [terms, message] : std::vector<std::pair<std::string, std::string>>{
           {"poly(x, 3)", "needs at least 4 different values of 'x'"},
           {"scale(c)", "needs at least 2 different values of 'c'"},
           {"ns(x, 2)", "too many rows lie at an end"},
           {"bs(x, knots = 7)", "strictly between 0 and 2"},
           {"ns(x, 2, Boundary.knots = c(5, 6))", "no row between"},
           {"ns(log(x), 2)", "line 2: 'ns(log(x), 2)' is undefined"},
           {"relevel(f, ref = 'z')", "column 'f' has no level 'z'"},
       }) {
    EXPECT_THAT(refusal(text, {"y ~ " + terms}), HasSubstr(message));
  }
}

TEST(Learning, ASchemaThatDoesNotSuitTheFormulaIsRefused) {
  for (const Learned& learned : {Learned{"ns(x, 2)", {}, {}, {0, 1}},
                                 {"ns(x, 2)", {}, {}, {0, 2, 1}},
                                 {"ns(x, 2)", {}, {}, {0, 0, 1}},
                                 {"ns(x, 2)", {}, {}, {0, NAN, 1}},
                                 {"ns(x, 3)", {}, {}, {0, 1, 2}}}) {
    EXPECT_THAT(error_of([&] {
                  expand_terms({"y ~ ns(x, 2)"}, {{}, {}, {learned}});
                }),
                HasSubstr("the schema has"));
  }
}

TEST(Learning, AnotherOrganisationsSiteCountsNoRanks) {
  GuardedSite site({.columns = {"y", "x"}, .max_terms_per_person = 1}, 1);
  const Specification specification{"y ~ scale(x)"};
  const Description seen =
      site.read(sites_of(stored_paragraphs()[0])[0], specification).description;
  site.build(agree(specification, {seen}), {}, scratch("design"));
  const auto first_request = [](const std::string& formula) {
    return encode(Learner(make_plan({formula}, {})).request());
  };
  EXPECT_EQ(site.reply(first_request("y ~ scale(x)")).sums[0], 17);
  EXPECT_THAT(error_of([&] { site.reply(first_request("y ~ ns(x, 2)")); }),
              HasSubstr("does not answer that kind of query"));
}

// With the other terms as a row has them, its own position must give that row back.
TEST(TermAxis, ItFindsTheVariableFromItsTermsAndMovesThemAll) {
  const std::vector<Source> sites = sites_of(stored_paragraphs()[0]);
  const Rows x = load_all(sites, {"y ~ x"}).rows;
  for (const char* terms : {"poly(x, 4) + z", "0 + ns(x, 4)", "bs(x, df = 6) * z", "scale(x)",
                            "f/ns(x, 2)", "poly(x, 3, raw = TRUE)", "pmin(x, 10) + pmax(x - 10, 0)",
                            "x * I(x > 10)", "f/x", "x + I(x^2)", "I(x - 3) + I((x - 3)^2)"}) {
    SCOPED_TRACE(terms);
    const Specification specification{std::string("y ~ ") + terms};
    const Loaded data = load_all(sites, specification);
    const std::vector<TermAxis> axes = TermAxis::all_of(make_layout(specification, data.schema));
    ASSERT_EQ(std::ranges::count(axes, "x", &TermAxis::name), 1);
    const TermAxis& axis = *std::ranges::find(axes, "x", &TermAxis::name);
    for (std::size_t row = 0; row < x.size(); ++row) {
      std::vector<double> values(data.terms.intercept ? 1 : 0, 1.0);
      values.insert(values.end(), data.rows[row].begin(), data.rows[row].end() - 1);
      EXPECT_NEAR(axis.position(values), x[row][0], 1e-9);
      EXPECT_THAT(axis.terms_at(x[row][0], axis.terms_at(3, values)),
                  Pointwise(DoubleNear(1e-9), values));
    }
  }
  const auto apart = TermAxis::all_of(make_layout({"y ~ pmin(x, 3) + I(x > 9)"}, {}));
  ASSERT_EQ(apart.size(), 2);
  EXPECT_EQ(apart[0].name() + apart[1].name(), "pmin(x, 3)I(x > 9)");
}

}  // namespace
}  // namespace wmlr::tables

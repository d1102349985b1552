#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.hpp"
#include "base/random.hpp"
#include "model/formula/random_term.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

const Factor kThreeLevels{"f", {"p", "q", "r"}};
const Factor kTwoLevels{"g", {"u", "v"}};

std::string joined_terms(const std::string& formula, const Schema& schema = {}) {
  const Terms terms = expand_terms({formula}, schema);
  std::string text = terms.intercept ? "1" : "0";
  for (const std::string& name : terms.predictors) {
    text += " " + name;
  }
  return text;
}

std::string formula_error(const Specification& specification, const Schema& schema = {}) {
  return error_of([&] { expand_terms(specification, schema); });
}

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (; times > 0; --times) {
    all += text;
  }
  return all;
}

TEST(Formula, ExpandsTermsAsRDoes) {
  for (const auto& [formula, terms] : std::vector<std::pair<std::string, std::string>>{
           {"y ~ 1", "1"},
           {"y~a+b+a", "1 a b"},
           {"y ~ a - 1", "0 a"},
           {"y ~ 0 + a", "0 a"},
           {"y ~ -1 + a + 1", "1 a"},
           {"y ~ a:b + c + b:a + a:a", "1 c a a:b"},
           {"y ~ a*b*c", "1 a b c a:b a:c b:c a:b:c"},
           {"y ~ a*b - a", "1 b a:b"},
           {"y ~ (a + b):c", "1 a:c b:c"},
           {"y ~ (a + b + c)^2", "1 a b c a:b a:c b:c"},
           {"y ~ `a b` + `x+1` + log(`a b`)", "1 a b x+1 log(`a b`)"},
           {"y ~ I(a ^ 2) + I(a^2) + größe", "1 I(a^2) größe"},
       }) {
    EXPECT_EQ(joined_terms(formula), terms) << formula;
  }
  EXPECT_EQ(joined_terms("y ~ . - b + a:c", {{"a", "b", "c"}, {}}), "1 a c a:c");
}

TEST(Formula, CodesFactorsAsRDoes) {
  const Schema one{{}, {kThreeLevels}};
  const Schema two{{}, {kThreeLevels, kTwoLevels}};
  EXPECT_EQ(joined_terms("y ~ 0 + f", one), "0 f[p] f[q] f[r]");
  EXPECT_EQ(joined_terms("y ~ x * f", one), "1 x f[q] f[r] x:f[q] x:f[r]");
  EXPECT_EQ(joined_terms("y ~ x:f", one), "1 x:f[p] x:f[q] x:f[r]");
  EXPECT_EQ(joined_terms("y ~ 0 + f + g", two), "0 f[p] f[q] f[r] g[v]");
  EXPECT_EQ(joined_terms("y ~ f + f:g", two), "1 f[q] f[r] f[p]:g[v] f[q]:g[v] f[r]:g[v]");
  const Loaded data = load("y,x\n1,10\n2,9\n3,10.0\n", {"y ~ factor(x)"});
  EXPECT_EQ(data.terms.predictors, Names{"factor(x)[9]"});
  EXPECT_EQ(data.rows, (Rows{{0, 1}, {1, 2}, {0, 3}}));
}

TEST(Formula, ArithmeticHasRsPrecedence) {
  EXPECT_EQ(load("y,a,b\n1,2,3\n",
                 {"y ~ I(-a^2) + I(a^b^2) + I(a-b-1) + I(12/a/b) + I(a+b*2) + I(a^-1) + "
                  "sqrt(abs(a-6)) + log(b)"})
                .rows,
            (Rows{{-4, 512, -2, 2, 8, 0.5, 2, std::log(3.0), 1}}));
}

TEST(Formula, SharedTermsAndClassCovariatesExpandLikePredictors) {
  const Terms terms = expand_terms(
      {.formula = "y ~ x * f", .class_formula = "~ g + log(z)", .shared = "1 + f:x + f"},
      {{}, {kThreeLevels, kTwoLevels}});
  EXPECT_EQ(terms.shared, (Names{"(Intercept)", "f[q]", "f[r]", "x:f[q]", "x:f[r]"}));
  EXPECT_EQ(terms.class_covariates, (Names{"g[v]", "log(z)"}));
  EXPECT_THAT(formula_error({.formula = "y ~ x", .shared = "z"}), HasSubstr("--shared names 'z'"));
  EXPECT_THAT(formula_error({.formula = "y ~ 0 + x", .shared = "1"}), HasSubstr("has none"));
  EXPECT_THAT(formula_error({.formula = "y ~ x", .class_formula = "~ 0 + z"}),
              HasSubstr("always has an intercept"));
  EXPECT_THAT(formula_error({.formula = "y ~ x", .class_formula = "~ y"}),
              HasSubstr("the response 'y'"));
}

TEST(Formula, AMistakeIsNamed) {
  for (const auto& [formula, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected the response"},
           {"y = x", "expected '~'"},
           {"y ~ x +", "at its end: expected a term"},
           {"y ~ (a + b", "expected ')'"},
           {"y ~ body mass", "needs backticks"},
           {"y ~ `a", "never closed"},
           {"y ~ x^2", "I(x^2)"},
           {"y ~ a/b", "I(a/b)"},
           {"y ~ (a > 1)", "inside I()"},
           {"y ~ I(a = 1)", "=="},
           {"y ~ I(a > 'b')", "text must be a date"},
           {"y ~ I(scale(a)^2)", "a term of its own"},
           {"y ~ poly(a, b, 2)", "not the column 'b'"},
           {"y ~ poly(a, 21)", "degree must be a whole number from 1 to 20"},
           {"y ~ poly(a, df = 2)", "once each, degree, raw"},
           {"y ~ bs(a, df = 2)", "df must be a whole number from 3"},
           {"y ~ ns(a, df = 3, knots = 1)", "left out if the knots are given"},
           {"y ~ ns(a, knots = 3, Boundary.knots = c(0, 2))", "between the Boundary.knots"},
           {"y ~ scale(a, scale = 0)", "above 0"},
           {"poly(y, 2) ~ a", "one column"},
           {"y ~ relevel(f, 2)", "the base level in quotes"},
           {"y ~ relevel(f, ref = 'b)", "never closed"},
           {"y ~ C(f, Sum)", "Treatment"},
           {"y ~ a:offset(b)", "on its own"},
           {"y ~ a - offset(b)", "on its own"},
           {"cbind(y, z) ~ a", "needs --family binomial"},
           {"y ~ 2*x", "inside I()"},
           {"y ~ cut(x, 2)", "'cut' is not a function"},
           {"y ~ x + (1 + x || id)", "one term with one bar"},
           {"y ~ (1 | id) + (0 + x | id)", "one term with one bar"},
           {"y ~ (1 | id) + (1 | site)", "one level of groups"},
           {"y ~ (1 | site/id)", "one level of groups"},
           {"y ~ (1 | site:id)", "one level of groups"},
           {"y ~ (1 | )", "expected the column of groups"},
           {"y ~ ( | id)", "expected the terms"},
           {"y ~ x * (1 | id)", "on their own"},
           {"y ~ (1 | id):x", "on their own"},
           {"y ~ x - (1 | id)", "on their own"},
           {"y ~ x | z", "--class-formula"},
           {"y ~ x | id", "--group"},
           {"y ~ y", "cannot also be a predictor"},
           {"y ~ 0", "no term to fit"},
           {"factor(y) ~ x", "must be numeric"},
       }) {
    EXPECT_THAT(formula_error({formula}), HasSubstr(message)) << formula;
  }
}

TEST(Formula, TakesRandomEffectsAsLme4WritesThem) {
  for (const auto& [given, formula, random, group] : std::vector<std::array<std::string, 4>>{
           {"y ~ t + (1 + t | id)", "y ~ t", "~ 1 + t", "id"},
           {"y~(t|id)+t", "y~ t", "~ t", "id"},
           {"y ~ (1 | `a|b`)", "y ~ 1", "~ 1", "a|b"},
           {"y ~ (1 | factor(id)) - 1 + t", "y ~ - 1 + t", "~ 1", "id"},
           {"y ~ a + (0 + I(t^2) | id) + (b + c)", "y ~ a + (b + c)", "~ 0 + I(t^2)", "id"},
           {"y ~ I(a > 1 | b > 1) + (I(a | b))", "y ~ I(a > 1 | b > 1) + (I(a | b))", "", ""},
       }) {
    const Specification moved = with_random_term_as_options({given});
    EXPECT_EQ((Names{moved.formula, moved.random, moved.group}), (Names{formula, random, group}));
  }
  const std::string formula = "y ~ t + (1 | id)";
  EXPECT_THAT(formula_error({.formula = formula, .group = "site"}), HasSubstr("excludes --group"));
  EXPECT_THAT(formula_error({.formula = formula, .random = "~ t"}), HasSubstr("and --random"));
}

TEST(Formula, RefusesPastItsLimits) {
  const auto nested = [](std::size_t depth) {
    return "y ~ " + repeated("(", depth) + "x" + repeated(")", depth);
  };
  EXPECT_EQ(joined_terms(nested(kMaxFormulaNesting)), "1 x");
  for (const std::string& deep :
       {nested(kMaxFormulaNesting + 1), "y ~ " + repeated("log(", 20'000),
        "y ~ I(" + repeated("-", 90'000), "y ~ I(" + repeated("x^", 40'000)}) {
    EXPECT_THAT(formula_error({deep}), HasSubstr("nesting is deeper"));
  }
  EXPECT_THAT(formula_error({"y ~ x" + repeated("+x", kMaxFormulaBytes)}), HasSubstr("longer"));

  Schema wide;
  while (wide.dot_columns.size() < kMaxTerms) {
    wide.dot_columns.push_back("x" + std::to_string(wide.dot_columns.size()));
  }
  EXPECT_EQ(expand_terms({"y ~ ."}, wide).predictors.size(), kMaxTerms);
  for (const char* formula : {"y ~ . + z", "y ~ .^9", "y ~ .*.*."}) {
    EXPECT_THAT(formula_error({formula}, wide), HasSubstr("limit of 2000 terms"));
  }
}

// Any exception but InputError fails the test, and the sanitizers watch for the rest.
TEST(Formula, RandomTextIsRefusedOrGivesAFiniteDesign) {
  constexpr std::array kOperands = {"a",         "b",         "f",      ".",        "0",
                                    "1",         "factor(a)", "I(a/b)", "(a+f)",    "(a+b)^2",
                                    "poly(b,2)", "ns(a,2)",   "f/b",    "I(f=='p')"};
  constexpr std::array kOperators = {"+", "-", "*", ":"};
  constexpr std::array kNoise = {"(", ")", "`", "\\", "~", "log(", "1e999", " ", "\xC3", "^", "y"};
  const std::array<double, 4> numbers{1, 0, -2, 1e200};
  const Table table{"t",
                    3,
                    {{"y", Numbers{numbers.data()}},
                     {"a", Numbers{numbers.data() + 1}},
                     {"b", Numbers{numbers.data()}},
                     {"f", Labels{{0, 1, 0}, {"p", "q"}}}}};
  Random random(7);
  const auto pick = [&random](const auto& list) { return list[random.below(list.size())]; };
  int accepted = 0;
  constexpr int kTrials = 10'000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string formula = std::string("y~") + pick(kOperands);
    for (std::size_t more = random.below(6); more > 0; --more) {
      formula.append(pick(kOperators)).append(pick(kOperands));
    }
    for (std::size_t edits = random.below(3); edits > 0; --edits) {
      const std::size_t at = random.below(formula.size() + 1);
      const std::size_t removed = random.below(2);
      formula.replace(at, removed, pick(kNoise));
    }
    error_of([&] {
      const Loaded data = load_all({table}, {formula});
      ++accepted;
      for (const std::vector<double>& row : data.rows) {
        EXPECT_EQ(row.size(), data.terms.predictors.size() + 1) << formula;
        EXPECT_TRUE(std::ranges::all_of(row, [](double x) { return std::isfinite(x); })) << formula;
      }
    });
  }
  EXPECT_GT(accepted, kTrials / 10);
  EXPECT_LT(accepted, kTrials / 2);
}

}  // namespace
}  // namespace wmlr::tables

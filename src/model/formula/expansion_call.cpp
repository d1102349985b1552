#include "model/formula/expansion_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "model/formula/arithmetic.hpp"

namespace wmlr {
namespace {

// The arguments after the first. Empty for any other function.
std::vector<std::string> keywords_of(std::string_view function) {
  if (function == "poly") {
    return {"degree", "raw"};
  }
  if (function == "bend") {
    return {"df"};
  }
  if (function == "scale") {
    return {"center", "scale"};
  }
  if (function == "ns" || function == "splines::ns") {
    return {"df", "knots", "intercept", "Boundary.knots"};
  }
  if (function == "bs" || function == "splines::bs") {
    return {"df", "knots", "degree", "intercept", "Boundary.knots"};
  }
  return {};
}

// Each is TRUE, FALSE, a constant, or several constants in c().
class CallArguments {
 public:
  CallArguments(const std::string& function, Tokens& tokens) : tokens_(tokens) {
    const std::vector<std::string> keywords = keywords_of(function);
    const auto is_open = [this](const std::string& name) { return !given_.contains(name); };
    while (tokens.accept(',')) {
      const std::optional<std::string> named = tokens.take_keyword();
      const auto keyword =
          named ? std::ranges::find(keywords, *named) : std::ranges::find_if(keywords, is_open);
      if (keyword == keywords.end() || !is_open(*keyword)) {
        tokens.fail(fmt::format("{}() takes one variable and, once each, {}", function,
                                fmt::join(keywords, ", ")));
      }
      printed += named ? ", " + *named + " = " : ", ";
      read(given_[*keyword]);
    }
  }

  bool has(const std::string& keyword) const { return given_.contains(keyword); }

  bool truth(const std::string& keyword) const {
    require(!has(keyword) || given_.at(keyword).truth.has_value(), keyword, "TRUE or FALSE");
    return has(keyword) && given_.at(keyword).truth == true;
  }

  std::size_t count(const std::string& keyword, std::size_t least, std::size_t most) const {
    const std::vector<double> all = numbers(keyword);
    require(all.size() == 1 && all[0] == std::floor(all[0]) &&
                all[0] >= static_cast<double>(least) && all[0] <= static_cast<double>(most),
            keyword, fmt::format("a whole number from {} to {}", least, most));
    return static_cast<std::size_t>(all[0]);
  }

  // Rising.
  std::vector<double> numbers(const std::string& keyword) const {
    std::vector<double> all = has(keyword) ? given_.at(keyword).numbers : std::vector<double>();
    require(!has(keyword) || !all.empty(), keyword, "numeric");
    std::ranges::sort(all);
    return all;
  }

  // Nothing for TRUE, which is the default, and `if_false` for FALSE.
  std::optional<double> number_or_truth(const std::string& keyword, double if_false) const {
    if (!has(keyword) || given_.at(keyword).truth) {
      return !has(keyword) || truth(keyword) ? std::nullopt : std::optional(if_false);
    }
    require(numbers(keyword).size() == 1, keyword, "TRUE, FALSE or one number");
    return numbers(keyword)[0];
  }

  void require(bool holds, const std::string& keyword, const std::string& rule) const {
    if (!holds) {
      tokens_.fail(keyword + " must be " + rule);
    }
  }

  std::string printed;  // As R would, with a comma before each.

 private:
  struct Value {
    std::optional<bool> truth;
    std::vector<double> numbers;
  };

  void read(Value& value) {
    for (const std::string_view word : {"TRUE", "T", "True", "FALSE", "F", "False"}) {
      if (tokens_.accept_word(word)) {
        value.truth = word[0] == 'T';
        printed += word[0] == 'T' ? "TRUE" : "FALSE";
        return;
      }
    }
    const bool list = tokens_.accept_word("c") && tokens_.accept('(');
    printed += list ? "c(" : "";
    do {
      const Variable constant = parse_arithmetic(tokens_);
      if (!constant.columns.empty()) {
        tokens_.fail("expected a number, not the column " + quote(constant.columns[0]));
      }
      printed += (value.numbers.empty() ? "" : ", ") + constant.name;
      evaluate(constant, {}, {&value.numbers.emplace_back(), 1});
      require(!std::isnan(value.numbers.back()), quote(constant.name), "finite");
    } while (list && tokens_.accept(','));
    if (list) {
      tokens_.expect(')');
      printed += ')';
    }
  }

  Tokens& tokens_;
  std::map<std::string, Value> given_;
};

Expansion polynomial_of(const CallArguments& given) {
  return {.kind = given.truth("raw") ? Expansion::Kind::kPowers : Expansion::Kind::kOrthogonal,
          .degree = given.has("degree") ? given.count("degree", 1, kMaxDegree) : 1};
}

Expansion bend_of(const CallArguments& given) {
  return {.kind = Expansion::Kind::kBend,
          .degree = given.has("df") ? given.count("df", 1, kMaxDegree) : 2};
}

Expansion scaling_of(const CallArguments& given) {
  Expansion scaling{.kind = Expansion::Kind::kScale,
                    .centre = given.number_or_truth("center", 0),
                    .scale = given.number_or_truth("scale", 1)};
  given.require(scaling.scale.value_or(1) > 0, "scale", "above 0");
  return scaling;
}

Expansion spline_of(const CallArguments& given, bool natural) {
  Expansion spline{.kind = natural ? Expansion::Kind::kNatural : Expansion::Kind::kBSpline,
                   .degree = given.has("degree") ? given.count("degree", 1, kMaxDegree) : 3,
                   .intercept = given.truth("intercept"),
                   .knots = given.numbers("knots")};
  const std::size_t least = spline.width();
  spline.inner_knots = spline.knots.size();
  given.require(spline.inner_knots <= kMaxKnots, "knots", fmt::format("at most {}", kMaxKnots));
  if (given.has("df")) {
    given.require(spline.knots.empty(), "df", "left out if the knots are given");
    spline.inner_knots = given.count("df", least, least + kMaxKnots) - least;
  }
  if (given.has("Boundary.knots")) {
    const std::vector<double> ends = given.numbers("Boundary.knots");
    given.require(ends.size() == 2 && ends[0] < ends[1], "Boundary.knots", "two different numbers");
    given.require(
        spline.knots.empty() || (ends[0] < spline.knots.front() && spline.knots.back() < ends[1]),
        "knots", "between the Boundary.knots");
    spline.boundary = {ends[0], ends[1]};
  }
  return spline;
}

}  // namespace

bool is_expansion_call(const std::string& function) { return !keywords_of(function).empty(); }

Variable parse_expansion(const std::string& function, Tokens& tokens) {
  tokens.expect('(');
  Variable variable = parse_arithmetic(tokens);
  const CallArguments given(function, tokens);
  Expansion& expansion = variable.expansion.emplace(
      function == "poly"    ? polynomial_of(given)
      : function == "bend"  ? bend_of(given)
      : function == "scale" ? scaling_of(given)
                            : spline_of(given, function.ends_with("ns")));
  tokens.expect(')');
  expansion.argument = variable.name;
  variable.name = function + "(" + variable.name + given.printed + ")";
  variable.logical = false;
  return variable;
}

}  // namespace wmlr

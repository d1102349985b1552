#include "analyse/questions/hypothesis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <string>

#include "analyse/questions/term_origins.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A name that stands for several parameters gives a form for each.
using Forms = std::vector<LinearForm>;

using ParameterNames = std::map<std::string, std::set<std::size_t>>;

bool is_filler(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '`'; }

std::string_view past_filler(std::string_view text) {
  return text.substr(
      static_cast<std::size_t>(std::ranges::find_if_not(text, is_filler) - text.begin()));
}

// What follows the name, if the text starts with it as a whole word, whatever the spacing.
std::optional<std::string_view> after_name(std::string_view text, std::string_view name) {
  for (const char c : name) {
    if (text = past_filler(text); !is_filler(c)) {
      if (!text.starts_with(c)) {
        return std::nullopt;
      }
      text.remove_prefix(1);
    }
  }
  text = past_filler(text);
  return text.empty() || text.find_first_of("@=;,+-*/^)") == 0 ? std::optional(text) : std::nullopt;
}

bool is_number(const Forms& forms) { return forms.size() == 1 && forms[0].weights.empty(); }

struct Function {
  std::string_view name;
  double (*value)(double);
  double (*slope)(double);
};

constexpr std::array<Function, 4> kFunctions{
    {{"exp", [](double x) { return std::exp(x); }, [](double x) { return std::exp(x); }},
     {"log", [](double x) { return std::log(x); }, [](double x) { return 1 / x; }},
     {"sqrt", [](double x) { return std::sqrt(x); }, [](double x) { return 0.5 / std::sqrt(x); }},
     {"plogis", [](double x) { return 1 / (1 + std::exp(-x)); },
      [](double x) { return 0.5 / (1 + std::cosh(x)); }}}};

// A column's name may hold anything, so names are matched against the model's, and never split.
class HypothesisParser {
 public:
  HypothesisParser(std::string_view text, const Model& model)
      : rest_(text), model_(model), parameters_(parameters_of(model)) {
    std::map<const Model*, TermOrigins> origins_in;
    std::size_t in_formula = 0;
    for (std::size_t place = 0; place < parameters_.size(); ++place) {
      const Parameter& parameter = parameters_[place];
      const bool of_class = parameter.kind == "class";
      terms_[(of_class ? "class:" : "") + parameter.label()].insert(place);
      if (!parameter.is_coefficient()) {
        continue;
      }
      const Model& owner = owner_of(parameter.response, model);
      const TermOrigins& origins = origins_in.try_emplace(&owner, owner).first->second;
      if (!parameter.is_of_formula()) {
        const std::vector<std::string>& names = of_class ? owner.class_terms : owner.terms;
        const auto term =
            static_cast<std::size_t>(std::ranges::find(names, parameter.term) - names.begin());
        add_origin((of_class ? origins.class_terms : origins.terms)[term], of_class, place);
        continue;
      }
      // A formula's coefficients come together, and its intercept is the first.
      in_formula = parameter.kind == parameters_[place - 1].kind ? in_formula + 1 : 0;
      const auto terms =
          origins.parameter_terms.find(parameter.kind.substr(parameter.kind.find('_') + 1));
      if (in_formula > 0 && terms != origins.parameter_terms.end()) {
        add_origin(terms->second[in_formula - 1], false, place);
      }
    }
  }

  Hypothesis all() {
    const std::string_view whole = rest_;
    if (named().empty() && accept_call("exp")) {
      Forms exponent = bracketed();
      if (past_filler(rest_).empty()) {
        return {std::move(exponent), true};
      }
    }
    rest_ = whole;
    Forms forms;
    do {
      statement_ = past_filler(rest_);
      const Forms first = sum();
      const std::size_t before = forms.size();
      for (Forms left = first; accept('=');) {
        rest_.remove_prefix(rest_.starts_with('=') ? 1 : 0);  // ==
        const Forms right = sum();
        std::ranges::move(combined(left, '-', right), std::back_inserter(forms));
        left = is_number(right) ? left : right;
      }
      if (forms.size() == before) {
        refuse_sum_of_variables(first);
        forms.insert(forms.end(), first.begin(), first.end());
      }
    } while ((accept(';') || accept(',')) && !past_filler(rest_).empty());
    if (!past_filler(rest_).empty()) {
      fail("expected =, +, -, *, /, ^ or ;");
    }
    return {forms};
  }

 private:
  void add_origin(const TermOrigin& origin, bool of_class, std::size_t place) {
    std::vector<std::string> names = origin.columns;
    names.insert(names.end(), origin.variables.begin(), origin.variables.end());
    names.push_back(origin.formula_term);
    for (std::vector<std::string> parts : {origin.variables, origin.columns}) {  // b:a is a:b.
      constexpr std::size_t kMostReordered = 3;
      std::ranges::sort(parts);
      for (bool more = origin.variables.size() > 1 && parts.size() <= kMostReordered; more;
           more = std::ranges::next_permutation(parts).found) {
        names.push_back(fmt::format("{}", fmt::join(parts, ":")));
      }
    }
    for (const std::string& name : names) {
      if (of_class) {
        variables_["class:" + name].insert(place);
      }
      if (const std::string& response = parameters_[place].response; !response.empty()) {
        variables_[fmt::format("{}~{}", response, name)].insert(place);
      }
      if (name != "(Intercept)") {
        variables_[name].insert(place);
      }
    }
  }

  [[noreturn]] void fail(std::string_view problem) const {
    const std::string_view rest = past_filler(rest_);
    throw InputError(
        fmt::format("the hypothesis, at {}: {}", rest.empty() ? "its end" : quote(rest), problem));
  }

  // In a formula a + b lists two variables, and here it would pair and add their coefficients.
  void refuse_sum_of_variables(const Forms& forms) const {
    if (forms.size() > 1 && forms[0].weights.size() > 1 &&
        statement_.substr(0, statement_.size() - rest_.size()).find('@') ==
            std::string_view::npos) {
      fail("write 'a; b' to test two variables together, or 'a + b = 0' to test their sums");
    }
  }

  bool accept(char symbol) {
    rest_ = past_filler(rest_);
    const bool found = rest_.starts_with(symbol);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  bool accept_call(std::string_view name) {
    const std::string_view before = rest_ = past_filler(rest_);
    rest_.remove_prefix(rest_.starts_with(name) ? name.size() : 0);
    const bool found = rest_.size() < before.size() && accept('(');
    rest_ = found ? rest_ : before;
    return found;
  }

  double value_of(const LinearForm& form) const {
    double sum = form.constant;
    for (const auto& [place, weight] : form.weights) {
      sum += weight * parameters_[place].value;
    }
    return sum;
  }

  // The tangent of a function that has this value, and these slopes in its arguments.
  LinearForm tangent(double value,
                     std::initializer_list<std::pair<double, LinearForm>> slopes) const {
    LinearForm form;
    for (const auto& [slope, argument] : slopes) {
      form.add({argument.weights}, argument.weights.empty() ? 0 : slope);
    }
    form.constant = value - value_of(form);
    if (!std::isfinite(form.constant)) {
      fail("what comes before has no value, or no slope, at the estimates");
    }
    return form;
  }

  LinearForm combined(LinearForm left, char operation, const LinearForm& right) const {
    const double a = value_of(left);
    const double b = value_of(right);
    if (right.weights.empty() && (operation == '*' || (operation == '/' && b != 0))) {
      LinearForm scaled;  // A linear form stays exact.
      scaled.add(left, operation == '*' ? b : 1 / b);
      return scaled;
    }
    switch (operation) {
      case '*':
        return tangent(a * b, {{b, left}, {a, right}});
      case '/':
        return tangent(a / b, {{1 / b, left}, {-a / b / b, right}});
      case '^':
        return tangent(std::pow(a, b),
                       {{b * std::pow(a, b - 1), left}, {std::pow(a, b) * std::log(a), right}});
      default:
        left.add(right, operation == '+' ? 1 : -1);
        return left;
    }
  }

  Forms combined(Forms left, char operation, Forms right) const {
    if (is_number(left)) {
      left.resize(right.size(), LinearForm(left[0]));
    } else if (is_number(right)) {
      right.resize(left.size(), LinearForm(right[0]));
    } else if (left.size() != right.size()) {
      fail(
          fmt::format("what comes before pairs {} parameters with {}; name each one's component, "
                      "as in x@1, or write 'a; b' to test two variables together",
                      left.size(), right.size()));
    }
    for (std::size_t row = 0; row < left.size(); ++row) {
      left[row] = combined(left[row], operation, right[row]);
    }
    return left;
  }

  // NOLINTBEGIN(misc-no-recursion): factor() bounds the depth.
  Forms sum() {
    Forms forms = product();
    for (bool plus = false; (plus = accept('+')) || accept('-');) {
      forms = combined(std::move(forms), plus ? '+' : '-', product());
    }
    return forms;
  }

  Forms product() {
    Forms forms = factor();
    for (bool multiplies = false; (multiplies = accept('*')) || accept('/');) {
      forms = combined(std::move(forms), multiplies ? '*' : '/', factor());
    }
    return forms;
  }

  // What follows an opening bracket.
  Forms bracketed() {
    Forms forms = sum();
    if (!accept(')')) {
      fail("expected )");
    }
    return forms;
  }

  // Empty unless the text starts with a function.
  Forms call() {
    for (const auto& [name, value, slope] : kFunctions) {
      if (accept_call(name)) {
        Forms forms = bracketed();
        for (LinearForm& form : forms) {
          form = tangent(value(value_of(form)), {{slope(value_of(form)), form}});
        }
        return forms;
      }
    }
    return {};
  }

  // A term of the model, such as log(x), comes before a function of the same name.
  Forms factor() {
    if (++depth_ > kMaxFormulaNesting) {
      fail("it nests too deeply");
    }
    Forms forms = named();
    forms = forms.empty() ? call() : forms;
    if (forms.empty()) {
      forms = accept('-')   ? combined(Forms(1), '-', factor())
              : accept('(') ? bracketed()
                            : Forms{{{}, number()}};
    }
    if (accept('^')) {
      forms = combined(std::move(forms), '^', factor());
    }
    --depth_;
    return forms;
  }
  // NOLINTEND(misc-no-recursion)

  double number() {
    double value = 0;
    const char* end = scan_number(rest_.data(), rest_.data() + rest_.size(), '.', value);
    if (end == nullptr || !std::isfinite(value)) {
      constexpr std::size_t kListed = 12;
      std::vector<std::string> names;
      for (std::size_t place = 0; place < std::min(parameters_.size(), kListed); ++place) {
        names.push_back(quote(parameters_[place].name()));
      }
      fail(fmt::format("expected a number, a variable or a parameter, such as {}",
                       fmt::join(names, ", ")));
    }
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return value;
  }

  // Reads the longest name that matches. If a statement is only "x", it means every term that x
  // enters, such as x and x:z. Anywhere else "x" means the term x, if the model has one.
  Forms named() {
    const bool first = past_filler(rest_).size() == statement_.size();
    const std::set<std::size_t>* places = nullptr;
    std::string_view after = rest_;
    for (const ParameterNames* names : {&terms_, &variables_}) {
      for (const auto& [name, its_places] : *names) {
        const std::optional<std::string_view> left = after_name(rest_, name);
        const bool alone = left && first && (left->empty() || left->find_first_of(";,") == 0);
        if (left && (left->size() < after.size() || (alone && left->size() == after.size()))) {
          places = &its_places;
          after = *left;
        }
      }
    }
    if (places == nullptr) {
      return {};
    }
    rest_ = after;
    Forms forms;
    for (const std::size_t place : accept('@') ? of_component(*places) : *places) {
      forms.push_back({{{place, 1}}});
    }
    return forms;
  }

  // Reads the number after "@". x@2 means x's coefficients in component 2, or its log odds there if
  // x is only in the class formula.
  std::set<std::size_t> of_component(std::set<std::size_t> places) {
    rest_ = past_filler(rest_);
    std::size_t component = 0;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), component).ptr;
    if (component == 0 || component > model_.components.size()) {
      fail(fmt::format("expected a component, from 1 to {}", model_.components.size()));
    }
    const auto is_odds = [this](std::size_t place) { return parameters_[place].kind == "class"; };
    const bool only_odds = std::ranges::all_of(places, is_odds);
    std::erase_if(places, [&](std::size_t place) {
      return parameters_[place].component + 1 != component || is_odds(place) != only_odds;
    });
    if (places.empty()) {
      fail(only_odds ? "log odds are against component 1, so its own are 0"
                     : "that component is a point mass, which has only a weight");
    }
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return places;
  }

  std::string_view rest_;
  std::string_view statement_;  // The text from the start of the present one.
  std::size_t depth_ = 0;
  const Model& model_;
  std::vector<Parameter> parameters_;
  ParameterNames terms_;
  ParameterNames variables_;
};

}  // namespace

Hypothesis parse_hypothesis(std::string_view text, const Model& model) {
  if (text.size() > kMaxFormulaBytes) {
    throw InputError(fmt::format("the hypothesis is longer than {} bytes", kMaxFormulaBytes));
  }
  return HypothesisParser(text, model).all();
}

}  // namespace wmlr

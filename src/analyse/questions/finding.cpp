#include "analyse/questions/finding.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analyse/questions/result_table.hpp"
#include "base/phrases.hpp"
#include "estimate/inference/criteria.hpp"
#include "estimate/shapes/differences.hpp"
#include "model/families/family.hpp"
#include "model/formula/responses.hpp"

namespace wmlr::report {
namespace {

// The variables of some terms, with the argument in place of a bend.
std::string variables_in(const Plan& plan, const TermSum& sum) {
  std::vector<std::string> names;
  for (const Term& term : sum.terms) {
    const Variable& variable = plan.variables[term[0]];
    const std::string& name = variable.expansion ? variable.expansion->argument : variable.name;
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return joined_by_and(names);
}

std::string law_of(const Model& model) {
  static const std::map<std::string_view, std::string_view> kLaws{
      {"normal", "{} is normal"},
      {"t", "{} has heavy tails"},
      {"flat", "{} is spread evenly"},
      {"lognormal", "log({}) is normal"},
      {"poisson", "{} is a Poisson count"},
      {"negative-binomial", "{} is an overdispersed count"},
      {"beta-binomial", "{} is an overdispersed proportion"},
      {"ordinal-logit", "{} falls in ordered levels"},
      {"ordinal-probit", "{} falls in ordered levels"}};
  const std::string& family = model.specification.family;
  if (family == "skewed") {
    constexpr double kSlightSkew = 0.1;
    const bool leans = std::abs(model.components[0].shapes.at("skew")) > kSlightSkew;
    return model.response + (leans ? " is skewed" : " has other tails than a normal law's");
  }
  if (const Interval scale = scale_of(model.specification); scale != kScaleOfShares) {
    return fmt::format("{} has a beta law between {} and {}", model.response, scale.low,
                       scale.high);
  }
  const auto law = kLaws.find(family);
  return law == kLaws.end() ? fmt::format("{} has a {} law", model.response, family)
                            : fmt::format(fmt::runtime(law->second), model.response);
}

std::string centre_of(const Plan& plan, bool several) {
  if (plan.predictors.terms.empty()) {
    return several ? "its class's mean" : "its mean";
  }
  if (plan.bends.terms.empty()) {
    return several ? "its class's line" : "one line";
  }
  return (several ? "its class's line and a shared curve in " : "a curve in ") +
         variables_in(plan, plan.bends);
}

std::vector<std::string> further_parts(const Specification& specification, const Plan& plan) {
  std::vector<std::string> parts;
  if (specification.zero_inflated) {
    parts.emplace_back("extra zeros");
  }
  if (specification.point_mass) {
    parts.push_back(fmt::format("a heap at {}", *specification.point_mass));
  }
  if (specification.lower_limit) {
    parts.push_back(fmt::format("a floor at {}", *specification.lower_limit));
  }
  if (specification.upper_limit) {
    parts.push_back(fmt::format("a ceiling at {}", *specification.upper_limit));
  }
  for (const PlannedFormula& formula : plan.formulas) {
    parts.push_back(fmt::format("{} that follows {}",
                                formula.name == kSigmaName ? "noise" : "a " + formula.name,
                                variables_in(plan, formula.sum)));
  }
  if (!plan.class_terms.terms.empty() && !specification.point_mass) {
    parts.push_back("shares that follow " + variables_in(plan, plan.class_terms));
  }
  if (plan.random) {
    parts.push_back(plan.random->terms.empty()
                        ? "a random intercept for each group"
                        : "a random slope in " + variables_in(plan, *plan.random) +
                              " for each group");
  }
  if (!specification.serial.empty()) {
    parts.push_back("noise that persists along " + specification.serial);
  }
  return parts;
}

// A bend can reach a row that is far out in its predictor, and leave the other rows their line.
std::string doubt_of_curve(const Model& model, const Plan& plan) {
  for (const Term& bend : plan.bends.terms) {
    const std::string& argument = plan.variables[bend[0]].expansion->argument;
    if (std::ranges::any_of(model.warnings, [&argument](const Message& warning) {
          return warning.code == "leverage" && warning.terms[0] == argument;
        })) {
      return fmt::format(" The curve may rest on a far value of {}. Look for a typo.", argument);
    }
  }
  return "";
}

// It is empty if the coefficients are in the response's own units.
std::string scale_of_coefficients(const Specification& response) {
  const Family& family = family_named(response.family);
  const Link link = family.traits.link;
  return family.is_ordinal()       ? "a hidden normal scale"
         : link == Link::kIdentity ? ""
         : link == Link::kLog      ? "the log scale"
                                   : "the log-odds scale";
}

std::string account_of(const Model& response, const Plan& plan, const std::string& centre) {
  const std::vector<std::string> parts = further_parts(response.specification, plan);
  return fmt::format("{}{}{}", law_of(response), centre.empty() ? "" : " around " + centre,
                     parts.empty() ? "" : ", with " + joined_by_and(parts));
}

std::string account_of_one(const Model& model, bool several_classes, const std::string& strays) {
  const auto plan = make_plan(model.specification, model.schema.dot_columns);
  const std::string scale =
      model.shape->written_family == "normal" ? scale_of_coefficients(model.specification) : "";
  return account_of(model, *plan, centre_of(*plan, several_classes)) + '.' + strays +
         doubt_of_curve(model, *plan) +
         (scale.empty() ? ""
                        : fmt::format(" The coefficients are on {}, and not in the units of {}.",
                                      scale, model.response));
}

// Only the responses that got a shape are named, and an item's levels are not worth a clause.
std::string account_of_several(const Model& model, bool several_classes,
                               const std::string& strays) {
  std::vector<std::string> clauses;
  std::map<std::string, std::vector<std::string>> on_scale;
  std::string doubts;
  for (std::size_t index = 0; index < response_count(model.specification); ++index) {
    const auto adds = [&](std::string_view name) {
      const auto option = std::ranges::find(model.shape->added, name, &NamedOption::name);
      return option != model.shape->added.end() && !option->each.at(index).empty();
    };
    const bool has_ends = !adds("rounded_to") && (adds("lower_limit") || adds("upper_limit"));
    const Model response = response_model(model, index);
    if (const std::string scale = scale_of_coefficients(response.specification);
        adds("family") && !scale.empty()) {
      on_scale[scale].push_back(response.response);
    }
    const Family& family = family_of(response.specification);
    const bool is_item = family.is_ordinal() || family.has_trials();
    if (has_ends || (adds("family") && !is_item) || adds("zero_inflated") || adds("bends") ||
        adds("sigma_formula") || adds("random")) {
      const auto plan = make_plan(response.specification, model.schema.dot_columns);
      clauses.push_back(
          account_of(response, *plan,
                     plan->predictors.terms.empty() ? "" : centre_of(*plan, several_classes)));
      doubts += doubt_of_curve(response, *plan);
    }
  }
  std::string text = several_classes ? "within each, the" : "the";
  text += fmt::format(" responses are taken to be independent{}{}.{}{}",
                      clauses.empty() ? "" : "; ", fmt::join(clauses, "; "), strays, doubts);
  for (const auto& [scale, responses] : on_scale) {
    text += fmt::format(" The coefficients of {} are on {}.", joined_by_and(responses), scale);
  }
  if (std::ranges::any_of(model.warnings, [&model](const Message& warning) {
        return warning.code == "unidentified-k" &&
               warning.values.at("k") == static_cast<double>(model.criteria.k);
      })) {
    text += " These responses are too few to show any more classes.";
  }
  return text + (several_classes
                     ? " Correlated responses also make classes, and so can one response alone."
                     : "");
}

std::string rivals_of(const Model& model) {
  const std::vector<ShapeRow>& rows = model.shape->rows;
  const auto chosen = std::ranges::find(rows, model.criteria.k, &ShapeRow::k);
  if (chosen == rows.end()) {
    return "";
  }
  std::string text;
  const ShapeRow& plain = *std::ranges::min_element(
      rows, {}, [](const ShapeRow& row) { return row.plain_score.value_or(HUGE_VAL); });
  if (plain.k > chosen->k && plain.plain_score > chosen->score) {
    text = fmt::format(" {} plain classes fit worse.", in_words(plain.k));
  }
  for (const ShapeRow& row : rows) {
    if (row.gains_too_little || (row.k != chosen->k && row.added != chosen->added &&
                                 row.score < chosen->score + kDecisiveBic)) {
      return text +
             fmt::format(
                 row.gains_too_little
                     ? fmt::runtime(" The data cannot tell this shape from {} close classes.")
                     : fmt::runtime(" The data cannot tell this from {} in another shape."),
                 row.gains_too_little ? std::to_string(row.k) : fmt::format("k = {}", row.k));
    }
  }
  return text;
}

// Terms stand in single quotes, which a column's name must not be able to close.
std::string with_safe_quotes(const std::string& value, bool for_shell) {
  if (!value.starts_with('\'')) {
    return value;
  }
  std::string safe = "'";
  for (const char c : std::string_view(value).substr(1, value.size() - 2)) {
    if (c == '\'') {
      safe += for_shell ? R"('\'')" : R"(\')";
    } else {
      safe.append(c == '\\' && !for_shell ? 2 : 1, c);
    }
  }
  return safe + "'";
}

std::string spelt(NamedOption option, const OptionStyle& style, bool flags) {
  option.switched_on = option.each.empty() ? option.value.empty() : option.name == "zero_inflated";
  option.value = with_safe_quotes(option.value, flags);
  for (std::string& value : option.each) {
    value = with_safe_quotes(value, flags);
  }
  return style(option);
}

bool writes_flags(const OptionStyle& style) { return style({"k"}).starts_with('-'); }

std::string spelt(const std::vector<NamedOption>& options, const OptionStyle& style) {
  std::vector<std::string> words;
  for (const NamedOption& option : options) {
    words.push_back(spelt(option, style, writes_flags(style)));
  }
  return fmt::format("{}", fmt::join(words, writes_flags(style) ? " " : ", "));
}

NamedOption for_all_responses(const NamedOption& option, const std::string& value) {
  return {option.name, value == "yes" ? "" : value};
}

// As in "--family t for a and b; --bends 'bend(x, 2)' for c".
std::string spelt_by_response(const std::vector<NamedOption>& options, const Model& model,
                              const OptionStyle& style) {
  const std::vector<std::string> names = response_names(model);
  std::vector<std::string> phrases;
  for (const NamedOption& option : options) {
    std::map<std::string, std::vector<std::string>> responses_with;
    for (std::size_t index = 0; index < option.each.size(); ++index) {
      responses_with[option.each[index]].push_back(names.at(index));
    }
    responses_with.erase("");
    for (const auto& [value, responses] : responses_with) {
      phrases.push_back(
          spelt(for_all_responses(option, value), style, writes_flags(style)) +
          (responses.size() == names.size() ? "" : " for " + joined_by_and(responses)));
    }
  }
  return fmt::format("{}", fmt::join(phrases, "; "));
}

// A list of values takes the place of the user's own, so it must repeat those.
std::vector<NamedOption> with_written_values(const Model& model) {
  Specification bare = model.specification;
  for (std::size_t index = 0; index < response_count(bare); ++index) {
    bare = with_response(bare, index, {.formula = response_in(bare, index).formula});
  }
  std::vector<NamedOption> options;
  for (const NamedOption& option : shapes::added_options(bare, model.specification)) {
    if (std::ranges::count(model.shape->added, option.name, &NamedOption::name) > 0) {
      const bool alike = std::ranges::count(option.each, option.each[0]) == std::ssize(option.each);
      options.push_back(alike ? for_all_responses(option, option.each[0]) : option);
    }
  }
  return options;
}

}  // namespace

std::string finding_of(const Model& model) {
  if (!model.shape) {
    return "";
  }
  // A line and its noise can fit any three rows, so a component of no more than that is no class.
  constexpr double kFewestRowsOfAClass = 3.5;
  std::size_t k = 0;
  double stray_rows = 0;
  for (const Component& component : std::span(model.components).first(model.criteria.k)) {
    const bool is_stray = k > 0 && component.effective_rows < kFewestRowsOfAClass;
    k += is_stray ? 0 : 1;
    stray_rows += is_stray ? component.effective_rows : 0;
  }
  const std::string strays =
      k == model.criteria.k
          ? ""
          : fmt::format(" A further component holds only {:.0f} {}. Look for a typo.", stray_rows,
                        stray_rows < 1.5 ? "row" : "rows");
  const auto account = model.other_responses.empty() ? account_of_one : account_of_several;
  return fmt::format("{}: {}{}", k == 1 ? "One population" : in_words(k) + " classes",
                     account(model, k > 1, strays), rivals_of(model));
}

std::vector<NamedOption> direct_options(const Model& model) {
  std::vector<NamedOption> options =
      model.other_responses.empty() ? model.shape->added : with_written_values(model);
  options.insert(options.begin(), {"k", std::to_string(model.criteria.k)});
  const bool adds_effects = std::ranges::count(options, "random", &NamedOption::name) > 0;
  if (model.criteria.k > 1 && model.constraints.equal_shape) {
    options.push_back({"equal_shape"});
  }
  if (model.criteria.k > 1 && adds_effects) {
    options.push_back({"random_covariance", "common"});
  }
  return options;
}

std::string options_to_replace(const Model& model, const OptionStyle& style) {
  std::vector<std::string> names;
  const std::vector<NamedOption> direct = direct_options(model);
  for (const NamedOption& added : model.shape->added) {
    const NamedOption& whole = *std::ranges::find(direct, added.name, &NamedOption::name);
    const bool was_written =
        std::ranges::count(whole.each, "") < std::ranges::count(added.each, "") ||
        (added.name == "family" && model.shape->written_family != "normal");
    if (was_written) {
      names.push_back(style({added.name}));
    }
  }
  return joined_by_and(names);
}

std::string direct_call(const Model& model, const OptionStyle& style) {
  return model.shape ? spelt(direct_options(model), style) : "";
}

ResultTable shapes_table(const Model& model, const OptionStyle& style) {
  ResultTable table{"Classes, or a shape that they share?",
                    {number_column("k", "k", Digits::kAll),
                     number_column("plain_score", "Plain score", Digits::kTwoDecimals),
                     number_column("score", "With a shape", Digits::kTwoDecimals),
                     text_column("shape", "The shape"), text_column("marks", "")},
                    {"A lower score is better."}};
  for (const ShapeRow& row : model.shape ? model.shape->rows : std::vector<ShapeRow>()) {
    add_row({static_cast<double>(row.k), row.plain_score.value_or(NAN), row.score,
             row.added.empty()               ? "plain"
             : model.other_responses.empty() ? spelt(row.added, style)
                                             : spelt_by_response(row.added, model, style),
             row.k == model.criteria.k ? "chosen"
             : row.gains_too_little    ? "gains too little"
                                       : ""},
            table);
  }
  return table;
}

}  // namespace wmlr::report

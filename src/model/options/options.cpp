#include "model/options/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <type_traits>
#include <utility>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "model/families/family.hpp"
#include "model/file/names.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// What a number must be, as a test and in words.
struct Rule {
  bool (*holds)(double) = [](double /*value*/) { return true; };
  std::string_view words = {};
};

// The type in which front ends hand over a member's value.
template <typename Member>
struct Given {
  using Type =
      std::conditional_t<std::is_unsigned_v<Member> && sizeof(Member) >= 4, std::uint64_t, Member>;
};
template <typename Member>
struct Given<std::optional<Member>> : Given<Member> {};

template <typename Member>
Option entry(const char* flag, const char* placeholder, const char* help, Member& member,
             Rule rule = {}) {
  using Value = typename Given<Member>::Type;
  Option option{flag, placeholder, help,
                Set<Value>([&member](const Value& value) { member = value; })};
  if constexpr (std::same_as<Value, std::uint64_t> || std::same_as<Value, double>) {
    option.check = [flag, rule, &member] {
      if (const std::optional<Value> value = member) {
        const auto number = static_cast<double>(*value);
        require_option(rule.holds(number), flag, number, rule.words);
      }
    };
    if constexpr (std::is_arithmetic_v<Member>) {
      option.help += fmt::format(" [{}]", member);
    }
  }
  return option;
}

Option toggle(const char* flag, const char* help, bool& member) {
  return entry(flag, "", help, member);
}

template <typename Enum>
Option choice(const char* flag, const char* help, Enum& member) {
  const auto& names = names_of(member);
  return {flag,
          "NAME",
          fmt::format("{}: {} [{}]", help, fmt::join(names.names, ", "), names.name(member)),
          Set<std::string>([&](const std::string& name) { member = names.parse(name); }),
          {},
          {names.names.begin(), names.names.end()}};
}

// A choice that is open until the user makes it. The names are in the order of the enum's values.
template <typename Enum>
Option open_choice(const char* flag, const char* help, std::optional<Enum>& member,
                   const std::vector<std::string_view>& names) {
  const Set<std::string> set = [flag, names, &member](const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      throw InputError(
          fmt::format("[[{}]] is {}, but must be {}", flag, quote(name), fmt::join(names, " or ")));
    }
    member = static_cast<Enum>(found - names.begin());
  };
  return {flag, "NAME", fmt::format("{}: {}", help, fmt::join(names, ", ")), set, {}, names};
}

void add_section(std::vector<Option>& table, std::string_view heading,
                 std::initializer_list<Option> options) {
  for (const Option& option : options) {
    table.emplace_back(option).section = heading;
  }
}

constexpr Rule kAboveZero{[](double x) { return x > 0 && std::isfinite(x); }, "above 0"};
constexpr Rule kAtLeastOne{[](double x) { return x >= 1; }, "at least 1"};
constexpr Rule kProbability{[](double x) { return x > 0 && x < 1; }, "between 0 and 1"};
constexpr Rule kParticipation{[](double x) { return x >= 1e-4 && x <= 1; }, "from 0.0001 to 1"};
constexpr Rule kScale{[](double x) { return x >= 1e-100 && x <= 1e100; }, "from 1e-100 to 1e100"};
constexpr Rule kDegrees{[](double x) { return x >= 0.1 && x <= 1e6; }, "from 0.1 to 1e6"};
constexpr Rule kSize{[](double x) { return x >= 0 && std::isfinite(x); }, "0 or more"};
constexpr Rule kReplicates{[](double x) { return x >= 19 && x <= 10'000; }, "from 19 to 10000"};
constexpr Rule kPoints{[](double x) { return x >= 2 && x <= 10'000; }, "from 2 to 10000"};
constexpr Rule kStartCount{[](double x) { return x >= 1 && x <= 10'000; }, "from 1 to 10000"};

void require_from(std::size_t least, std::string_view name, std::size_t k) {
  if (k < least || k > kMaxComponents) {
    throw InputError(
        fmt::format("{} is {}, but must be from {} to {}", name, k, least, kMaxComponents));
  }
}

Option components(FitOptions& options) {
  const Set<ComponentRange> set = [&](const ComponentRange& range) {
    require_from(1, "[[-k]]", range.first);
    options.k = range.first;
    options.k_max = range.last;
  };
  const auto check = [&options] {
    const std::size_t first = options.k == kChooseK ? 1 : options.k;
    require_from(1, "[[-k]]", first);
    require_from(first, "the end of the range of [[-k]]", options.k_max.value_or(first));
  };
  return {"-k", "K", "Components, or a range such as 1..6 [from 1, until more do not help]", set,
          check};
}

Option curve_end(const char* flag, const char* help, std::optional<double>& end, bool& dates) {
  const Set<std::string> set = [flag, &end, &dates](const std::string& text) {
    const std::optional<double> day = parse_date(text);
    dates |= day.has_value();
    end = day ? day : parse_number(text, '.');
    if (!end || !std::isfinite(*end)) {
      throw InputError(fmt::format(
          "[[{}]] is {}, but must be a number or a date such as 2024-01-31", flag, quote(text)));
    }
  };
  return {flag, "X", help, set};
}

Option family(std::string& member, bool& names_normal) {
  const Set<std::string> set = [&member, &names_normal](const std::string& name) {
    member = family_named(name).traits.name;
    names_normal |= member == "normal";
  };
  const std::vector<std::string_view> names = family_names();
  return {"--family",
          "NAME",
          fmt::format("The law of the response: {} [{}]", fmt::join(names, ", "), member),
          set,
          {},
          names};
}

// One level is never enough, so a single value is a list.
Option levels_option(std::vector<std::string>& member) {
  const Set<std::vector<std::string>> set = [&member](const std::vector<std::string>& given) {
    member = given;
    for (std::size_t comma = 0;
         given.size() == 1 && (comma = member.back().find(',')) != std::string::npos;) {
      const std::string rest = member.back();
      member.back() = trim_blanks(std::string_view(rest).substr(0, comma));
      member.emplace_back(trim_blanks(std::string_view(rest).substr(comma + 1)));
    }
  };
  return {"--levels", "A,B,C", "Of an ordinal response that is text, from the lowest up", set};
}

Option parameter_formulas(Specification& specification) {
  const Set<std::vector<std::string>> set = [&specification](const std::vector<std::string>& all) {
    for (const std::string& text : all) {
      const std::size_t tilde = text.find('~');
      const std::string name(trim_blanks(std::string_view(text).substr(0, tilde)));
      if (tilde == std::string::npos || name.empty()) {
        throw InputError(fmt::format(
            "[[--parameter-formula]] is {}, but must name its parameter, as in 'theta ~ a + b'",
            quote(text)));
      }
      add_parameter_formula(name, text.substr(tilde), specification);
    }
  };
  return {"--parameter-formula", "TEXT",
          "What a parameter depends on: 'theta ~ a + b'; repeat for more", set};
}

Option saved_model(const char* flag, const char* help, std::optional<Model>& member) {
  return {flag, "MODEL.json", help, Set<Model>([&member](const Model& model) { member = model; })};
}

Option scope(const char* flag, const char* help, GroupScope& member, GroupScope chosen) {
  const Set<bool> set = [&member, chosen](bool on) {
    if (on && member != GroupScope::kGlobal && member != chosen) {
      throw InputError("[[--local-groups]] and [[--group-by-site]] cannot be used together");
    }
    member = on ? chosen : member;
  };
  return {flag, "", help, set};
}

Option original_scale(bool& member) {
  return toggle("--original-scale", "Of y itself, where the response is such as log(y)", member);
}

// An option refers to the first response's specification, so each other takes that place in turn.
void for_each_response(Specification& first, const std::function<void(std::size_t)>& use) {
  std::vector<Specification> others = std::exchange(first.other_responses, {});
  use(0);
  for (std::size_t index = 0; index < others.size(); ++index) {
    std::swap(first, others[index]);
    use(index + 1);
    std::swap(first, others[index]);
  }
  first.other_responses = std::move(others);
}

// It may be given once for all the responses, or once for each. The first list makes the responses,
// as copies of the first.
void serve_each_response(Specification& first, Option& option) {
  option.set_each = [&first, own = option](std::size_t count, const Option::SetOne& set) {
    const std::size_t known = first.other_responses.size() + 1;
    if (count == 0 || (known > 1 && count != known)) {
      throw InputError(fmt::format(
          "[[{}]] has {} values, but another option has {}; give one for all the responses, or one "
          "for each",
          own.flag, count, known));
    }
    Specification next = first;
    next.formula.clear();
    first.other_responses.resize(count - 1, next);
    for_each_response(first, [&](std::size_t index) { set(index, own); });
  };
  const auto for_all = [&first]<typename Value>(Set<Value>& set) {
    set = [&first, own = set](const Value& value) {
      for_each_response(first, [&](std::size_t /*index*/) { own(value); });
    };
  };
  if (option.flag != "--formula") {
    std::visit(for_all, option.set);
  }
}

Option threads(std::size_t& member) { return entry("--threads", "N", "0 uses every core", member); }

}  // namespace

std::vector<Option> options_of(FitSettings& settings) {
  Specification& roles = settings.specification;
  FitOptions& fit = settings.options;
  std::vector<Option> table;
  add_section(
      table, "Model",
      {
          entry("--formula", "TEXT", "Such as 'y ~ a + b', as in R; repeat for more responses",
                roles.formula),
          components(fit),
          family(roles.family, fit.keep_family),
          open_choice(
              "--shape",
              "Whether the score may add a shape that the classes share [auto if it chooses k]",
              fit.shape, {"auto", "plain"}),
          entry("--df", "NU", "With --family t: known degrees of freedom", fit.constraints.df,
                kDegrees),
          entry("--offset", "COLUMN", "Added to the linear predictor", roles.offset),
          entry("--trials", "COLUMN", "Of a binomial or beta-binomial, if not 1", roles.trials),
          levels_option(roles.levels),
          entry("--random", "TEXT", "Random effects of each --group within its class: '~ 1 + t'",
                roles.random),
          choice("--random-covariance", "Of those effects, across components",
                 fit.constraints.random_covariance),
          entry("--serial", "COLUMN", "Within a --group, noise is correlated along this time",
                roles.serial),
          entry("--point-mass", "V", "One more class, whose response is exactly V",
                roles.point_mass),
          toggle("--zero-inflated", "Any count may be an extra zero, whatever its class",
                 roles.zero_inflated),
          entry("--lower-limit", "V", "A response at or below V is only known to be so",
                roles.lower_limit),
          entry("--upper-limit", "V", "A response at or above V is only known to be so",
                roles.upper_limit),
          entry("--rounded-to", "STEP", "The response was rounded to this step; 0 if it is exact",
                roles.rounded_to),
          entry("--scale-min", "V", "The lower end of a beta response's scale [0]",
                roles.scale_min),
          entry("--scale-max", "V", "The upper end of a beta response's scale [1]",
                roles.scale_max),
          entry("--sigma-formula", "TEXT", "What the log of the noise level depends on: '~ a + b'",
                roles.sigma_formula),
          parameter_formulas(roles),
          entry("--bends", "TEXT", "Curves that all components share: 'bend(a) + bend(b, 4)'",
                roles.bends),
          toggle("--symmetric", "Two components with opposite coefficients and equal weights",
                 fit.constraints.symmetric),
          entry("--sigma", "S", "A known noise level", fit.constraints.sigma, kScale),
          toggle("--equal-sigma", "One noise level for all components",
                 fit.constraints.equal_sigma),
          toggle(
              "--equal-shape",
              "All components share shapes such as df, and the slopes of each parameter's formula",
              fit.constraints.equal_shape),
          entry("--shared", "TERMS", "Terms with one coefficient for all components: 'a + b'",
                roles.shared),
          entry("--nested", "TEXT", "Terms that only some components have, and share: 'a@1; b@2,3'",
                roles.nested),
          toggle("--drop-redundant", "Set to 0 a term that earlier terms already describe",
                 fit.drop_redundant),
          entry("--class-formula", "TEXT", "What the class weights depend on: '~ c + d'",
                roles.class_formula),
          entry("--weights", "COLUMN",
                "How often each row occurs; fractions are --sampling-weights", roles.row_weights),
          entry("--group-weights", "COLUMN", "How often each group occurs", roles.group_weights),
          entry("--sampling-weights", "COLUMN", "A survey's weights, of rows or else of groups",
                roles.sampling_weights),
          entry("--group", "COLUMN", "Rows with one label share a class", roles.group),
          entry("--per-group", "COLUMN", "One of several responses that a group has only once",
                roles.per_group),
          scope("--local-groups", "With --group: a label in two files names two groups",
                roles.group_scope, GroupScope::kLocal),
          scope("--group-by-site", "In place of --group: the rows of each file share a class",
                roles.group_scope, GroupScope::kWholeSite),
      });
  add_section(
      table, "Search",
      {
          choice("--objective", "What the fit seeks", fit.objective),
          choice("--method", "How to fit", fit.method),
          entry("--starts", "N", "Exactly N starts, and no further search", fit.starts,
                kStartCount),
          saved_model("--start", "Start from a saved model", fit.start),
          entry("--start-classes", "COLUMN", "Start from these known classes", roles.start_classes),
          entry("--seed", "N", "Of the random starts", fit.seed),
          entry("--max-iterations", "N", "Per start [1000; 300 for wmlr-paper]", fit.max_iterations,
                kAtLeastOne),
          entry("--tolerance", "T", "Stop at this change in the parameters", fit.tolerance,
                kAboveZero),
          entry("--lambda", "L", "The penalty of wmlr-paper", fit.lambda, kAboveZero),
          saved_model("--anchor", "Its lines are the centre of that penalty", fit.anchor),
          entry("--participation", "P",
                "Each round asks this share of the sites or, of one file, of its groups",
                fit.participation, kParticipation),
          threads(fit.threads),
      });
  add_section(
      table, "Choosing among a range of k",
      {
          choice("--criterion", "What chooses", fit.criterion),
          entry("--min-class-size", "N", "Pass over a k with a smaller class: a share, or a count",
                fit.min_class_size, kSize),
          toggle("--keep-all", "Save every k's model too: -o m.json adds m.k1.json, ...",
                 fit.keep_all),
      });
  add_section(
      table, "Output",
      {
          saved_model("--class-order", "Number and name the classes as in this model [--start]",
                      fit.class_order),
          choice("--covariance", "Standard errors", fit.covariance),
          entry("--level", "P", "Of the confidence intervals", fit.level, kProbability),
          entry("--replicates", "N", "Of a bootstrap [200 for errors; 99 for its test]",
                fit.replicates, kReplicates),
      });
  constexpr std::array<std::string_view, 17> kOfEachResponse = {
      "--formula",     "--family",
      "--offset",      "--trials",
      "--random",      "--zero-inflated",
      "--lower-limit", "--upper-limit",
      "--rounded-to",  "--sigma-formula",
      "--shared",      "--serial",
      "--levels",      "--parameter-formula",
      "--bends",       "--scale-min",
      "--scale-max"};
  for (Option& option : table) {
    if (std::ranges::count(kOfEachResponse, option.flag) > 0) {
      serve_each_response(roles, option);
    }
  }
  return table;
}

std::vector<Option> options_of(CsvFormat& format) {
  std::vector<Option> table;
  add_section(
      table, "Reading, where the file leaves it open",
      {
          entry("--delimiter", "CHAR", "Between cells, such as ';' or tab", format.delimiter),
          entry("--decimal", "CHAR", "The decimal mark: . or ,", format.decimal),
          entry("--thousands", "CHAR", "The mark between thousands, as in 1,250", format.thousands),
          open_choice("--date-order", "Of dates such as 01/02/2024", format.date_order,
                      {"dmy", "mdy"}),
          open_choice("--quotes", "Whether they enclose cells, or are plain text", format.quotes,
                      {"enclose", "text"}),
          entry("--encoding", "NAME", "Of a file that is not UTF-8, such as windows-1252",
                format.encoding),
          entry("--skip", "N", "Lines above the header", format.skip),
          entry("--sheet", "NAME", "Of a workbook", format.sheet),
          entry("--na", "TEXT", "A missing cell: -999, or age=99 in one column; repeat for more",
                format.missing),
          entry("--real", "TEXT", "A value that only looks like a code for missing, as in --na",
                format.real),
          open_choice("--totals", "Rows that hold the sums of others", format.totals,
                      {"drop", "keep"}),
      });
  return table;
}

std::vector<Option> options_of(PredictOptions& options) {
  return {
      entry("--level", "P", "Add a prediction interval that covers this share, such as 0.95",
            options.level),
      original_scale(options.original_scale),
      entry("--keep", "COLUMN", "Copy this column, such as an id; repeat for more", options.keep),
      toggle("--mark", "Add the column responses: 0 in a row classed without any", options.mark),
      toggle("--by-group", "One line for each group, with its label", options.by_group),
      entry("--response", "NAME", "Which of several to forecast [the first]", options.response),
      threads(options.threads)};
}

std::vector<Option> options_of(CurveOptions& options) {
  return {entry("--along", "COLUMN", "The column along which the curves run", options.along),
          curve_end("--lowest", "Where they start [the data's least value]", options.lowest,
                    options.dates),
          curve_end("--highest", "Where they end [the data's largest value]", options.highest,
                    options.dates),
          entry("--points", "N", "At even steps", options.points, kPoints),
          entry("--at", "COLUMN=VALUE", "Hold another column here; repeat for more", options.at),
          original_scale(options.original_scale),
          entry("--response", "NAME", "Which of several [the first]", options.response),
          entry("--level", "P", "Of the band [the model's]", options.level, kProbability)};
}

std::string Option::keyword() const {
  std::string name = flag.substr(flag.find_first_not_of('-'));
  std::ranges::replace(name, '-', '_');
  return name;
}

void require_option(bool met, std::string_view flag, double value, std::string_view rule) {
  if (!met) {
    throw InputError(fmt::format("[[{}]] is {}, but must be {}", flag, value, rule));
  }
}

}  // namespace wmlr

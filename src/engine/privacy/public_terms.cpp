#include "engine/privacy/public_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "model/formula/random_term.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {
namespace {

constexpr double kLargestBound = 1e15;
constexpr double kLargestPrivateCount = 1e6;

std::vector<std::string> declared_columns(const PublicFacts& facts) {
  std::vector<std::string> names;
  for (const auto& [name, bounds] : facts.bounds) {
    if (!(-kLargestBound <= bounds.first && bounds.first < bounds.second &&
          bounds.second <= kLargestBound)) {
      throw InputError(
          fmt::format("[[--bounds]] of {} must be a low number and then a higher one, within ±1e15",
                      quote(name)));
    }
    names.push_back(name);
  }
  for (const auto& [name, levels] : facts.levels) {
    if (facts.bounds.contains(name)) {
      throw InputError(quote(name) + " has both [[--bounds]] and [[--public-levels]]");
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace

void PublicTerms::require_covered(const Specification& written, bool is_private) {
  Specification covered{written.formula};
  covered.family = written.family;
  covered.offset = written.offset;
  covered.trials = written.trials;
  covered.group = written.group;
  if (!is_private || written.group_scope == GroupScope::kLocal) {
    covered.group_scope = written.group_scope;
  }
  const char* limit = is_private ? "a private fit has bounded sums" : "a sampled fit has steps";
  if (covered != with_random_term_as_options(written)) {
    throw InputError(
        fmt::format("{} only for a formula with [[--family]], [[--offset]], [[--trials]] and "
                    "[[--group]], so it takes no other option of a model",
                    limit));
  }
  if (written.family != "normal" && written.family != "binomial" && written.family != "poisson") {
    throw InputError(fmt::format("{} only for [[--family]] normal, binomial and poisson", limit));
  }
}

PublicTerms::PublicTerms(const Specification& written, Schema agreed)
    : is_private(false),
      specification(written),
      schema(std::move(agreed)),
      family(&family_named(written.family)) {
  require_covered(specification, is_private);
  lay_out();
  if (layout->still_learning()) {
    throw InputError(
        "a term such as poly(x, 2) or scale(x) learns from every site at once, so a sampled fit "
        "needs it as columns of its own");
  }
}

void PublicTerms::lay_out() {
  layout = make_layout(specification, schema);
  row_layout = {layout->terms.predictors.size() + (layout->terms.intercept ? 1 : 0)};
}

PublicTerms::PublicTerms(const Specification& written, PublicFacts declared)
    : specification(written), facts(std::move(declared)), family(&family_named(written.family)) {
  require_covered(specification, is_private);
  schema.dot_columns = dot_columns_of(*make_plan(specification, {}), declared_columns(facts));
  const auto planned = make_plan(specification, schema.dot_columns);
  for (const std::size_t index : planned->used) {
    const Variable& variable = planned->variables[index];
    if (variable.kind == Variable::Kind::kComputed) {
      throw InputError(
          fmt::format("a private fit needs bounds for {}, so make it a column of its own",
                      quote(variable.name)));
    }
    const std::string& column = variable.columns[0];
    const bool is_number = index == 0 || index == planned->offset || index == planned->trials;
    if (!is_number && facts.levels.contains(column)) {
      schema.factors.push_back({variable.name, facts.levels.at(column)});
    } else if (variable.kind == Variable::Kind::kFactor || !facts.bounds.contains(column)) {
      throw InputError(fmt::format(
          "a private fit may not look at the values of {}, so give its {}", quote(column),
          is_number                                  ? "[[--bounds]]"
          : variable.kind == Variable::Kind::kFactor ? "[[--public-levels]]"
                                                     : "[[--bounds]] or [[--public-levels]]"));
    }
  }
  lay_out();
  for (const std::size_t place : {row_layout.response(), row_layout.trials()}) {
    const auto [low, high] = range_of(place);
    if (family->is_discrete() && (low < 0 || high > kLargestPrivateCount ||
                                  low != std::round(low) || high != std::round(high))) {
      throw InputError("the [[--bounds]] of a count must be whole numbers from 0 to 1000000");
    }
  }
}

Interval PublicTerms::bounds_of(std::size_t variable) const {
  return is_private ? facts.bounds.at(plan().variables[variable].columns[0])
                    : Interval(-HUGE_VAL, HUGE_VAL);
}

Interval PublicTerms::range_of(std::size_t place) const {
  if (place == row_layout.response()) {
    return bounds_of(0);
  }
  if (place == row_layout.offset()) {
    return plan().offset ? bounds_of(*plan().offset) : Interval(0, 0);
  }
  if (place == row_layout.trials()) {
    return plan().trials ? bounds_of(*plan().trials) : Interval(1, 1);
  }
  Interval range(1, 1);
  if (const std::size_t first = layout->terms.intercept ? 1 : 0; place >= first) {
    for (const Multiplicand& part : layout->columns[place - first].product) {
      const auto [low, high] = part.level ? Interval(0, 1) : bounds_of(part.variable);
      range = std::minmax(
          {range.first * low, range.first * high, range.second * low, range.second * high});
    }
  }
  return range;
}

void PublicTerms::write_row(const std::vector<double>& values, double* row) const {
  if (layout->terms.intercept) {
    *row++ = 1;
  }
  for (std::size_t column = 0; column < layout->terms.predictors.size(); ++column) {
    double product = 1;
    for (const Multiplicand& part : layout->columns[column].product) {
      const double value = values[part.variable];
      product *= !part.level ? value : value == static_cast<double>(*part.level) ? 1 : 0;
    }
    *row++ = product;
  }
  const double trials = plan().trials ? std::round(values[*plan().trials]) : 1;
  const double y = family->is_discrete() ? std::round(values[0]) : values[0];
  row[0] = family->has_trials() ? std::min(y, trials) : y;
  row[1] = plan().offset ? values[*plan().offset] : 0;
  row[2] = trials;
}

}  // namespace wmlr::privacy

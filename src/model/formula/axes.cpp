#include "model/formula/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/cells.hpp"
#include "model/formula/arithmetic.hpp"

namespace wmlr {
namespace {

using Product = std::vector<Multiplicand>;

std::optional<TermAxis::Linear> as_term(const Layout& layout, const Product& product) {
  for (std::size_t column = 0; column < layout.terms.predictors.size(); ++column) {
    if (std::ranges::is_permutation(layout.columns[column].product, product)) {
      return TermAxis::Linear{0, {{column + (layout.terms.intercept ? 1 : 0), 1}}};
    }
  }
  return product.empty() ? std::optional(TermAxis::Linear{1}) : std::nullopt;
}

// The sum of the product's terms at each level of a variable, if it has them all.
std::optional<TermAxis::Linear> over_levels(const Layout& layout, Product product,
                                            std::size_t variable,
                                            std::optional<std::size_t> left_out = {}) {
  const std::optional<std::size_t> factor = layout.factor_of[variable];
  TermAxis::Linear sum;
  product.push_back({variable});
  for (std::size_t level = 0; level < (factor ? layout.factors[*factor].levels.size() : 2);
       ++level) {
    product.back().level = level;
    const auto term = level == left_out ? TermAxis::Linear() : as_term(layout, product);
    if (!term) {
      return std::nullopt;
    }
    sum.add(*term, 1);
  }
  return sum;
}

bool has_levels(const Layout& layout, std::size_t variable) {
  return layout.factor_of[variable] || layout.plan->variables[variable].logical;
}

// A product is a term, a sum over levels as x is in f/x, or a base level.
std::optional<TermAxis::Linear> in_terms(const Layout& layout, const Product& product) {
  std::optional<TermAxis::Linear> found = as_term(layout, product);
  for (const std::size_t variable : layout.plan->used) {
    if (!found && has_levels(layout, variable)) {
      found = over_levels(layout, product, variable);
    }
  }
  if (!found && product.size() == 1 && product[0].level) {
    if (const auto others = over_levels(layout, {}, product[0].variable, product[0].level)) {
      found.emplace(TermAxis::Linear{1}).add(*others, -1);
    }
  }
  return found;
}

// The name of the one number on which a variable depends, or else nothing.
std::string number_behind(const Layout& layout, std::size_t index) {
  const Variable& variable = layout.plan->variables[index];
  if (variable.expansion && variable.program.size() > 1) {
    return variable.expansion->argument;
  }
  const bool alone = variable.columns.size() == 1 && !layout.factor_of[index] &&
                     (variable.labels.empty() || !variable.labels[0]);
  return alone ? variable.columns[0] : "";
}

// Weights that make the target of the columns, if there are any. It is Gram and Schmidt's method,
// and each vector carries, after its `rows` entries, the weights that make it.
std::optional<std::vector<double>> combination_for(std::vector<double> target,
                                                   std::vector<std::vector<double>> columns) {
  const auto rows = std::ssize(target);
  const auto overlap = [rows](const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.begin() + rows, b.begin(), 0.0);
  };
  std::vector<std::vector<double>> basis;
  const auto is_spanned = [&](std::vector<double>& vector, double square) {
    for (std::size_t step = 0; step < 2 * basis.size(); ++step) {
      const std::vector<double>& other = basis[step % basis.size()];
      const double share = overlap(vector, other) / overlap(other, other);
      std::ranges::transform(vector, other, vector.begin(),
                             [share](double x, double y) { return x - share * y; });
    }
    return overlap(vector, vector) <= 1e-20 * square;
  };
  const double whole = overlap(target, target);
  target.resize(target.size() + columns.size());
  for (std::size_t place = 0; place < columns.size(); ++place) {
    columns[place].resize(target.size());
    columns[place][rows + place] = -1;
    if (!is_spanned(columns[place], overlap(columns[place], columns[place]))) {
      basis.push_back(columns[place]);
    }
    if (is_spanned(target, whole)) {  // By the first columns that suffice, so x stands for itself.
      return std::vector(target.begin() + rows, target.end());
    }
  }
  return std::nullopt;
}

}  // namespace

double TermAxis::Linear::at(const std::vector<double>& terms) const {
  double value = constant;
  for (const auto& [term, weight] : weights) {
    value += weight * terms[term];
  }
  return value;
}

void TermAxis::Linear::add(const Linear& other, double factor) {
  constant += factor * other.constant;
  for (const auto& [term, weight] : other.weights) {
    if (factor != 0) {
      weights.emplace_back(term, factor * weight);
    }
  }
}

std::vector<TermAxis> TermAxis::all_of(const std::shared_ptr<const Layout>& layout) {
  std::map<std::string, std::set<std::size_t>> by_number;
  for (const Term& term : layout->plan->predictors.terms) {
    for (const std::size_t variable : term) {
      by_number[number_behind(*layout, variable)].insert(variable);
    }
  }
  std::vector<TermAxis> axes;
  std::map<std::string, std::size_t> left;  // The variables that have no axis yet.
  for (const auto& [name, variables] : by_number) {
    if (!name.empty() && (variables.size() > 1 || layout->expanders[*variables.begin()])) {
      if (TermAxis axis(layout, name, {variables.begin(), variables.end()}); axis.find_column()) {
        axes.push_back(std::move(axis));
        continue;
      }
    }
    for (const std::size_t variable : variables) {
      left[layout->plan->variables[variable].name] = variable;
    }
  }
  std::set<std::size_t> followers;
  for (const auto& [name, variable] : left) {
    std::vector<std::size_t> variables{variable};
    std::vector<double> powers{1};
    for (std::size_t power = 2; power <= kMaxDegree && !has_levels(*layout, variable); ++power) {
      if (const auto found = left.find(fmt::format("I({}^{})", name, power)); found != left.end()) {
        variables.push_back(found->second);
        powers.push_back(static_cast<double>(power));
      }
    }
    TermAxis axis(layout, name, variables);
    axis.powers_ = powers;
    if (has_levels(*layout, variable) ? axis.find_levels() : axis.find_variable(variable)) {
      followers.insert(variables.begin() + 1, variables.end());
      axes.push_back(std::move(axis));
    }
  }
  std::erase_if(axes, [&](const TermAxis& axis) { return followers.contains(axis.variables_[0]); });
  std::ranges::sort(axes, {}, [](const TermAxis& axis) { return axis.variables_[0]; });
  std::erase_if(axes, [](const TermAxis& axis) { return axis.moved_.empty(); });
  return axes;
}

TermAxis::TermAxis(std::shared_ptr<const Layout> layout, std::string name,
                   std::vector<std::size_t> variables)
    : layout_(std::move(layout)), name_(std::move(name)), variables_(std::move(variables)) {
  const auto is_own = [this](const Multiplicand& part) {
    return std::ranges::count(variables_, part.variable) > 0;
  };
  std::vector<Product> rests;  // By partner.
  for (std::size_t column = 0; column < layout_->terms.predictors.size(); ++column) {
    const Product& product = layout_->columns[column].product;
    if (std::ranges::none_of(product, is_own)) {
      continue;
    }
    Product own;
    Product rest;
    std::ranges::partition_copy(product, std::back_inserter(own), std::back_inserter(rest), is_own);
    const auto place = static_cast<std::size_t>(std::ranges::find(rests, rest) - rests.begin());
    if (place == rests.size()) {
      const std::optional<Linear> partner = in_terms(*layout_, rest);
      if (!partner) {
        continue;
      }
      rests.push_back(rest);
      partners_.push_back(*partner);
    }
    moved_.push_back(column + (layout_->terms.intercept ? 1 : 0));
    own_parts_.push_back(own);
    partner_of_.push_back(place);
  }
}

bool TermAxis::is_expanded() const {
  return std::ranges::any_of(
      variables_, [this](std::size_t index) { return layout_->expanders[index].has_value(); });
}

bool TermAxis::find_variable(std::size_t variable) {
  const std::optional<Linear> form = in_terms(*layout_, {{variable}});
  in_cells_ = form.has_value();
  position_ = form.value_or(Linear());
  return in_cells_;
}

bool TermAxis::find_levels() {
  const std::size_t variable = variables_[0];
  const std::optional<std::size_t> factor = layout_->factor_of[variable];
  levels_ = factor ? layout_->factors[*factor].levels : std::vector<std::string>{"FALSE", "TRUE"};
  if (const std::optional<std::string>& base = layout_->plan->variables[variable].base) {
    base_ = find_level(*base, levels_).value_or(0);
  }
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    const auto form = level == base_ ? Linear() : in_terms(*layout_, {{variable, level}});
    if (!form) {
      return false;
    }
    position_.add(*form, place_of(level));
  }
  const auto base = levels_.begin() + static_cast<std::ptrdiff_t>(base_);
  std::rotate(levels_.begin(), base, base + 1);
  return true;
}

double TermAxis::place_of(std::size_t level) const {
  return static_cast<double>(level == base_ ? 0 : level + (level < base_ ? 1 : 0));
}

double TermAxis::value_of(const Multiplicand& part, double position) const {
  if (!levels_.empty()) {
    return place_of(part.level.value_or(0)) == position ? 1 : 0;
  }
  if (!powers_.empty()) {
    return std::pow(position,
                    powers_[std::ranges::find(variables_, part.variable) - variables_.begin()]);
  }
  const Variable& variable = layout_->plan->variables[part.variable];
  if (const std::optional<Expander>& expander = layout_->expanders[part.variable]) {
    std::vector<double> columns(expander->width());
    expander->expand(position, columns.data(), 1);
    return columns[part.column.value_or(0)];
  }
  double value = position;
  if (variable.kind == Variable::Kind::kComputed) {
    evaluate(variable, std::array<const double*, 1>{&position}, {&value, 1});
  }
  return part.level ? static_cast<double>(value == static_cast<double>(*part.level)) : value;
}

// Points on every side of each place where a term changes its formula.
std::vector<double> TermAxis::probes() const {
  std::set<double> marks;
  for (const std::size_t index : variables_) {
    if (const std::optional<Expander>& expander = layout_->expanders[index]) {
      const Learned& constants = expander->constants();
      marks.insert(constants.knots.begin(), constants.knots.end());
      marks.insert(constants.centres.begin(), constants.centres.end());
      continue;
    }
    for (const Instruction& step : layout_->plan->variables[index].program) {
      marks.insert({step.constant, -step.constant});
    }
  }
  const double lowest = marks.empty() ? 0 : *marks.begin();
  const double reach = marks.size() > 1 ? *marks.rbegin() - lowest : 1 + std::abs(lowest);
  marks.insert({lowest - reach, lowest + 2 * reach});
  std::vector<double> points;
  for (auto mark = marks.begin(); std::next(mark) != marks.end(); ++mark) {
    for (std::size_t step = 0; step <= kMaxDegree; ++step) {
      points.push_back(
          std::lerp(*mark, *std::next(mark), static_cast<double>(step) / (kMaxDegree + 1)));
    }
  }
  return points;
}

bool TermAxis::find_column() {
  for (const std::size_t index : variables_) {
    if (layout_->plan->variables[index].kind == Variable::Kind::kColumn && find_variable(index)) {
      return true;
    }
  }
  const std::vector<double> points = probes();
  std::vector<Linear> forms{{1}};
  std::vector<std::vector<double>> columns{std::vector(points.size(), 1.0)};
  std::vector<Multiplicand> seen;
  for (const Product& own : own_parts_) {
    if (own.size() > 1 || std::ranges::count(seen, own[0]) > 0) {
      continue;
    }
    seen.push_back(own[0]);
    std::vector<double> column(points.size());
    std::ranges::transform(points, column.begin(), [&](double x) { return value_of(own[0], x); });
    const std::optional<Linear> form = in_terms(*layout_, own);
    if (form && std::ranges::all_of(column, [](double x) { return std::isfinite(x); })) {
      forms.push_back(*form);
      columns.push_back(std::move(column));
    }
  }
  const auto weights = combination_for(points, columns);
  for (std::size_t place = 0; weights && place < forms.size(); ++place) {
    position_.add(forms[place], (*weights)[place]);
  }
  return weights.has_value();
}

std::array<double, 2> TermAxis::span(const std::vector<double>& means,
                                     const std::vector<double>& deviations) const {
  for (const std::size_t index : variables_) {
    if (const auto& expander = layout_->expanders[index];
        expander && powers_.empty() && !expander->constants().knots.empty()) {
      return {expander->constants().knots.front(), expander->constants().knots.back()};
    }
  }
  // The terms' covariances are known only where one of each pair is 0: they are then −mean × mean.
  const double mean = position(means);
  double variance = 0;
  for (const auto& [term, weight] : position_.weights) {
    variance += std::pow(weight * deviations[term], 2) -
                (in_cells_ ? means[term] * (mean - means[term]) : 0);
  }
  const double reach = 2 * std::sqrt(std::max(variance, 0.0));
  return {mean - reach, mean + reach};
}

std::vector<double> TermAxis::terms_at(double position, const std::vector<double>& others) const {
  std::vector<double> terms = others;
  std::vector<double> partners(partners_.size());
  std::ranges::transform(partners_, partners.begin(),
                         [&](const Linear& form) { return form.at(others); });
  for (std::size_t place = 0; place < moved_.size(); ++place) {
    terms[moved_[place]] = partners[partner_of_[place]];
    for (const Multiplicand& part : own_parts_[place]) {
      terms[moved_[place]] *= value_of(part, position);
    }
  }
  return terms;
}

}  // namespace wmlr

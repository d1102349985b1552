#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <mutex>
#include <numeric>

#include "base/text.hpp"
#include "model/families/family.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Labels that are rising numbers stand for themselves. Any others count from 1.
std::vector<double> values_of_levels(const std::vector<std::string>& labels) {
  std::vector<double> values;
  for (const std::string& label : labels) {
    const double value = parse_number(label, '.').value_or(NAN);
    if (!std::isfinite(value) || (!values.empty() && value <= values.back())) {
      values.resize(labels.size());
      std::iota(values.begin(), values.end(), 1.0);
      break;
    }
    values.push_back(value);
  }
  return values;
}

}  // namespace

std::span<const Family* const> families() {
  static const std::array all = {
      &normal_family(),
      &t_family(),
      &skewed_family(),
      &gamma_family(),
      &lognormal_family(),
      &weibull_family(),
      &beta_family(),
      &poisson_family(),
      &negative_binomial_family(),
      &binomial_family(),
      &beta_binomial_family(),
      &ordinal_probit_family(),
      &ordinal_logit_family(),
      &flat_family(),
  };
  return all;
}

// df and theta have members of their own.
std::optional<double> ShapeParameter::value_in(const Component& component) const {
  if (const auto found = component.shapes.find(name); found != component.shapes.end()) {
    return found->second;
  }
  return name == "df" ? component.df : name == "theta" ? component.theta : std::nullopt;
}

void ShapeParameter::set_in(Component& component, double value) const {
  (name == "df"      ? component.df.emplace()
   : name == "theta" ? component.theta.emplace()
                     : component.shapes[name]) = value;
}

ErrorInterval& ShapeParameter::interval_in(Uncertainty& errors) const {
  constexpr ErrorInterval kNone{NAN, NAN, NAN};
  if (name != "df" && name != "theta") {
    return errors.shapes.try_emplace(name, kNone).first->second;
  }
  std::optional<ErrorInterval>& member = name == "df" ? errors.df : errors.theta;
  return member ? *member : member.emplace(kNone);
}

std::array<double, kMostShapes> Family::shapes_from(const double* links) const {
  std::array<double, kMostShapes> values{};
  for (std::size_t s = 0; s < traits.shapes.size(); ++s) {
    const ShapeParameter& own = traits.shapes[s];
    values[s] = unlinked(own.link, links[s]) + (own.is_gap && s > 0 ? values[s - 1] : 0);
  }
  return values;
}

double Family::bare_shape(std::size_t s, const Component& component) const {
  const auto value = [&](std::size_t of) {
    return traits.shapes[of].value_in(component).value_or(NAN);
  };
  return value(s) - (traits.shapes[s].is_gap && s > 0 ? value(s - 1) : 0);
}

std::vector<std::string> Family::own_names() const {
  std::vector<std::string> names(traits.has_sigma ? 1 : 0, kSigmaName);
  std::ranges::transform(traits.shapes, std::back_inserter(names), &ShapeParameter::name);
  return names;
}

void Family::set_by_link(std::size_t a, double link, Conditional& at) const {
  const ShapeParameter* shape = own_shape(a);
  own_value(a, at) = shape == nullptr
                         ? std::exp(link)
                         : std::clamp(unlinked(shape->link, link), shape->row_range->first,
                                      shape->row_range->second);
}

std::vector<ParameterTerms> parameter_formulas_of(const Model& model) {
  std::vector<ParameterTerms> formulas;
  std::size_t first = 0;
  for (std::size_t a = 0; const std::string& name : family_of(model.specification).own_names()) {
    if (const std::vector<std::string>& terms = terms_for(name, model); !terms.empty()) {
      formulas.push_back({name, a, first, {terms.begin() + 1, terms.end()}});
      first += terms.size() - 1;
    }
    ++a;
  }
  return formulas;
}

Conditional law_at(const Family& family, const ClassRows& rows, std::size_t row) {
  Conditional at{.eta = rows.index[row],
                 .shapes = family.shapes_from(rows.parameters + (family.traits.has_sigma ? 1 : 0)),
                 .trials = family.has_trials() ? *rows.outcome(Outcome::kTrials, row) : 1,
                 .censored = family.has_events() && *rows.outcome(Outcome::kTrials, row) == 0};
  for (std::size_t a = 0; rows.shapes_vary && a < family.own_parameters(); ++a) {
    family.own_value(a, at) = unlinked(family.own_link(a), rows.own_link(a, row));
  }
  if (family.traits.has_sigma) {
    at.sigma = std::exp(rows.own_link(0, row));
    at.eta = family.working_response(*rows.outcome(Outcome::kResponse, row), 1) - at.sigma * at.eta;
  }
  return at;
}

Conditional law_of(const Family& family, const Component& component, double eta, double trials) {
  Conditional law{.eta = eta, .sigma = component.sigma, .trials = trials};
  std::ranges::transform(family.traits.shapes, law.shapes.begin(), [&](const ShapeParameter& own) {
    return own.value_in(component).value_or(0);
  });
  return law;
}

std::size_t number_of(const Family& family) {
  return static_cast<std::size_t>(std::ranges::find(families(), &family_named(family.traits.name)) -
                                  families().begin());
}

std::vector<std::string_view> family_names() {
  std::vector<std::string_view> names;
  for (const Family* family : families()) {
    names.push_back(family->traits.name);
  }
  return names;
}

const Family& family_named(std::string_view name) {
  for (const Family* family : families()) {
    if (family->traits.name == name) {
      return *family;
    }
  }
  throw InputError(fmt::format("[[--family]] is '{:.40}', but it must be one of {}", name,
                               fmt::join(family_names(), ", ")));
}

const Family& variant_of(const Family& named, const FamilyVariant& variant) {
  if (variant == FamilyVariant()) {
    return named;
  }
  if (variant.serial && &named != &normal_family()) {
    throw InputError(
        "[[--serial]] needs [[--family normal]], since no other noise is a sum of a lasting part "
        "and an independent one; in another family, try [[--random]]");
  }
  static std::mutex guard;
  static std::vector<std::unique_ptr<Family>> made;
  const std::scoped_lock lock(guard);
  for (const std::unique_ptr<Family>& family : made) {
    if (family->traits.name == named.traits.name && family->traits.variant == variant) {
      return *family;
    }
  }
  if (std::unique_ptr<Family> family = named.make_variant(variant)) {
    return *made.emplace_back(std::move(family));
  }
  throw InputError(
      variant.zero_inflated && named.traits.domain != Domain::kCounts
          ? "[[--zero-inflated]] needs a family of counts; for amounts with zeros, use "
            "[[--point-mass 0]]"
      : variant.censored ? "Surv(time, event) needs [[--family weibull]] or [[--family lognormal]]"
      : variant.scale != kScaleOfShares
          ? "[[--scale-min]] and [[--scale-max]] need [[--family beta]], and must be finite and in "
            "that order"
          : "[[--levels]] must be the few levels of an ordinal family");
}

const Family& family_of(const Specification& specification) {
  return variant_of(family_named(specification.family),
                    {.zero_inflated = specification.zero_inflated,
                     .censored = has_survival_response(specification.formula),
                     .levels = values_of_levels(specification.levels),
                     .serial = !specification.serial.empty(),
                     .scale = scale_of(specification)});
}

bool has_survival_response(std::string_view formula) {
  constexpr std::string_view kCall = "Surv";
  const auto from_next_word = [](std::string_view text) {
    return text.substr(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  };
  formula = from_next_word(formula);
  return formula.starts_with(kCall) &&
         from_next_word(formula.substr(kCall.size())).starts_with('(');
}

}  // namespace wmlr

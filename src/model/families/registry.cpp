#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "model/families/family.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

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

Conditional law_at(const Family& family, const ClassRows& rows, std::size_t row) {
  Conditional at{.eta = rows.index[row],
                 .trials = family.has_trials() ? *rows.outcome(Outcome::kTrials, row) : 1,
                 .censored = family.has_events() && *rows.outcome(Outcome::kTrials, row) == 0};
  const std::vector<ShapeParameter>& shapes = family.traits.shapes;
  for (std::size_t s = 0; s < shapes.size(); ++s) {
    at.shapes[s] =
        unlinked(shapes[s].link, rows.parameters[family.own_parameters() - shapes.size() + s]);
  }
  if (family.traits.has_sigma) {
    at.sigma = std::exp(rows.parameters[0] +
                        (rows.log_sigma_shifts != nullptr ? rows.log_sigma_shifts[row] : 0));
    at.eta = family.working_response(*rows.outcome(Outcome::kResponse, row), 1) - at.sigma * at.eta;
  }
  return at;
}

Conditional law_of(const Family& family, const Component& component, double eta, double trials,
                   std::optional<double> log_sigma) {
  Conditional law{
      .eta = eta, .sigma = log_sigma ? std::exp(*log_sigma) : component.sigma, .trials = trials};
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
                         : "[[--levels]] needs [[--family ordinal-probit]] or [[--family "
                           "ordinal-logit]]");
}

const Family& family_of(const Specification& specification) {
  return variant_of(family_named(specification.family),
                    {.zero_inflated = specification.zero_inflated});
}

}  // namespace wmlr

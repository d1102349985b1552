#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/families/family.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

std::span<const Family* const> families() {
  static const std::array all = {
      &normal_family(),  &t_family(),        &gamma_family(),
      &poisson_family(), &binomial_family(), &negative_binomial_family(),
  };
  return all;
}

Conditional law_at(const Family& family, const ClassRows& rows, std::size_t row) {
  Conditional at{.eta = rows.index[row],
                 .trials = family.has_trials() ? *rows.outcome(Outcome::kTrials, row) : 1};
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
    return (component.*own.value).value_or(0);
  });
  return law;
}

std::size_t number_of(const Family& family) {
  return static_cast<std::size_t>(std::ranges::find(families(), &family) - families().begin());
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

}  // namespace wmlr

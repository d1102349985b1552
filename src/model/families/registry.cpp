#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/families/family.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

std::span<const Family* const> families() {
  static const std::array all = {
      &normal_family(),  &rated_normal_family(), &t_family(),
      &poisson_family(), &binomial_family(),     &negative_binomial_family(),
  };
  return all;
}

Conditional standard_conditional(const Family& family, const ClassRows& rows, std::size_t row) {
  return {.eta = family.traits.has_scale ? 0 : rows.index[row],
          .shape = family.traits.shape ? std::exp(rows.parameters[family.own_parameters() - 1]) : 0,
          .trials = family.has_trials() ? *rows.outcome(Outcome::kTrials, row) : 1};
}

std::size_t number_of(const Family& family) {
  return static_cast<std::size_t>(std::ranges::find(families(), &family) - families().begin());
}

std::vector<std::string_view> family_names() {
  std::vector<std::string_view> names;
  for (const Family* family : families()) {
    if (!family->traits.name.empty()) {
      names.push_back(family->traits.name);
    }
  }
  return names;
}

const Family& family_named(std::string_view name) {
  for (const Family* family : families()) {
    if (!name.empty() && family->traits.name == name) {
      return *family;
    }
  }
  throw InputError(fmt::format("--family is '{:.40}', but it must be one of {}", name,
                               fmt::join(family_names(), ", ")));
}

}  // namespace wmlr

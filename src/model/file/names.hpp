// The names that enumerations have in flags and in model files.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "wmlr/error.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

template <typename Enum, std::size_t kCount>
struct EnumNames {
  std::string_view what;
  std::array<std::string_view, kCount> names;  // In the order of the enumerators.

  std::string_view name(Enum value) const { return names.at(static_cast<std::size_t>(value)); }

  Enum parse(std::string_view text) const {
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) {
      throw InputError(fmt::format("{} is '{:.40}', but it must be one of {}", what, text,
                                   fmt::join(names, ", ")));
    }
    return static_cast<Enum>(found - names.begin());
  }
};

inline constexpr EnumNames<Method, 5> kMethodNames{"method",
                                                   {"auto", "wmlr", "em", "gem", "wmlr-paper"}};
inline constexpr EnumNames<Covariance, 7> kCovarianceNames{
    "covariance", {"observed", "sandwich", "none", "bootstrap", "adjusted", "robust", "auto"}};
inline constexpr EnumNames<Criterion, 5> kCriterionNames{
    "criterion", {"score", "bic", "aic", "icl", "bootstrap"}};
inline constexpr EnumNames<Objective, 2> kObjectiveNames{"objective",
                                                         {"likelihood", "wasserstein"}};
inline constexpr EnumNames<GroupScope, 3> kGroupScopeNames{"group_scope",
                                                           {"global", "local", "site"}};
inline constexpr EnumNames<RandomCovariance, 3> kRandomCovarianceNames{
    "random_covariance", {"each", "common", "proportional"}};

constexpr const auto& names_of(RandomCovariance /*value*/) { return kRandomCovarianceNames; }
constexpr const auto& names_of(Method /*value*/) { return kMethodNames; }
constexpr const auto& names_of(Covariance /*value*/) { return kCovarianceNames; }
constexpr const auto& names_of(Criterion /*value*/) { return kCriterionNames; }
constexpr const auto& names_of(Objective /*value*/) { return kObjectiveNames; }
constexpr const auto& names_of(GroupScope /*value*/) { return kGroupScopeNames; }

}  // namespace wmlr

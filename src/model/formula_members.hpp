// Where the public structs keep what belongs to a parameter's formula. That of σ has members of its
// own, and those of the other parameters are in maps by name.
#pragma once

#include <map>
#include <string>

namespace wmlr {

inline constexpr const char* kSigmaName = "sigma";

// If the parameter has no formula, this gives an empty value. The one below adds one.
template <typename Value>
const Value& member_for(const std::string& name, const Value& of_sigma,
                        const std::map<std::string, Value>& others) {
  static const Value kNone;
  const auto found = others.find(name);
  return name == kSigmaName ? of_sigma : found != others.end() ? found->second : kNone;
}

template <typename Value>
Value& member_for(const std::string& name, Value& of_sigma, std::map<std::string, Value>& others) {
  return name == kSigmaName ? of_sigma : others[name];
}

// In a Specification.
auto& formula_for(const std::string& name, auto& holder) {
  return member_for(name, holder.sigma_formula, holder.parameter_formulas);
}

// In a Model or a SampledRow.
auto& terms_for(const std::string& name, auto& holder) {
  return member_for(name, holder.sigma_terms, holder.parameter_terms);
}

// In a Component or its Uncertainty.
auto& coefficients_for(const std::string& name, auto& holder) {
  return member_for(name, holder.sigma_coefficients, holder.parameter_coefficients);
}

// The option that gives the formula, as a message marks it.
inline const char* formula_flag(const std::string& name) {
  return name == kSigmaName ? "[[--sigma-formula]]" : "[[--parameter-formula]]";
}

}  // namespace wmlr

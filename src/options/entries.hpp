// How a member of a struct becomes an entry in a table of options.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <type_traits>

#include "model/names.hpp"
#include "options/options.hpp"

namespace wmlr::entries {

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

inline Option toggle(const char* flag, const char* help, bool& member) {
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

inline void add_section(std::vector<Option>& table, std::string_view heading,
                        std::initializer_list<Option> options) {
  for (const Option& option : options) {
    table.emplace_back(option).section = heading;
  }
}

}  // namespace wmlr::entries

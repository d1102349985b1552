// Tests match messages by their codes and facts. Only a few look at the wording.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/wording.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// A misspelt code would pass every test of its absence.
inline std::string known_code(const std::string& code) {
  if (!wordings().contains(code)) {
    throw std::invalid_argument("there is no message with the code " + code);
  }
  return code;
}

// NOLINTBEGIN(readability-identifier-naming): they are named as gmock's matchers are.
inline testing::Matcher<Message> HasCode(const std::string& code) {
  return testing::AllOf(testing::Field("code", &Message::code, known_code(code)),
                        testing::Truly(can_word));
}

inline testing::Matcher<Message> Says(const std::string& part) {
  return testing::ResultOf([](const Message& message) { return to_string(message); },
                           testing::HasSubstr(part));
}
// NOLINTEND(readability-identifier-naming)

inline testing::AssertionResult warns(const Model& model, const testing::Matcher<Message>& wanted) {
  return testing::AssertionResult(testing::Value(model.warnings, testing::Contains(wanted)))
         << "the warnings are " << testing::PrintToString(model.warnings);
}

// Whether there is such a warning, of this component and term where they are given.
inline testing::AssertionResult warns(const Model& model, const char* code,
                                      std::size_t component = 0, const std::string& term = "") {
  return warns(
      model, testing::AllOf(HasCode(code), testing::Truly([&](const Message& message) {
                              return (component == 0 || message.component == component) &&
                                     (term.empty() || std::ranges::count(message.terms, term) > 0);
                            })));
}

// The first warning with the code, which there must be.
inline Message warning_of(const Model& model, const std::string& code) {
  const auto found = std::ranges::find(model.warnings, code, &Message::code);
  if (found == model.warnings.end()) {
    throw std::out_of_range(code + " is not among " + testing::PrintToString(model.warnings));
  }
  return *found;
}

}  // namespace wmlr

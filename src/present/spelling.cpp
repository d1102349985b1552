#include "present/spelling.hpp"

#include <algorithm>
#include <cctype>

#include "model/options/options.hpp"

namespace wmlr {
namespace {

// The word or quotation that the text starts with, or else its first character.
std::string_view first_token(std::string_view text) {
  if (text.starts_with('\'') || text.starts_with('`')) {
    const std::size_t close = text.find(text[0], 1);
    return text.substr(0, close == std::string_view::npos ? 1 : close + 1);
  }
  const auto in_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '-' || c == '_' || c == '/' || c == '\'';
  };
  const auto length = std::ranges::find_if_not(text, in_word) - text.begin();
  return text.substr(0, std::max<std::size_t>(length, 1));
}

// The token as a literal, if it is a value of the option and not the next word of the sentence.
std::string as_value(const Option& option, std::string_view token) {
  if (std::ranges::count(option.choices, token) > 0) {
    return "'" + std::string(token) + "'";
  }
  const bool literal = token.find_first_of("'0123456789") == (token.starts_with('-') ? 1 : 0);
  return literal && !option.placeholder.empty() ? std::string(token) : "";
}

}  // namespace

std::string with_keywords(std::string_view message,
                          const std::map<std::string, std::string>& renamed) {
  FitSettings settings;
  CsvFormat format;
  PredictOptions scoring;
  CurveOptions curves;
  std::vector<Option> options = options_of(settings);
  std::ranges::move(options_of(format), std::back_inserter(options));
  std::ranges::move(options_of(scoring), std::back_inserter(options));
  std::ranges::move(options_of(curves), std::back_inserter(options));

  std::string text;
  while (!message.empty()) {
    const std::string_view token = first_token(message);
    message.remove_prefix(token.size());
    const auto option = std::ranges::find(options, token, &Option::flag);
    if (option == options.end()) {
      text += token;
      continue;
    }
    const auto other = renamed.find(option->keyword());
    text += other == renamed.end() ? option->keyword() : other->second;
    const std::string_view next = message.starts_with(' ') ? first_token(message.substr(1)) : "";
    if (const std::string value = as_value(*option, next); !value.empty()) {
      text += "=" + value;
      message.remove_prefix(1 + next.size());
    }
  }
  return text;
}

}  // namespace wmlr

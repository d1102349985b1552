#include "wmlr/message.hpp"

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <ostream>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kMostTermsNamed = 6;

// The option in "--family t" or "-k", if the text is one.
std::optional<NamedOption> marked_option(std::string_view text) {
  const std::string_view flag = text.substr(0, text.find(' '));
  const bool is_short = flag.size() == 2 && flag[1] >= 'a' && flag[1] <= 'z';
  if (!is_short && !(flag.starts_with("--") && flag.size() > 2)) {
    return std::nullopt;
  }
  NamedOption option{std::string(flag.substr(is_short ? 1 : 2)),
                     std::string(text.substr(std::min(flag.size() + 1, text.size())))};
  std::ranges::replace(option.name, '-', '_');
  return option;
}

// Replaces each [[--flag]] and [[--flag value]]. All other text stays as it is.
std::string with_options_styled(std::string_view text, const OptionStyle& style) {
  std::string styled;
  for (std::size_t open = 0; (open = text.find("[[-")) != std::string_view::npos;) {
    // A value in quotes is the user's own text, and may hold brackets.
    std::size_t close = text.find("]]", open);
    if (text.find(" '", open) < close &&
        (close = text.find("']]", open)) != std::string_view::npos) {
      ++close;
    }
    const auto option = close == std::string_view::npos
                            ? std::nullopt
                            : marked_option(text.substr(open + 2, close - open - 2));
    styled += text.substr(0, open);
    styled += option ? style(*option) : "[[";
    text.remove_prefix((option ? close : open) + 2);
  }
  return styled += text;
}

// Throws fmt::format_error if the message lacks a value that its wording needs.
std::string fill_in(std::string_view wording, const Message& message, const OptionStyle& style) {
  std::vector<std::string> terms;
  for (const std::string& term : message.terms) {
    terms.push_back("'" + printable(term) + "'");
  }
  std::vector<std::string> remedies(message.remedy.size());
  std::ranges::transform(message.remedy, remedies.begin(), style);

  const auto count = message.values.find("count");
  const bool one = count == message.values.end() ? terms.size() == 1 : count->second < 1.5;

  fmt::dynamic_format_arg_store<fmt::format_context> facts;
  const auto add = [&facts](const char* name, const auto& value) {
    facts.push_back(fmt::arg(name, value));
  };
  add("component", message.component);
  add("detail", with_options_styled(message.detail, style));
  add("term", terms.empty() ? "" : terms.front());
  add("other", terms.empty() ? "" : terms.back());
  if (terms.size() > kMostTermsNamed) {
    terms[kMostTermsNamed - 1] = fmt::format("and {} more", terms.size() - kMostTermsNamed + 1);
    terms.resize(kMostTermsNamed);
  }
  add("terms", fmt::format("{}", fmt::join(terms, ", ")));
  add("where", message.place.empty() ? "" : message.place + ": ");
  add("at", message.place.empty() ? "" : " (" + message.place + ")");
  add("remedy", fmt::format("{}", fmt::join(remedies, " or ")));
  add("s", one ? "" : "s");
  add("have", one ? "has" : "have");
  for (const auto& [name, value] : message.values) {
    add(name.c_str(), value);
  }
  std::string format = with_options_styled(wording, style);
  if (const std::size_t bar = format.find('|'); bar != std::string::npos) {
    format.erase(bar, remedies.empty() ? std::string::npos : 1);
  }
  return fmt::vformat(format, facts);
}

std::optional<std::string> worded(const Message& message, const OptionStyle& style) {
  const auto wording = wordings().find(message.code);
  try {
    return wording == wordings().end() ? std::optional<std::string>()
                                       : fill_in(wording->second, message, style);
  } catch (const fmt::format_error&) {
    return std::nullopt;
  }
}

struct Literals {
  std::string yes;
  std::string nothing;
  std::string list_opens;
  std::string list_closes;
};

std::string argument_in(const Literals& language, const NamedOption& option) {
  const auto literal = [&](const std::string& value) {
    const bool is_literal = value.starts_with('\'') || parse_number(value, '.');
    return option.switched_on ? language.yes : is_literal ? value : "'" + value + "'";
  };
  if (option.each.empty()) {
    const bool only_named = option.value.empty() && !option.switched_on;
    return only_named ? option.name : option.name + '=' + literal(option.value);
  }
  std::vector<std::string> items;
  for (const std::string& value : option.each) {
    items.push_back(value.empty() ? language.nothing : literal(value));
  }
  return fmt::format("{}={}{}{}", option.name, language.list_opens, fmt::join(items, ", "),
                     language.list_closes);
}

}  // namespace

std::string as_flag(const NamedOption& option) {
  std::string flag = (option.name.size() == 1 ? "-" : "--") + option.name;
  std::ranges::replace(flag, '_', '-');
  if (option.each.empty()) {
    return option.value.empty() ? flag : flag + ' ' + option.value;
  }
  std::vector<std::string> flags;
  for (const std::string& value : option.each) {
    flags.push_back(option.switched_on ? flag + (value.empty() ? "=no" : "=yes")
                                       : flag + ' ' + (value.empty() ? "''" : value));
  }
  return fmt::format("{}", fmt::join(flags, " "));
}

std::string as_argument(const NamedOption& option) {
  return argument_in({"True", "None", "[", "]"}, option);
}

std::string as_r_argument(const NamedOption& option) {
  return argument_in({"TRUE", "NULL", "list(", ")"}, option);
}

std::string as_mark(const NamedOption& option) {
  return "[[" + as_flag(option.each.empty() ? option : NamedOption{option.name}) + "]]";
}

bool can_word(const Message& message) {
  return message.code.empty() || worded(message, as_flag).has_value();
}

std::string to_string(const Message& message, const OptionStyle& style) {
  return (message.response.empty() ? "" : "in the response " + quote(message.response) + ", ") +
         worded(message, style).value_or(with_options_styled(message.detail, style));
}

std::vector<std::string> sentences(const std::vector<Message>& messages, const OptionStyle& style) {
  std::vector<std::string> texts(messages.size());
  std::ranges::transform(messages, texts.begin(),
                         [&style](const Message& message) { return to_string(message, style); });
  return texts;
}

Message::operator std::string() const { return to_string(*this); }

std::ostream& operator<<(std::ostream& stream, const Message& message) {
  return stream << to_string(message);
}

Error::Error(const Message& message)
    : std::runtime_error(to_string(message)), message_(std::make_shared<Message>(message)) {}

}  // namespace wmlr

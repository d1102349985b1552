// What the library has to tell a user, as data: a warning, an error, or why a solver stopped.
#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace wmlr {

/// An option by its name as an argument, as {"equal_sigma"} or {"family", "t"}.
struct NamedOption {
  std::string name;
  std::string value = {};
  bool switched_on = false;  ///< A switch that a call turns on, where a sentence only names it.

  /// In place of `value`, one for each of several responses. An empty one skips its response.
  std::vector<std::string> each = {};

  bool operator==(const NamedOption&) const = default;
};

/// What a message is about. Each code fills only the members that it needs.
struct MessageFacts {
  std::size_t component = 0;            ///< From 1, as in the summary; 0 if it is of no one class.
  std::vector<std::string> terms = {};  ///< Terms, columns or levels.
  std::string place = {};               ///< The file and its lines, or the table and its rows.
  std::map<std::string, double> values = {};
  std::vector<NamedOption> remedy = {};  ///< Options of which any one may help.
  std::string detail = {};               ///< Free text, which names options as [[--family t]].

  std::string response = {};  ///< In a model of several responses, if it is about one of them.

  bool operator==(const MessageFacts&) const = default;
};

struct Message : MessageFacts {
  /// One of the stable names in docs/command.md. It is empty for a bare sentence, such as most
  /// errors are, and the warnings in a file from an earlier release.
  std::string code;

  Message() = default;
  Message(std::string name, MessageFacts facts)
      : MessageFacts(std::move(facts)), code(std::move(name)) {}
  // NOLINTBEGIN(google-explicit-constructor): a message may stand for its sentence.
  Message(std::string sentence) { detail = std::move(sentence); }
  Message(const char* sentence) { detail = sentence; }
  operator std::string() const;  ///< The same as to_string().
                                 // NOLINTEND(google-explicit-constructor)

  bool operator==(const Message&) const = default;
};

/// How a front end writes an option.
using OptionStyle = std::function<std::string(const NamedOption&)>;

std::string as_flag(const NamedOption& option);        ///< --family t
std::string as_argument(const NamedOption& option);    ///< family='t'
std::string as_r_argument(const NamedOption& option);  ///< The same, but with TRUE and list().
std::string as_mark(const NamedOption& option);        ///< [[--family t]], for another's detail.

/// The sentence for a user.
std::string to_string(const Message& message, const OptionStyle& style = as_flag);
std::ostream& operator<<(std::ostream& stream, const Message& message);

}  // namespace wmlr

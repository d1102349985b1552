// The words of a formula, read one at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wmlr {

struct Token {
  enum class Kind : std::uint8_t { kEnd, kName, kNumber, kText, kSymbol };
  Kind kind = Kind::kEnd;
  std::string text;  // Without backticks or quotes. Python's ** is ^.
  double number = 0;
  std::size_t offset = 0;

  std::string printed() const;  // As R would print it.
};

class Tokens {
 public:
  // `role` is what messages call the text, such as "[[--shared]]".
  Tokens(std::string_view text, std::string_view role);

  const Token& peek() const { return next_; }
  Token take();
  bool at(char symbol) const { return at({&symbol, 1}); }
  bool at(std::string_view symbol) const;
  bool at_any(std::initializer_list<std::string_view> symbols) const;
  bool at_comparison() const { return at_any({"<", ">", "<=", ">=", "==", "!="}); }
  bool accept(char symbol);
  void expect(char symbol);
  bool accept_word(std::string_view name);
  std::optional<std::string> take_keyword();   // The `df =` of an argument, if it has one.
  void accept_keyword(std::string_view name);  // The same, where only this one may be.
  Token take_label();                          // A level: text, a number, TRUE or FALSE.

  // Throws InputError, which points at the next token.
  [[noreturn]] void fail(const std::string& problem) const;

  bool is_nested() const { return depth_ > 0; }

  // Holds one level of nesting while it lives, so that recursion has a bound.
  class Nested {
   public:
    explicit Nested(Tokens& tokens);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --tokens_.depth_; }

   private:
    Tokens& tokens_;
  };

 private:
  void advance();
  void read_quoted(char mark);

  std::string_view text_;
  std::string_view role_;
  std::size_t position_ = 0;
  std::size_t depth_ = 0;
  Token next_;
};

// A column's name as a formula must write it: in backticks unless it is plain.
std::string formula_name(std::string_view column);

}  // namespace wmlr

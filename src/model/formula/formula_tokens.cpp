#include "model/formula/formula_tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/cells.hpp"
#include "base/limits.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_byte(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool starts_number(std::string_view text) {
  return is_digit(text[0]) || (text.size() > 1 && text[0] == '.' && is_digit(text[1]));
}

std::size_t symbol_length(std::string_view text) {
  constexpr std::array<std::string_view, 6> kLong = {"**", "<=", ">=", "==", "!=", "%in%"};
  const auto* found = std::ranges::find_if(kLong, [&](auto one) { return text.starts_with(one); });
  return found == kLong.end() ? 1 : found->size();
}

std::string between_marks(std::string_view text, char mark) {
  std::string marked{mark};
  for (const char c : text) {
    marked += c == mark || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return marked + mark;
}

}  // namespace

std::string Token::printed() const {
  return kind == Kind::kText     ? between_marks(text, '"')
         : kind == Kind::kNumber ? number_label(number)
                                 : text;
}

Tokens::Tokens(std::string_view text, std::string_view role) : text_(text), role_(role) {
  if (text.size() > kMaxFormulaBytes) {
    throw InputError(
        fmt::format("{} is longer than the limit of {} bytes", role, kMaxFormulaBytes));
  }
  if (!is_utf8(text)) {
    throw InputError(fmt::format("{} is not UTF-8 text", role));
  }
  advance();
}

Token Tokens::take() {
  Token token = std::move(next_);
  advance();
  return token;
}

bool Tokens::at(std::string_view symbol) const {
  return next_.kind == Token::Kind::kSymbol && next_.text == symbol;
}

bool Tokens::at_any(std::initializer_list<std::string_view> symbols) const {
  return std::ranges::any_of(symbols, [this](std::string_view symbol) { return at(symbol); });
}

bool Tokens::accept(char symbol) {
  if (!at(symbol)) {
    return false;
  }
  advance();
  return true;
}

void Tokens::expect(char symbol) {
  if (!accept(symbol)) {
    fail(fmt::format("expected '{}'{}", symbol,
                     next_.kind == Token::Kind::kName
                         ? "; a name with spaces needs backticks, as in `body mass`"
                         : ""));
  }
}

bool Tokens::accept_word(std::string_view name) {
  if (next_.kind != Token::Kind::kName || next_.text != name) {
    return false;
  }
  advance();
  return true;
}

std::optional<std::string> Tokens::take_keyword() {
  Tokens ahead = *this;
  const Token keyword = ahead.take();
  if (keyword.kind != Token::Kind::kName || !ahead.accept('=')) {
    return std::nullopt;
  }
  *this = ahead;
  return keyword.text;
}

void Tokens::accept_keyword(std::string_view name) {
  if (const std::optional<std::string> keyword = take_keyword(); keyword && keyword != name) {
    fail(fmt::format("the argument is called {}, not {}", name, quote(*keyword)));
  }
}

Token Tokens::take_label() {
  if (next_.kind == Token::Kind::kNumber) {
    next_.text = next_.printed();
  } else if (next_.kind != Token::Kind::kText && !truth_value(next_.text)) {
    fail("expected a level in quotes");
  }
  return take();
}

void Tokens::fail(const std::string& problem) const {
  const std::string_view rest = text_.substr(next_.offset);
  throw InputError(fmt::format("{} {}, at {}: {}", role_, quote(text_),
                               rest.empty() ? "its end" : quote(rest), problem));
}

void Tokens::advance() {
  position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
  next_ = {Token::Kind::kEnd, {}, 0, position_};
  const std::string_view rest = text_.substr(position_);
  if (rest.empty()) {
    return;
  }
  if (rest[0] == '`' || rest[0] == '"' || rest[0] == '\'') {
    read_quoted(rest[0]);
    return;
  }
  std::size_t length = 1;
  if (starts_number(rest)) {
    next_.kind = Token::Kind::kNumber;
    length = scan_number(rest.data(), rest.data() + rest.size(), '.', next_.number) - rest.data();
    if (length < rest.size() && is_name_byte(rest[length])) {
      fail("a name that starts with a digit needs backticks, as in `2nd`");
    }
    if (!std::isfinite(next_.number)) {
      fail("the number is too large");
    }
  } else if (is_name_byte(rest[0])) {
    const std::size_t package = rest.starts_with("splines::") ? rest.find(':') + 2 : 0;
    length = std::find_if_not(rest.begin() + package, rest.end(), is_name_byte) - rest.begin();
    next_.kind = rest.substr(0, length) == "." ? Token::Kind::kSymbol : Token::Kind::kName;
  } else {
    next_.kind = Token::Kind::kSymbol;
    length = symbol_length(rest);
  }
  next_.text = rest.starts_with("**") ? "^" : rest.substr(0, length);
  position_ += length;
}

void Tokens::read_quoted(char mark) {
  next_.kind = mark == '`' ? Token::Kind::kName : Token::Kind::kText;
  for (++position_; position_ < text_.size() && text_[position_] != mark; ++position_) {
    const std::string_view pair = text_.substr(position_, 2);
    position_ += pair == std::string{'\\', mark} || pair == "\\\\" ? 1 : 0;
    next_.text += text_[position_];
  }
  if (position_++ == text_.size()) {
    fail(mark == '`' ? "the backtick is never closed" : "the quote is never closed");
  }
  if (next_.text.empty()) {
    fail("the name is empty");
  }
}

Tokens::Nested::Nested(Tokens& tokens) : tokens_(tokens) {
  if (++tokens.depth_ > kMaxFormulaNesting) {
    tokens.fail(fmt::format("the nesting is deeper than the limit of {}", kMaxFormulaNesting));
  }
}

std::string formula_name(std::string_view column) {
  if (!column.empty() && column != "." && !starts_number(column) &&
      std::ranges::all_of(column, is_name_byte)) {
    return std::string(column);
  }
  return between_marks(column, '`');
}

}  // namespace wmlr

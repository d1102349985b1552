#include "formula/formula_tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "design/cells.hpp"
#include "design/limits.hpp"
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

}  // namespace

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

bool Tokens::at(char symbol) const {
  return next_.kind == Token::Kind::kSymbol && next_.text[0] == symbol;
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
  if (rest[0] == '`') {
    read_backticks();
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
    length = std::ranges::find_if_not(rest, is_name_byte) - rest.begin();
    next_.kind = rest.substr(0, length) == "." ? Token::Kind::kSymbol : Token::Kind::kName;
  } else {
    next_.kind = Token::Kind::kSymbol;
  }
  next_.text = rest.substr(0, length);
  position_ += length;
}

void Tokens::read_backticks() {
  next_.kind = Token::Kind::kName;
  for (++position_; position_ < text_.size() && text_[position_] != '`'; ++position_) {
    const std::string_view pair = text_.substr(position_, 2);
    position_ += pair == "\\`" || pair == "\\\\" ? 1 : 0;
    next_.text += text_[position_];
  }
  if (position_++ == text_.size()) {
    fail("the backtick is never closed");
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
  std::string name = "`";
  for (const char c : column) {
    name += c == '`' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return name + '`';
}

}  // namespace wmlr

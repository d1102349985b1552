#include "model/formula/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "base/limits.hpp"
#include "model/formula/arithmetic.hpp"

namespace wmlr {
namespace {

// Variables handled while expanding. A short formula can ask for exponential work.
constexpr std::size_t kExpansionBudget = 2'000'000;

struct OrderedTerms {
  std::vector<Term> list;
  std::set<Term> members;
};

// The next token opens a call of this function, whose name and bracket are then taken.
bool accept_call(Tokens& tokens, std::string_view function) {
  Tokens ahead = tokens;
  if (!ahead.accept_word(function) || !ahead.accept('(')) {
    return false;
  }
  tokens = ahead;
  return true;
}

Variable parse_argument(Tokens& tokens) {
  Variable variable = parse_arithmetic(tokens);
  if (variable.columns.empty()) {
    tokens.fail("'" + variable.name + "' uses no column");
  }
  return variable.program.size() == 1 ? column_variable(variable.columns[0]) : variable;
}

Response parse_counts(Tokens& tokens) {
  Variable successes = parse_argument(tokens);
  tokens.expect(',');
  const Variable failures = parse_argument(tokens);
  tokens.expect(')');
  // Where the failures are n - s, new rows need n alone.
  const std::string& first = failures.columns[0];
  Variable trials = failures.name == formula_name(first) + " - " + formula_text(successes) &&
                            successes.kind == Variable::Kind::kColumn
                        ? column_variable(first)
                        : sum_of({successes, failures});
  return {std::move(successes), std::move(trials)};
}

Response parse_survival(Tokens& tokens) {
  const auto require = [&tokens](char symbol) {
    if (!tokens.accept(symbol)) {
      tokens.fail("Surv() takes a time and whether its event was seen, as in Surv(time, event)");
    }
  };
  tokens.accept_keyword("time");
  Response response{parse_argument(tokens)};
  require(',');
  tokens.accept_keyword("event");
  response.event = parse_argument(tokens);
  require(')');
  return response;
}

// From loose to tight, the operators are + and -, then * and /, then : and %in%, then ^.
// NOLINTBEGIN(misc-no-recursion): Tokens::Nested bounds the depth
class TermParser {
 public:
  TermParser(Tokens& tokens, const std::vector<std::string>& dot_columns, Variables& variables)
      : tokens_(tokens), dot_columns_(dot_columns), variables_(variables) {}

  TermSum parse() {
    result_.terms = sum().list;
    if (tokens_.peek().kind == Token::Kind::kName) {
      tokens_.expect('+');
    }
    refuse_comparison();
    if (tokens_.at('|')) {
      tokens_.fail(
          "name groups with [[--group]], random effects as in + (1 | id), and the predictors of a "
          "class with [[--class-formula]]");
    }
    if (tokens_.peek().kind != Token::Kind::kEnd) {
      tokens_.fail("expected '+' or the end; a name with odd characters needs backticks");
    }
    std::ranges::stable_sort(result_.terms, {}, [](const Term& term) { return term.size(); });
    return std::move(result_);
  }

 private:
  void refuse_comparison() const {
    if (tokens_.at_comparison()) {
      tokens_.fail("a comparison goes inside I(), as in I(x > 10)");
    }
  }

  OrderedTerms sum() {
    OrderedTerms terms;
    do {
      tokens_.accept('+');
      if (tokens_.accept('-')) {
        adding_ = !adding_;
        remove(terms, summand());
        adding_ = !adding_;
      } else {
        add_all(terms, summand());
      }
    } while (tokens_.at('+') || tokens_.at('-'));
    return terms;
  }

  OrderedTerms summand() {
    if (adding_ && !tokens_.is_nested() && accept_call(tokens_, "offset")) {
      result_.offsets.push_back(parse_argument(tokens_));
      tokens_.expect(')');
      return {};
    }
    if (tokens_.peek().kind != Token::Kind::kNumber) {
      return crossing();
    }
    const double number = tokens_.peek().number;
    if (number != 0 && number != 1) {
      tokens_.fail("the only numbers among terms are 0 and 1; put arithmetic inside I()");
    }
    tokens_.take();
    result_.intercept = (number == 1) == adding_;
    return {};
  }

  OrderedTerms crossing() {
    OrderedTerms left = interaction();
    while (tokens_.at('*') || tokens_.at('/')) {
      const bool nests = tokens_.take().text == "/";
      const OrderedTerms right = interaction();
      const OrderedTerms both = multiply(nests ? nest_of(left) : left, right);
      add_all(left, nests ? OrderedTerms() : right);
      add_all(left, both);
    }
    return left;
  }

  // (a + b)/c is a + b + a:b:c.
  OrderedTerms nest_of(const OrderedTerms& terms) {
    OrderedTerms product{{Term()}, {}};
    for (const Term& term : terms.list) {
      product = multiply(product, {{term}, {}});
    }
    result_.nests.push_back(product.list[0]);
    return product;
  }

  OrderedTerms interaction() {
    OrderedTerms left = power();
    while (tokens_.at(':') || tokens_.at("%in%")) {
      tokens_.take();
      left = multiply(left, power());
    }
    return left;
  }

  OrderedTerms power() {
    const bool lone_variable = tokens_.peek().kind == Token::Kind::kName;
    OrderedTerms base = atom();
    if (!tokens_.at('^')) {
      return base;
    }
    if (lone_variable) {
      tokens_.fail("a power of a column is written I(x^2)");  // R silently reads x^2 as x.
    }
    tokens_.take();
    const double degree = tokens_.peek().number;
    if (degree < 1 || degree != std::floor(degree)) {
      tokens_.fail("expected a whole number of 1 or more");
    }
    tokens_.take();
    const auto factors = static_cast<std::size_t>(std::min<double>(degree, kMaxTerms));
    OrderedTerms terms = base;
    for (std::size_t done = 1; done < std::min(factors, base.list.size()); ++done) {
      terms = multiply(base, terms);
    }
    return terms;
  }

  OrderedTerms atom() {
    OrderedTerms terms;
    if (tokens_.accept('(')) {
      const Tokens::Nested nested(tokens_);
      terms = sum();
      if (tokens_.at('|')) {
        tokens_.fail(
            "random effects must be added to the main formula on their own, as in y ~ t + (1 | "
            "id)");
      }
      refuse_comparison();
      tokens_.expect(')');
    } else if (accept_call(tokens_, "offset")) {
      tokens_.fail("offset() must be added on its own, outside any brackets");
    } else if (tokens_.accept('.')) {
      result_.has_dot = true;
      for (const std::string& column : dot_columns_) {
        add(terms, {variables_.add(column_variable(column))});
      }
    } else if (tokens_.peek().kind == Token::Kind::kName) {
      add(terms, {variables_.add(parse_variable(tokens_))});
    } else {
      tokens_.fail("expected a term");
    }
    return terms;
  }

  OrderedTerms multiply(const OrderedTerms& left, const OrderedTerms& right) {
    OrderedTerms products;
    for (const Term& a : left.list) {
      for (const Term& b : right.list) {
        Term product;
        std::ranges::set_union(a, b, std::back_inserter(product));
        add(products, product);
      }
    }
    return products;
  }

  void add(OrderedTerms& terms, const Term& term) {
    spend(term.size());
    if (terms.members.insert(term).second) {
      terms.list.push_back(term);
    }
    // Room for terms that a later "-" removes. The exact limit is on the design's columns.
    if (terms.list.size() > 2 * kMaxTerms) {
      tokens_.fail(fmt::format("it expands past the limit of {} terms", kMaxTerms));
    }
  }

  void add_all(OrderedTerms& terms, const OrderedTerms& more) {
    for (const Term& term : more.list) {
      add(terms, term);
    }
  }

  void remove(OrderedTerms& terms, const OrderedTerms& unwanted) {
    for (const Term& term : unwanted.list) {
      terms.members.erase(term);
    }
    spend(terms.list.size() / 8);
    std::erase_if(terms.list, [&](const Term& term) { return unwanted.members.contains(term); });
  }

  void spend(std::size_t work) {
    work_ += work;
    if (work_ > kExpansionBudget) {
      tokens_.fail("it repeats too many terms to expand");
    }
  }

  Tokens& tokens_;
  const std::vector<std::string>& dot_columns_;
  Variables& variables_;
  TermSum result_;
  bool adding_ = true;
  std::size_t work_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::size_t Variables::add(Variable variable) {
  const auto [entry, is_new] = index_.try_emplace({variable.kind, variable.name}, all_.size());
  if (is_new) {
    all_.push_back(std::move(variable));
  }
  return entry->second;
}

Response parse_response(Tokens& tokens) {
  if (tokens.peek().kind != Token::Kind::kName) {
    tokens.fail("expected the response, as in 'y ~ a + b'");
  }
  Response response = accept_call(tokens, "cbind")  ? parse_counts(tokens)
                      : accept_call(tokens, "Surv") ? parse_survival(tokens)
                                                    : Response{parse_variable(tokens)};
  if (response.variable.expansion && response.variable.expansion->width() > 1) {
    tokens.fail("the response must be one column");
  }
  if (tokens.peek().kind != Token::Kind::kName && !tokens.at('~')) {
    tokens.fail("expected '~' after one response, as in 'y ~ a + b' or 'I(y/n) ~ a'");
  }
  tokens.expect('~');
  return response;
}

Variable sum_of(const std::vector<Variable>& variables) {
  std::string text;
  for (const Variable& variable : variables) {
    const std::string part = formula_text(variable);
    text += (text.empty() ? "" : " + ") + (variable.logical ? "(" + part + ")" : part);
  }
  Tokens tokens(text, "the sum");
  return parse_argument(tokens);
}

TermSum parse_terms(Tokens& tokens, const std::vector<std::string>& dot_columns,
                    Variables& variables) {
  return TermParser(tokens, dot_columns, variables).parse();
}

}  // namespace wmlr

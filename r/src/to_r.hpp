// The library's values as R's: a struct is a named list, and what does not exist is NULL or NA.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cpp11/protect.hpp>
#include <cpp11/sexp.hpp>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "present/summary.hpp"
#include "present/svg.hpp"
#include "wmlr/questions.hpp"

namespace wmlr::r {

using cpp11::safe;
using cpp11::sexp;

inline sexp vector_of(SEXPTYPE type, std::size_t size) {
  return safe[Rf_allocVector](type, static_cast<R_xlen_t>(size));
}

// Defined below for each struct that R sees.
template <typename Struct>
sexp record_of(const Struct& value);

template <typename Value>
sexp to_r(const Value& value);

template <typename Value>
sexp to_r(const std::optional<Value>& value) {
  return value ? to_r(*value) : sexp(R_NilValue);
}

template <typename Value>
sexp to_r(const std::vector<Value>& values) {
  const auto size = static_cast<R_xlen_t>(values.size());
  if constexpr (std::is_convertible_v<Value, std::string_view>) {
    const sexp texts = vector_of(STRSXP, values.size());
    for (R_xlen_t i = 0; i < size; ++i) {
      SET_STRING_ELT(texts, i, safe[Rf_mkCharCE](std::string(values[i]).c_str(), CE_UTF8));
    }
    return texts;
  } else if constexpr (std::is_same_v<Value, bool>) {
    const sexp truths = vector_of(LGLSXP, values.size());
    std::copy(values.begin(), values.end(), LOGICAL(truths));
    return truths;
  } else if constexpr (std::is_arithmetic_v<Value>) {
    const sexp numbers = vector_of(REALSXP, values.size());
    std::transform(values.begin(), values.end(), REAL(numbers),
                   [](double x) { return std::isnan(x) ? NA_REAL : x; });
    return numbers;
  } else {
    const sexp list = vector_of(VECSXP, values.size());
    for (R_xlen_t i = 0; i < size; ++i) {
      SET_VECTOR_ELT(list, i, to_r(values[i]));
    }
    return list;
  }
}

template <typename Value>
sexp to_r(const Value& value) {
  if constexpr (std::is_same_v<Value, sexp>) {
    return value;
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return to_r(std::vector<Value>{value});
  } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
    return to_r(std::vector{std::string(value)});
  } else {
    return record_of(value);
  }
}

struct Entry {
  template <typename Value>
  Entry(std::string its_name, const Value& its_value)
      : name(std::move(its_name)), value(to_r(its_value)) {}

  std::string name;
  sexp value;
};

// One member of each, as a vector.
template <typename Range, typename Member>
auto each(const Range& range, Member member) {
  std::vector<std::decay_t<std::invoke_result_t<Member, decltype(*range.begin())>>> values;
  for (const auto& element : range) {
    values.push_back(std::invoke(member, element));
  }
  return values;
}

inline sexp record(const std::vector<Entry>& entries) {
  const sexp list = to_r(each(entries, &Entry::value));
  safe[Rf_setAttrib](list, R_NamesSymbol, to_r(each(entries, &Entry::name)));
  return list;
}

template <>
inline sexp record_of(const Message& message) {
  std::vector<Entry> values;
  for (const auto& [name, value] : message.values) {
    values.emplace_back(name, value);
  }
  std::vector<Entry> remedy;
  for (const NamedOption& option : message.remedy) {
    remedy.emplace_back(option.name, option.value);
  }
  return record({{"code", message.code},
                 {"text", to_string(message, as_r_argument)},
                 {"component", message.component},
                 {"terms", message.terms},
                 {"place", message.place},
                 {"values", record(values)},
                 {"remedy", record(remedy)}});
}

template <>
inline sexp record_of(const ResultTable& table) {
  std::vector<Entry> columns;
  for (const ResultColumn& column : table.columns) {
    std::visit([&](const auto& cells) { columns.emplace_back(column.name, cells); }, column.cells);
  }
  return record({{"title", table.title}, {"columns", record(columns)}, {"notes", table.notes}});
}

template <>
inline sexp record_of(const report::Fact& fact) {
  return to_r(std::vector{fact.name, fact.text});
}

template <>
inline sexp record_of(const report::Estimate& row) {
  const report::EstimateText text = row.text();
  return record(
      {{"kind", row.kind},
       {"term", row.term},
       {"shared", row.shared},
       {"cells", std::vector{text.value, text.error, text.lower, text.upper, text.p_value}}});
}

template <>
inline sexp record_of(const report::Axis& axis) {
  constexpr std::array kSpacings{"linear", "from zero", "whole", "log", "dates"};
  return record({{"label", axis.label},
                 {"spacing", kSpacings.at(static_cast<std::size_t>(axis.spacing))},
                 {"categories", axis.categories}});
}

template <>
inline sexp record_of(const report::Layer& layer) {
  constexpr std::array kMarks{"line", "dashed", "segments", "dots", "markers", "area", "trace"};
  return record({{"mark", kMarks.at(static_cast<std::size_t>(layer.mark))},
                 {"colour", layer.colour},
                 {"label", layer.label},
                 {"x", each(layer.points, &report::Point::x)},
                 {"y", each(layer.points, &report::Point::y)}});
}

template <>
inline sexp record_of(const report::Panel& panel) {
  return record({{"title", panel.title}, {"x", panel.x}, {"y", panel.y}, {"layers", panel.layers}});
}

}  // namespace wmlr::r

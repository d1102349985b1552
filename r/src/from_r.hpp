// R's values as the library's: options by name, and columns as the tables of sites.
#pragma once

#include <algorithm>
#include <cmath>
#include <cpp11/protect.hpp>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/text.hpp"
#include "model/options/options.hpp"
#include "wmlr/error.hpp"

namespace wmlr::r {

// The package's R code has made all text UTF-8, or else the library refuses it.
inline std::vector<std::string> texts_of(SEXP value) {
  std::vector<std::string> texts;
  for (R_xlen_t i = 0; Rf_isString(value) && i < Rf_xlength(value); ++i) {
    texts.emplace_back(CHAR(cpp11::safe[STRING_ELT](value, i)));
  }
  return texts;
}

inline std::string text_of(SEXP value) { return texts_of(value).at(0); }

// Empty unless they are doubles.
inline std::span<const double> numbers_of(SEXP value) {
  return Rf_isReal(value) ? std::span<const double>(cpp11::safe[REAL](value), Rf_xlength(value))
                          : std::span<const double>();
}

inline std::vector<std::string> names_of_list(SEXP list) {
  return texts_of(Rf_getAttrib(list, R_NamesSymbol));
}

inline SEXP element(SEXP list, std::string_view name) {
  const std::vector<std::string> names = names_of_list(list);
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? R_NilValue : VECTOR_ELT(list, found - names.begin());
}

inline Model model_of(SEXP json) { return model_from_json(text_of(json), "the fit"); }

inline bool is_count(double x) { return x >= 0 && x <= 0x1p53 && x == std::floor(x); }

// Each `read` sets the value, or else says what it must be.
inline const char* read(SEXP given, bool& value) {
  const bool one = Rf_isLogical(given) && Rf_xlength(given) == 1;
  value = one && LOGICAL(given)[0] != 0;
  return one ? nullptr : "TRUE or FALSE";
}

inline const char* read(SEXP given, double& value) {
  const bool one = numbers_of(given).size() == 1;
  value = one ? numbers_of(given)[0] : 0;
  return one ? nullptr : "one number";
}

inline const char* read(SEXP given, std::uint64_t& value) {
  double number = 0;
  const bool whole = read(given, number) == nullptr && is_count(number);
  value = whole ? static_cast<std::uint64_t>(number) : 0;
  return whole ? nullptr : "one whole number, 0 or more";
}

inline const char* read(SEXP given, std::vector<std::string>& value) {
  value = texts_of(given);
  return Rf_isString(given) ? nullptr : "a character vector";
}

inline const char* read(SEXP given, std::string& value) {
  const bool one = texts_of(given).size() == 1;
  value = one ? text_of(given) : "";
  return one ? nullptr : "one string";
}

inline const char* read(SEXP given, char& value) {
  std::string text;
  read(given, text);
  value = text[0];
  return text.size() == 1 ? nullptr : "one character";
}

inline const char* read(SEXP given, Model& value) {
  value = model_of(given);
  return nullptr;
}

inline const char* read(SEXP given, ComponentRange& range) {
  std::vector<double> all(numbers_of(given).begin(), numbers_of(given).end());
  std::ranges::sort(all);
  const auto apart = [](double k, double next) { return next != k + 1; };
  if (all.empty() || !is_count(all[0]) || std::ranges::adjacent_find(all, apart) != all.end()) {
    return "a whole number, or several with no gap, such as 1:4";
  }
  range.first = static_cast<std::size_t>(all[0]);
  if (all.size() > 1) {
    range.last = static_cast<std::size_t>(all.back());
  }
  return nullptr;
}

// An option that describes a response may be a list, with a value or NULL for each of several.
inline void set_option(const Option& option, SEXP given) {
  if (option.set_each && TYPEOF(given) == VECSXP) {
    const auto set_one = [given](std::size_t index, const Option& own) {
      if (SEXP value = VECTOR_ELT(given, static_cast<R_xlen_t>(index)); value != R_NilValue) {
        set_option(own, value);
      }
    };
    return option.set_each(static_cast<std::size_t>(Rf_xlength(given)), set_one);
  }
  const auto read_and_set = [&]<typename Value>(const Set<Value>& set) {
    Value value{};
    if (const char* rule = read(given, value)) {
      throw InputError(option.keyword() + " must be " + rule);
    }
    set(value);
  };
  std::visit(read_and_set, option.set);
}

// Sets each of a named list through the library's table of options. The list holds no NA.
template <typename Target>
Target configured(SEXP given) {
  Target target;
  const std::vector<Option> options = options_of(target);
  for (const std::string& name : names_of_list(given)) {
    const auto option = std::ranges::find(options, name, &Option::keyword);
    if (option == options.end()) {
      throw InputError("there is no argument " + quote(name));
    }
    set_option(*option, element(given, name));
  }
  return target;
}

// A site gets only the levels that it has, since there may be one for each group of all sites.
inline Labels labels_of(std::span<const int> codes, const std::vector<std::string>& levels) {
  Labels labels;
  std::unordered_map<int, std::int32_t> own_codes{{NA_INTEGER, -1}};
  for (const int code : codes) {
    const auto [own, is_new] = own_codes.try_emplace(code, labels.levels.size());
    if (is_new) {
      labels.levels.push_back(levels.at(code - 1));
    }
    labels.codes.push_back(own->second);
  }
  return labels;
}

// Of list(names, sizes, columns, reading), where each site is a run of the columns' rows. A column
// is doubles, which are viewed where they lie and may have the attribute dates; list(codes,
// levels); or NULL, if only its name counts.
inline std::vector<Source> sites_of(SEXP data) {
  static constexpr double kUnread = NAN;
  const std::vector<std::string> names = texts_of(element(data, "names"));
  const std::span<const double> sizes = numbers_of(element(data, "sizes"));
  const auto format = configured<CsvFormat>(element(data, "reading"));
  std::vector<Source> sites;
  for (std::size_t site = 0; site < sizes.size(); ++site) {
    sites.emplace_back(Table{names.at(site), static_cast<std::size_t>(sizes[site]), {}, format});
  }
  SEXP columns = element(data, "columns");
  R_xlen_t place = 0;
  for (const std::string& name : names_of_list(columns)) {
    SEXP cells = VECTOR_ELT(columns, place++);
    const bool coded = TYPEOF(cells) == VECSXP;
    const std::vector<std::string> levels = texts_of(coded ? element(cells, "levels") : R_NilValue);
    cells = coded ? element(cells, "codes") : cells;
    std::size_t first = 0;
    for (Source& site : sites) {
      Table& table = std::get<Table>(site);
      Column& column = table.columns.emplace_back(Column{name, Numbers{&kUnread, 0}});
      if (cells != R_NilValue && std::cmp_less(Rf_xlength(cells), first + table.rows)) {
        throw InputError("column " + quote(name) + " has too few rows");
      }
      if (coded) {
        column.cells = labels_of({cpp11::safe[INTEGER](cells) + first, table.rows}, levels);
      } else if (cells != R_NilValue) {
        column.cells = Numbers{numbers_of(cells).data() + first};
        column.dates = Rf_getAttrib(cells, cpp11::safe[Rf_install]("dates")) != R_NilValue;
      }
      first += table.rows;
    }
  }
  return sites;
}

}  // namespace wmlr::r

#include "data/table/column_type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/cell_error.hpp"
#include "base/dates.hpp"
#include "base/limits.hpp"
#include "data/io/number_marks.hpp"
#include "model/families/family.hpp"

namespace wmlr {
namespace {

struct CellsOfAKind {
  std::size_t count = 0;
  std::size_t first_row = 0;

  void note(std::size_t row) { first_row = count++ == 0 ? row : first_row; }
};

std::string factor_advice(const PlannedColumn& use) {
  return use.numeric
             ? ""
             : ". If the column is categorical, write factor(" + formula_name(use.name) + ")";
}

[[noreturn]] void refuse_word(const RawTable& table, std::size_t column, const PlannedColumn& use,
                              std::size_t row) {
  const std::string word = table.columns[column].text_of(table.cell(row, column));
  std::string advice =
      ", which is not a number; correct it, or pass it to [[--na]] if it means missing";
  if (table.columns[column].declared_text()) {
    advice = ", but must be numeric";
  } else if (!table.has_lines && !table.mapped_tiles) {
    advice = " among numbers; correct it and convert the column to numbers";
  } else if (spells_infinity(word)) {
    refuse_infinity(table.place({}, row, column));
  } else if (word == use.name) {
    advice = ", which repeats the header; remove the line, or keep each table in its own file";
  } else if (parse_number(word)) {
    advice = advice_on_mark(parse_number(word, ',') ? ',' : '.');
  } else if (word.starts_with("−")) {
    advice = ", which starts with a typographic minus; replace it by '-'";
  } else if (is_formatted_number(word)) {
    advice =
        ", a formatted number; save it like -1234.5, with the sign first and no thousands "
        "separators, brackets or symbols, or name its separator with [[--thousands]]";
  }
  table.refuse_cell(row, column, advice + factor_advice(use));
}

bool is_meant_as_number(const std::string& word) {
  return is_formatted_number(word) || spells_infinity(word);
}

// Nothing unless each cell is a date or missing. One that is neither, among many dates, is refused.
std::optional<ColumnType> as_dates(const RawTable& table, std::size_t column,
                                   const PlannedColumn& use) {
  const RawColumn& source = table.columns[column];
  if (!use.numeric && (!use.as_is || (source.declared_text() && !source.plain_text))) {
    return std::nullopt;
  }
  ColumnType type{.dates = true};
  std::size_t dates = 0;
  for (const std::string& word : source.words) {
    type.word_values.push_back(parse_date(word).value_or(kMissingCell));
    dates += std::isnan(type.word_values.back()) ? 0 : 1;
  }
  if (dates == 0) {
    return std::nullopt;
  }
  CellsOfAKind others;
  table.for_each_cell(column, {}, [&](std::size_t row, double cell) {
    if (is_word(cell) ? type.is_missing(cell) && !may_spell_missing(source.text_of(cell))
                      : !std::isnan(cell)) {
      others.note(row);
    }
  });
  if (others.count > 0 && dates > kMaxDateLevels) {
    table.refuse_cell(
        others.first_row, column,
        " among dates; write it as 2024-01-31, or make the cell missing" + factor_advice(use));
  }
  return others.count == 0 ? std::optional(type) : std::nullopt;
}

}  // namespace

void refuse_infinity(const std::string& place) {
  throw InputError(place + "holds an infinite value; correct it, or make the cell missing");
}

ColumnType column_type(const RawTable& table, std::size_t column, const PlannedColumn& use,
                       Purpose purpose) {
  const RawColumn& source = table.columns[column];
  if (source.words.empty() || use.only_groups()) {
    return {!source.words.empty()};
  }
  if (std::optional<ColumnType> dates = as_dates(table, column, use)) {
    return std::move(*dates);
  }
  const bool takes_truths =
      use.numeric && !use.factor && (use.predicts || (use.responds && purpose == Purpose::kScore));
  std::vector<bool> is_text;
  std::vector<double> truth_values;
  for (const std::string& word : source.words) {
    const std::optional<double> truth = takes_truths ? truth_value(word) : std::nullopt;
    is_text.push_back(!truth && (source.declared_text() || !may_spell_missing(word)));
    if (takes_truths) {
      truth_values.push_back(truth.value_or(kMissingCell));
    }
  }
  CellsOfAKind numbers;
  CellsOfAKind words;
  CellsOfAKind truths;
  table.for_each_cell(column, {}, [&](std::size_t row, double cell) {
    if (!std::isnan(cell)) {
      numbers.note(row);
    } else if (is_word(cell) && is_text[word_of(cell)]) {
      words.note(row);
    } else if (takes_truths && is_word(cell) && !std::isnan(truth_values[word_of(cell)])) {
      truths.note(row);
    }
  });
  if (purpose != Purpose::kScore && numbers.count > 0 && truths.count > 0) {
    refuse_word(table, column, use, truths.first_row);
  }
  const bool judged_by_cells = use.as_is && !source.declared_text();
  if (words.count > 0 && !use.numeric && judged_by_cells && numbers.count > 0 &&
      numbers.count < words.count && !std::ranges::any_of(source.words, is_meant_as_number)) {
    throw CellError(
        table.place({}, numbers.first_row, column) + "holds the number ",
        quote(number_label(table.cell(numbers.first_row, column))),
        fmt::format(" among text; if the column is categorical, write factor({}){}",
                    formula_name(use.name), use.from_dot ? ", or leave it out with '-'" : ""));
  }
  const auto mostly_meant_as_numbers = [&source] {
    return 2 * std::ranges::count_if(source.words, is_meant_as_number) > std::ssize(source.words);
  };
  if (const auto values = static_cast<std::size_t>(std::ranges::count(is_text, true));
      words.count > 0 && use.responds && numbers.count == 0 && purpose != Purpose::kScore &&
      use.numeric && values >= 2 && values <= kMostOrderedLevels && !mostly_meant_as_numbers()) {
    throw InputError(
        fmt::format("{}: the response {} {}", table.name, quote(use.name),
                    values == 2 ? "is text with two values, so it needs [[--family binomial]]"
                                : "is text, but must be numeric; if its values have an order, use "
                                  "[[--family ordinal-logit]] with [[--levels]]"));
  }
  if (words.count > 0 &&
      (use.numeric || (judged_by_cells && (numbers.count > 0 || mostly_meant_as_numbers())))) {
    refuse_word(table, column, use, words.first_row);
  }
  if (!source.declared_text() && source.words.size() > kMaxWords) {
    throw InputError(fmt::format("{}: column {} has over {} different values{}", table.name,
                                 quote(use.name), kMaxWords, identifier_advice(use, kMaxWords)));
  }
  // Under factor() every word is a level, whatever else this site's rows happen to hold.
  return {words.count > 0 || (!use.numeric && (numbers.count == 0 || !use.as_is)),
          std::move(truth_values)};
}

Labels labels_of_text(const std::string& site, const PlannedColumn& use, Labels text) {
  std::vector<double> cell_of;
  for (const std::string& level : text.levels) {
    const std::string_view word = trim_blanks(level);
    const double number = parse_number(word, '.').value_or(kMissingCell);
    cell_of.push_back(std::isfinite(number) || spells_missing(word) ? number
                                                                    : word_cell(cell_of.size()));
  }
  std::vector<double> cells;
  for (std::int32_t& code : text.codes) {
    cells.push_back(code < 0 ? kMissingCell : cell_of.at(code));
    code = ColumnType{true}.is_missing(cells.back()) ? -1 : code;
  }
  if ((use.numeric || use.as_is) &&
      std::ranges::any_of(cell_of, [](double cell) { return !std::isnan(cell); })) {
    RawTable table{site, {{.name = use.name, .words = text.levels}}, cells.size()};
    table.cut_into_blocks({.columns = {{cells.data()}}});
    column_type(table, 0, use, Purpose::kFit);  // Names the stray word, if there is one.
    throw InputError(
        fmt::format("{}: column {} holds numbers stored as text; convert it to numbers{}", site,
                    quote(use.name), factor_advice(use)));
  }
  text.plain_text = true;
  return text;
}

}  // namespace wmlr

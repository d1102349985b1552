#include "data/table/read_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/io/input_file.hpp"
#include "data/table/read_source.hpp"
#include "model/terms.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

using ValuesOfColumn = std::vector<std::string> RawColumn::*;

// "age=99" goes to the column age, and "99" or "=99" to all. Either side may hold another "=", so
// the name is found among those that are known.
void hand_out(std::string_view flag, const std::vector<std::string>& given,
              const std::vector<std::string>& known, ValuesOfColumn values,
              std::vector<RawColumn>& columns) {
  for (const std::string& text : given) {
    std::string_view name;
    for (const std::string& candidate : known) {
      name = candidate.size() > name.size() && text.starts_with(candidate + "=") ? candidate : name;
    }
    const std::size_t equals = text.find('=', name.size());
    if (equals != std::string::npos && equals != name.size()) {
      throw InputError(
          fmt::format("{} {} names the column {}, which the data lacks; for that whole text in any "
                      "column, write {}",
                      flag, quote(text), quote(text.substr(0, equals)), quote("=" + text)));
    }
    for (RawColumn& column : columns) {
      if (name.empty() || column.name == name) {
        (column.*values).push_back(equals == std::string::npos ? text : text.substr(equals + 1));
      }
    }
  }
}

// --na 'x=99' may be an exception to --real 99. Otherwise --na would overrule --real in silence.
void refuse_contradiction(const CsvFormat& format, const RawColumn& column) {
  for (const std::string& real : column.real) {
    for (const std::string& missing : column.missing) {
      const bool same =
          real == missing || (parse_number(real) && parse_number(real) == parse_number(missing));
      if (same && (std::ranges::count(format.real, real) == 0 ||
                   std::ranges::count(format.missing, missing) > 0)) {
        throw InputError(
            fmt::format("[[--na]] and [[--real]] both name {} in column {}; leave one out",
                        quote(real), quote(column.name)));
      }
    }
  }
}

// A block is copied only if it holds such a cell, since it may be a view of the caller's numbers.
void blank_missing_cells(RawTable& table, std::size_t column) {
  const RawColumn& source = table.columns[column];
  std::vector<double> numbers;
  for (const std::string& spelling : source.missing) {
    numbers.push_back(parse_number(spelling).value_or(kMissingCell));
  }
  std::vector<bool> missing_words;
  for (const std::string& word : source.words) {
    missing_words.push_back(std::ranges::count(source.missing, word) > 0 ||
                            std::ranges::count(numbers, parse_number(word, '.')) > 0);
  }
  // A column that was stored in single precision holds 99.9 as 99.900001525878906.
  const auto is_named = [&](double cell) {
    return is_word(cell) ? word_of(cell) < missing_words.size() && missing_words[word_of(cell)]
                         : std::ranges::any_of(numbers, [cell](double number) {
                             return cell == number || (number != std::floor(number) &&
                                                       cell == static_cast<float>(number));
                           });
  };
  for (RawBlock& block : table.blocks) {
    double* cells = nullptr;
    for (std::size_t row = 0; row < block.rows; ++row) {
      if (is_named(block.cell(row, column))) {
        cells = cells == nullptr ? block.copy_cells() : cells;
        cells[column * block.rows + row] = kMissingCell;
      }
    }
  }
}

}  // namespace

const CsvFormat& format_of(const Source& source) {
  return std::visit([](const auto& kind) -> const CsvFormat& { return kind.format; }, source);
}

std::string name_of(const Source& source) {
  if (const auto* file = std::get_if<File>(&source)) {
    return InputFile::name_of(file->path);
  }
  const std::string& name = std::get<Table>(source).name;
  return name.empty() ? kUnnamedTable : name;
}

RawTable read_table(const Source& source, const ColumnRequest& request,
                    const ReadOptions& options) {
  const CsvFormat& format = format_of(source);
  ColumnRequest told = request;
  told.choose = [&](const std::vector<std::string>& header) {
    std::vector<RawColumn> columns = request.choose(header);
    std::vector<std::string> known = header;
    known.insert(known.end(), request.expected.begin(), request.expected.end());
    hand_out("[[--na]]", format.missing, known, &RawColumn::missing, columns);
    hand_out("[[--real]]", format.real, known, &RawColumn::real, columns);
    for (const RawColumn& column : columns) {
      refuse_contradiction(format, column);
    }
    return columns;
  };
  RawTable table = read_source(source, told, options);
  for (std::size_t column = 0; column < table.columns.size() && !table.has_lines; ++column) {
    if (!table.columns[column].missing.empty()) {
      blank_missing_cells(table, column);
    }
  }
  return table;
}

}  // namespace wmlr

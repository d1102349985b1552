#include "data/table/read_source.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <unordered_map>

#include "base/cell_error.hpp"
#include "base/limits.hpp"
#include "data/io/binary_table.hpp"
#include "data/io/csv_reader.hpp"
#include "data/io/foreign_file.hpp"
#include "data/table/read_table.hpp"
#include "model/formula/formula_tokens.hpp"

namespace wmlr {
namespace {

std::vector<double> label_cells(const Table& table, const std::string& name, const Labels& labels) {
  const auto refuse = [&](std::string_view problem) {
    throw InputError(fmt::format("{}: column {} {}", table.name, quote(name), problem));
  };
  if (labels.codes.size() != table.rows) {
    refuse(fmt::format("has {} rows, not {}", labels.codes.size(), table.rows));
  }
  for (const std::string& level : labels.levels) {
    if (!is_label(level)) {
      refuse(fmt::format("has a level that is not UTF-8 text of at most {} bytes", kMaxLabelBytes));
    }
  }
  std::vector<double> cells;
  cells.reserve(table.rows);
  for (const std::int32_t code : labels.codes) {
    if (std::cmp_greater_equal(code, labels.levels.size())) {
      refuse("has a code with no level");
    }
    cells.push_back(code < 0 ? kMissingCell : word_cell(code));
  }
  return cells;
}

// The caller's numbers are viewed where they are.
RawTable view_table(const Table& source, const std::string& name, const ColumnRequest& request) {
  std::vector<std::string> header(source.columns.size());
  std::ranges::transform(source.columns, header.begin(), &Column::name);
  RawTable table{name, request.choose(header), source.rows};
  auto labels = std::make_shared<std::vector<std::vector<double>>>();
  RawBlock whole{.owner = labels};
  for (RawColumn& column : table.columns) {
    Numbers& view = whole.columns.emplace_back(kAbsentColumn);
    if (!column.place) {
      continue;
    }
    const auto& cells = source.columns[*column.place].cells;
    if (const auto* text = std::get_if<Labels>(&cells)) {
      view = {labels->emplace_back(label_cells(source, column.name, *text)).data(), 1};
      column.words = text->levels;
      column.spelling = Spelling::kDeclaredText;
      column.own_order = text->own_order;
      column.plain_text = text->plain_text;
    } else {
      view = std::get<Numbers>(cells);
      column.dates = source.columns[*column.place].dates;
    }
    if (view.values == nullptr && source.rows > 0) {
      throw InputError(fmt::format("{}: column {} has no values", name, quote(column.name)));
    }
  }
  table.cut_into_blocks(whole);
  return table;
}

// What is left of a name when case, spaces and punctuation are forgotten.
std::string letters_and_digits(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return letters;
}

[[noreturn]] void refuse_missing_column(const Source& source, const std::string& name,
                                        const std::vector<std::string>& header) {
  // What was taken for the header may be a row of data, so its names count as values.
  const std::string before = fmt::format("{}: no column {}; ", name_of(source), quote(name));
  const std::string letters = letters_and_digits(name);
  for (const std::string& other : header) {
    if (!letters.empty() && letters_and_digits(other) == letters) {
      throw CellError(before + "did you mean ", quote(formula_name(other)), "?");
    }
  }
  constexpr std::size_t kListed = 12;
  std::string list;
  for (std::size_t index = 0; index < std::min(header.size(), kListed); ++index) {
    list += (index == 0 ? "" : ", ") + quote(header[index]);
  }
  const bool numeric = std::ranges::any_of(
      header, [](const std::string& other) { return parse_number(other, '.').has_value(); });
  throw CellError(before + "its columns are ", list + (header.size() > kListed ? ", ..." : ""),
                  std::holds_alternative<Table>(source) ? ""
                  : numeric ? ". The file needs a header of names; see also [[--skip]]"
                  : header.size() == 1
                      ? ". If there should be more, pass [[--delimiter]] or [[--skip]]"
                      : "");
}

// The chosen columns, each with its place in the header.
std::vector<RawColumn> locate_columns(const Source& source, const ColumnRequest& request,
                                      const std::vector<std::string>& header) {
  std::unordered_map<std::string_view, std::optional<std::size_t>> places(header.size());
  for (std::size_t place = 0; place < header.size(); ++place) {
    if (const auto [entry, is_new] = places.try_emplace(header[place], place); !is_new) {
      entry->second.reset();
    }
  }
  std::vector<RawColumn> columns = request.choose(header);
  for (RawColumn& column : columns) {
    if (const auto entry = places.find(column.name); entry != places.end()) {
      if (!entry->second) {
        throw InputError(fmt::format("{}: more than one column is called {}; rename them",
                                     name_of(source), quote(column.name)));
      }
      column.place = entry->second;
    } else if (!column.optional) {
      refuse_missing_column(source, column.name, header);
    }
  }
  // A misspelt "- name" would otherwise leave the column in.
  for (const std::string& name : request.expected) {
    if (!request.may_lack_expected && !places.contains(name)) {
      refuse_missing_column(source, name, header);
    }
  }
  return columns;
}

RawTable read_foreign(InputFile& input, const File& file, const ForeignFormat& format,
                      const ColumnRequest& request, const ReadOptions& options) {
  const auto uses = [&request](const std::vector<std::string>& header) {
    std::vector<ForeignColumn> by_place(header.size());
    for (const RawColumn& column : request.choose(header)) {
      if (column.place) {
        by_place[*column.place] = {std::string(column.use), column.missing, column.real};
      }
    }
    return by_place;
  };
  ForeignContent content = foreign_reader()(
      {file.path, std::string(format.extra), request.expected, uses, file.format.sheet});
  if (auto* text = std::get_if<std::string>(&content.cells)) {
    input.filter([text](const ByteStream& /*unread*/) { return stream_of(std::move(*text)); });
    return read_csv(input, {',', '.', file.format.skip}, request, options);
  }
  RawTable table = view_table(std::get<Table>(content.cells), input.name(), request);
  table.warnings = std::move(content.warnings);
  for (RawColumn& column : table.columns) {
    if (column.own_order && (format.extra == "stata" || format.extra == "spss")) {
      column.spelling = Spelling::kLabelledCodes;
    }
  }
  for (RawBlock& block : table.blocks) {
    block.owner = std::make_shared<std::array<std::shared_ptr<const void>, 2>>(
        std::array{block.owner, content.owner});
  }
  return table;
}

}  // namespace

RawTable read_source(const Source& source, const ColumnRequest& request,
                     const ReadOptions& options) {
  const std::string name = name_of(source);
  const auto locate = [&](std::vector<std::string> header) {
    if (options.on_header) {
      options.on_header(header);
    }
    return locate_columns(source, request, header);
  };
  const ColumnRequest located{request.expected, locate, request.consume};
  if (const auto* table = std::get_if<Table>(&source)) {
    return view_table(*table, name, located);
  }
  const File& file = std::get<File>(source);
  InputFile input(file.path, options.poll);
  const ForeignFormat* format = foreign_format(input);
  if (!file.format.sheet.empty() && (format == nullptr || format->extra != "excel")) {
    throw InputError(name + " is not a workbook, so it has no sheets; leave out [[--sheet]]");
  }
  if (format != nullptr && !format->extra.empty() && foreign_reader() != nullptr &&
      file.path != "-" && std::filesystem::is_regular_file(file.path)) {
    return read_foreign(input, file, *format, located, options);
  }
  if (!is_binary_file(input)) {
    return read_csv(input, file.format, located, options);
  }
  if (!file.format.missing.empty()) {
    throw InputError(name + " is already converted; pass `--na` to wmlr convert instead");
  }
  return map_table(input, located, options);
}

}  // namespace wmlr

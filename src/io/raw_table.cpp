#include "io/raw_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <string_view>
#include <unordered_map>

#include "design/cells.hpp"
#include "design/design.hpp"
#include "design/limits.hpp"
#include "formula/formula_tokens.hpp"
#include "io/binary_file.hpp"
#include "io/binary_table.hpp"
#include "io/csv_reader.hpp"
#include "support/cell_error.hpp"
#include "support/parallel.hpp"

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
RawTable view_table(const Table& source, std::string name, const ColumnRequest& request) {
  RawTable table;
  table.name = std::move(name);
  table.rows = source.rows;
  std::vector<std::string> header;
  header.reserve(source.columns.size());
  for (const Column& column : source.columns) {
    header.push_back(column.name);
  }
  const auto places = locate_columns(header, request.choose(header), table);

  auto labels = std::make_shared<std::vector<std::vector<double>>>();
  std::vector<Numbers> views(places.size(), absent_column());
  for (std::size_t index = 0; index < places.size(); ++index) {
    const std::optional<std::size_t> place = places[index];
    if (!place) {
      continue;
    }
    const Column& column = source.columns[*place];
    if (const auto* text = std::get_if<Labels>(&column.cells)) {
      views[index] = {labels->emplace_back(label_cells(source, column.name, *text)).data(), 1};
      table.columns[index].words = text->levels;
      table.columns[index].spelling = Spelling::kDeclaredText;
    } else {
      views[index] = std::get<Numbers>(column.cells);
    }
    if (views[index].values == nullptr && source.rows > 0) {
      throw InputError(fmt::format("{}: column {} has no values", table.name, quote(column.name)));
    }
  }
  table.blocks =
      cut_into_blocks({.rows = source.rows, .columns = std::move(views), .owner = labels});
  return table;
}

// What is left of a name when case, spaces and punctuation are forgotten.
std::string name_skeleton(std::string_view name) {
  std::string skeleton = lower_case(name);
  std::erase_if(skeleton, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return skeleton;
}

}  // namespace

std::string RawTable::place(const RawBlock& block, std::size_t row) const {
  if (block.lines.empty()) {
    return fmt::format("{}, row {}", name, block.first_row + row + 1);
  }
  const auto [from, line] = *std::prev(
      std::ranges::upper_bound(block.lines, row, {}, &std::pair<std::size_t, std::size_t>::first));
  return fmt::format("{}, line {}", name, line + row - from);
}

std::string RawTable::place(const RawBlock& block, std::size_t row, std::size_t column) const {
  return fmt::format("{}: column {} ", place(block, row), quote(columns[column].name));
}

RawTable read_source(const Source& source, const ColumnRequest& request,
                     const ReadOptions& options) {
  if (const auto* table = std::get_if<Table>(&source)) {
    return view_table(*table, name_of(source), request);
  }
  const File& file = std::get<File>(source);
  InputFile input(file.path, options.poll);
  if (!is_binary_file(input)) {
    return read_csv(input, file.format, request, options);
  }
  if (!file.format.missing.empty()) {
    throw InputError(input.name() + " is already converted; pass --na to wmlr convert instead");
  }
  return map_table(input, request, options);
}

std::string name_of(const Source& source) {
  if (const auto* table = std::get_if<Table>(&source)) {
    return table->name.empty() ? kUnnamedTable : table->name;
  }
  return input_name(std::get<File>(source).path);
}

std::vector<RawBlock> cut_into_blocks(const RawBlock& whole) {
  constexpr std::size_t kBlockRows = 64 * kTileRows;
  std::vector<RawBlock> blocks;
  for (std::size_t first = 0; first < whole.rows; first += kBlockRows) {
    RawBlock& block = blocks.emplace_back(whole);
    block.first_row = first;
    block.rows = std::min(kBlockRows, whole.rows - first);
    for (std::size_t column = 0; column < block.columns.size(); ++column) {
      block.columns[column] = whole.from(first, column);
    }
  }
  return blocks;
}

std::string fingerprint_of(const RawTable& table, const std::string& salt) {
  Digest digest;
  digest.add_text(salt);
  for (const RawColumn& column : table.columns) {
    digest.add_text(column.name);
    digest.add_text(std::to_string(column.words.size()));
    for (const std::string& word : column.words) {
      digest.add_text(word);
    }
  }
  std::vector<double> cells;
  for (const RawBlock& block : table.blocks) {
    cells.clear();
    for (std::size_t row = 0; row < block.rows; ++row) {
      for (std::size_t column = 0; column < table.columns.size(); ++column) {
        cells.push_back(block.cell(row, column));
      }
    }
    digest.add(bytes_in(std::span(cells)));
  }
  return digest.hexadecimal();
}

void refuse_missing_column(const std::string& site, const std::string& name,
                           const std::vector<std::string>& header) {
  // What was taken for the header may be a row of data, so its names count as values.
  const std::string before = fmt::format("{}: no column {}; ", site, quote(name));
  const std::string skeleton = name_skeleton(name);
  for (const std::string& other : header) {
    if (!skeleton.empty() && name_skeleton(other) == skeleton) {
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
                  numeric              ? ". The file needs a header of names; see also --skip"
                  : header.size() == 1 ? ". If there should be more, pass --delimiter or --skip"
                                       : "");
}

std::vector<std::optional<std::size_t>> locate_columns(const std::vector<std::string>& header,
                                                       const std::vector<WantedColumn>& wanted,
                                                       RawTable& table) {
  std::unordered_map<std::string_view, std::optional<std::size_t>> index(header.size());
  for (std::size_t place = 0; place < header.size(); ++place) {
    if (const auto [entry, is_new] = index.try_emplace(header[place], place); !is_new) {
      entry->second.reset();
    }
  }
  std::vector<std::optional<std::size_t>> places;
  table.columns.reserve(wanted.size());
  for (const WantedColumn& column : wanted) {
    const auto entry = index.find(column.name);
    const bool present = entry != index.end();
    if (!present && !column.optional) {
      refuse_missing_column(table.name, column.name, header);
    }
    if (present && !entry->second) {
      throw InputError(fmt::format("{}: more than one column is called {}; rename them", table.name,
                                   quote(column.name)));
    }
    places.push_back(present ? entry->second : std::nullopt);
    table.columns.push_back({column.name, present, Spelling::kPlain, {}});
  }
  return places;
}

Numbers absent_column() { return {&kMissingCell, 0}; }

void for_each_block(const RawTable& table, const ReadOptions& options,
                    const std::function<void(std::size_t)>& task) {
  const std::size_t batch = 32 * thread_count(options.threads);
  for (std::size_t first = 0; first < table.blocks.size(); first += batch) {
    if (options.poll) {
      options.poll();
    }
    std::vector<std::exception_ptr> errors(std::min(batch, table.blocks.size() - first));
    parallel_for(errors.size(), options.threads, [&](std::size_t index, std::size_t /*worker*/) {
      try {
        task(first + index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    });
    for (const std::exception_ptr& error : errors) {
      if (error) {
        std::rethrow_exception(error);
      }
    }
  }
}

}  // namespace wmlr

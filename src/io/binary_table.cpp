#include "io/binary_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "design/cells.hpp"
#include "formula/plan.hpp"
#include "io/binary_file.hpp"
#include "support/memory.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Gathers blocks of any length into tiles.
class TileWriter {
 public:
  explicit TileWriter(BinaryWriter& writer) : writer_(writer) {}

  void add(const RawBlock& block) {
    tile_.resize(block.columns.size() * kTileRows);
    for (std::size_t row = 0; row < block.rows; ++row) {
      for (std::size_t column = 0; column < block.columns.size(); ++column) {
        tile_[column * kTileRows + filled_] = block.cell(row, column);
      }
      if (++filled_ == kTileRows) {
        flush();
      }
    }
  }

  void flush() {
    if (filled_ > 0) {
      writer_.write_doubles(tile_);
      std::ranges::fill(tile_, 0.0);
      filled_ = 0;
    }
  }

 private:
  BinaryWriter& writer_;
  std::vector<double> tile_;
  std::size_t filled_ = 0;
};

// The response comes last, as in a design, so that a formula of plain columns is fitted in place.
std::vector<WantedColumn> columns_to_store(const Specification& specification,
                                           const std::vector<std::string>& header) {
  std::vector<WantedColumn> wanted;
  if (specification.formula.empty()) {
    for (const std::string& name : header) {
      if (!name.empty()) {
        wanted.push_back({.name = name, .verbatim = name == specification.group});
      }
    }
    return wanted;
  }
  const auto plan = make_plan(specification, dot_columns_of(*make_plan(specification, {}), header));
  std::vector<PlannedColumn> uses = plan->columns;
  std::stable_partition(uses.begin(), uses.end(),
                        [](const PlannedColumn& use) { return !use.responds; });
  for (const PlannedColumn& use : uses) {
    wanted.push_back({.name = use.name, .verbatim = use.only_groups()});
  }
  return wanted;
}

struct StoredColumn {
  Spelling spelling = Spelling::kPlain;
  BinaryReader at_words;  // Its words are copied only if the column is wanted.
};

std::string read_label(BinaryReader& reader) {
  const std::string_view text = reader.read_text();
  if (!is_label(text)) {
    reader.refuse_damage();
  }
  return std::string(text);
}

// A converted file gives the result of its source, or none.
void check_spelling(const std::string& file, const RawColumn& column, const WantedColumn& wanted) {
  if (wanted.verbatim && column.spelling == Spelling::kLost) {
    throw InputError(
        fmt::format("{}: column {} was stored as numbers, which may have merged labels such as 07 "
                    "and 7; convert the table again with --group",
                    file, quote(column.name)));
  }
  const auto is_number = [](const std::string& word) {
    return parse_number(word, '.') || parse_number(word, ',');
  };
  if (!wanted.verbatim && column.spelling == Spelling::kVerbatim &&
      std::ranges::any_of(column.words, is_number)) {
    throw InputError(
        fmt::format("{}: column {} was stored as group labels; convert the table again without "
                    "--group to use it in a formula",
                    file, quote(column.name)));
  }
}

void check_words(const RawTable& table, std::size_t column, const BinaryReader& reader) {
  const std::size_t words = table.columns[column].words.size();
  for (const RawBlock& block : table.blocks) {
    for (std::size_t row = 0; words > 0 && row < block.rows; ++row) {
      if (is_word(block.cell(row, column)) && word_of(block.cell(row, column)) >= words) {
        reader.refuse_damage();
      }
    }
  }
}

}  // namespace

Conversion convert(const Source& source, const std::string& path,
                   const Specification& specification, std::size_t threads) {
  BinaryWriter writer(path, BinaryKind::kTable);
  TileWriter tiles(writer);
  ColumnRequest request;
  if (!specification.formula.empty()) {
    request.expected = make_plan(specification, {})->mentioned;
  } else if (!specification.group.empty()) {
    request.expected = {specification.group};
  }
  std::set<std::string> left_out;
  request.choose = [&](const std::vector<std::string>& header) {
    left_out.insert(header.begin(), header.end());
    for (const std::string& name : request.expected) {
      if (std::ranges::find(header, name) == header.end()) {
        refuse_missing_column(name_of(source), name, header);
      }
    }
    return columns_to_store(specification, header);
  };
  request.consume = [&tiles](const RawBlock& block) { tiles.add(block); };
  const RawTable table = read_source(source, request, {threads});
  if (table.columns.empty()) {
    throw InputError(table.name + " has no named column");
  }
  std::ranges::for_each(table.blocks, request.consume);
  tiles.flush();

  Conversion conversion{table.rows, {}, table.warnings};
  for (const RawColumn& column : table.columns) {
    conversion.columns.push_back(column.name);
    writer.write_text(column.name);
    writer.write_number(static_cast<std::uint64_t>(column.spelling));
    writer.write_number(column.words.size());
    for (const std::string& word : column.words) {
      writer.write_text(word);
    }
    left_out.erase(column.name);
  }
  left_out.erase("");
  writer.write_number(left_out.size());
  for (const std::string& name : left_out) {
    writer.write_text(name);
  }
  writer.commit(table.rows, table.columns.size());
  return conversion;
}

RawTable map_table(const InputFile& input, const ColumnRequest& request,
                   const ReadOptions& options) {
  BinaryReader reader(input, BinaryKind::kTable, options.poll);
  std::vector<std::string> header;
  std::vector<StoredColumn> stored;
  while (header.size() < reader.columns()) {
    header.push_back(read_label(reader));
    const std::uint64_t spelling = reader.read_number();
    if (spelling > static_cast<std::uint64_t>(Spelling::kDeclaredText)) {
      reader.refuse_damage();
    }
    stored.push_back({static_cast<Spelling>(spelling), reader});
    for (std::size_t words = reader.read_count(); words > 0; --words) {
      reader.read_text();
    }
  }
  // A formula sees the source's header, so that ". - id" means what it meant there.
  for (std::size_t left_out = reader.read_count(); left_out > 0; --left_out) {
    header.push_back(read_label(reader));
  }

  RawTable table;
  table.name = input.name();
  table.rows = reader.rows();
  table.mapped_tiles = reader.tiles();
  const std::vector<WantedColumn> wanted = request.choose(header);
  const auto places = locate_columns(header, wanted, table);
  RawBlock whole{.rows = table.rows, .tile_gap = (stored.size() - 1) * kTileRows};
  whole.columns.assign(places.size(), absent_column());
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (const std::optional<std::size_t> place = places[index]) {
      RawColumn& column = table.columns[index];
      if (*place >= stored.size()) {
        throw InputError(fmt::format(
            "{}: column {} was left out of this file; convert the table again with this formula",
            table.name, quote(column.name)));
      }
      BinaryReader& words = stored[*place].at_words;
      column.spelling = stored[*place].spelling;
      column.words.resize(words.read_count());
      std::ranges::generate(column.words, [&words] { return read_label(words); });
      check_spelling(table.name, column, wanted[index]);
      whole.columns[index] = {table.mapped_tiles.get() + *place * kTileRows, 1};
    }
  }
  table.blocks = cut_into_blocks(whole);
  for (RawBlock& block : table.blocks) {
    block.owner =
        hold_pages(table.mapped_tiles, block.first_row * stored.size(), block.rows * stored.size());
  }
  for (std::size_t column = 0; column < places.size(); ++column) {
    check_words(table, column, reader);
  }
  return table;
}

}  // namespace wmlr

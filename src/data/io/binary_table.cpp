#include "data/io/binary_table.hpp"

#include <fmt/format.h>

#include "base/memory.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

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

// Refuses a column whose stored form could give another fit than its source would.
void check_spelling(const std::string& file, const RawColumn& column) {
  if (column.verbatim && !column.any_spelling && column.spelling == Spelling::kByValue) {
    throw InputError(
        fmt::format("{}: column {} was stored as numbers, which may have merged labels such as 07 "
                    "and 7; convert the table again with `--group`",
                    file, quote(column.name)));
  }
  const auto is_number = [](const std::string& word) { return parse_number(word).has_value(); };
  if (!column.verbatim && column.spelling == Spelling::kVerbatim &&
      std::ranges::any_of(column.words, is_number)) {
    throw InputError(
        fmt::format("{}: column {} was stored as group labels; convert the table again without "
                    "`--group` to use it in a formula",
                    file, quote(column.name)));
  }
}

}  // namespace

void TableWriter::add(const RawBlock& block) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    tile_.resize(block.columns.size() * kTileRows);
    for (std::size_t column = 0; column < block.columns.size(); ++column) {
      tile_[column * kTileRows + rows_ % kTileRows] = block.cell(row, column);
    }
    if (++rows_ % kTileRows == 0) {
      writer_.write_doubles(tile_);
      tile_.clear();
    }
  }
}

void TableWriter::commit(const std::vector<RawColumn>& columns,
                         const std::vector<std::string>& left_out) {
  writer_.write_doubles(tile_);
  for (const RawColumn& column : columns) {
    writer_.write_text(column.name);
    writer_.write_number(static_cast<std::uint64_t>(column.spelling));
    writer_.write_texts(column.words);
  }
  writer_.write_texts(left_out);
  writer_.commit(rows_, columns.size());
}

RawTable map_table(const InputFile& input, const ColumnRequest& request,
                   const ReadOptions& options) {
  BinaryReader reader(input, BinaryKind::kTable, options.poll);
  std::vector<std::string> header;
  std::vector<StoredColumn> stored;
  while (header.size() < reader.columns()) {
    header.push_back(read_label(reader));
    const std::uint64_t spelling = reader.read_number();
    if (spelling > static_cast<std::uint64_t>(Spelling::kLabelledCodes)) {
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

  RawTable table{input.name(), request.choose(header), reader.rows()};
  table.mapped_tiles = reader.tiles();
  RawBlock whole{.tile_gap = (stored.size() - 1) * kTileRows};
  for (RawColumn& column : table.columns) {
    Numbers& view = whole.columns.emplace_back(kAbsentColumn);
    if (!column.place) {
      continue;
    }
    if (*column.place >= stored.size()) {
      throw InputError(fmt::format(
          "{}: column {} was left out of this file; convert the table again with this formula",
          table.name, quote(column.name)));
    }
    BinaryReader& words = stored[*column.place].at_words;
    column.spelling = stored[*column.place].spelling;
    column.words.resize(words.read_count());
    std::ranges::generate(column.words, [&words] { return read_label(words); });
    check_spelling(table.name, column);
    view = {table.mapped_tiles.get() + *column.place * kTileRows, 1};
  }
  table.cut_into_blocks(whole);
  for (RawBlock& block : table.blocks) {
    block.owner =
        hold_pages(table.mapped_tiles, block.first_row * stored.size(), block.rows * stored.size());
  }
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (const std::size_t words = table.columns[column].words.size(); words > 0) {
      table.for_each_cell(column, options, [&](std::size_t /*row*/, double cell) {
        if (is_word(cell) && word_of(cell) >= words) {
          reader.refuse_damage();
        }
      });
    }
  }
  return table;
}

}  // namespace wmlr

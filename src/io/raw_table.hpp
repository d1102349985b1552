// The wanted columns of any source, in blocks of rows that can be released one by one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "table/site_table.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

struct WantedColumn {
  std::string name;
  bool optional = false;   // If the source lacks it, every cell is missing.
  bool verbatim = false;   // Labels that only look like numbers, as 007 and 1.10 do, stay words.
  bool few_words = false;  // Reading stops past kMaxWords words, and the caller must refuse it.
};

struct RawBlock;

struct ColumnRequest {
  std::vector<std::string> expected;  // Names that tell the header from a title.
  std::function<std::vector<WantedColumn>(const std::vector<std::string>& header)> choose;
  // If set, the blocks of a text file go here in order, and are not kept in the table.
  std::function<void(const RawBlock&)> consume = {};
};

// What the cells keep of how they were written. Converted files store these numbers.
enum class Spelling : std::uint8_t {
  kPlain = 0,         // Every number was a plain integer, so nothing is lost.
  kLost = 1,          // Numbers are kept by value: 07 is 7.
  kVerbatim = 2,      // See WantedColumn.
  kDeclaredText = 3,  // The caller's Labels: no word of it is taken for anything else.
};

struct RawColumn {
  std::string name;
  bool present = false;
  Spelling spelling = Spelling::kPlain;
  std::vector<std::string> words;

  bool declared_text() const { return spelling == Spelling::kDeclaredText; }
};

struct RawBlock {
  std::size_t first_row = 0;
  std::size_t rows = 0;
  std::vector<Numbers> columns = {};  // Cells as in cells.hpp.
  std::size_t tile_gap = 0;  // In tiles, the other columns' cells after each kTileRows rows.
  std::shared_ptr<const void> owner = {};
  // A row and its line, wherever a row is not on the line after the row before it.
  std::vector<std::pair<std::size_t, std::size_t>> lines = {};

  // The column from this row to the end of the row's tile.
  Numbers from(std::size_t row, std::size_t column) const {
    const auto steps = static_cast<std::ptrdiff_t>(row + row / kTileRows * tile_gap);
    return {columns[column].values + steps * columns[column].stride, columns[column].stride};
  }
  double cell(std::size_t row, std::size_t column) const { return *from(row, column).values; }
};

struct RawTable {
  std::string name;
  std::vector<RawColumn> columns;
  std::vector<RawBlock> blocks;
  std::size_t rows = 0;
  std::vector<std::string> warnings;
  std::shared_ptr<const double> mapped_tiles;  // Of a converted file.

  // "data.csv, line 7", or "data, row 6" for a source without lines.
  std::string place(const RawBlock& block, std::size_t row) const;
  // "data.csv, line 7: column 'x' "
  std::string place(const RawBlock& block, std::size_t row, std::size_t column) const;
};

RawTable read_source(const Source& source, const ColumnRequest& request,
                     const ReadOptions& options);

// What messages call it.
std::string name_of(const Source& source);

// Views of a long block, short enough to share among threads.
std::vector<RawBlock> cut_into_blocks(const RawBlock& whole);

// A hash of the cells, however they are cut into blocks.
std::string fingerprint_of(const RawTable& table, const std::string& salt);

// Sets table.columns, and returns where each is in the header.
std::vector<std::optional<std::size_t>> locate_columns(const std::vector<std::string>& header,
                                                       const std::vector<WantedColumn>& wanted,
                                                       RawTable& table);

[[noreturn]] void refuse_missing_column(const std::string& site, const std::string& name,
                                        const std::vector<std::string>& header);

// The cells of a column that the source lacks.
Numbers absent_column();

// Runs the task on every block, in parallel. Of several errors, the first block's is thrown.
void for_each_block(const RawTable& table, const ReadOptions& options,
                    const std::function<void(std::size_t)>& task);

}  // namespace wmlr

// The wanted columns of any source, in blocks of rows that can be released one by one.
#pragma once

#include <memory>
#include <optional>

#include "base/cells.hpp"
#include "base/design.hpp"
#include "data/io/read_options.hpp"
#include "data/io/row_numbers.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

// What the cells keep of how they were written. Converted files store these numbers.
enum class Spelling : std::uint8_t {
  kPlain = 0,          // Every number was a plain integer, so nothing is lost.
  kByValue = 1,        // 07 is 7.
  kVerbatim = 2,       // See RawColumn::verbatim.
  kDeclaredText = 3,   // The caller's Labels: no word of it is taken for anything else.
  kLabelledCodes = 4,  // The same, and the words are in the order of the codes that they name.
};

struct RawColumn {
  // What the caller asks for.
  std::string name;
  bool optional = false;      // If the source lacks it, every cell is missing.
  bool verbatim = false;      // Labels that only look like numbers, as 007 and 1.10 do, stay words.
  bool few_words = false;     // The caller refuses over kMaxWords words, so reading may stop there.
  bool any_spelling = false;  // A converted file may give the numbers in place of their spelling.
  std::string_view use = "either";        // PlannedColumn::use()
  std::optional<std::size_t> place = {};  // In the header.
  std::vector<std::string> missing = {};  // What --na and --real say of this column.
  std::vector<std::string> real = {};

  // What the reader finds.
  Spelling spelling = Spelling::kPlain;
  std::vector<std::string> words = {};
  bool own_order = false;  // These two are as in Labels.
  bool plain_text = false;
  bool dates = false;           // As in Column.
  bool quoted_numbers = false;  // Its numbers are in quotes, and another column's are not.

  bool declared_text() const { return spelling >= Spelling::kDeclaredText; }
  std::string text_of(double cell) const {
    return is_word(cell) ? words[word_of(cell)] : number_label(cell);
  }
};

inline constexpr Numbers kAbsentColumn = {&kMissingCell, 0};

struct RawBlock {
  std::size_t first_row = 0;
  std::size_t rows = 0;
  std::vector<Numbers> columns = {};  // Cells as in cells.hpp.
  std::size_t tile_gap = 0;  // In tiles, the other columns' cells after each kTileRows rows.
  std::shared_ptr<const void> owner = {};

  // The column from this row to the end of the row's tile.
  Numbers from(std::size_t row, std::size_t column) const {
    const auto steps = static_cast<std::ptrdiff_t>(row + row / kTileRows * tile_gap);
    return {columns[column].values + steps * columns[column].stride, columns[column].stride};
  }
  double cell(std::size_t row, std::size_t column) const { return *from(row, column).values; }

  // Replaces its views by a copy, which may be changed. The cells lie column after column.
  double* copy_cells();
};

struct RawTable {
  std::string name;
  std::vector<RawColumn> columns = {};
  std::size_t rows = 0;
  std::vector<RawBlock> blocks = {};
  bool has_lines = false;  // Otherwise `numbers` counts the rows from 1.
  RowNumbers numbers = {};
  std::vector<Message> warnings = {};
  std::shared_ptr<const double> mapped_tiles = {};  // Of a converted file.
  // The rows of a text file that have a word such as "Total" or "Mean", in rising order.
  std::vector<std::size_t> rows_called_total = {};

  // Slow, since it searches for the row's block.
  double cell(std::size_t row, std::size_t column) const;

  // Calls visit(row, cell) for each row, in order.
  void for_each_cell(std::size_t column, const ReadOptions& options, const auto& visit) const {
    for_each_block({1, options.poll}, [&](std::size_t index) {
      const RawBlock& block = blocks[index];
      for (std::size_t row = 0; row < block.rows; ++row) {
        visit(block.first_row + row, block.cell(row, column));
      }
    });
  }

  // Throws a CellError: "data.csv, line 7: column 'x' holds 'abc'", and then the advice.
  [[noreturn]] void refuse_cell(std::size_t row, std::size_t column,
                                const std::string& advice) const;

  // "data.csv, line 7: column 'x' ", or "data, row 6: column 'x' " for a source without lines.
  std::string place(const RawBlock& block, std::size_t row, std::size_t column) const;
  std::string place(const RawBlock& block, std::size_t row) const;  // "data.csv, line 7"

  // Makes the blocks views of a long one, short enough to share among threads.
  void cut_into_blocks(const RawBlock& whole);

  // Runs the task on every block, in parallel. Of several errors, the first block's is thrown.
  void for_each_block(const ReadOptions& options,
                      const std::function<void(std::size_t)>& task) const;

  // A hash of the cells, however they are cut into blocks.
  std::string fingerprint(const std::string& salt) const;
};

struct ColumnRequest {
  std::vector<std::string> expected;  // Names that tell the header from a title.
  std::function<std::vector<RawColumn>(const std::vector<std::string>& header)> choose;
  // If set, it takes the blocks of a text file in order, and the table keeps only the last two.
  std::function<void(const RawBlock&)> consume = {};
  bool may_lack_expected = false;
};

}  // namespace wmlr

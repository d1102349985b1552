// Some whole rows of a text file, parsed on one thread.
#pragma once

#include <unordered_map>

#include "io/csv_dialect.hpp"
#include "io/raw_table.hpp"

namespace wmlr {

// Numbers words in order of first appearance.
class WordIndex {
 public:
  std::uint32_t add(std::string_view word);
  std::size_t size() const { return numbers_.size(); }
  std::vector<std::string> release();  // The words in order. It leaves none.

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view word) const {
      return std::hash<std::string_view>()(word);
    }
  };
  std::unordered_map<std::string, std::uint32_t, Hash, std::equal_to<>> numbers_;
};

struct PieceColumn {
  const RawColumn* wanted = nullptr;
  double* cells = nullptr;
  std::vector<double> missing_numbers = {};  // By value, so that --na -999 also covers -999.0.
  WordIndex words = {};
  bool only_plain_integers = true;
  bool bare_numbers = false;
  bool quoted_numbers = false;
};

// Its rows, lines and words are numbered as if it were the whole file.
struct CsvPiece {
  RawBlock block;
  std::vector<PieceColumn> columns;
  RowNumbers line_of;
  std::size_t lines = 0;
  // The last row that is not empty: its line, or 0, and whether it starts with a word like "Total".
  std::size_t last_line = 0;
  bool ends_with_total = false;
  // The first and last line of each record whose quotes seem to have swallowed rows.
  std::vector<std::pair<std::size_t, std::size_t>> swallowed;
  std::string fault;  // Of the line after those that were read.
};

CsvPiece parse_piece(std::string_view text, const CsvDialect& dialect,
                     const std::vector<RawColumn>& wanted);

}  // namespace wmlr

// Some whole rows of a text file, parsed on one thread.
#pragma once

#include <map>
#include <unordered_map>

#include "data/io/csv_dialect.hpp"
#include "data/io/number_marks.hpp"
#include "data/io/raw_table.hpp"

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
  MarkEvidence mark = {};
};

// The kind of the words for a sum, which many rows may have. That of a word for any other statistic
// is the word in lower case.
inline constexpr std::string_view kSumLabel = "total";

// Its rows, lines and words are numbered as if it were the whole file.
struct CsvPiece {
  RawBlock block;
  std::vector<PieceColumn> columns;
  RowNumbers line_of;
  std::size_t lines = 0;
  // The rows that have a word such as "Total", by its place in the row and its kind.
  std::map<std::pair<std::size_t, std::string_view>, std::vector<std::size_t>> rows_called_total;
  std::string fault;  // Of the line after those that were read.
};

CsvPiece parse_piece(std::string_view text, const CsvDialect& dialect,
                     const std::vector<RawColumn>& wanted);

}  // namespace wmlr

// Some whole rows of a text file, parsed on one thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/csv_dialect.hpp"
#include "io/csv_records.hpp"
#include "io/raw_table.hpp"

namespace wmlr {

// Numbers words in order of first appearance.
class WordIndex {
 public:
  std::uint32_t add(std::string_view word);
  const std::deque<std::string>& words() const { return words_; }

 private:
  std::deque<std::string> words_;  // A deque never moves them, so the keys stay valid.
  std::unordered_map<std::string_view, std::uint32_t> index_;
};

struct CsvGrammar {
  CsvDialect dialect;
  std::vector<std::string> missing;
  std::vector<WantedColumn> wanted;
  std::vector<std::optional<std::size_t>> column_of;  // Per cell of the header, among the wanted.
};

struct CsvPiece {
  RawBlock block;  // Its lines and its words are numbered from 0.
  std::vector<double*> cells;
  std::vector<std::optional<WordIndex>> words;
  std::vector<char> respelt;  // Per column: whether some number was not a plain integer.
  std::size_t lines = 0;
  bool ends_with_total = false;  // The last row starts with a word such as "Total".
  std::optional<CsvFault> fault;
};

CsvPiece parse_piece(std::string_view text, const CsvGrammar& grammar);

}  // namespace wmlr

#include "io/csv_piece.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "design/cells.hpp"
#include "design/limits.hpp"
#include "support/memory.hpp"

namespace wmlr {
namespace {

// A whole number that a double holds exactly and prints the same way.
bool is_plain_integer(std::string_view text) {
  return text.size() <= 15 && (text.size() == 1 || !text.starts_with('0')) &&
         std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

constexpr std::size_t kLongestTotalLabel = 11;

// What spreadsheets call the row below the data.
bool labels_total(std::string_view text) {
  constexpr std::array<std::string_view, 6> kLabels = {"total", "totals", "grand total",
                                                       "sum",   "mean",   "average"};
  text.remove_suffix(text.ends_with(':') ? 1 : 0);
  return std::ranges::find(kLabels, lower_case(text)) != kLabels.end();
}

// Each row takes a line, and at least one byte a cell.
std::size_t most_rows(std::string_view text, std::size_t width) {
  std::size_t lines = 0;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(line_length(rest))) {
    ++lines;
  }
  return std::min(lines, text.size() / width + 1);
}

class PieceParser final : public RecordSink {
 public:
  PieceParser(const CsvGrammar& grammar, CsvPiece& piece)
      : grammar_(grammar),
        piece_(piece),
        delimiter_(grammar.dialect.delimiter),
        decimal_(grammar.dialect.decimal),
        named_(grammar.dialect.header.size()) {
    while (grammar.dialect.header[named_ - 1].empty()) {
      --named_;
    }
    for (const std::string& spelling : grammar.missing) {
      if (const auto number =
              parse_number(spelling, spelling.find(',') == spelling.npos ? '.' : ',')) {
        missing_numbers_.push_back(*number);
      }
    }
  }

  void cell(std::string_view text) override {
    if (cells_ == 0 && !text.empty()) {
      first_cell_ = text.substr(0, kLongestTotalLabel + 1);
    }
    if (const std::size_t* column = next_column()) {
      piece_.cells[*column][piece_.block.rows] = value_of(text, *column);
    }
    ++cells_;
    filled_ = text.empty() ? filled_ : cells_;
  }

  void end_record() override {
    if (filled_ > 0) {
      check_width();
      RawBlock& block = piece_.block;
      if (block.lines.empty() ||
          block.lines.back().second + block.rows - block.lines.back().first != line) {
        block.lines.emplace_back(block.rows, line);
      }
      ++block.rows;
      last_row_label_.swap(first_cell_);
    }
    forget_record();
  }

  // Most lines have no quote within a cell. There a number is parsed in the same scan that finds
  // its end, with no copy.
  std::size_t take_simple_line(std::string_view text) override {
    const char* end = text.data() + std::min(text.size(), kMaxCellBytes);
    for (const char* at = text.data(); at != end; ++at) {
      const char* after = take_number(at, end);
      at = after != nullptr ? after : take_text(at, end);
      if (at == nullptr) {
        break;
      }
      if (*at != delimiter_) {
        end_record();
        const std::size_t length = at - text.data();
        return length + (text.substr(length).starts_with("\r\n") ? 2 : 1);
      }
    }
    forget_record();
    return 0;
  }

  bool ends_with_total() const { return labels_total(last_row_label_); }

 private:
  void forget_record() {
    cells_ = filled_ = 0;
    first_cell_.clear();
  }

  // Null if the cell is not wanted. A copy of the optional would stall on each cell.
  const std::size_t* next_column() const {
    const auto* column = cells_ < grammar_.column_of.size() ? &grammar_.column_of[cells_] : nullptr;
    return column != nullptr && column->has_value() ? &**column : nullptr;
  }

  bool ends_cell(char c) const { return c == delimiter_ || c == '\n' || c == '\r'; }

  // Each of these two returns the byte that ends the cell, or null if it took nothing.
  const char* take_number(const char* first, const char* end) {
    const std::size_t* column = next_column();
    if (column == nullptr || grammar_.wanted[*column].verbatim || decimal_ == delimiter_) {
      return nullptr;
    }
    double number = 0;
    const char* last = scan_number(first, end, decimal_, number);
    if (last == nullptr || last == end || !ends_cell(*last) || !std::isfinite(number)) {
      return nullptr;
    }
    piece_.cells[*column][piece_.block.rows] = number_cell(number, {first, last}, *column);
    filled_ = ++cells_;
    return last;
  }

  const char* take_text(const char* first, const char* end) {
    const bool quoted = *first == '"';
    first += quoted ? 1 : 0;
    const char stop = quoted ? '"' : delimiter_;
    const char* last = std::find_if(
        first, end, [stop](char c) { return c == stop || c == '"' || c == '\n' || c == '\r'; });
    if (last == end || (*last == '"') != quoted) {
      return nullptr;
    }
    const char* after = last + (quoted ? 1 : 0);
    if (after == end || !ends_cell(*after)) {
      return nullptr;
    }
    cell(trim_blanks({first, last}));
    return after;
  }

  double number_cell(double number, std::string_view text, std::size_t column) {
    if (piece_.respelt[column] == 0 && !is_plain_integer(text)) {
      piece_.respelt[column] = 1;
    }
    for (const double missing : missing_numbers_) {
      number = number == missing ? kMissingCell : number;
    }
    return number;
  }

  // Inf stays a word: among words it is a level, and among numbers it is refused.
  double value_of(std::string_view text, std::size_t column) {
    if (std::ranges::find(grammar_.missing, text) != grammar_.missing.end()) {
      return kMissingCell;
    }
    if (!grammar_.wanted[column].verbatim || is_plain_integer(text)) {
      const std::optional<double> number = parse_number(text, decimal_);
      if (number && std::isfinite(*number)) {
        return number_cell(*number, text, column);
      }
    }
    return spells_missing(text) ? kMissingCell : word_of_text(text, column);
  }

  double word_of_text(std::string_view text, std::size_t column) {
    std::optional<WordIndex>& words = piece_.words[column];
    WordIndex& index = words ? *words : words.emplace();
    const std::size_t known = index.words().size();
    const std::uint32_t word = index.add(text);
    if (word == known && !is_label(text)) {
      throw CsvFault(
          line, fmt::format(
                    "column {} {}", quote(grammar_.wanted[column].name),
                    is_utf8(text)
                        ? fmt::format("has text longer than the limit of {} bytes", kMaxLabelBytes)
                        : "is not UTF-8 text; save the file as CSV in UTF-8"));
    }
    return word_cell(word);
  }

  // A row wider than the others is refused even if it ends in blanks: its cells may have shifted.
  void check_width() const {
    const CsvDialect& dialect = grammar_.dialect;
    if (cells_ >= named_ && cells_ <= dialect.widest_row && filled_ <= dialect.header.size()) {
      return;
    }
    throw CsvFault(
        line,
        fmt::format("the row has {} cell{} but the header has {}; {}", cells_,
                    cells_ == 1 ? "" : "s", named_,
                    cells_ < named_ ? "complete the row, or remove it if it is a note"
                                    : "a cell that holds the delimiter needs quotes. If the "
                                      "file was misjudged, pass --delimiter, --decimal or --skip"));
  }

  const CsvGrammar& grammar_;
  CsvPiece& piece_;
  char delimiter_;
  char decimal_;
  std::size_t named_;                    // The header's cells, up to the last that is not blank.
  std::vector<double> missing_numbers_;  // By value, so that --na -999 also covers -999.0.
  std::string first_cell_;               // Its start, unless it is a number.
  std::string last_row_label_;
  std::size_t cells_ = 0;   // So far in this record.
  std::size_t filled_ = 0;  // Up to the last that is not blank.
};

}  // namespace

std::uint32_t WordIndex::add(std::string_view word) {
  if (const auto entry = index_.find(word); entry != index_.end()) {
    return entry->second;
  }
  const auto number = static_cast<std::uint32_t>(words_.size());
  index_.emplace(words_.emplace_back(word), number);
  return number;
}

CsvPiece parse_piece(std::string_view text, const CsvGrammar& grammar) {
  CsvPiece piece;
  const std::size_t columns = grammar.wanted.size();
  // One more, because a blank or short record is written before it is judged.
  const std::size_t capacity =
      most_rows(text, std::max<std::size_t>(columns - std::ranges::count(grammar.wanted, true,
                                                                         &WantedColumn::optional),
                                            1)) +
      1;
  const std::shared_ptr<double> cells = allocate_zeros(capacity * columns);
  piece.block.owner = cells;
  piece.block.columns.assign(columns, absent_column());
  piece.cells.resize(columns);
  piece.words.resize(columns);
  piece.respelt.resize(columns);
  for (const std::optional<std::size_t> column : grammar.column_of) {
    if (column) {
      piece.cells[*column] = cells.get() + *column * capacity;
      piece.block.columns[*column] = {piece.cells[*column], 1};
    }
  }
  PieceParser parser(grammar, piece);
  try {
    split_records(text, grammar.dialect.delimiter, parser);
  } catch (const CsvFault& fault) {
    piece.fault = fault;
  }
  piece.lines = parser.line;
  piece.ends_with_total = parser.ends_with_total();
  return piece;
}

}  // namespace wmlr

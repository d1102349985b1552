#include "data/io/csv_piece.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/kernels/decimals.hpp"
#include "base/kernels/line_count.hpp"
#include "base/limits.hpp"
#include "base/memory.hpp"
#include "data/io/csv_record.hpp"
#include "data/io/swallowed_rows.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// A whole number that a double holds exactly and prints the same way.
bool is_plain_integer(std::string_view text) {
  return text.size() <= 15 && (text.size() == 1 || !text.starts_with('0')) &&
         std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

bool is_spelt(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, [](char c, char small) { return (c | ' ') == small; });
}

// The kind of a word that programs put beside a summary of rows, or else nothing. Only sums are
// named past the row's first word, as in a table's margins.
std::string_view total_label(std::string_view text, bool starts_row) {
  constexpr std::array<std::string_view, 3> kSums = {"total", "totals", "subtotal"};
  constexpr std::array<std::string_view, 20> kStatistics = {
      "mean",    "average",  "avg", "median", "sd",      "std",     "stdev",
      "std dev", "variance", "se",  "min",    "minimum", "maximum", "max",
      "count",   "n",        "25%", "50%",    "75%",     "sem"};
  text.remove_suffix(text.ends_with(':') ? 1 : 0);
  const auto is_at_an_end = [text](std::string_view word) {
    return text.size() >= word.size() && (is_spelt(text.substr(0, word.size()), word) ||
                                          is_spelt(text.substr(text.size() - word.size()), word));
  };
  if (is_spelt(text, "sum") || std::ranges::any_of(kSums, is_at_an_end)) {
    return kSumLabel;
  }
  const auto* found =
      starts_row
          ? std::ranges::find_if(kStatistics, [text](auto word) { return is_spelt(text, word); })
          : kStatistics.end();
  return found == kStatistics.end() ? "" : *found;
}

class PieceParser {
 public:
  PieceParser(const CsvDialect& dialect, CsvPiece& piece)
      : dialect_(dialect), piece_(piece), column_at_(dialect.header.size()) {
    for (PieceColumn& column : piece.columns) {
      if (column.wanted->place) {
        column_at_[*column.wanted->place] = &column;
      }
      for (const std::string& spelling : column.wanted->missing) {
        column.missing_numbers.push_back(parse_number(spelling).value_or(kMissingCell));
      }
    }
  }

  void parse(std::string_view text) {
    text_ = text;
    while (!text.empty()) {
      std::size_t bytes = take_simple_line(text);
      std::size_t lines = 1;
      if (bytes == 0) {
        const CsvRecord record = read_record(text, delimiter_, dialect_.quoting());
        if (!record.fault.empty()) {
          throw InputError(record.fault);
        }
        bytes = record.bytes;
        lines = record.lines;
        if (lines > 1 && !dialect_.quotes && swallows_rows(text.substr(0, bytes), dialect_)) {
          throw InputError(
              fmt::format("a quote opens a cell that takes in the next {}; if it is a ditto mark "
                          "or other text, pass [[--quotes text]], and if the cell does span lines, "
                          "pass [[--quotes enclose]]",
                          lines == 2 ? "line, which looks like a row"
                                     : fmt::format("{} lines, which look like rows", lines - 1)));
        }
        cells_ = filled_ = 0;
        std::ranges::for_each(record.cells, [this](const std::string& cell) { take_cell(cell); });
      }
      if (filled_ > 0) {
        check_width();
        piece_.line_of.set(piece_.block.rows++, piece_.lines + 1);
      } else if (std::max<std::size_t>(cells_, 1) >= dialect_.narrowest_row) {
        for (PieceColumn& column : piece_.columns) {
          column.cells[piece_.block.rows] = empty_row_cell();
        }
        piece_.line_of.set(piece_.block.rows++, piece_.lines + 1);
      }
      piece_.lines += lines;
      text.remove_prefix(bytes);
    }
  }

 private:
  // A short cut past read_record for a line with no quote within a cell: a number is parsed in the
  // same scan that finds its end. Returns the line's length, or 0 if it is not that simple.
  std::size_t take_simple_line(std::string_view text) {
    cells_ = filled_ = 0;
    const char* end = text.data() + std::min(text.size(), kMaxCellBytes);
    for (const char* at = text.data(); at != end; ++at) {
      const char* after = reads_ahead_ ? take_decimals(at, end) : nullptr;
      after = after != nullptr ? after : take_number(at, end);
      at = after != nullptr ? after : take_text(at, end);
      if (at == nullptr) {
        break;
      }
      if (*at != delimiter_) {
        const std::size_t length = at - text.data();
        return length + (text.substr(length).starts_with("\r\n") ? 2 : 1);
      }
    }
    return 0;
  }

  // Null if the cell is not wanted.
  PieceColumn* next_column() { return cells_ < column_at_.size() ? column_at_[cells_] : nullptr; }

  bool ends_cell(char c) const { return c == delimiter_ || c == '\n' || c == '\r'; }

  // Moves next_decimal_ to the cell that starts at this place in the text, if it can.
  bool find_decimal(std::size_t start) {
    while (next_decimal_ < decimals_.count && decimals_.starts[next_decimal_] < start) {
      ++next_decimal_;
    }
    if (next_decimal_ == decimals_.count) {
      decimals_.read(text_, start, delimiter_, decimal_);
      next_decimal_ = 0;
      // Reading ahead pays only while most cells are decimals.
      reads_ahead_ = 3 * decimals_taken_ >= 2 * cells_read_ahead_;
      cells_read_ahead_ += decimals_.count;
    }
    return decimals_.starts[next_decimal_] == start;
  }

  // Each of these three returns the byte that ends its last cell, or null if it took nothing.
  const char* take_decimals(const char* first, const char* end) {
    const char* taken = nullptr;
    if (!find_decimal(first - text_.data())) {
      return taken;
    }
    const char* text = text_.data();
    const std::size_t row = piece_.block.rows;
    std::size_t cell = cells_;
    std::size_t next = next_decimal_;
    for (; next < decimals_.count && cell < column_at_.size(); first = taken + 1) {
      const double number = decimals_.values[next];
      const char* last = text + decimals_.starts[next + 1] - 1;
      PieceColumn* column = column_at_[cell];
      if (std::isnan(number) || last >= end || (column != nullptr && column->wanted->verbatim)) {
        break;
      }
      if (column != nullptr) {
        column->cells[row] = number_cell(number, {first, last}, *column);
        column->bare_numbers = true;
      }
      ++cell;
      ++next;
      taken = last;
      if (*last != delimiter_) {
        break;
      }
    }
    filled_ = cell > cells_ ? cell : filled_;
    decimals_taken_ += cell - cells_;
    cells_ = cell;
    next_decimal_ = next;
    return taken;
  }

  const char* take_number(const char* first, const char* end) {
    PieceColumn* column = next_column();
    if (column == nullptr || column->wanted->verbatim || decimal_ == delimiter_) {
      return nullptr;
    }
    double number = 0;
    const char* last = scan_number(first, end, decimal_, number);
    if (last == nullptr || last == end || !ends_cell(*last) || !std::isfinite(number)) {
      return nullptr;
    }
    column->cells[piece_.block.rows] = number_cell(number, {first, last}, *column);
    column->bare_numbers = true;
    filled_ = ++cells_;
    return last;
  }

  const char* take_text(const char* first, const char* end) {
    const bool quoted = *first == '"' && dialect_.quoting();
    first += quoted ? 1 : 0;
    const char stop = quoted ? '"' : delimiter_;
    const char* last = std::find_if(
        first, end, [stop](char c) { return c == stop || c == '"' || c == '\n' || c == '\r'; });
    const char* after = last + (quoted && last != end ? 1 : 0);
    if (after == end || (*last == '"') != quoted || !ends_cell(*after)) {
      return nullptr;
    }
    if (const std::string_view text = trim_blanks({first, last});
        !text.empty() || delimiter_ != ' ') {
      PieceColumn* column = next_column();
      take_cell(text);
      if (quoted && column != nullptr && !std::isnan(column->cells[piece_.block.rows])) {
        column->quoted_numbers = true;
      }
    }
    return after;
  }

  void take_cell(std::string_view text) {
    if (PieceColumn* column = next_column()) {
      column->cells[piece_.block.rows] = value_of(text, *column);
    }
    if (const std::string_view label = total_label(text, filled_ == 0); !label.empty()) {
      std::vector<std::size_t>& rows = piece_.rows_called_total[{cells_, label}];
      if (rows.empty() || rows.back() != piece_.block.rows) {
        rows.push_back(piece_.block.rows);
      }
    }
    ++cells_;
    filled_ = text.empty() ? filled_ : cells_;
  }

  double number_cell(double number, std::string_view text, PieceColumn& column) const {
    column.only_plain_integers = column.only_plain_integers && is_plain_integer(text);
    if (!column.mark.proven && !(column.only_plain_integers && text.size() != 3)) {
      column.mark.add(text, decimal_, piece_.lines + 1);
    }
    for (const double missing : column.missing_numbers) {
      number = number == missing ? kMissingCell : number;
    }
    return number;
  }

  // Inf stays a word: among words it is a level, and among numbers it is refused.
  double value_of(std::string_view text, PieceColumn& column) const {
    if (std::ranges::count(column.wanted->missing, text) > 0) {
      return kMissingCell;
    }
    if (!column.wanted->verbatim || is_plain_integer(text)) {
      const std::optional<std::string> ungrouped =
          dialect_.thousands ? without_thousands(text, *dialect_.thousands) : std::nullopt;
      const std::optional<double> number = parse_number(ungrouped ? *ungrouped : text, decimal_);
      if (number && std::isfinite(*number)) {
        return number_cell(*number, text, column);
      }
    }
    if (spells_missing(text)) {
      return kMissingCell;
    }
    if (text == "\"" && !dialect_.quoting()) {
      throw InputError("column " + quote(column.wanted->name) +
                       " holds a ditto mark; write out the value that it repeats");
    }
    const std::size_t known = column.words.size();
    const std::uint32_t word = column.words.add(text);
    if (word == known && !is_label(text)) {
      throw InputError("column " + quote(column.wanted->name) +
                       (is_utf8(text) ? fmt::format(" has text longer than the limit of {} bytes",
                                                    kMaxLabelBytes)
                                      : " is not UTF-8 text; pass [[--encoding]], such as "
                                        "windows-1252, or save the file as CSV in UTF-8"));
    }
    return word_cell(word);
  }

  // A row wider than the others is refused even if it ends in blanks: its cells may have shifted.
  void check_width() const {
    const std::size_t least = dialect_.narrowest_row;
    if (cells_ < least || cells_ > dialect_.widest_row || filled_ > dialect_.header.size()) {
      throw InputError(fmt::format(
          "the row has {} cell{} but the header has {}; {}", cells_, cells_ == 1 ? "" : "s", least,
          cells_ < least ? "complete the row, or remove it if it is a note"
                         : "a cell that holds the delimiter needs quotes. If the file was "
                           "misjudged, pass [[--delimiter]], [[--decimal]] or [[--skip]]"));
    }
  }

  const CsvDialect& dialect_;
  const char delimiter_ = dialect_.delimiter;
  const char decimal_ = dialect_.decimal;
  CsvPiece& piece_;
  std::string_view text_;  // The whole piece.
  DecimalCells decimals_;  // Read ahead.
  std::size_t next_decimal_ = 0;
  std::size_t cells_read_ahead_ = 0;
  std::size_t decimals_taken_ = 0;
  bool reads_ahead_ = decimal_ != delimiter_;
  std::vector<PieceColumn*> column_at_;  // Per cell of the header.
  std::size_t cells_ = 0;                // So far in this row.
  std::size_t filled_ = 0;               // Up to the last that is not blank.
};

}  // namespace

std::uint32_t WordIndex::add(std::string_view word) {
  const auto entry = numbers_.find(word);
  return (entry != numbers_.end() ? entry : numbers_.emplace(word, size()).first)->second;
}

std::vector<std::string> WordIndex::release() {
  std::vector<std::string> words(size());
  while (!numbers_.empty()) {
    const auto entry = numbers_.extract(numbers_.begin());
    words[entry.mapped()] = std::move(entry.key());
  }
  return words;
}

CsvPiece parse_piece(std::string_view text, const CsvDialect& dialect,
                     const std::vector<RawColumn>& wanted) {
  // Each row takes a line, and at least one byte a cell. One more, because a blank or short record
  // is written before it is judged.
  const LineCount lines = count_lines(text);
  const std::size_t capacity = std::min(lines.breaks, text.size() / dialect.narrowest_row) + 2;
  // With line breaks in quotes, most of that room may stay unused.
  const std::shared_ptr<double> storage =
      (lines.has_quotes ? allocate_zeros : allocate_committed_zeros)(capacity * wanted.size());
  CsvPiece piece;
  piece.block.owner = storage;
  for (const RawColumn& column : wanted) {
    double* cells = storage.get() + piece.columns.size() * capacity;
    piece.columns.push_back({&column, cells});
    piece.block.columns.push_back(column.place ? Numbers{cells, 1} : kAbsentColumn);
  }
  try {
    PieceParser(dialect, piece).parse(text);
  } catch (const InputError& fault) {
    piece.fault = fault.marked();
  }
  return piece;
}

}  // namespace wmlr

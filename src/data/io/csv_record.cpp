#include "data/io/csv_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace wmlr {
namespace {

// Takes a record a line at a time, since a cell in quotes may hold line breaks.
class RecordParser {
 public:
  RecordParser(char delimiter, bool quoting) : delimiter_(delimiter), quoting_(quoting) {}

  // False at a quote that is out of place.
  bool parse(std::string_view line) {
    return std::ranges::all_of(line, [this](char next) { return ended || take(next); });
  }

  // At the end of the text. False if a quote is still open.
  bool finish() {
    if (place_ == Place::kInQuotes) {
      return false;
    }
    return ended || take('\n');
  }

  CsvRecord record;
  bool ended = false;

 private:
  // kAtQuote follows a quote within quotes, which either closes them or is the first of two.
  enum class Place : std::uint8_t { kRowStart, kCellStart, kPlain, kInQuotes, kAtQuote, kClosed };

  bool take(char next) {
    const bool quote = quoting_ && next == '"';
    const bool at_start = place_ == Place::kRowStart || place_ == Place::kCellStart;
    if (place_ == Place::kInQuotes && quote) {
      place_ = Place::kAtQuote;
    } else if (place_ == Place::kInQuotes || (place_ == Place::kAtQuote && quote)) {
      cell_ += next;
      place_ = Place::kInQuotes;
    } else if (next == delimiter_ || next == '\n' || next == '\r') {
      ended = next != delimiter_;
      if (!ended || place_ != Place::kRowStart) {
        end_cell();
      }
    } else if (quote) {
      place_ = Place::kInQuotes;
      return at_start;
    } else if (place_ != Place::kPlain && (next == ' ' || next == '\t')) {
      place_ = at_start ? place_ : Place::kClosed;
    } else if (at_start || place_ == Place::kPlain) {
      cell_ += next;
      place_ = Place::kPlain;
    } else {
      return false;
    }
    return true;
  }

  void end_cell() {
    const std::string_view text = trim_blanks(cell_);
    if (text.size() > kMaxCellBytes) {
      record.fault = fmt::format("a cell is longer than the limit of {} bytes", kMaxCellBytes);
    } else if (record.cells.size() == kMaxRowCells) {
      record.past_limit = true;
    } else if (!cell_.empty() || delimiter_ != ' ') {
      record.cells.emplace_back(text);
    }
    cell_.clear();
    place_ = Place::kCellStart;
  }

  char delimiter_;
  bool quoting_;
  Place place_ = Place::kRowStart;
  std::string cell_;
};

}  // namespace

CsvRecord read_record(std::string_view text, char delimiter, bool quoting) {
  RecordParser parser(delimiter, quoting);
  CsvRecord& record = parser.record;
  while (!parser.ended && record.fault.empty() && record.bytes < text.size()) {
    const std::string_view line = text.substr(record.bytes, line_length(text.substr(record.bytes)));
    record.bytes += line.size();
    ++record.lines;
    if (record.bytes > kMaxRowBytes) {
      record.fault = fmt::format(
          "the row is longer than the limit of {} bytes, or a quote is never closed", kMaxRowBytes);
      record.past_limit = record.lines == 1;
    } else if (const bool parsed = parser.parse(line);
               !parsed || (record.bytes == text.size() && !parser.finish())) {
      record.fault =
          text.substr(0, record.bytes).find("\\\"") != std::string_view::npos
              ? "a quote has a backslash before it, where CSV doubles the quote; in R, save the "
                "table by write.csv, or by write.table with qmethod = \"double\""
          : parsed || record.lines > 1
              ? "a quote opens here and is not closed at the end of its cell; if quotes in this "
                "file are ditto marks or other text, pass [[--quotes text]]"
              : "a stray quote; a cell that holds one must be in quotes, with its own quote "
                "doubled. If no cell is in quotes, pass [[--quotes text]], and if the file was "
                "misjudged, pass [[--delimiter]]";
    } else if (record.past_limit) {
      record.fault = fmt::format("the row is longer than the limit of {} cells", kMaxRowCells);
    }
  }
  return std::move(record);
}

std::size_t line_length(std::string_view text) {
  // In windows, so that a file with only one kind of line break is not searched to its end.
  constexpr std::size_t kWindow = 512;
  for (std::size_t from = 0; from < text.size(); from += kWindow) {
    const std::string_view window = text.substr(from, kWindow);
    const std::size_t feed = window.find('\n');
    const std::size_t end = std::min(feed, window.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) {
      return from + end + (text.substr(from + end).starts_with("\r\n") ? 2 : 1);
    }
  }
  return text.size();
}

}  // namespace wmlr

#include "data/io/csv_record.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace wmlr {
namespace {

struct RecordParser {
  RecordParser(char delimiter, bool quoting) {
    csv_init(&state, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&state, delimiter);
    csv_set_quote(&state, quoting ? '"' : '\0');
    csv_set_blk_size(&state, 1U << 14U);
  }
  ~RecordParser() { csv_free(&state); }

  static void on_cell(void* bytes, std::size_t size, void* context) {
    auto& self = *static_cast<RecordParser*>(context);
    try {
      if (size > kMaxCellBytes) {
        self.record.fault =
            fmt::format("a cell is longer than the limit of {} bytes", kMaxCellBytes);
      } else if (self.record.cells.size() == kMaxRowCells) {
        self.record.past_limit = true;
      } else if (size > 0 || csv_get_delim(&self.state) != ' ') {
        self.record.cells.emplace_back(trim_blanks({static_cast<const char*>(bytes), size}));
      }
    } catch (const std::bad_alloc&) {  // It must not cross libcsv's C frames.
      self.out_of_memory = true;
    }
  }

  static void on_end(int /*terminator*/, void* context) {
    static_cast<RecordParser*>(context)->ended = true;
  }

  // Each is false at a quote that is out of place.
  bool parse(std::string_view line) {
    return csv_parse(&state, line.data(), line.size(), on_cell, on_end, this) == line.size();
  }
  bool finish() { return csv_fini(&state, on_cell, on_end, this) == 0; }

  csv_parser state{};
  CsvRecord record;
  bool ended = false;
  bool out_of_memory = false;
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
  if (parser.out_of_memory || csv_error(&parser.state) == CSV_ENOMEM) {
    throw std::bad_alloc();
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

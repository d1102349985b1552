#include "io/csv_records.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "design/limits.hpp"

namespace wmlr {
namespace {

// An exception must not cross libcsv's C frames, so a callback leaves it here.
struct SplitState {
  RecordSink& sink;
  bool aligned;  // Spaces line the columns up, so a run of them is one delimiter.
  std::exception_ptr error = nullptr;
  bool record_ended = false;
};

void on_cell(void* bytes, std::size_t size, void* context) {
  auto& state = *static_cast<SplitState*>(context);
  try {
    if (size > kMaxCellBytes) {
      throw CsvFault(state.sink.line,
                     fmt::format("a cell is longer than the limit of {} bytes", kMaxCellBytes));
    }
    if (size > 0 || !state.aligned) {
      state.sink.cell(trim_blanks({static_cast<const char*>(bytes), size}));
    }
  } catch (...) {
    state.error = state.error ? state.error : std::current_exception();
  }
}

void on_record(int /*terminator*/, void* context) {
  static_cast<SplitState*>(context)->record_ended = true;
}

}  // namespace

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

std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(kNoBreakSpace)) {
    text.remove_prefix(text.starts_with(kNoBreakSpace) ? 2 : 1);
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace)) {
    text.remove_suffix(text.ends_with(kNoBreakSpace) ? 2 : 1);
  }
  return text;
}

void split_records(std::string_view text, char delimiter, RecordSink& sink) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> release(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, 1U << 16U);

  SplitState state{sink, delimiter == ' '};
  std::size_t lines = 0;  // Of the current record, as are the bytes.
  std::size_t bytes = 0;
  while (!text.empty()) {
    if (const std::size_t taken = lines == 0 && !state.aligned ? sink.take_simple_line(text) : 0;
        taken > 0) {
      text.remove_prefix(taken);
      ++sink.line;
      continue;
    }
    const std::string_view line = text.substr(0, line_length(text));
    text.remove_prefix(line.size());
    ++lines;
    bytes += line.size();
    if (bytes > kMaxRowBytes) {
      throw CsvFault(sink.line, fmt::format("the row is longer than the limit of {} bytes, or a "
                                            "quote is never closed",
                                            kMaxRowBytes));
    }
    const bool parsed =
        csv_parse(&parser, line.data(), line.size(), on_cell, on_record, &state) == line.size();
    const bool closed =
        !parsed || !text.empty() || csv_fini(&parser, on_cell, on_record, &state) == 0;
    if (state.error) {
      std::rethrow_exception(state.error);
    }
    if (csv_error(&parser) == CSV_ENOMEM) {
      throw std::bad_alloc();
    }
    if (!parsed || !closed) {
      throw CsvFault(sink.line, !closed || lines > 1
                                    ? "a quote opens here and is not closed at the end of its cell"
                                    : "a stray quote; a cell that holds one must be in quotes, "
                                      "with its own quote doubled");
    }
    if (std::exchange(state.record_ended, false)) {
      sink.end_record();
      sink.line += std::exchange(lines, 0);
      bytes = 0;
    }
  }
}

}  // namespace wmlr

// Text to cells, by libcsv.
#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>

namespace wmlr {

// A fault at a line of one piece of a file. Whoever knows where the piece starts reports it.
struct CsvFault : std::exception {
  CsvFault(std::size_t at, std::string text) : line(at), problem(std::move(text)) {}
  std::size_t line;  // From 0.
  std::string problem;
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;

  // A cell without its quotes and the blanks around it.
  virtual void cell(std::string_view text) = 0;
  virtual void end_record() = 0;

  // A short cut past libcsv. Reads the first line as a record and returns its length, or returns 0.
  virtual std::size_t take_simple_line(std::string_view /*text*/) { return 0; }

  std::size_t line = 0;  // Where the current record starts; after the last, the count of lines.
};

// Quotes follow RFC 4180 strictly: a lenient reading of a stray one swallows rows in silence.
// Lines end in LF, CRLF or CR. Throws CsvFault.
void split_records(std::string_view text, char delimiter, RecordSink& sink);

// The length of the first line, with its line break.
std::size_t line_length(std::string_view text);

std::string_view trim_blanks(std::string_view text);

}  // namespace wmlr

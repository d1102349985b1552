#include "data/io/csv_dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/cells.hpp"
#include "base/limits.hpp"
#include "data/io/csv_record.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kSampleBytes = 256U << 10U;
constexpr std::size_t kDecimalSampleLines = 1000;

struct SampleRecord : CsvRecord {
  std::size_t line = 0;  // From 0, as is the offset.
  std::size_t offset = 0;

  std::size_t end() const { return offset + bytes; }
  std::size_t filled() const { return cells.size() - std::ranges::count(cells, ""); }
};

// The start of a file, and one way to cut it into cells.
struct SampleText {
  std::string_view text;
  char delimiter = ',';
  bool quoting = true;
};

// The first records that are not blank. A line that cannot start one is passed over: it may be a
// title, and below the header the reader reports it. One that is too long ends the sample, and is
// its last record.
std::vector<SampleRecord> sample_records(const SampleText& sample, std::size_t limit) {
  const std::string_view text = sample.text;
  std::vector<SampleRecord> records;
  for (std::size_t offset = 0, line = 0, cells = 0;
       offset < text.size() && records.size() < limit && cells <= 2 * kMaxRowCells;) {
    SampleRecord record{read_record(text.substr(offset), sample.delimiter, sample.quoting), line,
                        offset};
    if (record.past_limit) {
      record.cells = {};
      records.push_back(std::move(record));
      break;
    }
    offset += record.fault.empty() ? record.bytes : line_length(text.substr(offset));
    line += record.fault.empty() ? record.lines : 1;
    if (record.fault.empty() && record.filled() > 0) {
      cells += record.cells.size();
      records.push_back(std::move(record));
    }
  }
  return records;
}

struct HeaderGuess {
  char delimiter = ',';
  std::vector<SampleRecord> records;
  std::size_t index = 0;
  std::size_t names = 0;     // The expected names that it holds.
  std::size_t agreeing = 0;  // The records that are as wide as it, if it has several cells.

  auto rank() const { return std::tuple(names, agreeing, records[index].filled()); }
};

HeaderGuess guess_header(const SampleText& sample, bool first_is_header,
                         const std::set<std::string_view>& expected) {
  HeaderGuess guess{sample.delimiter, sample_records(sample, kMaxTitleLines + 1)};
  const std::vector<SampleRecord>& records = guess.records;
  if (records.empty()) {
    return guess;
  }
  // Without a name to go by, the header is the first record that is about as full as the rows.
  std::map<std::size_t, std::size_t> widths;
  std::pair<std::size_t, std::size_t> commonest;  // How often, and how many filled cells.
  for (const SampleRecord& record : records) {
    commonest = std::max(commonest, {++widths[record.filled()], record.filled()});
  }
  const std::size_t usual = commonest.second;
  while (!first_is_header && records[guess.index].filled() < std::min(usual, usual / 2 + 1)) {
    ++guess.index;
  }
  for (std::size_t index = 0; index < (first_is_header ? 1 : records.size()); ++index) {
    const std::vector<std::string>& cells = records[index].cells;
    const std::set<std::string_view> distinct(cells.begin(), cells.end());
    const std::size_t held = std::ranges::count_if(
        distinct, [&](std::string_view cell) { return expected.contains(cell); });
    if (held > guess.names) {
      guess.names = held;
      guess.index = index;
    }
  }
  const std::size_t width = records[guess.index].cells.size();
  guess.agreeing = std::ranges::count_if(records, [&](const SampleRecord& record) {
    return width > 1 && record.cells.size() == width;
  });
  return guess;
}

// Sets the decimal mark by the numbers of the first rows. If they leave it open, it takes the mark
// of a number such as 1,250 on trial, and the reader looks for proof in the rest.
void guess_decimal(std::string_view rows, CsvDialect& dialect) {
  const char usual = dialect.delimiter == ';' ? ',' : '.';
  const char other = dialect.delimiter == ';' ? '.' : ',';
  int votes = 0;  // For the usual mark, less those for the other.
  std::optional<char> on_trial;
  for (const SampleRecord& record :
       sample_records({rows, dialect.delimiter, dialect.quoting()}, kDecimalSampleLines)) {
    for (const std::string& cell : record.cells) {
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == std::string::npos || !parse_number(cell, cell[mark])) {
        continue;
      }
      if (could_group_thousands(cell)) {
        on_trial = on_trial.value_or(cell[mark]);
      } else {
        votes += cell[mark] == usual ? 1 : -1;
      }
    }
  }
  dialect.decimal = votes == 0 ? on_trial.value_or(usual) : votes > 0 ? usual : other;
  dialect.decimal_seen = votes != 0;
}

void settle_marks(std::string_view rows, const CsvFormat& format, CsvDialect& dialect) {
  dialect.thousands = format.thousands;
  const char thousands = format.thousands.value_or(' ');
  dialect.marks_given = format.decimal || thousands == ',' || thousands == '.';
  if (dialect.marks_given) {
    dialect.decimal = format.decimal.value_or(thousands == '.' ? ',' : '.');
  } else if (dialect.delimiter == ',') {
    dialect.decimal_seen = true;
  } else {
    guess_decimal(rows, dialect);
  }
}

// R's write.table gives the row names no cell in the header.
bool has_row_names(const HeaderGuess& guess, std::string_view text) {
  const std::span rows = std::span(guess.records).subspan(guess.index + 1);
  const std::size_t width = guess.records[guess.index].cells.size();
  std::set<std::string_view> names;
  bool last_is_used = false;
  for (const SampleRecord& row : rows) {
    if (row.end() == text.size() && !names.empty()) {
      break;  // The sample may end within it.
    }
    // Unquoted among commas, the extra cell could be half of a number with a decimal comma.
    if (row.cells.size() != width + 1 || !names.insert(row.cells[0]).second ||
        (guess.delimiter == ',' && text[row.offset] != '"')) {
      return false;
    }
    last_is_used = last_is_used || !row.cells.back().empty();
  }
  return last_is_used;
}

// The lower median, over the rows below the header.
std::size_t usual_width(const HeaderGuess& guess) {
  std::vector<std::size_t> widths;
  for (const SampleRecord& row : std::span(guess.records).subspan(guess.index + 1)) {
    widths.push_back(row.cells.size());
  }
  std::ranges::sort(widths);
  return widths.empty() ? 0 : widths[(widths.size() - 1) / 2];
}

// UTF-16, or a binary format that has no name here, has a NUL among its first bytes.
void require_text(const std::string& name, std::string_view start, std::size_t skipped) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    const char* encoding = start.substr(2).starts_with(std::string(2, '\0')) ? "UTF-32" : "UTF-16";
    throw InputError(fmt::format(
        "{0} is {1} text, not UTF-8; pass [[--encoding '{1}']], or save it as CSV in UTF-8", name,
        encoding));
  }
  if (const std::size_t nul = start.find('\0'); nul != std::string_view::npos) {
    throw InputError(
        fmt::format("{}, line {}: a NUL byte, so this is not UTF-8 text; pass [[--encoding]], or "
                    "save it as CSV in UTF-8",
                    name, skipped + std::ranges::count(start.substr(0, nul), '\n') + 1));
  }
}

void check_format(const CsvFormat& format) {
  if (format.decimal && format.decimal != '.' && format.decimal != ',') {
    throw InputError("[[--decimal]] must be '.' or ','");
  }
  if (format.thousands && (format.thousands == format.decimal ||
                           std::string_view(",. '").find(*format.thousands) == std::string::npos)) {
    throw InputError(
        "[[--thousands]] must be a comma, a point, a space or an apostrophe, and not the decimal "
        "mark");
  }
  const char delimiter = format.delimiter.value_or(',');
  if (delimiter != '\t' &&
      std::string_view(",;|: ^~!#&/\\@").find(delimiter) == std::string::npos) {
    throw InputError("[[--delimiter]] must be a tab, a space or one of , ; | : ^ ~ ! # & / \\ @");
  }
}

void skip_preamble(InputFile& input, std::size_t lines) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (input.head(kSampleBytes).starts_with(kByteOrderMark)) {
    input.skip(kByteOrderMark.size());
  }
  while (lines > 0 && !input.exhausted()) {
    const std::string_view text = input.head(kMaxCellBytes);
    std::size_t offset = 0;
    for (; lines > 0 && offset < std::min(text.size(), kSampleBytes); --lines) {
      offset += line_length(text.substr(offset));
    }
    input.skip(offset);
  }
}

void check_header(const std::string& name, const HeaderGuess& guess, std::size_t skipped) {
  const SampleRecord& header = guess.records[guess.index];
  const std::string place = fmt::format("{}, line {}: ", name, skipped + header.line + 1);
  for (const std::string& cell : header.cells) {
    if (!is_utf8(cell)) {
      throw InputError(place +
                       "the header is not UTF-8 text; pass [[--encoding]], such as windows-1252, "
                       "or save the file as CSV in UTF-8");
    }
    if (cell.size() > kMaxLabelBytes) {
      throw InputError(fmt::format("{}a column name is longer than the limit of {} bytes", place,
                                   kMaxLabelBytes));
    }
  }
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  for (const SampleRecord& above : std::span(guess.records).first(guess.index)) {
    if (guess.names > 0 && above.filled() >= header.filled() &&
        std::ranges::count_if(above.cells, is_number) > 1) {
      throw InputError(
          fmt::format("{}this looks like the header, but line {} above it looks like data; pass "
                      "[[--skip {}]] to start here",
                      place, skipped + above.line + 1, skipped + header.line));
    }
  }
}

}  // namespace

CsvDialect read_dialect(InputFile& input, const CsvFormat& format,
                        const std::vector<std::string>& expected) {
  check_format(format);
  const std::size_t skipped = format.skip.value_or(0);
  skip_preamble(input, skipped);
  std::string_view text = input.head(kSampleBytes);
  if (line_length(text) > kSampleBytes / 8) {
    text = input.head(kMaxRowBytes + 1);
  }
  require_text(input.name(), text.substr(0, kMaxLabelBytes), skipped);

  const std::set<std::string_view> names(expected.begin(), expected.end());
  // Spaces are within many names, so they count only between quoted ones, as R's write.table has
  // them.
  const bool spaced = text.substr(0, line_length(text)).find("\" \"") != std::string_view::npos;
  const char* usual_delimiters = spaced ? ",;\t| " : ",;\t|";
  HeaderGuess best;
  for (const char delimiter :
       format.delimiter ? std::string{*format.delimiter} : usual_delimiters) {
    HeaderGuess guess = guess_header({text, delimiter, format.quotes != Quotes::kText},
                                     format.skip.has_value(), names);
    if (guess.names == 0 && !guess.records.empty() && guess.records.back().past_limit) {
      throw InputError(fmt::format("{}, line {}: {}", input.name(),
                                   skipped + guess.records.back().line + 1,
                                   guess.records.back().fault));
    }
    if (!guess.records.empty() && (best.records.empty() || guess.rank() > best.rank())) {
      best = std::move(guess);
    }
  }
  if (best.records.empty()) {
    throw InputError(fmt::format("{} has no header: {}", input.name(),
                                 skipped > 0 ? "nothing can be read below the lines of [[--skip]]"
                                 : text.size() > kMaxCellBytes
                                     ? "its first line is too long"
                                     : "it is empty, not CSV, or needs [[--delimiter]]"));
  }
  check_header(input.name(), best, skipped);

  const SampleRecord& header = best.records[best.index];
  CsvDialect dialect{
      best.delimiter, '.', header.cells, skipped + header.line + header.lines, 0, 0, {}};
  dialect.quotes = format.quotes;
  if (has_row_names(best, text)) {
    dialect.header.insert(dialect.header.begin(), "");
  }
  const auto last_name = std::find_if(dialect.header.rbegin(), dialect.header.rend(),
                                      [](const std::string& name) { return !name.empty(); });
  dialect.narrowest_row = dialect.header.rend() - last_name;
  dialect.widest_row = std::max(dialect.header.size(), usual_width(best));
  if (best.index > 0) {
    dialect.warnings.push_back(
        {"rows-above-header", {.place = input.name(), .values = {{"line", header.line + 1}}}});
  }
  settle_marks(text.substr(header.end()), format, dialect);
  input.skip(header.end());
  return dialect;
}

}  // namespace wmlr

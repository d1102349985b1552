#include "io/csv_reader.hpp"

#include <fmt/core.h>

#include <mutex>
#include <span>
#include <utility>

#include "design/limits.hpp"
#include "io/csv_piece.hpp"
#include "io/foreign_file.hpp"
#include "io/unpack.hpp"
#include "support/dates.hpp"
#include "support/parallel.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kPieceBytes = 1U << 20U;
constexpr std::size_t kPiecesPerThread = 8;  // Between two polls.

// The length of the whole rows in `text`. A line break ends a row if an even number of quotes is
// before it. The last byte is never a cut, since it may be half of a CRLF.
std::size_t whole_rows(std::string_view text) {
  bool quoted = false;
  for (std::size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    quoted = !quoted;
  }
  for (std::size_t end = text.size() - 1; end > 0; --end) {
    quoted = quoted != (text[end] == '"');
    if (!quoted && (text[end - 1] == '\n' || (text[end - 1] == '\r' && text[end] != '\n'))) {
      return end;
    }
  }
  return 0;
}

// A row past the limit is cut short. The parser refuses it, and knows the line.
std::size_t next_piece_length(InputFile& input) {
  for (std::size_t bytes = kPieceBytes;; bytes *= 2) {
    const std::string_view text = input.head(bytes, false);
    const std::size_t length = text.size() < bytes ? 0 : whole_rows(text);
    if (length > 0 || text.size() < bytes || text.size() > kMaxRowBytes) {
      return length > 0 ? length : text.size();
    }
  }
}

std::vector<CsvPiece> parse_next_pieces(InputFile& input, std::size_t count,
                                        std::vector<std::string>& buffers,
                                        const std::function<CsvPiece(std::string_view)>& parse) {
  std::vector<CsvPiece> pieces(count);
  std::mutex reading;
  std::size_t taken = 0;
  bool too_long = false;
  parallel_for(count, buffers.size(), [&](std::size_t /*index*/, std::size_t worker) {
    std::unique_lock lock(reading);
    if (!input.exhausted() && !too_long) {
      CsvPiece& piece = pieces[taken++];
      input.take(next_piece_length(input), buffers[worker]);
      too_long = buffers[worker].size() > kMaxRowBytes;
      lock.unlock();
      piece = parse(buffers[worker]);
    }
  });
  pieces.resize(taken);
  return pieces;
}

// What the pieces so far hold in one column.
struct ColumnSoFar {
  WordIndex words;
  bool only_dates = true;  // Among its words, but for missing cells.
  bool bare_numbers = false;
  bool quoted_numbers = false;
};

// Gives a piece's words the numbers that they have in the whole file.
void take_in(PieceColumn& column, std::size_t rows, ColumnSoFar& all) {
  all.bare_numbers |= column.bare_numbers;
  all.quoted_numbers |= column.quoted_numbers;
  std::vector<double> renumbered;
  for (const std::string& word : column.words.release()) {
    renumbered.push_back(word_cell(all.words.add(word)));
    all.only_dates = all.only_dates && (parse_date(word) || may_spell_missing(word));
  }
  for (double& cell : std::span(column.cells, renumbered.empty() ? 0 : rows)) {
    cell = is_word(cell) ? renumbered[word_of(cell)] : cell;
  }
}

}  // namespace

RawTable read_csv(InputFile& input, const CsvFormat& format, const ColumnRequest& request,
                  const ReadOptions& options) {
  decompress(input);
  if (const ForeignFormat* foreign = foreign_format(input)) {
    refuse_foreign(input, *foreign);
  }
  if (!format.encoding.empty()) {
    decode(input, format.encoding);
  }
  const CsvDialect dialect = read_dialect(input, format, request.expected);
  RawTable table{.name = input.name(),
                 .columns = request.choose(dialect.header),
                 .has_lines = true,
                 .warnings = dialect.warnings};
  std::vector<ColumnSoFar> seen(table.columns.size());
  std::size_t lines = dialect.lines_read;
  std::size_t total_line = 0;  // Of a last row that looks like a total.
  std::vector<std::pair<std::size_t, std::size_t>> swallowed;
  bool too_many_words = false;  // The caller will refuse the column, so reading on is pointless.

  const auto append = [&](CsvPiece& piece) {
    if (!piece.fault.empty()) {
      throw InputError(
          fmt::format("{}, line {}: {}", table.name, lines + piece.lines + 1, piece.fault));
    }
    for (const auto& [row, line] : piece.line_of.jumps) {
      table.numbers.set(table.rows + row, lines + line);
    }
    for (const auto& [first, last] : piece.swallowed) {
      swallowed.emplace_back(lines + first, lines + last);
    }
    if (piece.last_line > 0) {
      total_line = piece.ends_with_total ? lines + piece.last_line : 0;
    }
    lines += piece.lines;
    if (piece.block.rows == 0) {
      return;
    }
    piece.block.first_row = std::exchange(table.rows, table.rows + piece.block.rows);
    for (std::size_t index = 0; index < seen.size(); ++index) {
      RawColumn& column = table.columns[index];
      take_in(piece.columns[index], piece.block.rows, seen[index]);
      too_many_words |=
          column.few_words && !seen[index].only_dates && seen[index].words.size() > kMaxWords;
      if (column.verbatim || !piece.columns[index].only_plain_integers) {
        column.spelling = column.verbatim ? Spelling::kVerbatim : Spelling::kByValue;
      }
    }
    if (request.consume) {
      request.consume(piece.block);
    } else {
      table.blocks.push_back(std::move(piece.block));
    }
  };
  const auto parse = [&](std::string_view text) {
    return parse_piece(text, dialect, table.columns);
  };
  std::vector<std::string> buffers(thread_count(options.threads));
  // The first batch is one piece, so that a fault near the top is reported at once.
  for (std::size_t batch = 1; !input.exhausted() && !too_many_words;
       batch = kPiecesPerThread * buffers.size()) {
    if (options.poll) {
      options.poll();
    }
    std::ranges::for_each(parse_next_pieces(input, batch, buffers, parse), append);
  }

  const bool quotes_tell = std::ranges::any_of(seen, &ColumnSoFar::bare_numbers);
  for (std::size_t index = 0; index < seen.size(); ++index) {
    table.columns[index].words = seen[index].words.release();
    table.columns[index].quoted_numbers =
        quotes_tell && seen[index].quoted_numbers && !seen[index].bare_numbers;
  }
  const auto warn = [&](std::size_t line, const std::string& text) {
    table.warnings.push_back(
        table.name + (options.counts_only ? "" : fmt::format(", line {}", line)) + ": " + text);
  };
  if (!swallowed.empty()) {
    const auto [first, last] = swallowed.front();
    warn(first,
         fmt::format(
             "a quoted cell takes in the next {}, and so may hide rows{}; if the quotes are ditto "
             "marks, replace them",
             last - first == 1 ? "line" : fmt::format("{} lines", last - first),
             swallowed.size() == 1 ? "" : fmt::format(" ({} cells do this)", swallowed.size())));
  }
  if (total_line > 0) {
    warn(total_line, "the last row looks like a total, but is read as data; if so, remove it");
  }
  return table;
}

}  // namespace wmlr

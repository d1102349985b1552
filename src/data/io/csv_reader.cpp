#include "data/io/csv_reader.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "base/cell_error.hpp"
#include "base/dates.hpp"
#include "base/limits.hpp"
#include "base/parallel.hpp"
#include "data/io/csv_piece.hpp"
#include "data/io/foreign_file.hpp"
#include "data/io/unpack.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kPieceBytes = 1U << 20U;
constexpr std::size_t kPiecesPerThread = 8;     // Between two polls.
constexpr std::size_t kMaxTotalRows = 100'000;  // Of one label. It bounds the memory of convert.

// The length of the whole rows in `text`. A line break ends a row if an even number of quotes is
// before it. The last byte is never a cut, since it may be half of a CRLF.
std::size_t whole_rows(std::string_view text, bool quoting) {
  bool quoted = false;
  for (std::size_t at = text.find('"'); quoting && at != std::string_view::npos;
       at = text.find('"', at + 1)) {
    quoted = !quoted;
  }
  for (std::size_t end = text.size() - 1; end > 0; --end) {
    quoted = quoted != (quoting && text[end] == '"');
    if (!quoted && (text[end - 1] == '\n' || (text[end - 1] == '\r' && text[end] != '\n'))) {
      return end;
    }
  }
  return 0;
}

// A row past the limit is cut short. The parser refuses it, and knows the line.
std::size_t next_piece_length(InputFile& input, bool quoting) {
  for (std::size_t bytes = kPieceBytes;; bytes *= 2) {
    const std::string_view text = input.head(bytes, false);
    const std::size_t length = text.size() < bytes ? 0 : whole_rows(text, quoting);
    if (length > 0 || text.size() < bytes || text.size() > kMaxRowBytes) {
      return length > 0 ? length : text.size();
    }
  }
}

std::vector<CsvPiece> parse_next_pieces(InputFile& input, bool quoting, std::size_t count,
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
      input.take(next_piece_length(input, quoting), buffers[worker]);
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
  MarkEvidence mark;
};

// Gives a piece's words the numbers that they have in the whole file.
void take_in(PieceColumn& column, std::size_t rows, ColumnSoFar& all) {
  all.bare_numbers |= column.bare_numbers;
  all.quoted_numbers |= column.quoted_numbers;
  std::vector<double> renumbered;
  for (const std::string& word : column.words.release()) {
    renumbered.push_back(word_cell(all.words.add(word)));
    all.only_dates =
        all.only_dates && (parse_date(word) || read_written_date(word) || may_spell_missing(word));
  }
  for (double& cell : std::span(column.cells, renumbered.empty() ? 0 : rows)) {
    cell = is_word(cell) ? renumbered[word_of(cell)] : cell;
  }
}

// A number such as 1,250 has decimals only if some other number shows that its mark is for them.
void require_settled_mark(const RawTable& table, const std::vector<ColumnSoFar>& seen,
                          const CsvDialect& dialect) {
  const bool proven = dialect.decimal_seen || std::ranges::any_of(seen, [](const ColumnSoFar& all) {
                        return all.mark.proven;
                      });
  for (std::size_t column = 0; column < seen.size() && !dialect.marks_given; ++column) {
    const MarkEvidence& mark = seen[column].mark;
    if (mark.shows_thousands() || (!proven && !mark.ambiguous.empty())) {
      throw CellError(fmt::format("{}, line {}: column {} holds ", table.name, mark.line,
                                  quote(table.columns[column].name)),
                      quote(mark.ambiguous), advice_on_mark(dialect.decimal));
    }
  }
}

// The rows whose labels may mark totals. A label is only a factor's level if every row has it, or
// if it names a statistic such as "Mean" or "N" and two rows have it.
std::vector<std::size_t> rows_not_of_a_level(const decltype(CsvPiece::rows_called_total)& labelled,
                                             std::size_t all_rows) {
  std::set<std::size_t> kept;
  for (const auto& [label, rows] : labelled) {
    if (rows.size() <= (label.second == kSumLabel ? std::min(all_rows - 1, kMaxTotalRows) : 1)) {
      kept.insert(rows.begin(), rows.end());
    }
  }
  return {kept.begin(), kept.end()};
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
  decltype(CsvPiece::rows_called_total) rows_called_total;
  bool too_many_words = false;  // The caller will refuse the column, so reading on is pointless.

  const auto append = [&](CsvPiece& piece) {
    if (!piece.fault.empty()) {
      throw InputError(
          fmt::format("{}, line {}: {}", table.name, lines + piece.lines + 1, piece.fault));
    }
    for (const auto& [row, line] : piece.line_of.jumps) {
      table.numbers.set(table.rows + row, lines + line);
    }
    for (const auto& [label, rows] : piece.rows_called_total) {
      std::vector<std::size_t>& all = rows_called_total[label];
      for (std::size_t i = 0; i < rows.size() && all.size() <= kMaxTotalRows; ++i) {
        all.push_back(table.rows + rows[i]);
      }
    }
    for (std::size_t index = 0; index < seen.size(); ++index) {
      seen[index].mark.add(piece.columns[index].mark, lines);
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
    table.blocks.push_back(std::move(piece.block));
    if (request.consume && table.blocks.size() > 2) {
      request.consume(table.blocks.front());
      table.blocks.erase(table.blocks.begin());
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
    std::ranges::for_each(parse_next_pieces(input, dialect.quoting(), batch, buffers, parse),
                          append);
  }

  const bool quotes_tell = std::ranges::any_of(seen, &ColumnSoFar::bare_numbers);
  for (std::size_t index = 0; index < seen.size(); ++index) {
    table.columns[index].words = seen[index].words.release();
    table.columns[index].quoted_numbers =
        quotes_tell && seen[index].quoted_numbers && !seen[index].bare_numbers;
  }
  table.rows_called_total = rows_not_of_a_level(rows_called_total, table.rows);
  require_settled_mark(table, seen, dialect);
  return table;
}

}  // namespace wmlr

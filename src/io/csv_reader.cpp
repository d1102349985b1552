#include "io/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <span>
#include <utility>

#include "design/cells.hpp"
#include "design/limits.hpp"
#include "io/csv_piece.hpp"
#include "support/parallel.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kPieceBytes = 1U << 20U;
constexpr std::size_t kPiecesPerThread = 8;  // Between two polls.

// Joins pieces in the file's order, giving their lines, rows and words the file's numbers.
class PieceJoiner {
 public:
  PieceJoiner(const CsvGrammar& grammar, RawTable& table)
      : grammar_(grammar),
        table_(table),
        words_(table.columns.size()),
        next_line_(grammar.dialect.lines_read + 1) {}

  RawBlock join(CsvPiece piece) {
    if (piece.fault) {
      throw InputError(fmt::format("{}, line {}: {}", table_.name, next_line_ + piece.fault->line,
                                   piece.fault->problem));
    }
    for (auto& [row, line] : piece.block.lines) {
      line += next_line_;
    }
    next_line_ += piece.lines;
    piece.block.first_row = table_.rows;
    table_.rows += piece.block.rows;
    if (piece.block.rows > 0) {
      total_row_ = piece.ends_with_total ? table_.place(piece.block, piece.block.rows - 1) : "";
    }
    for (std::size_t column = 0; column < piece.words.size(); ++column) {
      if (piece.respelt[column] != 0) {
        table_.columns[column].spelling = Spelling::kLost;
      }
      if (const std::optional<WordIndex>& words = piece.words[column]) {
        renumber(*words, {piece.cells[column], piece.block.rows}, column);
      }
    }
    return std::move(piece.block);
  }

  // Once true, reading on is pointless: the survey of the rows so far will refuse the column.
  bool has_too_many_words() const { return has_too_many_words_; }

  void finish() {
    if (!total_row_.empty()) {
      table_.warnings.push_back(
          total_row_ + ": the last row looks like a total, but is read as data; if so, remove it");
    }
    for (std::size_t column = 0; column < words_.size(); ++column) {
      if (const std::optional<WordIndex>& index = words_[column]) {
        table_.columns[column].words.assign(index->words().begin(), index->words().end());
      }
    }
  }

 private:
  void renumber(const WordIndex& local, std::span<double> cells, std::size_t column) {
    std::optional<WordIndex>& words = words_[column];
    WordIndex& index = words ? *words : words.emplace();
    std::vector<double> renumbered;
    for (const std::string& word : local.words()) {
      renumbered.push_back(word_cell(index.add(word)));
    }
    for (double& cell : cells) {
      cell = is_word(cell) ? renumbered[word_of(cell)] : cell;
    }
    has_too_many_words_ |= grammar_.wanted[column].few_words && index.words().size() > kMaxWords;
  }

  const CsvGrammar& grammar_;
  RawTable& table_;
  std::vector<std::optional<WordIndex>> words_;
  std::size_t next_line_;
  std::string total_row_;  // Its place.
  bool has_too_many_words_ = false;
};

}  // namespace

RawTable read_csv(InputFile& input, const CsvFormat& format, const ColumnRequest& request,
                  const ReadOptions& options) {
  RawTable table;
  table.name = input.name();
  CsvGrammar grammar{read_dialect(input, format, request.expected), format.missing, {}, {}};
  table.warnings = grammar.dialect.warnings;
  grammar.wanted = request.choose(grammar.dialect.header);
  grammar.column_of.resize(grammar.dialect.header.size());
  const auto places = locate_columns(grammar.dialect.header, grammar.wanted, table);
  for (std::size_t column = 0; column < places.size(); ++column) {
    if (const std::optional<std::size_t> place = places[column]) {
      grammar.column_of[*place] = column;
    }
    if (grammar.wanted[column].verbatim) {
      table.columns[column].spelling = Spelling::kVerbatim;
    }
  }

  PieceJoiner joiner(grammar, table);
  std::vector<std::string> buffers(thread_count(options.threads));
  // The first batch is one piece, so that a fault near the top is reported at once.
  for (std::size_t batch = 1; !input.exhausted() && !joiner.has_too_many_words();
       batch = kPiecesPerThread * buffers.size()) {
    if (options.poll) {
      options.poll();
    }
    std::vector<CsvPiece> pieces(batch);
    std::mutex reading;
    std::size_t taken = 0;
    parallel_for(batch, options.threads, [&](std::size_t /*index*/, std::size_t worker) {
      std::unique_lock lock(reading);
      CsvPiece& piece = pieces[taken++];
      input.next_rows(kPieceBytes, buffers[worker]);
      lock.unlock();
      if (!buffers[worker].empty()) {
        piece = parse_piece(buffers[worker], grammar);
      }
    });
    for (CsvPiece& piece : pieces) {
      RawBlock block = joiner.join(std::move(piece));
      if (block.rows == 0) {
        continue;
      }
      if (request.consume) {
        request.consume(block);
      } else {
        table.blocks.push_back(std::move(block));
      }
    }
  }
  joiner.finish();
  return table;
}

}  // namespace wmlr

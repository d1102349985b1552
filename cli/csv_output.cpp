#include "cli/csv_output.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "base/parallel.hpp"
#include "base/text.hpp"

namespace wmlr::cli {
namespace {

constexpr std::size_t kCellsPerPiece = 1U << 16U;

void append_cell(const Column& column, std::size_t row, std::string& text) {
  if (const auto* labels = std::get_if<Labels>(&column.cells)) {
    if (labels->codes[row] >= 0) {
      text += csv_cell(labels->levels[labels->codes[row]]);
    }
    return;
  }
  const auto& numbers = std::get<Numbers>(column.cells);
  const double value = numbers.values[static_cast<std::ptrdiff_t>(row) * numbers.stride];
  if (std::isfinite(value)) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
}

}  // namespace

void write_csv(const Table& table, AtomicFile& file, std::size_t threads) {
  std::string header;
  for (const Column& column : table.columns) {
    header += csv_cell(column.name) + ',';
  }
  header.back() = '\n';
  file.write(header);

  const std::size_t piece_rows = 1 + kCellsPerPiece / table.columns.size();
  std::vector<std::string> pieces(thread_count(threads));
  for (std::size_t done = 0; done < table.rows; done += pieces.size() * piece_rows) {
    parallel_for(pieces.size(), threads, [&](std::size_t index, std::size_t /*worker*/) {
      std::string text;
      const std::size_t first = done + index * piece_rows;
      for (std::size_t row = first; row < std::min(table.rows, first + piece_rows); ++row) {
        for (const Column& column : table.columns) {
          append_cell(column, row, text);
          text += ',';
        }
        text.back() = '\n';
      }
      pieces[index] = std::move(text);
    });
    for (const std::string& piece : pieces) {
      file.write(piece);
    }
  }
}

Labels numbered_from_one(std::vector<std::int32_t> indices, std::size_t k) {
  Labels labels{std::move(indices), {}};
  for (std::size_t number = 1; number <= k; ++number) {
    labels.levels.push_back(std::to_string(number));
  }
  return labels;
}

}  // namespace wmlr::cli

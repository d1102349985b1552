#include "data/io/raw_table.hpp"

#include <fmt/format.h>

#include "base/cell_error.hpp"
#include "base/digest.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace wmlr {

double* RawBlock::copy_cells() {
  const std::shared_ptr<double> copy = allocate_zeros(rows * columns.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    double* cells = copy.get() + column * rows;
    for (std::size_t row = 0; row < rows; ++row) {
      cells[row] = cell(row, column);
    }
    columns[column] = {cells, 1};
  }
  tile_gap = 0;
  owner = copy;
  return copy.get();
}

double RawTable::cell(std::size_t row, std::size_t column) const {
  const RawBlock& block =
      *std::prev(std::ranges::upper_bound(blocks, row, {}, &RawBlock::first_row));
  return block.cell(row - block.first_row, column);
}

std::string RawTable::place(const RawBlock& block, std::size_t row) const {
  return fmt::format("{}, {} {}", name, has_lines ? "line" : "row", numbers[block.first_row + row]);
}

std::string RawTable::place(const RawBlock& block, std::size_t row, std::size_t column) const {
  return fmt::format("{}: column {} ", place(block, row), quote(columns[column].name));
}

void RawTable::refuse_cell(std::size_t row, std::size_t column, const std::string& advice) const {
  throw CellError(place({}, row, column) + "holds ",
                  quote(columns[column].text_of(cell(row, column))), advice);
}

void RawTable::cut_into_blocks(const RawBlock& whole) {
  constexpr std::size_t kBlockRows = 64 * kTileRows;
  for (std::size_t first = 0; first < rows; first += kBlockRows) {
    RawBlock& block = blocks.emplace_back(whole);
    block.first_row = first;
    block.rows = std::min(kBlockRows, rows - first);
    for (std::size_t column = 0; column < block.columns.size(); ++column) {
      block.columns[column] = whole.from(first, column);
    }
  }
}

std::string RawTable::fingerprint(const std::string& salt) const {
  Digest digest;
  digest.add_text(salt);
  for (const RawColumn& column : columns) {
    digest.add_text(column.name);
    digest.add_text(std::to_string(column.words.size()));
    for (const std::string& word : column.words) {
      digest.add_text(word);
    }
  }
  std::vector<double> cells;
  for (const RawBlock& block : blocks) {
    cells.clear();
    for (std::size_t row = 0; row < block.rows; ++row) {
      for (std::size_t column = 0; column < columns.size(); ++column) {
        if (const double cell = block.cell(row, column); !is_in_empty_row(cell)) {
          cells.push_back(cell);
        }
      }
    }
    digest.add(bytes_in(std::span(cells)));
  }
  return digest.hexadecimal();
}

void RawTable::for_each_block(const ReadOptions& options,
                              const std::function<void(std::size_t)>& task) const {
  const std::size_t batch = 32 * thread_count(options.threads);
  for (std::size_t first = 0; first < blocks.size(); first += batch) {
    if (options.poll) {
      options.poll();
    }
    std::vector<std::exception_ptr> errors(std::min(batch, blocks.size() - first));
    parallel_for(errors.size(), options.threads, [&](std::size_t index, std::size_t /*worker*/) {
      try {
        task(first + index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    });
    for (const std::exception_ptr& error : errors) {
      if (error) {
        std::rethrow_exception(error);
      }
    }
  }
}

}  // namespace wmlr

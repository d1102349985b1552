// A table as it is stored by convert(): every cell already parsed, and no formula applied.
#pragma once

#include "data/io/binary_file.hpp"
#include "data/io/raw_table.hpp"

namespace wmlr {

class TableWriter {
 public:
  explicit TableWriter(const std::string& path) : writer_(path, BinaryKind::kTable) {}

  void add(const RawBlock& block);
  // `left_out` names the source's other columns.
  void commit(const std::vector<RawColumn>& columns, const std::vector<std::string>& left_out);

 private:
  BinaryWriter writer_;
  std::vector<double> tile_;  // Empty until it has a row.
  std::size_t rows_ = 0;
};

// The table's blocks are views of the mapped file.
RawTable map_table(const InputFile& input, const ColumnRequest& request,
                   const ReadOptions& options);

}  // namespace wmlr

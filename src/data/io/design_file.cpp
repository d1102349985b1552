#include "data/io/design_file.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "data/io/binary_file.hpp"

namespace wmlr {

void save_design(const Design& design, const std::string& path) {
  BinaryWriter writer(path, BinaryKind::kDesign);
  writer.write_doubles({design.tile(0), design.tile(design.tiles())});
  writer.write_number(design.weights.size());
  writer.write_doubles(design.weights);
  writer.write_number(design.group_starts.size());
  for (const std::size_t start : design.group_starts) {
    writer.write_number(start);
  }
  writer.commit(design.rows(), design.columns());
}

Design map_design(const std::string& path) {
  BinaryReader reader(InputFile(path), BinaryKind::kDesign, {});
  Design design(reader.rows(), reader.columns(), reader.tiles());
  design.weights.resize(reader.read_count());
  std::ranges::generate(design.weights,
                        [&] { return std::bit_cast<double>(reader.read_number()); });
  std::vector<std::size_t>& starts = design.group_starts;
  starts.resize(reader.read_count());
  std::ranges::generate(starts, [&] { return reader.read_number(); });

  const bool weights_fit = design.weights.empty() || design.weights.size() == design.rows();
  const bool groups_fit =
      starts.empty() || (starts.front() == 0 && starts.back() == design.rows() &&
                         std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end());
  if (!weights_fit || !groups_fit) {
    reader.refuse_damage();
  }
  return design;
}

}  // namespace wmlr

#include "base/design.hpp"

#include <utility>

#include "base/memory.hpp"

namespace wmlr {

Design::Design(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns) {
  const std::shared_ptr<double> cells = allocate_zeros(tiles() * columns * kTileRows);
  writable_ = cells.get();
  cells_ = cells;
}

Design::Design(std::size_t rows, std::size_t columns, std::shared_ptr<const double> cells)
    : rows_(rows), columns_(columns), cells_(std::move(cells)) {}

}  // namespace wmlr

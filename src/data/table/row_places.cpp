#include "data/table/row_places.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wmlr {

std::string RowPlaces::describe(std::span<const std::size_t> design_rows, std::size_t shown) const {
  std::vector<std::size_t> named(std::min(shown, design_rows.size()));
  std::ranges::transform(design_rows.first(named.size()), named.begin(),
                         [this](std::size_t row) { return number(row); });
  std::ranges::sort(named);
  std::string last;
  if (design_rows.size() > shown) {
    last = fmt::format(" and {} more", design_rows.size() - shown);
  } else if (named.size() > 1) {
    last = fmt::format(" and {}", named.back());
    named.pop_back();
  }
  return fmt::format("{}, {}{} {}{}", source_, are_lines_ ? "line" : "row", last.empty() ? "" : "s",
                     fmt::join(named, ", "), last);
}

}  // namespace wmlr

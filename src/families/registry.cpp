#include <algorithm>
#include <array>

#include "families/family.hpp"

namespace wmlr {

std::span<const Family* const> families() {
  static const std::array all = {
      &normal_family(),
      &rated_normal_family(),
  };
  return all;
}

std::size_t number_of(const Family& family) {
  return static_cast<std::size_t>(std::ranges::find(families(), &family) - families().begin());
}

}  // namespace wmlr

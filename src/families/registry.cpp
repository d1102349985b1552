#include <array>

#include "families/family.hpp"

namespace wmlr {

std::span<const Family* const> families() {
  static const std::array all = {
      &normal_family(),
  };
  return all;
}

}  // namespace wmlr

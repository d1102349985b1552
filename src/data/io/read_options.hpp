#pragma once

#include <functional>
#include <string>
#include <vector>

namespace wmlr {

struct ReadOptions {
  std::size_t threads = 0;
  std::function<void()> poll = {};  // Called often on the calling thread; it may throw to stop.
  std::vector<std::string> offered = {};  // Unless empty, "." takes no other columns.
  // Sees the columns' names before any row is read. It may change them, or throw.
  std::function<void(std::vector<std::string>&)> on_header = {};
  std::string person = {};  // A column to read as well, for SiteTable::people().
};

}  // namespace wmlr

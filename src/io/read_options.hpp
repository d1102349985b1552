#pragma once

#include <functional>
#include <string>
#include <vector>

namespace wmlr {

struct ReadOptions {
  std::size_t threads = 0;
  std::function<void()> poll = {};  // Called often on the calling thread; it may throw to stop.
  std::vector<std::string> offered = {};  // Unless empty, "." takes no other columns.
  bool counts_only = false;  // Warnings name no row and no value, since they go to another party.
  // Sees the columns' names before any row is read. It may change them, or throw.
  std::function<void(std::vector<std::string>&)> on_header = {};
  std::string person = {};  // A column to read as well, for SiteTable::people().
};

}  // namespace wmlr

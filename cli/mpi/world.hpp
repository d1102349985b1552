// The ranks of one MPI job. Rank 0 leads: it gives an order, and all ranks do their share of it.
// MPI's own handler ends the job if a rank dies or a call fails.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace wmlr::cli {

enum class Order : std::uint8_t { kRead, kAnswer, kSample, kStop };

struct Broadcast {
  Order order = Order::kStop;
  std::string bytes;
};

class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();  // On the leader, tells the others to stop.

  bool leads() const { return rank_ == 0; }
  std::size_t size() const { return size_; }

  // As requested, or for 0 this rank's share of its machine's cores. One if MPI allows no more.
  std::size_t threads(std::size_t requested) const;

  // Overwrites the other ranks' copy with the leader's.
  void share(Broadcast& broadcast) const;

  // Item i belongs to rank i mod size(), which calls make(i). The leader calls take() on each
  // result in the order of the items. Once every rank is done, it throws the first failure.
  void gather(std::size_t items, const std::function<std::string(std::size_t)>& make,
              const std::function<void(const std::string&)>& take) const;

 private:
  std::size_t rank_ = 0;
  std::size_t size_ = 1;
  std::size_t threads_ = 1;
  bool allows_threads_ = false;
};

}  // namespace wmlr::cli

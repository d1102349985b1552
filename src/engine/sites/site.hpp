// The holder of some rows, which answers requests with sums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/design.hpp"
#include "base/kernels/workspace.hpp"
#include "engine/sites/portion.hpp"
#include "engine/sites/request.hpp"

namespace wmlr {

// The threads and scratch memory that the sites of one process share.
struct Workers {
  explicit Workers(std::size_t requested, std::function<void()> on_poll = {});

  std::size_t threads;
  std::function<void()> poll;  // Called often on the calling thread; it may throw to stop.
  std::vector<Workspace> workspaces;
  std::vector<double> partial_sums;
};

// A reply depends on the request and the rows alone. Subsamples are kept only to save time.
class Site {
 public:
  explicit Site(Design design) : whole_(std::move(design)) {}
  explicit Site(Portion rows) : whole_(std::move(rows)) {}

  const Portion& rows() const { return whole_; }

  // Adds this site's reply to `sums`, which has request.reply_size() numbers.
  // Throws InputError if the request is for another number of columns.
  void add_reply(const Request& request, Workers& workers, std::span<double> sums);

  // For each query, the rows that it is about. They are valid until the next request.
  std::vector<const Portion*> portions_for(const Request& request, std::size_t threads);

 private:
  using SampleKey = std::pair<double, std::uint32_t>;  // The fraction and the salt.

  Portion whole_;
  std::map<SampleKey, Portion> samples_;
};

}  // namespace wmlr

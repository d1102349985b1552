// The set-up of a model with several responses. Each part has one of its own, and they share
// rounds.
#pragma once

#include <list>
#include <optional>
#include <span>

#include "estimate/session/set_up.hpp"

namespace wmlr {

class JointSetUp {
 public:
  JointSetUp(Draft& draft, const Schema& schema);  // The draft must outlive this.

  void accept(std::span<const double> sums);

 private:
  struct Part : Draft {
    std::optional<SetUp> set_up = {};
  };

  void ask_parts();
  void join_parts();

  Draft& draft_;
  std::list<Part> parts_;  // That of the classes, and then each response's.
};

}  // namespace wmlr

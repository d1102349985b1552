// The check of a model with several responses.
//
// Each response has the check that it would have alone, but with each unit's class probabilities
// given the other responses in place of the priors. That holds when a response is missing for a
// reason that the others show. Then engine/passes/links.hpp tests each pair for dependence within a
// class. Bonferroni's bound gives half of the level to the responses, and half to the pairs.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analyse/fit_check/session.hpp"
#include "model/formula/layout.hpp"

namespace wmlr {

class JointCheckSession {
 public:
  // Throws InputError if the model cannot be checked on these sites. It must outlive the session.
  JointCheckSession(const Model& model, const std::vector<Description>& sites, bool guarded);

  std::vector<Request> requests() const;      // None once it is done.
  void accept(std::span<const double> sums);  // Of those in turn.

  // The statistic, distance and moves are those of the test with the strongest evidence.
  Check result() const;

 private:
  bool tests_now() const { return checks_[0].stage() == CheckSession::Stage::kTest; }
  Request blank_request(std::size_t response) const;
  Query evidence_of(std::size_t response) const;
  Request request_of(std::size_t response) const;
  Request request_of_pairs() const;
  void take_pairs(const Request& request, std::span<const double> sums);

  const Model& model_;
  bool guarded_;
  std::shared_ptr<const Layout> layout_;
  std::deque<Model> responses_;
  std::deque<CheckSession> checks_;  // One for each of those.
  std::vector<Check> pairs_;         // Those that could be tested.
  std::vector<std::string> withheld_pairs_;
};

}  // namespace wmlr

// The rounds in which poly(), scale() and splines learn from the rows, before there is a design.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/sites/request.hpp"
#include "model/formula/plan.hpp"

namespace wmlr {

// Sites answer its requests from SiteTable::arguments(). A polynomial of degree d takes d + 1
// rounds, scale() two, bend() three, and knots at most nine. All variables share their rounds.
class Learner {
 public:
  // It asks nothing about a variable that is already `known`.
  explicit Learner(std::shared_ptr<const Plan> plan, const std::vector<Learned>& known = {});
  ~Learner();

  bool done() const { return request_.queries.empty(); }
  const Request& request() const { return request_; }

  // Throws InputError if a variable has too few different values.
  void accept(std::span<const double> sums);

  std::vector<Learned> learned() const;  // Once done.

  class VariableLearner;  // What one variable learns.

 private:
  void ask();

  std::shared_ptr<const Plan> plan_;
  std::vector<std::unique_ptr<VariableLearner>> learners_;
  Request request_;
  std::vector<std::size_t> reply_sizes_;  // Of each learner's part of it.
};

}  // namespace wmlr

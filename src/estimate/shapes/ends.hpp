// A floor, a ceiling or extra zeros in a continuous response. Rows that are heaped at one value
// have no density, so this is settled before any shapes are compared.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "estimate/optimize/problem.hpp"

namespace wmlr::shapes {

// It takes a round to find the values at which rows are heaped, and one more if there are any.
class HeapFinder {
 public:
  // The problem must outlive this. Other organisations' sites name no value, so for them accept()
  // throws InputError at any heap but one of zeros.
  HeapFinder(const Problem& problem, Specification specification);

  bool done() const { return queries_.empty(); }
  const std::vector<Query>& queries() const { return queries_; }
  void accept(std::span<const double> sums);

  // Once done: with a limit at each end that is heaped, or a point mass for zeros between them.
  const Specification& specification() const { return specification_; }

 private:
  struct Heap {
    double value;
    double below;  // These two are shares of the rows.
    double at;
  };

  void declare_zeros(std::span<const double> ends);
  void declare(const std::vector<Heap>& heaps);

  const Problem& problem_;
  Specification specification_;
  std::vector<Query> queries_;
};

// The model that every shape adds to. It differs from the model as written only where a response
// has few levels or heaps.
class PlainModel {
 public:
  // `measured` is the model that this problem is of, and `names` are those of its responses. The
  // problem must outlive this.
  PlainModel(const Problem& problem, Specification measured, std::vector<std::string> names);

  bool done() const { return std::ranges::all_of(responses_, &HeapFinder::done); }
  std::vector<Query> queries() const;
  void accept(std::span<const double> sums);

  Specification specification() const;  // Once done.

 private:
  const Problem& problem_;
  Specification measured_;
  std::vector<std::string> names_;
  std::vector<HeapFinder> responses_;
};

}  // namespace wmlr::shapes

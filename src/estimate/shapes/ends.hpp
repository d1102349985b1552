// A floor, a ceiling or extra zeros in a continuous response. Rows that are heaped at one value
// have no density, so this is settled before any shapes are compared.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "estimate/optimize/problem.hpp"
#include "estimate/shapes/scales.hpp"

namespace wmlr::shapes {

// It takes a round to find the values at which rows are heaped, and one more if there are any.
class HeapFinder {
 public:
  // The problem must outlive this. Other organisations' sites name no value, so for them accept()
  // throws InputError at any heap but one of zeros.
  HeapFinder(const Problem& problem, Specification specification);

  const std::optional<Query>& query() const { return query_; }  // It has none once done.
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
  std::optional<Query> query_;
};

// The model that every shape adds to. It differs from the model as written only where a response
// has few levels or heaps. It also finds the scales that a bounded response may have.
class PlainModel {
 public:
  // `measured` is the model that this problem is of, and `names` are those of its responses. The
  // problem must outlive this.
  PlainModel(const Problem& problem, Specification measured, std::vector<std::string> names);

  bool done() const { return queries().empty(); }
  std::vector<Query> queries() const;
  void accept(std::span<const double> sums);

  // Once done.
  Specification specification() const;
  std::vector<Interval> scales(std::size_t response) const {
    return scales_[response].scales(Measurement::of(heaps_[response].specification()));
  }

 private:
  const Problem& problem_;
  Specification measured_;
  std::vector<std::string> names_;
  std::vector<HeapFinder> heaps_;  // These two have an entry for each response.
  std::vector<ScaleFinder> scales_;
};

}  // namespace wmlr::shapes

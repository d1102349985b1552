// How far each of a site's sums rests on one person.
//
// Every limit has one form. People add amounts to a sum, and the total of the amounts must be at
// least some multiple of the largest. For a count of people each amount is 1, so a multiple of 5
// asks for five people. For a class the amounts are probabilities. For any other sum they are the
// sizes of what people really add, and a multiple of 2 says that nobody makes up most of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/passes/disclosure.hpp"
#include "engine/sites/census.hpp"
#include "engine/sites/portion.hpp"

namespace wmlr {

struct Limit;

struct Support {
  double total = 0;
  double largest = 0;
  std::size_t row = 0;  // One of the rows of the person who adds the largest amount.

  // What the sum is. With neither a division nor a column, it is over all the rows.
  const Weighting* weighting = nullptr;  // Null for a count.
  const Division* division = nullptr;
  std::size_t cell = 0;  // Of the division. Its cells are adjacent, and in order.
  const NumericColumn* column = nullptr;

  bool counts_people() const {
    return weighting == nullptr || weighting->kind == Weighting::Kind::kMembership;
  }

  void add(double amount, std::size_t of_row) {
    total += amount;
    if (!(amount <= largest)) {
      largest = amount;
      row = of_row;
    }
  }
};

// The rows of a portion, with each person's together.
class People {
 public:
  // The portion and the census must outlive it.
  People(const Portion& portion, const Census& census);

  // The people in each cell of each division, in order.
  std::vector<Support> in_cells() const;

  // Those of each weighting in turn, and then of each count. Their number and order are the same at
  // every site. They point into the disclosure.
  std::vector<Support> behind(const Query& query, const Disclosure& disclosure,
                              const Request& request, Workspace& workspace) const;

  // For Query::without_overlap: the rows to leave out of the overlaps that have failed, so that
  // what is left of this site's own passes what failed, and is nowhere mostly one person's. The
  // same then holds of the totals.
  std::vector<std::vector<bool>> few_in_doubt(std::span<const Weighting* const> failed, Limit limit,
                                              const Query& query, const Disclosure& disclosure,
                                              const Request& request, Workspace& workspace) const;

 private:
  struct Member {
    std::uint32_t row;     // In the portion.
    std::uint32_t origin;  // In the site's whole design.
    bool last;             // Of this person's rows.
  };

  std::vector<std::vector<double>> weigh_rows(const Query& query, const Disclosure& disclosure,
                                              const Request& request, Workspace& workspace) const;
  void add_weighting(const Weighting& weighting, std::span<const double> weights,
                     const Request& request, std::vector<Support>& supports) const;
  void add_sums(const Support& of, std::span<const double> weights,
                std::vector<Support>& supports) const;
  void add_counts(const Query& query, const Disclosure& disclosure, const Request& request,
                  Workspace& workspace, std::vector<Support>& supports) const;

  const Portion& portion_;
  const Census& census_;
  std::vector<Member> members_;
};

}  // namespace wmlr

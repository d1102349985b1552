// The rows of a private fit. What becomes of a person's rows depends on those rows alone, and no
// value is ever an error or a warning: a number beyond its bounds is cut to them, and a row is
// dropped if it lacks a number, a declared level or its group's label.
#pragma once

#include <span>
#include <vector>

#include "data/io/raw_table.hpp"
#include "engine/privacy/public_terms.hpp"

namespace wmlr::privacy {

inline constexpr std::size_t kMostRowsOfPerson = 100;  // Any later ones are dropped.

// Some columns of a source, with none of the guesses by which one row could change how the others
// are read. `person` may be empty. Throws InputError if the source is no table of these columns.
RawTable read_cells(Source source, const std::vector<std::string>& columns,
                    const std::string& person, const ReadOptions& options);

class BoundedRows {
 public:
  // The tables have the plan's columns. One label is one person in all of them, unless the groups
  // are local.
  BoundedRows(const PublicTerms& terms, std::span<const RawTable> tables);

  std::size_t people() const { return starts_.size() - 1; }

  // Row after row, as RowLayout says.
  std::span<const double> of_person(std::size_t person) const {
    return std::span(cells_).subspan(starts_[person], starts_[person + 1] - starts_[person]);
  }

  // A sampled fit deals people out by one of these, since neither depends on anyone else.
  struct Origin {
    std::size_t table = 0;  // The first that has the person.
    std::uint64_t label_hash = 0;
  };
  Origin origin_of(std::size_t person) const { return origins_[person]; }

 private:
  std::vector<Origin> origins_;
  std::vector<double> cells_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace wmlr::privacy

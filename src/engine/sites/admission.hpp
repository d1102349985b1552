// What a site checks of its table before it gives any sum, and what it may say of that table.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/table/site_table.hpp"
#include "engine/sites/site_policy.hpp"

namespace wmlr {

struct Introduction {
  // Under masks its counts are 0, and it lacks the levels that few of this site's people have.
  Description description;
  std::string fingerprint;
  std::size_t rows = 0;      // For the masks.
  UsualValues usual_values;  // For the other sites of a roster.
};

// The counts of dropped rows, and then of each column's missing cells, in order of name. The first
// leaves only if it describes enough people. The rest leave together or not at all, since they can
// be subtracted from it: each, and each difference, must describe enough people too.
class MissingCounts {
 public:
  MissingCounts() = default;
  MissingCounts(const SiteTable& table, const Plan& plan);

  const std::vector<Support>& supports() const { return supports_; }
  const std::vector<MissingCells>& columns() const { return columns_; }

  // Those that may not leave are 0.
  std::vector<double> shown(std::span<const Judgement> judgements) const;

 private:
  std::size_t dropped_ = 0;
  std::vector<MissingCells> columns_;
  std::vector<Support> supports_;
};

// Refuses the table, with every objection that it can find alone, or else describes it.
Introduction introduce(const SitePolicy& policy, const SiteTable& table, const Plan& plan,
                       const Census& census, const MissingCounts& missing);

// To the terms that the sites have agreed.
Objections objections_to_terms(const SitePolicy& policy, const Description& description,
                               const Layout& layout, const Census& census);

// To each bend that would make a level of a rare value. `values` is SiteTable::variable_values().
void object_to_bends(const SitePolicy& policy, const Design& values, const Plan& plan,
                     const Census& census, Objections& objections);

// One objection for each division with a cell that fails, unless a part of it already has one.
void object_to_cells(std::span<const Support> cells, std::span<const Judgement> judgements,
                     std::size_t people, const RowPlaces& places, Objections& objections);
void object_to_own_cells(const SitePolicy& policy, const People& people, const RowPlaces& places,
                         Objections& objections);

}  // namespace wmlr

// What a pooled profile asks of each site, and the layout of the reply.
//
// A site answers for a column in full or not at all. If not, it says which limits the column fails,
// and the analyst may ask again for less: with fewer levels apart, or with missing cells filled.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wmlr {

// A site also describes a column so, with the levels that it may name.
struct ProfiledColumn {
  std::string name;
  bool categorical = false;
  bool dates = false;
  std::vector<std::string> levels = {};  // Each is a cell, and all other levels are one more.
  std::optional<double> origin = {};     // Of a numeric column. Without it, no squares are summed.
  bool fills = false;                    // Missing cells count as typical values of their class.
  bool jointly = false;  // Of every column or none: a unit that lacks any of them lacks them all.

  std::size_t cells() const { return categorical ? levels.size() + 1 : 0; }
};

// The last request may be one of these, for the sums of pooled_overlap.hpp.
inline constexpr std::string_view kOverlapRequest = "overlap";
inline constexpr std::string_view kOverlapErrorsRequest = "overlap and errors";

// Before it may come this, and then the columns with every level that has a sum: see
// guarded_columns.hpp.
inline constexpr std::string_view kProductsRequest = "products of ";
inline constexpr const char* kOtherLevels = "(other)";

// As JSON. Reading throws InputError if the text is malformed.
std::string profiled_to_text(const std::vector<ProfiledColumn>& columns);
std::vector<ProfiledColumn> profiled_from_text(std::string_view text);

// After the overlap may come these, for GuardedColumns::products_by_chances.
struct ChancesRequest {
  static constexpr std::string_view kOpening = "chances of ";

  std::vector<ProfiledColumn> columns;  // With every level that has a sum.
  std::vector<double> log_odds;         // Class after class.
  bool squared = false;                 // The weights, as the errors of a survey need.

  std::string to_text() const;
  static ChancesRequest from_text(std::string_view text);
};

// A column's reply is its flags, each 1 if it fails that limit, and then its sums. Those are k for
// each cell, or else the k of each of ProfileSums' mass, first and second.
struct ProfileLayout {
  static constexpr std::size_t kFewMissing = 0;
  static constexpr std::size_t kFewPeople = 1;
  static constexpr std::size_t kFewIrregular = 2;
  static constexpr std::size_t kMeanIsOnePersons = 3;
  static constexpr std::size_t kSpreadIsOnePersons = 4;  // It withholds only the squares.
  static constexpr std::size_t kCells = 5;               // A flag for each.

  std::size_t flags;
  std::size_t sums;

  ProfileLayout(const ProfiledColumn& column, std::size_t k)
      : flags(kCells + column.cells()), sums(k * (column.categorical ? column.cells() : 3)) {}
};

// What a flag means. It names no level, class or value.
std::string_view cause_of_flag(std::size_t flag);

}  // namespace wmlr

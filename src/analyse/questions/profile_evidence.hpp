// One column's sums at a site, and how far each rests on one person: see engine/sites/support.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analyse/questions/profile_request.hpp"
#include "analyse/questions/profiles.hpp"
#include "engine/sites/support.hpp"

namespace wmlr {

class ProfileEvidence {
 public:
  struct Flagged {
    std::size_t flag;  // Of ProfileLayout, which is raised if the support fails.
    Support support;
    bool stands_alone = false;  // It must pass without the other sites' help, even under masks.
  };

  // `person_of` is by row, and each number is less than the number of rows. All must outlive it.
  // Missing cells are filled from quantiles of `ranking`, which has values in the same rows.
  ProfileEvidence(const ProfiledColumn& asked, const PlainColumn& column,
                  const PlainColumn& ranking, const ClassedRows& rows,
                  std::span<const std::uint32_t> person_of);

  const ClassWeights& weights() const { return weights_; }

  // The masses of two columns differ by the people who lack only one of them.
  void compare_with(const ProfileEvidence& other);

  // For a column of a model with groups. The fit has summed it over rows, and the profile over
  // groups, so those sums differ by the groups that are not of the usual size.
  void compare_with_fit();

  // Their number and order depend only on what was asked.
  const std::vector<Flagged>& supports() const { return supports_; }

  std::vector<double> sums() const;

 private:
  double value(std::size_t row) const { return column_.values[row]; }
  void fill_missing(std::size_t j, std::span<const std::size_t> donors);
  ClassWeights jittered_weights() const;
  void weigh_cells(std::size_t j);
  void weigh_numbers(std::size_t j);
  std::vector<double> commonest_values(std::size_t j) const;

  // The people of class j who have a row that is `chosen`, and each person's sum of `factor`.
  void add_count(std::size_t flag, std::size_t j, const auto& chosen);
  void add_sum(std::size_t flag, std::size_t j, const auto& factor);

  const ProfiledColumn& asked_;
  const PlainColumn& column_;
  const ClassedRows& rows_;
  std::span<const std::uint32_t> person_of_;
  std::vector<double> own_weights_;    // Of each row, before any are filled.
  std::vector<double> lost_weights_;   // Of each row whose unit has no value.
  std::vector<std::size_t> by_value_;  // The rows that have a weight.
  ClassWeights weights_;
  std::vector<bool> filled_;  // By class.
  std::vector<std::size_t> cell_of_level_;
  std::vector<Flagged> supports_;
};

}  // namespace wmlr

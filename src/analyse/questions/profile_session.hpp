// A pooled profile as a state machine, on the analyst's side: see profile_request.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyse/questions/pooled_covariates.hpp"
#include "analyse/questions/profile_request.hpp"
#include "analyse/questions/profiles.hpp"
#include "wmlr/three_step.hpp"

namespace wmlr {

class ProfileSession {
 public:
  enum class Goal : std::uint8_t {
    kUncorrected,
    kProfile,
    kOutcome,  // Of the first column.
    kCovariates,
  };

  // Each site has described the columns. Throws InputError if they disagree.
  ProfileSession(Model model, const std::vector<std::string>& names,
                 const std::vector<std::vector<ProfiledColumn>>& sites, Goal goal);

  bool done() const;
  std::string request() const;
  std::size_t reply_size() const;

  // Throws InputError, with every cause, if some column cannot be given.
  void accept(std::span<const double> totals);

  ResultTable result() const;  // The profile, or what predicts the class.
  ClassOutcome outcome() const;

 private:
  struct Outcome {
    bool numbers_as_levels;
    ProfileSums sums;
    std::vector<std::string> merged = {};
  };

  // Changes the request, or else gives the reason why no change would help.
  std::string_view ask_for_less(std::size_t place, std::span<const double> flags);
  std::string_view take_sums(std::size_t place, std::span<const double> sums);

  bool needs_products() const {
    return has_columns_ && goal_ == Goal::kOutcome && columns_[0].jointly && products_.empty();
  }
  bool needs_errors() const { return goal_ == Goal::kOutcome || goal_ == Goal::kCovariates; }
  std::vector<ProfileSums> summed() const;
  void begin_covariates();
  std::vector<ProfiledColumn> summed_columns() const;
  std::vector<std::string> notes_on_hiding() const;

  Model model_;
  std::vector<std::string> names_;
  Goal goal_;
  std::size_t k_ = model_.components.size();
  std::vector<ProfiledColumn> columns_;
  std::vector<Outcome> outcomes_;
  bool has_columns_ = false;
  std::vector<double> products_;
  std::vector<double> overlap_;
  std::optional<PooledCovariates> covariates_;
};

}  // namespace wmlr

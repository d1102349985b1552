// A pooled profile as a state machine, on the analyst's side: see profile_request.hpp.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "analyse/questions/profile_request.hpp"
#include "analyse/questions/profiles.hpp"

namespace wmlr {

class ProfileSession {
 public:
  // Each site has described the columns. Throws InputError if they disagree.
  ProfileSession(std::size_t classes, const std::vector<std::string>& names,
                 const std::vector<std::vector<ProfiledColumn>>& sites);

  bool done() const { return done_; }
  const std::vector<ProfiledColumn>& request() const { return columns_; }
  std::size_t reply_size() const;

  // Throws InputError, with every cause, if some column cannot be given.
  void accept(std::span<const double> totals);

  ResultTable result() const;

 private:
  struct Outcome {
    bool numbers_as_levels;
    ProfileSums sums;
    std::vector<std::string> merged = {};
  };

  // Changes the request, or else gives the reason why no change would help.
  std::string_view ask_for_less(std::size_t place, std::span<const double> flags);
  std::string_view take_sums(std::size_t place, std::span<const double> sums);

  std::size_t k_;
  std::vector<ProfiledColumn> columns_;
  std::vector<Outcome> outcomes_;
  bool done_ = false;
};

}  // namespace wmlr

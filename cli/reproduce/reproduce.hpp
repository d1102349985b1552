// The paper's experiments and claims, from a plan to a page of results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cli/reproduce/document.hpp"
#include "cli/reproduce/setting.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::reproduce {

inline constexpr std::size_t kRowsPerSite = 10;
inline constexpr std::size_t kPaperDataSets = 50;

enum class Part : std::uint8_t { kCentralised, kFederated, kClaims, kGeneral, kAgents };

struct Plan {
  std::size_t n = 100'000;  // The centralised experiment also takes a tenth of it.
  std::size_t d = 128;
  Effort effort = {.data_sets = 3};
  std::optional<Part> only = {};

  // Throws InputError naming the flag, its value and the constraint.
  void validate() const;
};

// The observer is told the part that is running, and may stop it.
Document run_plan(Plan plan, const Observer& observer = {});

}  // namespace wmlr::reproduce

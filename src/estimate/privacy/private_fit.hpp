// Private and sampled fits, on rows that this process holds. docs/privacy.md has the promise.
#pragma once

#include <optional>
#include <vector>

#include "engine/privacy/clipped_sums.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::privacy {

struct PrivacyOptions {
  std::optional<double> epsilon = {};
  std::optional<double> delta = {};
  PublicFacts facts = {};

  // Whether any is given. A fit then needs the epsilon.
  bool wanted() const { return epsilon || delta || !facts.bounds.empty() || !facts.levels.empty(); }
};

// The noise is added once to each round's total. The pace is that of PrivateSession.
Model fit_privately(const std::vector<Source>& sources, const Specification& specification,
                    const FitOptions& options, const PrivacyOptions& privacy,
                    const Observer& observer = {}, const Sampler& sampler = system_sampler(),
                    std::optional<double> pace = {});

// With FitOptions::participation, and no privacy.
Model fit_sampled(const std::vector<Source>& sources, const Specification& specification,
                  const FitOptions& options, const Observer& observer = {},
                  std::optional<double> pace = {});

}  // namespace wmlr::privacy

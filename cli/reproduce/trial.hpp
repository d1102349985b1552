// One data set of the published experiments behind its sites, and the runs on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "cli/reproduce/setting.hpp"
#include "cli/reproduce/trace.hpp"
#include "estimate/published/raw_sites.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::reproduce {

// The rows of a site share a sign, but no column says so: no method here makes use of it.
Simulation simulate_pair(const Setting& setting, std::uint64_t seed);

// Published methods at their random starts. Only WMLR reads the anchor.
struct PublishedRuns {
  PublishedRuns(const std::vector<Entry>& entries, const published::RawTerms& terms,
                const Vector& anchor, std::uint64_t seed);

  std::vector<std::unique_ptr<published::Iterate>> owned;
  std::vector<published::Iterate*> runs;
};

class Trial {
 public:
  // The data and the starts come from the effort's seed plus `set`.
  Trial(const Setting& setting, const Effort& effort, std::size_t set = 0);

  // One trace per entry, of at most this many rounds. The published methods share their rounds.
  std::vector<Trace> run(const std::vector<Entry>& entries, std::size_t rounds);

  // Each run's error at its start and after each round.
  std::vector<std::vector<double>> follow(const std::vector<published::Iterate*>& runs,
                                          std::size_t rounds);

  published::RawSites& sites() { return sites_; }

 private:
  Trial(const Simulation& data, std::size_t sites, const Effort& effort, std::size_t set);

  std::vector<Trace> run_published(const std::vector<Entry>& entries, std::size_t rounds);
  Trace run_ours(Method method, std::size_t rounds);
  double error_of(const published::Iterate& run) const;
  double negative_log_likelihood(const published::Iterate& run);

  std::uint64_t seed_;
  std::vector<double> truth_;
  published::RawSites sites_;
};

}  // namespace wmlr::reproduce

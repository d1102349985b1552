// The test stops once a tenth of the replicates have reached the data's ratio, which keeps the
// p-value exact (Besag and Clifford 1991).
#include <algorithm>

#include "analyse/sessions/bootstrap.hpp"
#include "estimate/session/checks.hpp"

namespace wmlr {
namespace {

// A full search for a surplus component takes ten times as long. The data gets this same search, so
// the test keeps its size.
constexpr std::size_t kTestStarts = 12;

// Near the stop few replicates are sure to be needed, but fewer than this would leave threads idle.
constexpr std::size_t kSmallestWave = 4;

// The model travels in every request, and its draws need neither of these.
Model without_bulk(Model model) {
  model.history.clear();
  model.covariance_matrix.reset();
  return model;
}

}  // namespace

BootstrapTest::BootstrapTest(const FitSession& original, const FitOptions& options,
                             std::size_t sites, const Model& smaller)
    : Replicates(original, options, {.model = without_bulk(smaller)}, sites,
                 options.replicates.value_or(kTestReplicates)) {
  FitOptions& refit = refit_options();
  refit.k = smaller.criteria.k;
  refit.k_max = refit.k + 1;
  refit.keep_all = true;
  refit.starts = refit.starts.value_or(kTestStarts);
}

std::vector<std::optional<std::uint64_t>> BootstrapTest::next_seeds(std::size_t most) {
  if (!observed_) {
    return {std::nullopt};
  }
  const std::size_t wanted = reached_ < enough() ? std::max(kSmallestWave, enough() - reached_) : 0;
  std::vector<std::optional<std::uint64_t>> seeds;
  while (seeds.size() < std::min({most, wanted, count() - drawn_})) {
    seeds.emplace_back(seed_of(refit_options().k, drawn_ + seeds.size()));
  }
  return seeds;
}

// A replicate without a fit counts as one that reached the data's ratio.
void BootstrapTest::take(const Refit& refit) {
  std::optional<double> ratio;
  if (refit.fit && refit.fit->each_k().size() == 2) {
    const std::vector<Model>& fits = refit.fit->each_k();
    ratio = 2 * (fits[1].criteria.log_likelihood - fits[0].criteria.log_likelihood);
  }
  if (!observed_) {
    observed_ = ratio.value_or(0);
  } else if (reached_ < enough()) {
    ++drawn_;
    reached_ += !ratio || *ratio >= *observed_ ? 1 : 0;
  }
}

double BootstrapTest::p_value() const {
  const std::size_t own = reached_ < enough() ? 1 : 0;  // The data counts as one more draw.
  return static_cast<double>(reached_ + own) / static_cast<double>(drawn_ + own);
}

}  // namespace wmlr

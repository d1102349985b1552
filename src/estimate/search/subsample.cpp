#include "estimate/search/subsample.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/search/likeness.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {
namespace {

// The first sample. A round on fewer rows than the least would save no time.
constexpr double kLeastSampleRows = 3000;
constexpr double kSampleRowsPerParameter = 40;
constexpr double kSampleGroupsPerClass = 100;
constexpr double kSampleGrowth = 8;

// What a class needs in a sample to be clear.
constexpr double kClearRows = 100;
constexpr double kClearRowsPerParameter = 8;
constexpr double kClearGroups = 20;
constexpr double kClearSeparation = 4;  // That of lines 2 σ apart.

// A mean log density over m units differs by chance by less than this over √m.
constexpr double kChanceErrors = 8;

double or_all_rows(double fraction) { return fraction > tuning::kLargestSample ? 1 : fraction; }

// A class has a weight, and each response has a σ beside its coefficients.
double parameters_with(const Problem& problem, bool shared) {
  Index count = 1;
  for (const Problem& response : problem.responses()) {
    count += 1 + (shared ? response.terms() : response.basis.own);
  }
  return static_cast<double>(count);
}

}  // namespace

// It is a power of two, so that the searches for several k share their subsamples.
double first_fraction(const Problem& problem, std::size_t k) {
  if (k == 1 || problem.symmetric() || problem.options.start || problem.labelled) {
    return 1;
  }
  const Totals& totals = problem.totals;
  const auto classes = static_cast<double>(k);
  const double rows = kSampleRowsPerParameter * classes * parameters_with(problem, true);
  double share = std::max(kLeastSampleRows, rows) / static_cast<double>(totals.rows);
  if (totals.grouped) {
    share = std::max(share, kSampleGroupsPerClass * classes / totals.units);
  }
  if (totals.smallest_remote_site > 0) {
    const double rows_per_unit = totals.grouped ? totals.weight / totals.units : 1;
    share = std::max(share, tuning::kLeastRemoteSample * rows_per_unit /
                                static_cast<double>(totals.smallest_remote_site));
  }
  return or_all_rows(std::exp2(std::ceil(std::log2(share))));
}

double next_fraction(double fraction) { return or_all_rows(fraction * kSampleGrowth); }

// What a sample says about the difference of two close components grows as separation².
bool shows_every_class(const Problem& problem, const Climb& optimum) {
  const Parameters theta = problem.regressions(optimum.theta());
  const double rows_per_unit = optimum.mass().sum() / optimum.unit_mass().sum();
  const double weight_per_row = problem.totals.weight / static_cast<double>(problem.totals.rows);
  const double needed = kClearRows + kClearRowsPerParameter * parameters_with(problem, false);
  for (Index j = 0; j < theta.cols(); ++j) {
    double nearest = HUGE_VAL;
    for (Index l = 0; l < theta.cols(); ++l) {
      nearest =
          l == j ? nearest : std::min(nearest, separation(problem, theta.col(j), theta.col(l)));
    }
    const double clarity = std::min(1.0, rows_per_unit * nearest / kClearSeparation);
    if (optimum.mass()[j] / weight_per_row * clarity * clarity < needed ||
        (problem.totals.grouped && optimum.unit_mass()[j] < kClearGroups)) {
      return false;
    }
  }
  return true;
}

// A fit also flatters the rows that it was fitted to, by about 1 for each parameter.
bool differs_beyond_chance(const Problem& problem, std::size_t k, double fraction,
                           double difference) {
  const double rows = static_cast<double>(problem.totals.rows) * fraction;
  const double units = problem.totals.grouped ? problem.totals.units * fraction : rows;
  const double optimism = static_cast<double>(problem.free_parameters(k)) / rows;
  return std::abs(difference) > kChanceErrors / std::sqrt(units) + optimism;
}

}  // namespace wmlr

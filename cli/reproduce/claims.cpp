#include "cli/reproduce/claims.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "analyse/simulate/recovery.hpp"
#include "cli/reproduce/trial.hpp"
#include "estimate/published/gda.hpp"
#include "wmlr/error.hpp"
#include "wmlr/minimax.hpp"

namespace wmlr::reproduce {
namespace {

using published::RawSites;

constexpr std::size_t kMostRowsTried = 1'000'000;
constexpr double kAnchorError = 0.3;
constexpr std::uint64_t kAnchorStream = 1000;

double rms_error(const Setting& setting, const Effort& effort) {
  double sum = 0;
  for (std::size_t set = 0; set < effort.data_sets; ++set) {
    Trial trial(setting, effort, set);
    sum += std::pow(trial.run({kFixedWmlr}, effort.rounds)[0].errors.back(), 2);
  }
  return std::sqrt(sum / static_cast<double>(effort.data_sets));
}

Lines anchor_lines(const Model& truth, const Setting& setting, AnchorKind kind, Random random) {
  const bool near = kind == AnchorKind::kNearTruth;
  const double spread =
      (near ? kAnchorError * setting.snr : 1) / std::sqrt(static_cast<double>(setting.d));
  Lines lines;
  for (const Component& component : truth.components) {
    for (double& value : lines.emplace_back(component.coefficients)) {
      value = (near ? value : 0) + spread * random.normal();
    }
  }
  return lines;
}

}  // namespace

std::vector<Iteration> gradient_history(const Setting& setting, double lambda,
                                        const Effort& effort) {
  Trial trial(setting, effort);
  RawSites& sites = trial.sites();
  published::Gda gda = published_wmlr(sites.terms(), sites.find_anchor(), lambda, effort.seed);
  std::vector<Iteration> history;
  while (history.size() < effort.rounds) {
    sites.step({&gda});
    history.push_back(gda.last());
  }
  return history;
}

std::vector<std::vector<double>> errors_from_starts(const Setting& setting, std::size_t starts,
                                                    const Effort& effort) {
  Trial trial(setting, effort);
  RawSites& sites = trial.sites();
  const Vector anchor = sites.find_anchor();
  std::vector<std::vector<double>> curves;
  for (std::size_t start = 0; start < starts; ++start) {
    published::Gda gda = published_wmlr(sites.terms(), anchor, kFixedWmlr.step, effort.seed, start);
    curves.push_back(trial.follow({&gda}, effort.rounds).front());
  }
  return curves;
}

std::vector<double> federation_gaps(const Setting& setting, const std::vector<Entry>& entries,
                                    const Effort& effort) {
  const Simulation data = simulate_pair(setting, effort.seed);
  const std::string& formula = data.truth.specification.formula;
  RawSites whole({data.table()}, formula, Workers(effort.threads, effort.poll));
  std::vector<RawSites> parts;
  for (const Source& source : data.sites(setting.sites)) {
    parts.emplace_back(std::vector{source}, formula, Workers(1));
  }
  const auto ask_each = [&parts](const std::vector<Query>& queries) {
    std::vector<double> total;
    for (RawSites& part : parts) {
      const std::vector<double> reply = part.ask(queries);
      total.resize(reply.size());
      std::transform(reply.begin(), reply.end(), total.begin(), total.begin(), std::plus());
    }
    return total;
  };
  const published::RawTerms& terms = whole.terms();
  const PublishedRuns pooled(entries, terms, whole.find_anchor(), effort.seed);
  const PublishedRuns federated(entries, terms, terms.anchor(ask_each({terms.anchor_query()})),
                                effort.seed);
  std::vector<double> gaps(entries.size());
  for (std::size_t round = 0; round < effort.rounds; ++round) {
    whole.step(pooled.runs);
    published::step_together(federated.runs, terms.dimensions(), ask_each);
    for (std::size_t index = 0; index < gaps.size(); ++index) {
      const Matrix beta = pooled.runs[index]->coefficients();
      const double gap = (federated.runs[index]->coefficients() - beta).norm() / beta.norm();
      gaps[index] = std::isnan(gap) ? gap : std::max(gaps[index], gap);
    }
  }
  return gaps;
}

double rows_needed(Setting setting, double target, const Effort& effort) {
  for (double before = rms_error(setting, effort); setting.n < kMostRowsTried;) {
    setting.n *= 2;
    const double error = rms_error(setting, effort);
    if (error <= target) {
      return static_cast<double>(setting.n) /
             std::exp2(std::log(target / error) / std::log(before / error));
    }
    before = error;
  }
  return std::numeric_limits<double>::infinity();
}

double growth_exponent(const std::vector<double>& x, const std::vector<double>& y) {
  const auto centred_logs = [](const std::vector<double>& values) {
    const Vector logs = matrix_from(values.data(), values.size(), 1).array().log();
    return Vector(logs.array() - logs.mean());
  };
  return centred_logs(x).dot(centred_logs(y)) / centred_logs(x).squaredNorm();
}

Bend bend_of(const NormalMixture& from, const NormalMixture& to) {
  constexpr int kHalf = 40;
  constexpr double kReach = 4;
  std::vector<double> ys;
  std::vector<double> map;
  for (int index = -kHalf; index <= kHalf; ++index) {
    map.push_back(transport_map(from, to, ys.emplace_back(kReach * index / kHalf)));
  }
  const std::vector<double> phi = optimal_potential(from, to, ys);
  Bend bend;
  for (std::size_t index = 0; index < ys.size(); ++index) {
    const double t = ys[index] / kReach;
    const double line = std::lerp(map.front(), map.back(), (t + 1) / 2);
    const double parabola =
        phi.front() * t * (t - 1) / 2 + phi[kHalf] * (1 - t * t) + phi.back() * t * (t + 1) / 2;
    bend.map = std::max(bend.map, std::abs(map[index] - line));
    bend.potential = std::max(bend.potential, std::abs(phi[index] - parabola));
  }
  return bend;
}

double minimax_error(const Setting& setting, std::size_t k, AnchorKind anchor,
                     const Effort& effort) {
  const Simulation data =
      simulate({.n = setting.n, .d = setting.d, .k = k, .norm = setting.snr, .seed = effort.seed});
  MinimaxOptions options{
      .k = k, .max_iterations = effort.rounds, .seed = effort.seed, .threads = effort.threads};
  if (anchor != AnchorKind::kNone) {
    options.start = options.anchor =
        anchor_lines(data.truth, setting, anchor, Random(effort.seed, kAnchorStream));
  }
  try {
    const MinimaxResult end =
        solve_minimax({data.table()}, data.truth.specification.formula, options);
    Model model = data.truth;
    for (std::size_t j = 0; j < k; ++j) {
      model.components[j].coefficients = end.coefficients[j];
    }
    return relative_error(model, data.truth);
  } catch (const FitError&) {
    return std::numeric_limits<double>::infinity();
  }
}

}  // namespace wmlr::reproduce

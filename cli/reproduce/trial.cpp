#include "cli/reproduce/trial.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "engine/passes/published.hpp"
#include "estimate/published/baselines.hpp"
#include "estimate/published/gda.hpp"
#include "estimate/session/session.hpp"

namespace wmlr::reproduce {
namespace {

using published::GradientEm;
using published::Iterate;

// A run whose β moves by less than this share in this many rounds needs no more passes.
constexpr double kStillShare = 1e-5;
constexpr std::size_t kStillRounds = 5;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

double bytes_of(std::size_t values) { return static_cast<double>(values * sizeof(double)); }

Method method_of(Algorithm ours) {
  if (ours == Algorithm::kOurWmlr) {
    return Method::kWmlr;
  }
  return ours == Algorithm::kOurEm ? Method::kEm : Method::kGem;
}

// The first form of a query that holds a mixture is (y − β·x)/σ.
std::vector<double> coefficients_in(const Query& query, const Dimensions& dimensions) {
  std::vector<double> beta;
  for (std::size_t column = 1; column <= dimensions.predictors; ++column) {
    beta.push_back(-query.indices[column] / query.indices[dimensions.columns()]);
  }
  return beta;
}

}  // namespace

Simulation simulate_pair(const Setting& setting, std::uint64_t seed) {
  Simulation data = simulate({.n = setting.n,
                              .d = setting.d,
                              .norm = setting.snr,
                              .symmetric = true,
                              .group_size = setting.sites > 1 ? setting.n / setting.sites : 1,
                              .seed = seed});
  data.group_size = 1;
  data.truth.specification.group.clear();
  return data;
}

PublishedRuns::PublishedRuns(const std::vector<Entry>& entries, const published::RawTerms& terms,
                             const Vector& anchor, std::uint64_t seed) {
  const Vector start = published_start(terms, seed).col(0);
  for (const auto& [algorithm, step] : entries) {
    if (algorithm == Algorithm::kPublishedWmlr) {
      owned.push_back(std::make_unique<published::Gda>(published_wmlr(terms, anchor, step, seed)));
    } else if (algorithm == Algorithm::kPublishedEm) {
      owned.push_back(std::make_unique<published::IdentityEm>(terms, start));
    } else {
      const bool gem = algorithm == Algorithm::kPublishedGem;
      owned.push_back(std::make_unique<GradientEm>(
          terms, start, step, gem ? GradientEm::kGemSteps : GradientEm::kFederatedEmSteps));
    }
    runs.push_back(owned.back().get());
  }
}

Trial::Trial(const Setting& setting, const Effort& effort, std::size_t set)
    : Trial(simulate_pair(setting, effort.seed + set), setting.sites, effort, set) {}

Trial::Trial(const Simulation& data, std::size_t sites, const Effort& effort, std::size_t set)
    : seed_(effort.seed + set),
      truth_(data.truth.components[0].coefficients),
      sites_(data.sites(sites), data.truth.specification.formula,
             Workers(effort.threads, effort.poll)) {}

double Trial::error_of(const Iterate& run) const {
  std::vector<double> beta;
  append(run.coefficients(), beta);
  return run.diverged() ? kUnbounded : pair_error(beta, truth_);
}

std::vector<std::vector<double>> Trial::follow(const std::vector<Iterate*>& runs,
                                               std::size_t rounds) {
  std::vector<std::vector<double>> errors(runs.size());
  std::vector<Matrix> earlier(runs.size());
  std::vector<Iterate*> moving = runs;
  for (std::size_t round = 0; round <= rounds; ++round) {
    if (round > 0 && !moving.empty()) {
      sites_.step(moving);
    }
    for (std::size_t index = 0; index < runs.size(); ++index) {
      errors[index].push_back(error_of(*runs[index]));
      if (round % kStillRounds == 0) {
        const Matrix beta = runs[index]->coefficients();
        if (round > 0 && (beta - earlier[index]).norm() < kStillShare * beta.norm()) {
          std::erase(moving, runs[index]);
        }
        earlier[index] = beta;
      }
    }
  }
  return errors;
}

std::vector<Trace> Trial::run(const std::vector<Entry>& entries, std::size_t rounds) {
  std::vector<Entry> shared;
  std::copy_if(entries.begin(), entries.end(), std::back_inserter(shared),
               [](const Entry& entry) { return is_published(entry.algorithm); });
  std::vector<Trace> of_shared = run_published(shared, rounds);
  auto next = of_shared.begin();
  std::vector<Trace> traces;
  traces.reserve(entries.size());
  for (const Entry& entry : entries) {
    traces.push_back(is_published(entry.algorithm) ? std::move(*next++)
                                                   : run_ours(method_of(entry.algorithm), rounds));
  }
  return traces;
}

std::vector<Trace> Trial::run_published(const std::vector<Entry>& entries, std::size_t rounds) {
  const published::RawTerms& terms = sites_.terms();
  const auto [owned, runs] = PublishedRuns(entries, terms, sites_.find_anchor(), seed_);
  std::vector<std::vector<double>> errors = follow(runs, rounds);
  std::vector<Trace> traces(entries.size());
  for (std::size_t index = 0; index < runs.size(); ++index) {
    Trace& trace = traces[index];
    trace.errors = std::move(errors[index]);
    trace.setup_rounds = entries[index].algorithm == Algorithm::kPublishedWmlr ? 1 : 0;
    const std::size_t setup =
        trace.setup_rounds * reply_size(terms.anchor_query(), terms.dimensions());
    const std::size_t each = reply_size(runs[index]->query(), terms.dimensions());
    for (std::size_t round = 0; round <= rounds; ++round) {
      trace.bytes.push_back(bytes_of(setup + round * each));
    }
    trace.negative_log_likelihood = negative_log_likelihood(*runs[index]);
    trace.converged = came_to_rest(trace.errors);
  }
  return traces;
}

double Trial::negative_log_likelihood(const Iterate& run) {
  if (run.diverged()) {
    return kUnbounded;
  }
  const Vector beta = run.coefficients();
  const std::vector<double> sums =
      sites_.ask({pair_query(sites_.terms(), beta, beta, run.sigma())});
  return -sites_.terms().mean_log_likelihood(sums[published::ReplyLayout::kLogLikelihood], 2,
                                             run.sigma());
}

// The fit is watched as a site would see it: each request past the set-up carries the model.
Trace Trial::run_ours(Method method, std::size_t rounds) {
  FitOptions options;
  options.k = 2;
  options.method = method;
  options.constraints.symmetric = true;
  options.starts = 1;
  options.max_iterations = rounds;
  options.covariance = Covariance::kNone;
  options.seed = seed_;
  FitSession session(sites_.specification(), options, sites_.descriptions());
  Trace trace;
  std::size_t values = 0;
  while (!session.done()) {
    const Request& request = session.request();
    const auto model = std::find_if(request.queries.begin(), request.queries.end(),
                                    [](const Query& query) { return !query.log_priors.empty(); });
    if (model == request.queries.end()) {
      ++trace.setup_rounds;
    } else {
      trace.errors.push_back(pair_error(coefficients_in(*model, request.dimensions), truth_));
      trace.bytes.push_back(bytes_of(values));
    }
    values += request.reply_size();
    session.accept(sites_.federation().sum(request));
  }
  const Model& model = session.model();
  trace.errors.push_back(pair_error(model.components[0].coefficients, truth_));
  trace.bytes.push_back(bytes_of(values));
  trace.negative_log_likelihood = -model.criteria.log_likelihood / sites_.terms().weight();
  trace.converged = model.converged;
  return trace;
}

}  // namespace wmlr::reproduce

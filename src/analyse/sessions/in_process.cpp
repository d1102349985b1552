// fit() and check(): the engine's simplest driver, with one site that holds every source.
#include "data/table/idle_options.hpp"
#include "estimate/privacy/private_fit.hpp"
#include "model/file/check.hpp"
#include "wmlr/engine.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Tells the observer of each round, and repeats its latest news whenever the site polls.
class Reporter {
 public:
  explicit Reporter(const Observer& observer) : observer_(observer) {}

  void report(const Progress& progress) {
    latest_ = progress;
    if (observer_ && !observer_(latest_)) {
      throw Interrupted();
    }
  }

  engine::Site site_of(const std::vector<Source>& sources, const Specification& specification,
                       std::size_t threads) {
    refuse_idle_options(sources);
    return {sources, specification, {.threads = threads, .poll = [this] { report(latest_); }}};
  }

  void run(auto& session, engine::Site& site) {
    while (!session.done()) {
      report(session.progress());
      session.accept(site.answer(session.request()));
    }
  }

 private:
  const Observer& observer_;
  Progress latest_{"reading", 0, 0, std::nullopt};
};

}  // namespace

Fit fit(const std::vector<Source>& sources, const Specification& specification,
        const FitOptions& options, const Observer& observer) {
  options.validate();
  if (sources.empty()) {
    throw InputError("there is no data to fit");
  }
  if (options.participation) {
    return {privacy::fit_sampled(sources, specification, options, observer), {}};
  }
  Reporter reporter(observer);
  engine::Site site = reporter.site_of(sources, specification, options.threads);
  engine::FitSession session(specification, options, {site.description()});
  reporter.run(session, site);
  if (session.progress().stage == "bootstrap") {
    reporter.report(session.progress());  // Several replicates may finish in the last round.
  }
  session.name_rows(site);
  Fit result = session.result();
  result.sample = site.sample(session.final_request(result.model.criteria.k));
  for (Fit& other : result.others) {
    other.sample = site.sample(session.final_request(other.model.criteria.k));
  }
  return result;
}

Check check(const Model& model, const std::vector<Source>& sources, const CheckOptions& options,
            const Observer& observer) {
  check_model(model, "the model");
  if (sources.empty()) {
    throw InputError("there is no data to check");
  }
  Reporter reporter(observer);
  engine::Site site = reporter.site_of(sources, model.specification, options.threads);
  engine::CheckSession session(model, {site.description()});
  reporter.run(session, site);
  return session.result();
}

}  // namespace wmlr

#include "wmlr/fit.hpp"

#include <utility>

#include "analyse/local_fit/bootstrap.hpp"
#include "analyse/local_fit/sample.hpp"
#include "engine/sites/local_federation.hpp"
#include "estimate/inference/choice.hpp"
#include "estimate/inference/criteria.hpp"
#include "estimate/session/session.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Each k against the one before, until one fails its test or may not be chosen.
void test_each_k(const Original& original, FitSession& session) {
  const std::vector<Model>& models = session.each_k();
  for (std::size_t index = 1; index < models.size(); ++index) {
    const Criteria& larger = models[index].criteria;
    if (is_set_aside(larger, Criterion::kBootstrap) ||
        larger.k != models[index - 1].criteria.k + 1) {
      return;
    }
    session.set_p_value(index,
                        likelihood_ratio_p_value(original, models[index - 1], models[index]));
    if (!is_significant(larger.bootstrap_p_value, original.options.level)) {
      return;
    }
  }
}

}  // namespace

Fit fit(const std::vector<Source>& sources, const Specification& specification,
        const FitOptions& options, const Observer& observer) {
  options.validate();
  if (sources.empty()) {
    throw InputError("there is no data to fit");
  }
  Progress latest{"reading", 0, 0, std::nullopt};
  const Observer notify = [&](const Progress& progress) {
    latest = progress;
    return !observer || observer(latest);
  };
  const auto poll = [&] {
    if (!notify(latest)) {
      throw Interrupted();
    }
  };
  std::vector<SiteTable> tables = read_sites(sources, specification, {options.threads, poll});
  FitSession session(specification, options, describe(tables));
  if (session.learning()) {
    LocalArguments arguments(tables, session.schema(), Workers(options.threads, poll));
    run_session(session, arguments, notify);
  }
  LocalFederation federation(std::move(tables), session.schema(), Workers(options.threads, poll));
  run_session(session, federation, notify);
  const Original original{session, federation.sites(), options, notify};
  if (options.criterion == Criterion::kBootstrap) {
    test_each_k(original, session);
  }
  const Model& model = session.model();
  const Request request = session.final_request();
  session.name_rows([&](std::optional<std::size_t> predictor) {
    return federation.place_of(find_unusual_rows(federation.sites(), request, predictor));
  });
  Fit result = session.result();
  const Terms terms = expand_terms(model.specification, model.schema);
  result.sample = sample_rows(federation.sites(), request, terms);
  for (Fit& other : result.others) {
    other.sample =
        sample_rows(federation.sites(), session.final_request(other.model.criteria.k), terms);
  }
  if (options.covariance == Covariance::kBootstrap) {
    add_bootstrap_errors(original, result.model);
  }
  return result;
}

}  // namespace wmlr

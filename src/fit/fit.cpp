#include "wmlr/fit.hpp"

#include <utility>

#include "federation/local_federation.hpp"
#include "fit/sample.hpp"
#include "fit/session.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

Fit fit(const std::vector<Source>& sources, const Specification& specification,
        const FitOptions& options, const Observer& observer) {
  options.validate();
  if (sources.empty()) {
    throw InputError("there is no data to fit");
  }
  Progress latest{"reading", 0, 0, std::nullopt};
  const auto notify = [&](const Progress& progress) {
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
  LocalFederation federation(std::move(tables), session.schema(), Workers(options.threads, poll));
  run_session(session, federation, notify);
  const Model& model = session.model();
  const Request request = session.final_request();
  session.name_rows([&](std::optional<std::size_t> predictor) {
    return federation.place_of(find_unusual_rows(federation.sites(), request, predictor));
  });
  return {model, sample_rows(federation.sites(), request,
                             expand_terms(model.specification, model.schema))};
}

}  // namespace wmlr

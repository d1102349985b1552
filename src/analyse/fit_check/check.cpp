#include "wmlr/check.hpp"

#include <utility>

#include "analyse/fit_check/session.hpp"
#include "engine/sites/local_federation.hpp"
#include "model/file/check.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

Check check(const Model& model, const std::vector<Source>& sources, const CheckOptions& options,
            const Observer& observer) {
  check_model(model, "the model");
  if (sources.empty()) {
    throw InputError("there is no data to check");
  }
  Progress latest{"reading", 0, 0, std::nullopt};
  const auto poll = [&] {
    if (observer && !observer(latest)) {
      throw Interrupted();
    }
  };
  std::vector<SiteTable> tables = read_sites(sources, model.specification, {options.threads, poll});
  CheckSession session(model, describe(tables));
  LocalFederation sites(std::move(tables), model.schema, Workers(options.threads, poll));
  run_session(session, sites, [&](const Progress& progress) {
    latest = progress;
    return !observer || observer(latest);
  });
  return session.result();
}

}  // namespace wmlr

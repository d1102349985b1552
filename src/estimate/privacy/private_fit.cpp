#include "estimate/privacy/private_fit.hpp"

#include <utility>

#include "estimate/privacy/session.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {

Model fit_privately(const std::vector<Source>& sources, const Specification& specification,
                    const FitOptions& options, const PrivacyOptions& privacy,
                    const Observer& observer, const Sampler& sampler) {
  PrivateSession session(specification, options, privacy, sources.size());
  if (!sampler) {
    throw InputError(
        "[[--epsilon]] needs OpenDP's sampler, so run the wmlr of the Python package, with its "
        "extra [privacy]");
  }
  const auto poll = [&] {
    if (observer && !observer(session.progress())) {
      throw Interrupted();
    }
  };
  std::vector<std::string> columns;
  for (const PlannedColumn& column : session.terms().plan().columns) {
    columns.push_back(column.name);
  }
  std::vector<RawTable> tables;
  for (const Source& source : sources) {
    tables.push_back(read_cells(source, columns, specification.group, {options.threads, poll}));
  }
  const BoundedRows rows(session.terms(), std::exchange(tables, {}));
  while (!session.done()) {
    poll();
    session.accept(
        noisy_sums(session.terms(), rows, session.request(), sampler, 1, options.threads));
  }
  return session.model();
}

}  // namespace wmlr::privacy

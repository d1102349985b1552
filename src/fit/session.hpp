// A whole fit as a state machine, for any engine that can carry requests and add up replies:
//
//   FitSession session(specification, options, descriptions);
//   // Each site builds its design from session.schema().
//   while (!session.done()) session.accept(sum_over_sites(session.request()));
//
// Its course depends on its arguments and the sums alone, so the sums so far are its saved state.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "design/terms.hpp"
#include "federation/request.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

// Whether the sites are other organisations', whose sums must never rest on a few rows.
enum class Sites : bool { kOwn, kRemote };

class FitSession {
 public:
  // Throws InputError if the options are bad, the sites cannot agree or the rows are too few.
  FitSession(const Specification& specification, const FitOptions& options,
             const std::vector<Description>& sites, Sites kind = Sites::kOwn);
  FitSession(FitSession&& other) noexcept;
  FitSession& operator=(FitSession&& other) noexcept;
  ~FitSession();

  const Schema& schema() const;

  bool done() const;
  const Request& request() const;

  // A site refuses a query by NaN for all its sums, and the search goes on without that candidate.
  // Throws InputError for collinear terms, and FitError if no fit exists.
  void accept(std::span<const double> sums);

  // The description of the sites counts as the first round.
  Progress progress() const;

  // Once done.
  const Model& model() const;

  // Once done: a request whose one query holds the model, for a site to classify its own rows.
  Request final_request() const;

  // Once done, for whoever holds the rows: adds where they are to each warning that counts unusual
  // ones. `place` words the outliers of final_request(), or the rows that are far out in a
  // predictor.
  void name_rows(const std::function<std::string(std::optional<std::size_t> predictor)>& place);

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Runs a session to its end. The observer may stop the fit.
void run_session(FitSession& session, Reducer& sites, const Observer& observer);

}  // namespace wmlr

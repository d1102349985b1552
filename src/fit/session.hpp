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

class FitSession {
 public:
  // Throws InputError if the options are bad, the sites cannot agree or the rows are too few.
  FitSession(const Specification& specification, const FitOptions& options,
             const std::vector<Description>& sites);
  FitSession(FitSession&& other) noexcept;
  FitSession& operator=(FitSession&& other) noexcept;
  ~FitSession();

  const Schema& schema() const;

  bool done() const;
  const Request& request() const;

  // Throws InputError for collinear terms, and FitError if no fit exists.
  void accept(std::span<const double> sums);

  // The description of the sites counts as the first round.
  Progress progress() const;

  // Once done.
  const Model& model() const;

  // Once done: a request whose one query holds the model, for a site to classify its own rows.
  Request final_request() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Runs a session to its end. The observer may stop the fit.
void run_session(FitSession& session, Reducer& sites, const Observer& observer);

}  // namespace wmlr

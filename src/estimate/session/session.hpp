// The fit of one model, over one k or a range, as a state machine, for any engine that can carry
// requests and add up replies:
//
//   FitSession session(specification, options, descriptions);
//   // Each site builds its design from session.schema().
//   while (!session.done()) session.accept(sum_over_sites(session.request()));
//
// While it is learning(), sites answer from SiteTable::arguments(). Then the schema changes, once.
// Its course depends on its arguments and the sums alone, so the sums so far are its saved state.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "engine/sites/agreed_terms.hpp"
#include "engine/sites/request.hpp"
#include "estimate/search/range.hpp"
#include "estimate/wasserstein/witness.hpp"
#include "model/terms.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

// Whether the sites are other organisations', whose sums must never rest on a few people. Under
// masks that is judged on the totals.
enum class Sites : std::uint8_t { kOwn, kRemote, kMasked };

// A request, and the design that it is about.
struct Question {
  std::shared_ptr<const AgreedTerms> terms;
  Request request;
};

class FitSession {
 public:
  // Throws InputError if the options are bad, the sites cannot agree or the rows are too few.
  // With the `schema` of an earlier fit, the terms are those of that fit.
  FitSession(const Specification& specification, const FitOptions& options,
             const std::vector<Description>& sites, Sites kind = Sites::kOwn,
             const std::optional<Schema>& schema = {});
  FitSession(FitSession&& other) noexcept;
  FitSession& operator=(FitSession&& other) noexcept;
  ~FitSession();

  const Schema& schema() const;
  const std::shared_ptr<const AgreedTerms>& terms() const;  // Of the request.

  bool learning() const;
  bool done() const;
  const Request& request() const;

  // A site refuses a query by NaN for all its sums, and the search goes on without that candidate.
  // Throws InputError for collinear terms, and FitError if no fit exists.
  void accept(std::span<const double> sums);

  // The description of the sites counts as the first round.
  Progress progress() const;

  // Once done.
  const Model& model() const;

  // Once done, and with compares_in_full(): the fit of each k. Criterion::kBootstrap chooses anew
  // as each is given its test against the one before.
  const std::vector<Model>& each_k() const;
  void set_p_value(std::size_t index, double p_value);

  // Once done: the model and, if they were asked for, the fits of the other k. It has no rows.
  Fit result() const;

  // A new session for the same terms, on so many other rows.
  FitSession refit(const FitOptions& options, std::size_t rows) const;

  // A new session for another model of the same rows and columns, with solvers of the caller's. It
  // asks for no sums of the set-up that an earlier variant has had.
  using MakeSolver = std::function<std::unique_ptr<Solver>(const Problem&, std::size_t k,
                                                           const Matrix& directions)>;
  FitSession variant(const Specification& specification, const FitOptions& options,
                     MakeSolver make_solver) const;

  // For a caller that compares several sessions. This one then stops after its search, and asks
  // nothing more until search_up_to() or assess().
  void pause_when_solved();
  bool solved() const;
  std::shared_ptr<const Problem> problem() const;  // Null until it is set up.
  std::vector<Solution> solutions() const;         // Of each k whose solver is done, and has one.
  RangeOfK* range() const;                         // Null until the search begins.
  std::vector<RefusedFit> refused_fits() const;    // Also after a WithheldError.
  bool search_up_to(std::size_t k);                // False if that adds no k to the range.

  // The model records how its shape was chosen, and the rounds of all the sessions. It has at most
  // `largest_k` components.
  void assess(std::optional<ShapeChoice> shape, Communication so_far, std::size_t largest_k);

  // With the Wasserstein objective, it always stops at the likelihood's maximum. This moves it on
  // to the model that is nearest to the data.
  void descend(wasserstein::Witness witness);

  // Once done: a request whose one query holds the model, or that of another k in each_k(), for a
  // site to classify its own rows.
  Request final_request(std::optional<std::size_t> k = {}) const;

  // Once done, for whoever holds the rows: adds where they are to each warning that counts unusual
  // ones. `place` words the outliers of final_request(), or the rows that are far out in a
  // predictor.
  using PlaceRows =
      std::function<std::string(std::size_t response, std::optional<std::size_t> predictor)>;
  void name_rows(const PlaceRows& place);

 private:
  class State;
  explicit FitSession(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// A session only makes the fit that a bootstrap starts from. An engine that cannot go on from there
// calls this, which throws InputError with the reason if the options ask for one.
void refuse_bootstrap(const FitOptions& options, std::string_view reason);

inline constexpr std::string_view kNoRemoteBootstrap =
    "across organisations, since the sums of many resamples of a site can be solved for its rows, "
    "and each refit takes rounds of its own";

}  // namespace wmlr

// A fit or a check whose rows lie in other processes. docs/engine.md has an example.
//
// A session asks, each site answers with sums over its rows, and a driver carries the messages:
//
//   FitSession session(specification, options, descriptions_of_the_sites);
//   while (!session.done()) session.accept(total_of_the_answers_to(session.request()));
//
// The processes must run one release of wmlr and trust one another. A site here answers whatever it
// is asked, so it does not keep its rows private. No object may be used by two threads at once.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wmlr/check.hpp"
#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {
struct Round;
struct SiteDescription;
}  // namespace wmlr

namespace wmlr::engine {

/// What a site says before any sum: its columns, levels, group labels and number of rows.
struct Description {
  std::shared_ptr<const SiteDescription> contents;  ///< Only the library reads it.

  std::string to_bytes() const;
  static Description from_bytes(std::string_view bytes);  ///< Throws InputError if malformed.
};

/// What every site is asked in one round. It is complete, so a new site can answer it too.
struct Request {
  std::shared_ptr<const Round> contents;  ///< Only the library reads it.

  std::size_t answer_size() const;  ///< How many numbers each site returns.

  std::string to_bytes() const;
  static Request from_bytes(std::string_view bytes);  ///< Throws InputError if malformed.
};

struct SiteOptions {
  /// Its place in the session's list, from 0. A bootstrap needs it to give each row its own draws.
  std::size_t number = 0;
  std::size_t threads = 0;          ///< 0 uses every core. The number changes no bit of an answer.
  std::function<void()> poll = {};  ///< Called often, on the calling thread. It may throw to stop.
};

/// The holder of some rows, for one session. A group must lie within one source.
class Site {
 public:
  /// Reads the sources. A Table's numbers must last for as long as views_sources() is true.
  Site(const std::vector<Source>& sources, const Specification& specification,
       const SiteOptions& options = {});
  Site(Site&& other) noexcept;
  Site& operator=(Site&& other) noexcept;
  ~Site();

  Description description() const;  ///< It must be taken before the first answer.

  /// Its complete rows. A session refuses a site that has none, so a driver may leave that out, and
  /// renumber the rest before it takes their descriptions.
  std::size_t rows() const;
  void renumber(std::size_t number);

  bool views_sources() const;  ///< False once it has built its last design.

  /// It depends on the request and the rows alone, so a request may be repeated.
  std::vector<double> answer(const Request& request);

  /// For FitSession::final_request(): this site's share of the rows for Fit::sample.
  std::vector<SampledRow> sample(const Request& final_request);

 private:
  friend class FitSession;
  struct State;
  std::unique_ptr<State> state_;
};

/// A whole fit, with any bootstraps. Its course depends only on its arguments and the totals so
/// far, so a driver that keeps those can replay it.
class FitSession {
 public:
  /// Throws InputError if the options are bad, the sites cannot agree or the rows are too few.
  FitSession(const Specification& specification, const FitOptions& options,
             const std::vector<Description>& sites);
  FitSession(FitSession&& other) noexcept;
  FitSession& operator=(FitSession&& other) noexcept;
  ~FitSession();

  bool done() const;
  Progress progress() const;
  Request request() const;

  /// Takes the sites' answers, added element by element. Adding them in a fixed order makes the fit
  /// exactly repeatable. Throws what fit() does, and the session is then of no more use.
  void accept(std::span<const double> total);

  /// Once done. Its samples are empty, since no row has left a site. Throws FitError if most of
  /// a bootstrap's resamples had no fit.
  Fit result() const;

  /// Once done: what Site::sample() needs to classify rows under the result's fit of this k.
  Request final_request(std::size_t k) const;

  /// Once done, if one site of this process holds every row: has each warning that counts unusual
  /// rows name their lines too. Call it once, before result().
  void name_rows(const Site& only_site);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The test of fit of wmlr/check.hpp, driven in the same way. Its sites are made with the model's
/// specification.
class CheckSession {
 public:
  CheckSession(const Model& model, const std::vector<Description>& sites);
  CheckSession(CheckSession&& other) noexcept;
  CheckSession& operator=(CheckSession&& other) noexcept;
  ~CheckSession();

  bool done() const;
  Progress progress() const;
  Request request() const;
  void accept(std::span<const double> total);
  Check result() const;  ///< Once done.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wmlr::engine

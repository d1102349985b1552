// A fit whose sums are noisy, as a state machine. The noise is that of privacy, or that of asking a
// sample of the agents in each round, or both. A private fit sees only the sums of
// engine/privacy/clipped_sums.hpp, so nothing that it decides or reports needs further payment.
//
//   1. It counts the people, and finds a frame for their terms.
//   2. It fits one class, and then takes a fixed number of steps from a few starts for each k.
//   3. Contests choose among each k's starts, and then among the k. More classes must win clearly.
//   4. The winner is finished with all the budget that is left.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "estimate/privacy/finish.hpp"
#include "estimate/privacy/plain_sums.hpp"
#include "estimate/privacy/private_fit.hpp"
#include "estimate/privacy/probes.hpp"

namespace wmlr::privacy {

// Those who are asked: the sites, or the groups of one.
struct Agents {
  std::size_t count = 1;
  std::size_t sites = 1;
  bool each_adds_noise = false;  // Or else a private round's total gets it once.
};

class PrivateSession {
 public:
  // A private fit, and a sampled one that is not private. With a pace, the search and the finish
  // take just that multiple of their usual steps, so that methods can be compared at equal bytes.
  PrivateSession(const Specification& specification, const FitOptions& options,
                 const PrivacyOptions& privacy, Agents agents = {},
                 std::optional<double> pace = {});
  PrivateSession(PublicTerms terms, const FitOptions& options,
                 const std::vector<Description>& sites, Agents agents,
                 std::optional<double> pace = {});
  PrivateSession(const PrivateSession&) = delete;
  PrivateSession& operator=(const PrivateSession&) = delete;

  // With the range of k filled in. Throws InputError if such a fit cannot have these options.
  static FitOptions checked(FitOptions options);

  const PublicTerms& terms() const { return terms_; }

  // Its requests cost any one agent at most this in all.
  double rho() const { return model_.privacy ? model_.privacy->rho : 0; }

  bool done() const { return request_.queries.empty(); }
  std::span<const std::size_t> asked() const { return rota_.asked(); }
  const PrivateRequest& request() const { return request_; }
  Request plain_request() const { return plain_->request_for(request_.queries); }
  std::size_t reply_size() const;
  Progress progress() const;

  // The total of some of the agents that were asked, in rising order. A private total is in steps.
  void add(std::span<const std::size_t> agents, std::span<const double> totals);

  // It goes on without the others. Throws FitError if the people are too few to show anything.
  void end_round();

  void accept(std::span<const double> totals);  // Both, for the total of all who were asked.

  const Model& model() const { return model_; }  // Once done.

 private:
  enum class Stage : std::uint8_t {
    kPeople,
    kSpreads,
    kProducts,
    kProbes,
    kOneClass,
    kStarts,
    kBestStarts,
    kBestK,
    kFinish
  };

  // What the rounds of this step have brought for one query.
  struct Tally {
    std::size_t reply_size;
    std::vector<double> sums = {};
    double agents = 0;
    double noises = 0;
  };

  PrivateSession(PublicTerms terms, const FitOptions& options, Agents agents,
                 std::optional<double> pace);

  double noise_at(double rho) const;
  double probe_share() const;
  int search_steps() const;
  std::size_t steps_in_lap() const;

  void enter(Stage stage);
  std::vector<PrivateQuery> queries() const;
  void ask();

  void take(double noise);
  void take_people(std::span<const double> sums);
  void begin_products();
  void take_products(std::span<const double> sums, double noise);
  void begin_one_class();
  void take_steps(double noise);
  void draw_starts();
  void keep_best_starts();
  void compare_k();
  void choose_k(std::span<const double> sums, double noise);
  void begin_finish(const Walker& start);
  const char* why_no_errors() const;
  void complete_model();

  PublicTerms terms_;
  FitOptions options_;
  bool each_adds_noise_;
  bool goes_on_;  // Until the steps are small.
  Pace pace_;
  Rota rota_;
  Model model_;
  Population population_;
  std::optional<PlainSums> plain_;
  double unspent_ = 0;
  double values_ = 0;  // That an agent has sent, on average.

  Stage stage_ = Stage::kPeople;
  int step_ = 0;  // Within the stage.
  PrivateRequest request_;
  std::vector<Tally> tallies_;
  std::optional<Probes> probes_;
  Mixture one_class_;
  double one_class_loss_ = 0;    // The log-likelihood that it is expected to lose to its noise.
  std::size_t starts_ = 0;       // For each k.
  std::vector<Walker> walkers_;  // In order of k.
  std::optional<PrivateFinish> finish_;
};

}  // namespace wmlr::privacy

// A fit under differential privacy, as a state machine. It sees only the noisy sums of
// engine/privacy/clipped_sums.hpp, so nothing that it decides or reports needs further payment.
//
//   1. It counts the people, and finds a frame for their terms.
//   2. It fits one class, and then takes a fixed number of EM's steps from a few starts for each k.
//   3. Contests choose among each k's starts, and then among the k. More classes must win clearly.
//   4. The winner is finished with all the budget that is left.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "estimate/privacy/finish.hpp"
#include "estimate/privacy/private_fit.hpp"

namespace wmlr::privacy {

class PrivateSession {
 public:
  // The sites together add `noises` times the variance that a query pays for. Throws InputError if
  // a private fit cannot have these options.
  PrivateSession(const Specification& specification, const FitOptions& options,
                 const PrivacyOptions& privacy, std::size_t sites = 1, std::size_t noises = 1);
  PrivateSession(const PrivateSession&) = delete;
  PrivateSession& operator=(const PrivateSession&) = delete;

  const PublicTerms& terms() const { return terms_; }
  double rho() const { return model_.privacy->rho; }  // Its requests cost at most this in all.

  bool done() const { return request_.queries.empty(); }
  const PrivateRequest& request() const { return request_; }
  Progress progress() const;

  // In steps. Throws FitError if the people are too few for the budget to show anything.
  void accept(std::span<const double> totals);

  const Model& model() const { return model_; }  // Once done.

 private:
  enum class Stage : std::uint8_t {
    kPeople,
    kSpreads,
    kProducts,
    kOneClass,
    kStarts,
    kBestStarts,
    kBestK,
    kFinish
  };

  void enter(Stage stage);
  void ask();
  void add_query(Sum sum, double share, std::vector<Mixture> mixtures = {});
  double noise_at(double rho) const;
  bool affords_products() const;

  void take(const std::vector<std::vector<double>>& sums, double noise);
  void take_people(std::span<const double> sums);
  void take_products(std::span<const double> sums, double noise);
  void take_steps(const std::vector<std::vector<double>>& sums);
  void draw_starts();
  void keep_best_starts(const std::vector<std::vector<double>>& sums);
  void choose_k(std::span<const double> sums, double noise);
  void begin_finish(const Mixture& start);
  void complete_model();

  PublicTerms terms_;
  FitOptions options_;
  double noises_;
  Model model_;
  Population population_;
  double unspent_;

  Stage stage_ = Stage::kPeople;
  int round_ = 0;  // Within the stage.
  PrivateRequest request_;
  Mixture one_class_;
  std::size_t starts_ = 0;           // For each k.
  std::vector<Mixture> candidates_;  // In order of k.
  std::optional<PrivateFinish> finish_;
};

}  // namespace wmlr::privacy

// A whole check as a state machine, which is driven as a FitSession is. Each site
// builds its design from the model's schema.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analyse/fit_check/findings.hpp"
#include "engine/sites/request.hpp"
#include "estimate/optimize/problem.hpp"
#include "estimate/shapes/witness.hpp"
#include "estimate/wasserstein/game.hpp"
#include "wmlr/check.hpp"

namespace wmlr {

// Whether rows with this count, weight and log-likelihood are those to which the model was fitted.
bool is_fitting_data(const Model& model, std::size_t rows, double weight, double log_likelihood);

// Throws InputError if a site has withheld any.
void require_released(std::span<const double> sums);

class CheckSession {
 public:
  enum class Stage : std::uint8_t {
    kTotals,
    kMoments,
    kTest,
    kSlices,
    kAccount,
    kWitness,
    kDistance,
    kDone
  };

  // Throws InputError if the model cannot be checked on these sites. It must outlive the session.
  // A guarded check asks only what may leave another organisation's site. That is the test of
  // engine/passes/misfit.hpp, and no distance, whose fine histograms would show single rows.
  CheckSession(const Model& model, const std::vector<Description>& sites, bool guarded = false)
      : CheckSession(model, sites, model.specification, guarded) {}

  // The sites have read their rows for a model of which this may be one response.
  CheckSession(const Model& model, const std::vector<Description>& sites,
               const Specification& whole, bool guarded);

  Stage stage() const { return stage_; }
  bool may_vary() const { return !guarded_; }          // Whether it may ask about other designs.
  std::vector<Question> questions() const;             // None once it is done.
  const Request& request() const { return request_; }  // The one question, up to kSlices.
  void accept(std::span<const double> sums);  // Throws InputError if a site has withheld any.

  // The p-value is there once the stage is past kTest.
  const Check& result() const { return result_; }

  // For one of several responses: see joint_session.hpp. Only the whole model's likelihood shows
  // whether these are its rows. The result has no degrees of freedom if there is nothing to test.
  void set_fitting_data(bool fitting) { whole_was_fitted_here_ = fitting; }
  Query mixture_query() const { return problem_->query(QueryKind::kGradient, theta_); }

 private:
  void take_totals(std::span<const double> sums);
  void take_moments(std::span<const double> sums);
  void take_test(std::span<const double> sums);
  void take_slices(std::span<const double> sums);
  void take_account(std::span<const double> sums);
  void begin_witness();
  void take_witness(std::span<const double> sums);
  void take_distance(std::span<const double> sums);
  void finish();

  bool survey() const { return !model_.specification.sampling_weights.empty(); }
  bool has_clear_classes() const;
  Query drawing_query(QueryKind kind, double draws) const;
  Query misfit_query(double power) const;
  Query slices_query();
  void warn_of_limits(bool error_known);

  const Model& model_;
  std::vector<Description> sites_;
  std::shared_ptr<const AgreedTerms> agreed_;
  bool guarded_;
  std::optional<bool> whole_was_fitted_here_;
  Terms terms_;
  Totals totals_;
  double weight_scale_ = 1;  // Of survey weights, to a mean of 1.
  double distinct_units_ = 0;
  double unit_weight_ = 0;   // Σ w over the units, as the sites have it.
  double unit_squares_ = 0;  // Σ w²
  double copies_ = 1;        // Σ w² / Σ w over the units, if their weights count copies.

  // Without the model's restrictions, which new rows may be too plain to express.
  std::unique_ptr<Problem> problem_;
  Parameters theta_;

  bool is_rating_ = false;  // Though the model takes the response as exact.
  std::vector<Product> products_;
  double draws_ = 0;
  double outliers_ = 0;
  std::size_t sliced_by_ = 0;
  double bin_scale_ = 1;
  std::unique_ptr<ShapeSession> account_;
  std::optional<shapes::WitnessSession> witness_;
  std::optional<wasserstein::Game> game_;

  Stage stage_ = Stage::kTotals;
  Request request_;
  Check result_;
};

}  // namespace wmlr

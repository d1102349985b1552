// The third step: a regression on classes that are known only by their probabilities.
//
// Let g_j be the log of a unit's chance of class j and of its outcome z there, given covariates c.
// With p and D as in misclassification.hpp, the two methods maximise sums over units of
//
//   BCH:  Σ_j (p D⁻¹)_j g_j          (Bolck, Croon and Hagenaars 2004; Vermunt 2010)
//   ML:   Σ_l p_l log Σ_j exp(g_j) D_jl                                (Vermunt 2010)
//
// The covariance is a sandwich, in which a unit also acts through D, plus what the errors of the
// first step's estimates cause (Bakk, Oberski and Vermunt 2014). The two parts are uncorrelated,
// because the scores have the mean 0 given the responses that the first step saw.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyse/questions/classed_units.hpp"
#include "analyse/questions/misclassification.hpp"

namespace wmlr {

// Some numbers, and their covariance.
struct JointEstimate {
  Vector values;
  Matrix covariance;
};

// The outcome's linear predictor is a class's own level plus c·γ. With ML, the log odds of the
// classes are linear in c too.
class ThirdStep {
 public:
  enum class Law : std::uint8_t {
    kNone,    // There is no outcome.
    kLinear,  // Least squares, for BCH.
    kNormal,  // With a σ for each class, for ML.
    kLogit,   // The outcome has an indicator for each level but the first.
  };

  // A row for each unit. Those that lack a value have the weight 0, and any finite numbers. The
  // covariates and a numeric outcome should be standardised.
  struct Data {
    Matrix outcome;
    Matrix covariates;
    Vector weights;
  };

  // It fits, and throws FitError if there is no maximum.
  ThirdStep(ClassedUnits& units, Data data, Law law, bool likelihood);

  // Classes by columns of the outcome, column by column, averaged over the units' covariates.
  JointEstimate means() const;

  // For each class, the degrees of freedom of its means' errors, unless those are as good as known.
  std::vector<std::optional<double>> degrees_of_means();

  // For each class but the first: the constant and the slopes of its log odds.
  JointEstimate log_odds() const;

 private:
  struct Evaluation {
    double objective = 0;
    Matrix scores;  // A row for each unit.
    Vector gradient;
  };

  // The third step as it would be after another first step.
  struct Refit {
    ClassedUnits::Classes classes;
    Vector beta;
    Vector means;
  };

  Index classes() const { return units_.probabilities.cols(); }
  Index lines() const { return data_.outcome.cols(); }
  Index covariates() const { return data_.covariates.cols(); }

  // β holds the levels and γ of each line, then any log σ, and then any log odds.
  Index first_sigma() const { return (classes() + covariates()) * lines(); }
  Index first_odds() const { return first_sigma() + (law_ == Law::kNormal ? classes() : 0); }
  Index size() const {
    return first_odds() + (likelihood_ ? (classes() - 1) * (1 + covariates()) : 0);
  }

  Matrix predictor(const Vector& beta, Index j) const;
  Evaluation evaluate(const Vector& beta, const Matrix& probabilities,
                      const Misclassification& errors) const;
  Evaluation evaluate(const Vector& beta) const {
    return evaluate(beta, units_.probabilities, errors_);
  }
  Misclassification errors_of(const Matrix& probabilities) const {
    return Misclassification(overlap_of(probabilities, units_.weights));
  }
  Matrix curvature(const Vector& beta, const Matrix& probabilities) const;
  void maximise();
  Vector means_at(const Vector& beta) const;
  Matrix slopes_of_means(const Vector& beta) const;

  // These two take the probabilities as exact.
  Matrix score_covariance(const Vector& beta, const Matrix& probabilities) const;
  Vector own_variances(const Refit& refit) const;  // Of the means.

  ClassedUnits& units_;
  Data data_;
  Law law_;
  bool likelihood_;
  Misclassification errors_ = errors_of(units_.probabilities);
  Vector ridge_;
  Vector beta_;
  Matrix inverse_;  // Of the curvature.
  Matrix drifts_;   // How far β moves for one standard error along each of the model's Nudges.
  Matrix covariance_;
};

// Throws InputError unless the correction can be made.
void require_distinct_classes(const Misclassification& errors);

}  // namespace wmlr

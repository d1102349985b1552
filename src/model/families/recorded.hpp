// Any continuous family, seen through a Measurement. A rounded or censored response has the
// probability of its interval, which is at most 1, so tied rows cannot make a spike of likelihood.
#pragma once

#include <functional>
#include <utility>

#include "base/kernels/workspace.hpp"
#include "model/families/family.hpp"

namespace wmlr {

// The law of the response as it is recorded. With an exact measurement it is the family's own.
class RecordedLaw {
 public:
  RecordedLaw(const Family& family, const Measurement& measurement)
      : family_(&family), measurement_(measurement) {}
  explicit RecordedLaw(const Specification& specification)
      : RecordedLaw(family_of(specification), Measurement::of(specification)) {}

  const Family& family() const { return *family_; }
  const Measurement& measurement() const { return measurement_; }

  // The same law, but reported() and the moments are of this rising function of the response.
  RecordedLaw through(std::function<double(double)> function) const {
    RecordedLaw law = *this;
    law.function_ = std::move(function);
    return law;
  }

  // What is seen of a value that the family gives.
  double reported(double value) const {
    return function_ ? function_(measurement_.recorded(value)) : measurement_.recorded(value);
  }

  // A tail that is heavier than the normal's may leave an exponential with no mean. A share or a
  // proportion has no tail.
  bool has_mean() const {
    return !function_ || family_ == &normal_family() || std::isfinite(measurement_.upper) ||
           family_->traits.link == Link::kLogit;
  }

  double mean(const Conditional& at) const;
  double mean_of(const std::function<double(double)>& of_reported, const Conditional& at) const;
  double log_density(double y, const Conditional& at) const;

  // Whether this very value has a probability above 0, as a count has.
  bool has_mass_at(double y) const {
    return family_->is_discrete() || !measurement_.interval_of(y).is_point();
  }

  // The probability of all that a row's response stands for, or 0 if it is one exact value.
  double mass_at(double y, const Conditional& at) const {
    return at.censored || has_mass_at(y) ? std::exp(log_density(y, at)) : 0;
  }

  // The probability of the responses that lie wholly below a row's, or wholly above it.
  double beyond(Tail tail, double y, const Conditional& at) const;

  // For a value that can be recorded: P(Y ≤ y), or P(Y > y).
  double probability(Tail tail, double y, const Conditional& at) const;

 private:
  const Family* family_;
  Measurement measurement_;
  std::function<double(double)> function_;
};

// The kernel of a family that has none of its own for intervals. It leaves the exact rows to the
// family's kernel, and differentiates the probability of each other row numerically.
class IntervalKernel final : public FamilyKernel {
 public:
  IntervalKernel(RecordedLaw law, std::size_t rows, Workspace& workspace)
      : law_(std::move(law)), scratch_(workspace.take(rows)) {}

  void add_log_density(const ClassRows& rows, const double* base, double* out) const override;
  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override;
  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override;

 private:
  bool is_interval(const ClassRows& rows, std::size_t row) const {
    return law_.has_mass_at(*rows.outcome(Outcome::kResponse, row));
  }

  RecordedLaw law_;
  double* scratch_;
};

}  // namespace wmlr

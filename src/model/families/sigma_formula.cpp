#include "model/families/sigma_formula.hpp"

#include <algorithm>
#include <cmath>

#include "base/kernels/linear.hpp"

namespace wmlr {

SigmaFormulaKernel::SigmaFormulaKernel(const FamilyKernel& inner, std::size_t own, Sheet terms,
                                       std::size_t rows, Workspace& workspace)
    : inner_(inner),
      own_(own),
      terms_(terms),
      gradients_(workspace.sheet(1 + own, rows)),
      curvature_(workspace.sheet(triangle(1 + own), rows)),
      precisions_(workspace.take(rows)),
      inner_sums_(workspace.take(GradientSums::size(own))) {}

const double* SigmaFormulaKernel::precisions(const double* shifts, std::size_t count) const {
  std::transform(shifts, shifts + count, precisions_, [](double by) { return std::exp(-by); });
  return precisions_;
}

void SigmaFormulaKernel::standardise(const double* parameters, std::size_t count, double* shifts,
                                     double* index) const {
  constexpr double kLargestShift = 50;  // A wild start must not make a sum overflow.
  std::fill_n(shifts, count, 0.0);
  for (std::size_t term = 0; term < terms_.lines; ++term) {
    add_multiple(parameters[own_ + term], terms_[term], count, shifts);
  }
  std::transform(shifts, shifts + count, shifts,
                 [=](double by) { return std::clamp(by, -kLargestShift, kLargestShift); });
  multiply(index, precisions(shifts, count), count, index);
}

// The u are whitened over all the rows, so a step gives each slope the information of log σ.
void SigmaFormulaKernel::weigh_gradients(const ClassRows& rows, const double* weights,
                                         const double* posterior, double* loading,
                                         double* information, double* sums) const {
  std::fill_n(inner_sums_, GradientSums::size(own_), 0.0);
  inner_.weigh_gradients(rows, weights, posterior, loading, information, inner_sums_);
  const double* precision = precisions(rows.log_sigma_shifts, rows.count);
  multiply(loading, precision, rows.count, loading);
  multiply(information, precision, rows.count, information);
  sums[GradientSums::kMass] += inner_sums_[GradientSums::kMass];
  sums[GradientSums::kInformation] += dot(information, precision, rows.count);
  multiply(information, precision, rows.count, information);

  double* own_information = sums + GradientSums::kInformation + 1;
  double* own_gradients = sums + GradientSums::gradients(own_ + terms_.lines);
  add_multiple(1, inner_sums_ + GradientSums::kInformation + 1, own_, own_information);
  add_multiple(1, inner_sums_ + GradientSums::gradients(own_), own_, own_gradients);
  inner_.differentiate(rows, gradients_, curvature_);
  multiply(weights, posterior, rows.count, gradients_[0]);
  multiply(gradients_[0], gradients_[1], rows.count, gradients_[1]);
  for (std::size_t term = 0; term < terms_.lines; ++term) {
    own_information[own_ + term] += inner_sums_[GradientSums::kInformation + 1];
    own_gradients[own_ + term] += dot(gradients_[1], terms_[term], rows.count);
  }
}

void SigmaFormulaKernel::differentiate(const ClassRows& rows, Sheet gradients,
                                       Sheet curvature) const {
  constexpr std::size_t kLogSigma = 1;
  const auto entry = [&](std::size_t a, std::size_t b) {
    return curvature[triangle(std::max(a, b)) + std::min(a, b)];
  };
  inner_.differentiate(rows, gradients, curvature);
  const double* precision = precisions(rows.log_sigma_shifts, rows.count);
  multiply(gradients[0], precision, rows.count, gradients[0]);
  multiply(entry(0, 0), precision, rows.count, entry(0, 0));
  for (std::size_t a = 0; a <= own_; ++a) {
    multiply(entry(a, 0), precision, rows.count, entry(a, 0));
  }
  for (std::size_t term = 0; term < terms_.lines; ++term) {
    const std::size_t a = 1 + own_ + term;
    multiply(gradients[kLogSigma], terms_[term], rows.count, gradients[a]);
    for (std::size_t b = 0; b <= a; ++b) {
      multiply(entry(kLogSigma, b), terms_[term], rows.count, entry(a, b));
    }
  }
}

}  // namespace wmlr

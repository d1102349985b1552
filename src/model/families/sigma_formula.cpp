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
      scores_(workspace.sheet(1 + own, rows)),
      curvature_(workspace.sheet(triangle(1 + own), rows)),
      precisions_(workspace.take(rows)),
      inner_sums_(workspace.take(ScoreSums::size(own))) {}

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
void SigmaFormulaKernel::weigh_scores(const ClassRows& rows, const double* weights,
                                      const double* posterior, double* loading, double* information,
                                      double* sums) const {
  std::fill_n(inner_sums_, ScoreSums::size(own_), 0.0);
  inner_.weigh_scores(rows, weights, posterior, loading, information, inner_sums_);
  const double* precision = precisions(rows.log_sigma_shifts, rows.count);
  multiply(loading, precision, rows.count, loading);
  multiply(information, precision, rows.count, information);
  sums[ScoreSums::kMass] += inner_sums_[ScoreSums::kMass];
  sums[ScoreSums::kInformation] += dot(information, precision, rows.count);
  multiply(information, precision, rows.count, information);

  double* own_information = sums + ScoreSums::kInformation + 1;
  double* own_scores = sums + ScoreSums::scores(own_ + terms_.lines);
  add_multiple(1, inner_sums_ + ScoreSums::kInformation + 1, own_, own_information);
  add_multiple(1, inner_sums_ + ScoreSums::scores(own_), own_, own_scores);
  inner_.differentiate(rows, scores_, curvature_);
  multiply(weights, posterior, rows.count, scores_[0]);
  multiply(scores_[0], scores_[1], rows.count, scores_[1]);
  for (std::size_t term = 0; term < terms_.lines; ++term) {
    own_information[own_ + term] += inner_sums_[ScoreSums::kInformation + 1];
    own_scores[own_ + term] += dot(scores_[1], terms_[term], rows.count);
  }
}

void SigmaFormulaKernel::differentiate(const ClassRows& rows, Sheet scores, Sheet curvature) const {
  constexpr std::size_t kLogSigma = 1;
  const auto entry = [&](std::size_t a, std::size_t b) {
    return curvature[triangle(std::max(a, b)) + std::min(a, b)];
  };
  inner_.differentiate(rows, scores, curvature);
  const double* precision = precisions(rows.log_sigma_shifts, rows.count);
  multiply(scores[0], precision, rows.count, scores[0]);
  multiply(entry(0, 0), precision, rows.count, entry(0, 0));
  for (std::size_t a = 0; a <= own_; ++a) {
    multiply(entry(a, 0), precision, rows.count, entry(a, 0));
  }
  for (std::size_t term = 0; term < terms_.lines; ++term) {
    const std::size_t a = 1 + own_ + term;
    multiply(scores[kLogSigma], terms_[term], rows.count, scores[a]);
    for (std::size_t b = 0; b <= a; ++b) {
      multiply(entry(kLogSigma, b), terms_[term], rows.count, entry(a, b));
    }
  }
}

}  // namespace wmlr

#include "model/families/parameter_formula.hpp"

#include <algorithm>
#include <cmath>

#include "base/kernels/linear.hpp"

namespace wmlr {
namespace {

double* entry_of(Sheet curvature, std::size_t a, std::size_t b) {
  return curvature[triangle(std::max(a, b)) + std::min(a, b)];
}

}  // namespace

ParameterFormulaKernel::ParameterFormulaKernel(const FamilyKernel& inner, const Family& family,
                                               std::span<const std::size_t> owners, Sheet terms,
                                               std::size_t classes, std::size_t rows,
                                               Workspace& workspace)
    : inner_(inner),
      family_(family),
      own_(family.own_parameters()),
      owners_(owners),
      terms_(terms),
      gradients_(workspace.sheet(1 + own_, rows)),
      curvature_(workspace.sheet(triangle(1 + own_), rows)),
      precisions_(workspace.take(rows)),
      inner_sums_(workspace.take(GradientSums::size(own_))) {
  for (std::size_t a = 0; a < kMostFormulas; ++a) {
    shifts_[a] = workspace.sheet(std::ranges::count(owners, a) > 0 ? classes : 0, rows);
  }
}

const double* ParameterFormulaKernel::precisions(const double* shifts, std::size_t count) const {
  std::transform(shifts, shifts + count, precisions_, [](double by) { return std::exp(-by); });
  return precisions_;
}

// A shape stays within its range at every row.
std::pair<double, double> ParameterFormulaKernel::shift_bounds(std::size_t a,
                                                               const double* parameters) const {
  constexpr double kLargestShift = 50;  // Of σ. A wild start must not make a sum overflow.
  const ShapeParameter* shape = family_.own_shape(a);
  return shape == nullptr
             ? std::pair(-kLargestShift, kLargestShift)
             : std::pair(linked(shape->link, shape->row_range->first) - parameters[a],
                         linked(shape->link, shape->row_range->second) - parameters[a]);
}

void ParameterFormulaKernel::find_shifts(std::size_t j, const double* parameters, std::size_t count,
                                         double* index) const {
  for (std::size_t a = 0; a < kMostFormulas; ++a) {
    if (shifts_[a].lines == 0) {
      continue;
    }
    double* shifts = shifts_[a][j];
    std::fill_n(shifts, count, 0.0);
    for (std::size_t term = 0; term < terms_.lines; ++term) {
      add_multiple(parameters[own_ + term], terms_[term], owners_[term] == a ? count : 0, shifts);
    }
    std::transform(shifts, shifts + count, shifts,
                   [bounds = shift_bounds(a, parameters)](double by) {
                     return std::clamp(by, bounds.first, bounds.second);
                   });
  }
  if (scales_rows()) {
    multiply(index, precisions(shifts_[0][j], count), count, index);
  }
}

void ParameterFormulaKernel::attach_shifts(std::size_t j, ClassRows& rows) const {
  for (std::size_t a = 0; a < kMostFormulas; ++a) {
    if (shifts_[a].lines > 0) {
      rows.shifts[a] = shifts_[a][j];
      rows.shapes_vary |= family_.own_shape(a) != nullptr;
    }
  }
}

// Where that range holds a row's shape, no small change in its formula reaches the row.
void ParameterFormulaKernel::differentiate_in_links(const ClassRows& rows, Sheet gradients,
                                                    Sheet curvature) const {
  inner_.differentiate(rows, gradients, curvature);
  for (std::size_t a = 0; a < kMostFormulas; ++a) {
    if (rows.shifts[a] == nullptr || family_.own_shape(a) == nullptr) {
      continue;
    }
    const auto [lowest, highest] = shift_bounds(a, rows.parameters);
    for (std::size_t row = 0; row < rows.count; ++row) {
      if (const double by = rows.shifts[a][row]; by <= lowest || by >= highest) {
        gradients[1 + a][row] = 0;
        for (std::size_t b = 0; b <= own_; ++b) {
          entry_of(curvature, 1 + a, b)[row] = 0;
        }
      }
    }
  }
}

// The u are whitened over all the rows, so a step gives each slope the information of its owner.
void ParameterFormulaKernel::weigh_gradients(const ClassRows& rows, const double* weights,
                                             const double* posterior, double* loading,
                                             double* information, double* sums) const {
  std::fill_n(inner_sums_, GradientSums::size(own_), 0.0);
  inner_.weigh_gradients(rows, weights, posterior, loading, information, inner_sums_);
  if (scales_rows()) {
    const double* precision = precisions(rows.shifts[0], rows.count);
    multiply(loading, precision, rows.count, loading);
    multiply(information, precision, rows.count, information);
    inner_sums_[GradientSums::kInformation] = dot(information, precision, rows.count);
    multiply(information, precision, rows.count, information);
  }
  add_multiple(1, inner_sums_, GradientSums::gradients(own_), sums);

  differentiate_in_links(rows, gradients_, curvature_);
  double* own_gradients = sums + GradientSums::gradients(own_ + terms_.lines);
  double* mass = gradients_[0];
  multiply(weights, posterior, rows.count, mass);
  for (std::size_t a = 0; a < own_; ++a) {
    own_gradients[a] += dot(mass, gradients_[1 + a], rows.count);
    multiply(mass, gradients_[1 + a], rows.count, gradients_[1 + a]);
  }
  constexpr std::size_t kOwnInformation = GradientSums::kInformation + 1;
  for (std::size_t term = 0; term < terms_.lines; ++term) {
    sums[kOwnInformation + own_ + term] += inner_sums_[kOwnInformation + owners_[term]];
    own_gradients[own_ + term] += dot(gradients_[1 + owners_[term]], terms_[term], rows.count);
  }
}

void ParameterFormulaKernel::differentiate(const ClassRows& rows, Sheet gradients,
                                           Sheet curvature) const {
  differentiate_in_links(rows, gradients, curvature);
  if (scales_rows()) {
    const double* precision = precisions(rows.shifts[0], rows.count);
    multiply(gradients[0], precision, rows.count, gradients[0]);
    multiply(curvature[0], precision, rows.count, curvature[0]);
    for (std::size_t a = 0; a <= own_; ++a) {
      multiply(entry_of(curvature, a, 0), precision, rows.count, entry_of(curvature, a, 0));
    }
  }
  for (std::size_t term = 0; term < terms_.lines; ++term) {
    const std::size_t a = 1 + own_ + term;
    const std::size_t owner = 1 + owners_[term];
    multiply(gradients[owner], terms_[term], rows.count, gradients[a]);
    for (std::size_t b = 0; b <= a; ++b) {
      multiply(entry_of(curvature, owner, b), terms_[term], rows.count, entry_of(curvature, a, b));
    }
  }
}

}  // namespace wmlr

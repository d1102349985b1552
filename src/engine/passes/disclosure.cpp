#include "engine/passes/disclosure.hpp"

#include <algorithm>
#include <cmath>

#include "base/kernels/linear.hpp"

namespace wmlr {
namespace {

WeighRows posterior_of(std::size_t j) {
  return [j](const RowFacts& rows, double* weights) {
    std::copy_n(rows.classes->row_posterior()[j], rows.chunk.rows().count, weights);
  };
}

void weigh_by_class(const RowFacts& rows, std::size_t j, double* weights) {
  multiply(rows.chunk.weights(), rows.classes->row_posterior()[j], rows.chunk.rows().count,
           weights);
}

// The class's weights times one line of its gradients or of its curvatures.
using Derivatives = Sheet (RowDerivatives::*)(std::size_t) const;
WeighRows derivative_of(std::size_t j, Derivatives sheet, std::size_t line) {
  return [=](const RowFacts& rows, double* weights) {
    weigh_by_class(rows, j, weights);
    multiply(weights, (rows.derivatives->*sheet)(j)[line], rows.chunk.rows().count, weights);
  };
}

void weigh_at_limits(const RowFacts& rows, double* weights) {
  const Measurement& measurement = rows.query.measurement;
  for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
    const double y = *rows.chunk.rows().at(row, rows.chunk.dimensions().column(Outcome::kResponse));
    weights[row] = y <= measurement.at_lower() || y >= measurement.at_upper() ? 1 : 0;
  }
}

}  // namespace

void weigh_as_declared(const RowFacts& rows, double* weights) {
  std::copy_n(rows.chunk.weights(), rows.chunk.rows().count, weights);
}

void weigh_equally(const RowFacts& rows, double* weights) {
  std::fill_n(weights, rows.chunk.rows().count, 1.0);
}

Disclosure disclosure_of_classes(const Query& query, Moments moments) {
  using enum Weighting::Kind;
  using enum Weighting::Reach;
  const bool second = moments == Moments::kSecond;
  Disclosure disclosure{.classifies = true};
  std::vector<Weighting>& all = disclosure.weightings;
  for (std::size_t j = 0; j < query.k; ++j) {
    all.push_back({kMembership, second ? kProducts : kTerms, posterior_of(j)});
    all.push_back(
        {kSum, kTerms, [j](const RowFacts& rows, double* out) { weigh_by_class(rows, j, out); }});
    for (std::size_t line = 0; j < query.regressions() && line <= query.own_parameters(); ++line) {
      // The gradients in η, and in each parameter that has a formula, multiply terms.
      const bool has_terms = line == 0 || query.has_formula(line - 1);
      all.push_back(
          {kSum, has_terms ? kTerms : kAlone, derivative_of(j, &RowDerivatives::gradients, line)});
    }
    if (second && j < query.regressions()) {
      all.push_back({kSum, kTerms, derivative_of(j, &RowDerivatives::curvature, 0), 2});
    }
  }
  // Were no response at a limit, the sums would follow from the second moments. So what they have
  // beyond that describes the people at the limits.
  if (std::isfinite(query.measurement.lower) || std::isfinite(query.measurement.upper)) {
    all.push_back({kMembership, kTerms, weigh_at_limits});
    all.push_back({kSum, kTerms, [](const RowFacts& rows, double* out) {
                     weigh_at_limits(rows, out);
                     multiply(out, rows.chunk.weights(), rows.chunk.rows().count, out);
                   }});
  }
  return disclosure;
}

// Its entries weigh a unit by w_j w_l, and by that times the two classes' gradients.
void add_overlaps(const Query& query, Entries sums_of_terms, Disclosure& disclosure,
                  const WeighRows& factors) {
  using enum Weighting::Reach;
  if (sums_of_terms.size > 0) {
    disclosure.sums_of_terms.push_back(sums_of_terms);
  }
  for (std::size_t j = 0; j < query.k; ++j) {
    for (std::size_t l = 0; l < j; ++l) {
      const auto weigh = [j, l, factors](const RowFacts& rows, double* weights) {
        factors(rows, weights);
        for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
          const double gradients =
              rows.derivatives->gradients(j)[0][row] * rows.derivatives->gradients(l)[0][row];
          weights[row] *= rows.chunk.weights()[row] * rows.classes->row_posterior()[j][row] *
                          rows.classes->row_posterior()[l][row] * (1 + std::abs(gradients));
        }
      };
      disclosure.weightings.push_back({.reach = query.multiplies_gradients() ? kProducts : kTerms,
                                       .weigh = weigh,
                                       .overlap = pair_index(j, l)});
      if (query.multiplies_gradients()) {
        disclosure.weightings.push_back(
            {.kind = Weighting::Kind::kMembership, .overlap = pair_index(j, l)});
      }
    }
  }
}

}  // namespace wmlr

// The middle of the sandwich: Σ weight × s sᵀ, where a unit's gradient s is w_j u_j − (0, 0, π_j c)
// for each class j in turn. A survey weight repeats no unit, so kSurveySandwich squares it.
// s sᵀ is a part that is linear in the w_j, less the overlap of the classes. So adding an overlap
// leaves it out.
//
// A fit bends towards a unit of high leverage h, which hides its residual. So kLeverageSandwich
// divides each unit's part by (1 − h)^δ, where δ is h over its mean, from 1 to 4. That is HC4
// (Cribari-Neto 2004). Its settings are that mean times the rows of a class, 1 over the rows of
// each class, and as many forms as there are terms, whose values are orthonormal over the rows.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "base/kernels/linear.hpp"
#include "engine/passes/overlap.hpp"
#include "engine/passes/pass.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {
namespace {

// What multiplies each unit's part, beside its weight. A group has the leverage of so many copies
// of its mean row.
void find_factors(const Query& query, const Chunk& chunk, Sheet posterior, Workspace& scratch,
                  double* factors) {
  constexpr double kMostLeverage = 0.7;  // A unit that is alone in a level has 1.
  if (query.kind != QueryKind::kLeverageSandwich) {
    for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
      factors[unit] = query.kind == QueryKind::kSurveySandwich ? chunk.unit_weights()[unit] : 1;
    }
    return;
  }
  scratch.reset();
  const Sheet values = scratch.sheet(chunk.dimensions().term_width(), chunk.capacity());
  const auto settings =
      std::span(query.settings).subspan(family_settings(query, chunk.dimensions()));
  project(chunk.terms(), &settings[1 + query.k], values);
  for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
    const auto [begin, end] = chunk.rows_of(unit);
    const auto sum_of = [&, first = begin, last = end](const auto& of_row) {
      double sum = 0;
      for (std::size_t row = first; row < last; ++row) {
        sum += (chunk.grouped() ? chunk.weights_in_group()[row] : 1) * of_row(row);
      }
      return sum;
    };
    double distance = 0;
    for (std::size_t line = 0; line < values.lines; ++line) {
      distance += std::pow(sum_of([&](std::size_t row) { return values[line][row]; }), 2);
    }
    distance /= sum_of([](std::size_t /*row*/) { return 1; });
    double leverage = 0;
    for (std::size_t j = 0; j < query.regressions(); ++j) {
      leverage += posterior[j][unit] * settings[1 + j] * distance;
    }
    factors[unit] = std::pow(1 - std::min(leverage, kMostLeverage),
                             -std::clamp(distance / settings[0], 1.0, 4.0));
  }
}

void sum_sandwich(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const std::size_t width = gradient_width(query, block.dimensions);
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  Classifier classes(query, chunk, workspace);
  const RowDerivatives derivatives(query, chunk, workspace);
  GramPanel panel(query.k * width, workspace, block.sparse);
  Overlap overlap(query, block, workspace);
  Workspace scratch;
  double* factors = workspace.take(chunk.capacity());
  while (chunk.advance()) {
    classes.classify();
    derivatives.find(classes);
    find_factors(query, chunk, classes.posterior(), scratch, factors);
    const auto share = [&](std::size_t unit) { return factors[unit]; };
    for_each_batch(chunk, panel, 0, share, [&](const Picked& picked) {
      Picked member = picked;
      Picked surprise = picked;
      for (std::size_t j = 0; j < query.k; ++j) {
        for (std::size_t i = 0; i < picked.units.size(); ++i) {
          const double w = classes.posterior()[j][picked.units[i]];
          member.factors[i] = picked.factors[i] * w;
          surprise.factors[i] = picked.factors[i] * (w - classes.prior()[j][picked.units[i]]);
        }
        write_gradients(chunk, derivatives.gradients(j), member, panel, j * width);
        write_covariates(chunk, surprise, panel, (j + 1) * width);
      }
      panel.add_vectors(picked.units.size(), sums);
    });
    for (std::size_t j = 0; j < query.k && !query.without_overlap.empty(); ++j) {
      for (std::size_t l = 0; l < j; ++l) {
        const auto doubt = [&](std::size_t unit) {
          const std::size_t row = chunk.first_row() + chunk.rows_of(unit).first;
          return query.leaves_out_overlap(pair_index(j, l), row)
                     ? share(unit) * classes.posterior()[j][unit] * classes.posterior()[l][unit]
                     : 0;
        };
        overlap.add(chunk, derivatives, j, l, doubt, 0, 1, sums);
      }
    }
  }
}

void weigh_by_factors(const RowFacts& rows, double* weights) {
  Workspace scratch;
  std::vector<double> factors(rows.chunk.units());
  find_factors(rows.query, rows.chunk, rows.classes->posterior(), scratch, factors.data());
  std::fill_n(weights, rows.chunk.rows().count, 0.0);
  for (std::size_t unit = 0; unit < factors.size(); ++unit) {
    const auto [begin, end] = rows.chunk.rows_of(unit);
    std::fill(weights + begin, weights + end, factors[unit]);
  }
}

// A unit adds w_j × its weight × the square of its gradient. These are the square roots, by row.
WeighRows root_of_gradient(std::size_t j, std::size_t line) {
  return [=](const RowFacts& rows, double* weights) {
    const Chunk& chunk = rows.chunk;
    weigh_by_factors(rows, weights);
    for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
      const double mass = rows.classes->posterior()[j][unit] * chunk.unit_weights()[unit];
      const auto [begin, end] = chunk.rows_of(unit);
      for (std::size_t row = begin; row < end; ++row) {
        weights[row] = std::sqrt(mass * weights[row]) *
                       (chunk.grouped() ? chunk.weights_in_group()[row] : 1) *
                       rows.derivatives->gradients(j)[line][row];
      }
    }
  };
}

// What a unit adds to the products of the terms' gradients with that of one of its own parameters.
WeighRows product_of_gradients(std::size_t j, std::size_t line) {
  return [=](const RowFacts& rows, double* weights) {
    std::vector<double> roots(rows.chunk.rows().count);
    root_of_gradient(j, line)(rows, roots.data());
    root_of_gradient(j, 0)(rows, weights);
    for (std::size_t unit = 0; unit < rows.chunk.units(); ++unit) {
      const auto [begin, end] = rows.chunk.rows_of(unit);
      const double total = std::reduce(roots.data() + begin, roots.data() + end);
      std::for_each(weights + begin, weights + end, [total](double& weight) { weight *= total; });
    }
  };
}

Disclosure disclosure_of_sandwich(const Query& query, const Dimensions& dimensions) {
  Disclosure disclosure = disclosure_of_classes(query, Moments::kSecond);
  for (std::size_t j = 0; j < query.regressions(); ++j) {
    for (std::size_t line = 0; line <= query.own_parameters(); ++line) {
      using enum Weighting::Reach;
      const bool has_terms = line > 0 && query.has_formula(line - 1);
      const std::size_t place =
          j * gradient_width(query, dimensions) + (line == 0 ? 0 : dimensions.predictors + line);
      disclosure.weightings.push_back({.kind = Weighting::Kind::kSquare,
                                       .reach = line == 0   ? kProducts
                                                : has_terms ? kTerms
                                                            : kAlone,
                                       .weigh = root_of_gradient(j, line),
                                       .line = place});
      if (line > 0) {
        disclosure.weightings.push_back(
            {.reach = kTerms, .weigh = product_of_gradients(j, line), .line = place});
      }
    }
  }
  add_overlaps(query, {0, 0}, disclosure, weigh_by_factors);  // No sum is of the terms alone.
  return disclosure;
}

}  // namespace

const Pass kSandwichPass = {[](const Query& query, const Dimensions& dimensions) {
                              ListSizes sizes = mixture_lists(query, dimensions);
                              if (query.kind == QueryKind::kLeverageSandwich) {
                                sizes.back() +=
                                    1 + query.k + dimensions.term_width() * dimensions.term_width();
                              }
                              return sizes;
                            },
                            [](const Query& query, const Dimensions& dimensions) {
                              return triangle(query.k * gradient_width(query, dimensions));
                            },
                            sum_sandwich, disclosure_of_sandwich};

}  // namespace wmlr

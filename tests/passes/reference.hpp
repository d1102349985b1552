// The passes again, one row at a time and straight from their definitions.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "engine/passes/mixture_sums.hpp"

namespace wmlr::reference {

using List = std::vector<double>;

struct Unit {
  std::vector<List> rows;  // Each is a = (1, centred columns).
  List row_weights;        // 1 for a row that is a unit of its own.
  double weight = 1;
};

inline double inner(const double* form, const List& a) {
  return std::inner_product(a.begin(), a.end(), form, 0.0);
}

inline void add_scaled(double factor, const List& a, double* sums) {
  for (const double value : a) {
    *sums++ += factor * value;
  }
}

inline void add_outer(double factor, const List& a, double* sums) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    add_scaled(factor * a[i], List(a.data(), a.data() + i + 1), sums + triangle(i));
  }
}

// Turns scores into probabilities, and returns the log of their sum.
inline double normalise(List& scores) {
  const double top = *std::max_element(scores.begin(), scores.end());
  double sum = 0;
  for (const double score : scores) {
    sum += std::exp(score - top);
  }
  for (double& score : scores) {
    score = std::exp(score - top) / sum;
  }
  return top + std::log(sum);
}

// One unit under a query's mixture, which is not mirrored.
struct Judged {
  const Query& query;
  Dimensions dimensions;
  Unit unit;
  List c = {1};
  List prior;
  List posterior;
  double log_likelihood = 0;

  Judged(const Query& asked, const Dimensions& sizes, Unit rows)
      : query(asked), dimensions(sizes), unit(std::move(rows)) {
    c.insert(c.end(), &unit.rows[0][dimensions.term_width()], &unit.rows[0].back());
    for (std::size_t j = 0; j < query.k; ++j) {
      prior.push_back(inner(&query.log_priors[j * c.size()], c));
    }
    normalise(prior);
    for (std::size_t j = 0; j < query.k; ++j) {
      posterior.push_back(std::log(prior[j]));
      for (std::size_t i = 0; i < unit.rows.size(); ++i) {
        posterior[j] -= unit.row_weights[i] * (query.parameters[j] + z(j, i) * z(j, i) / 2 +
                                               std::log(2 * std::numbers::pi) / 2);
      }
    }
    log_likelihood = normalise(posterior);
  }

  double z(std::size_t form, std::size_t i) const {
    return inner(&query.indices[form * dimensions.width()], unit.rows[i]);
  }
  List x(std::size_t i) const {
    return {unit.rows[i].data(), &unit.rows[i][dimensions.term_width()]};
  }

  List score(std::size_t j) const {
    List u(dimensions.term_width() + 1);
    for (std::size_t i = 0; i < unit.rows.size(); ++i) {
      add_scaled(unit.row_weights[i] * z(j, i), x(i), u.data());
      u.back() += unit.row_weights[i] * (z(j, i) * z(j, i) - 1);
    }
    u.insert(u.end(), c.begin(), c.end());
    return u;
  }

  // φ at this one row's x, and at the y whose residual under class j is `noise`.
  double critic(std::size_t j, double noise) const {
    Unit moved = unit;
    moved.rows[0].back() += (noise - z(j, 0)) * std::exp(query.parameters[j]);
    const Judged at(query, dimensions, moved);
    double phi = 0;
    for (std::size_t l = 0; l < query.k; ++l) {
      const double residual = at.z(l, 0);
      phi += at.posterior[l] * (inner(&query.log_priors[(query.k + l) * c.size()], c) +
                                at.z(query.k + l, 0) * residual +
                                query.parameters[query.k + l] * (residual * residual - 1));
    }
    return phi;
  }
};

// Nodes and weights for an expectation over a standard normal.
using Quadrature = std::vector<std::pair<double, double>>;

// At the roots of x³ − 3x.
inline Quadrature gauss_hermite() {
  return {{-std::numbers::sqrt3, 1.0 / 6}, {0, 2.0 / 3}, {std::numbers::sqrt3, 1.0 / 6}};
}

// The trapezoid rule, which for a smooth integrand is the integral itself.
inline Quadrature fine_grid() {
  Quadrature rule;
  for (int node = -160; node <= 160; ++node) {
    const double noise = node / 20.0;
    rule.emplace_back(noise, std::exp(-noise * noise / 2) / 20 / std::sqrt(2 * std::numbers::pi));
  }
  return rule;
}

inline void add_critic(const Judged& at, const Quadrature& rule, List& sums) {
  const MixtureLayout layout(at.query, at.dimensions);
  constexpr double kStep = 1e-5;
  List values(at.query.k);
  for (std::size_t j = 0; j < at.query.k; ++j) {
    for (const auto& [noise, weight] : rule) {
      const double slope =
          (at.critic(j, noise + kStep) - at.critic(j, noise - kStep)) / (2 * kStep);
      const double mass = at.unit.weight * at.prior[j] * weight;
      add_scaled(mass * slope, at.x(0), &sums[layout.pull + j * at.dimensions.term_width()]);
      sums[layout.own_pull + j] += mass * slope * noise;
      values[j] += weight * at.critic(j, noise);
    }
  }
  for (std::size_t j = 0; j < at.query.k; ++j) {
    add_scaled(at.unit.weight * at.prior[j] * (values[j] - inner(at.prior.data(), values)), at.c,
               &sums[layout.class_pull + j * at.c.size()]);
  }
}

inline void add_mixture(const Judged& at, List& sums) {
  const MixtureLayout layout(at.query, at.dimensions);
  const bool second = at.query.kind == QueryKind::kStatistics;
  const std::size_t width = at.dimensions.term_width();
  sums[0] += at.unit.weight * at.log_likelihood;
  for (std::size_t j = 0; j < at.query.k; ++j) {
    for (std::size_t i = 0; i < at.unit.rows.size(); ++i) {
      const double mass = at.unit.weight * at.unit.row_weights[i] * at.posterior[j];
      const double z = at.z(j, i);
      add_scaled(mass, {1, 1, 2, z * z - 1}, &sums[layout.gradient_sums + 4 * j]);
      add_scaled(mass * at.z(j, i), at.x(i), &sums[layout.moments + j * width]);
      if (second) {
        add_outer(mass, at.x(i), &sums[layout.grams + j * triangle(width)]);
      }
    }
    add_scaled(at.unit.weight * at.posterior[j], at.c,
               &sums[layout.class_moments + j * at.c.size()]);
    add_scaled(at.unit.weight * at.prior[j], at.c, &sums[layout.prior_moments + j * at.c.size()]);
    for (std::size_t l = 0; l < j && second && at.c.size() > 1; ++l) {
      add_outer(at.unit.weight * at.prior[j] * at.prior[l], at.c,
                &sums[layout.prior_grams + pair_index(j, l) * triangle(at.c.size())]);
    }
  }
}

// −∂² log Σ_j π_j f_j = Σ_j w_j (−∂² log π_j f_j − v_j v_jᵀ) + s sᵀ, with v_j = ∂ log π_j f_j.
// add_scores() supplies the last term.
inline void add_information(const Judged& at, List& sums) {
  const std::size_t width = gradient_width(at.query, at.dimensions);
  const std::size_t classes = width - at.c.size();
  List mean_prior(at.query.k * width);
  for (std::size_t j = 0; j < at.query.k; ++j) {
    add_scaled(at.prior[j], at.c, &mean_prior[j * width + classes]);
  }
  add_outer(-at.unit.weight, mean_prior, sums.data());
  for (std::size_t j = 0; j < at.query.k; ++j) {
    const auto add_in_class = [&](double factor, const List& part, std::size_t first) {
      List whole(mean_prior.size());
      add_scaled(1, part, &whole[j * width + first]);
      add_outer(at.unit.weight * factor, whole, sums.data());
    };
    add_in_class(at.prior[j], at.c, classes);
    // The normal curvature is (x, 2z)(x, 2z)ᵀ less 2z² in its last entry.
    for (std::size_t i = 0; i < at.unit.rows.size(); ++i) {
      List row = at.x(i);
      row.push_back(2 * at.z(j, i));
      add_in_class(at.posterior[j] * at.unit.row_weights[i], row, 0);
      add_in_class(-2 * at.posterior[j] * at.unit.row_weights[i], {at.z(j, i)}, classes - 1);
    }
    List v(mean_prior.size());
    add_scaled(-1, mean_prior, v.data());
    add_scaled(1, at.score(j), &v[j * width]);
    add_outer(-at.unit.weight * at.posterior[j], v, sums.data());
  }
}

inline void add_scores(const Judged& at, List& sums) {
  const std::size_t width = gradient_width(at.query, at.dimensions);
  List score(at.query.k * width);
  for (std::size_t j = 0; j < at.query.k; ++j) {
    add_scaled(at.posterior[j], at.score(j), &score[j * width]);
    add_scaled(-at.prior[j], at.c, &score[(j + 1) * width - at.c.size()]);
  }
  add_outer(at.unit.weight, score, sums.data());
}

inline List reply(const Query& query, const Dimensions& dimensions, const std::vector<Unit>& units,
                  const Quadrature& rule = gauss_hermite()) {
  List sums(reply_size(query, dimensions));
  for (const Unit& unit : units) {
    if (query.kind == QueryKind::kTotals || query.kind == QueryKind::kGram) {
      for (std::size_t i = 0; i < unit.rows.size(); ++i) {
        const double weight = unit.weight * unit.row_weights[i];
        if (query.kind == QueryKind::kTotals) {
          add_scaled(weight, unit.rows[i], sums.data());
        } else {
          add_outer(weight * std::pow(inner(query.indices.data(), unit.rows[i]), 2), unit.rows[i],
                    sums.data());
        }
      }
      if (query.kind == QueryKind::kTotals) {
        add_scaled(1, {1, unit.weight * unit.weight, unit.weight}, &sums[dimensions.width()]);
      }
    } else if (query.kind == QueryKind::kInformation) {
      add_information({query, dimensions, unit}, sums);
      add_scores({query, dimensions, unit}, sums);
    } else if (query.kind == QueryKind::kSandwich) {
      add_scores({query, dimensions, unit}, sums);
    } else {
      add_mixture({query, dimensions, unit}, sums);
    }
    if (query.kind == QueryKind::kCritic) {
      add_critic({query, dimensions, unit}, rule, sums);
    }
  }
  return sums;
}

}  // namespace wmlr::reference

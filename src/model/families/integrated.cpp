#include "model/families/integrated.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/kernels/linear.hpp"

namespace wmlr {
namespace {

constexpr double kNegligibleNode = 1e-15;  // A share of a group's posterior.

// Over a group's rows, each as often as its weight says.
double group_sum(const ClassRows& rows, std::size_t group, const double* line) {
  const auto [begin, end] = rows.effects.rows_of(group);
  return std::inner_product(line + begin, line + end, rows.effects.weights + begin, 0.0);
}

// Adds factor × T Tᵀ to a group's curvature, where T is its gradient: in each row's η, and then the
// totals in the class's own parameters. couple() has the products of two rows.
void add_outer_product(const ClassRows& rows, std::size_t group, double factor,
                       const double* in_eta, const std::vector<double>& totals, Sheet curvature) {
  const auto [begin, end] = rows.effects.rows_of(group);
  for (std::size_t a = 1; a < totals.size(); ++a) {
    for (std::size_t row = begin; row < end; ++row) {
      curvature[triangle(a)][row] += factor * totals[a] * in_eta[row];
    }
    for (std::size_t b = 1; b <= a; ++b) {
      curvature[triangle(a) + b][begin] +=
          factor * totals[a] * totals[b] / rows.effects.weights[begin];
    }
  }
}

}  // namespace

IntegratedKernel::IntegratedKernel(const FamilyKernel& inner, const Layout& layout,
                                   std::size_t rows, Workspace& workspace)
    : inner_(inner),
      layout_(layout),
      nodes_(quadrature_nodes(layout.effects, layout.rule)),
      loadings_(workspace.sheet(layout.effects, rows)),
      places_(workspace.sheet(1 + layout.effects, rows)),
      gradients_(workspace.sheet(1 + layout.own, rows)),
      curvature_(workspace.sheet(triangle(1 + layout.own), rows)),
      moments_(workspace.sheet(layout.effects, rows)),
      scratch_(workspace.sheet(3, rows)),
      shifts_(workspace.zeros(rows)),
      per_shift_(workspace.take(rows)),
      index_(workspace.take(rows)),
      inner_sums_(workspace.take(GradientSums::size(layout.own))) {
  places_.clear(rows);
}

void IntegratedKernel::find_loadings(const ClassRows& rows) const {
  loadings_.clear(rows.count);
  for_each_entry(layout_.effects, [&](std::size_t entry, std::size_t a, std::size_t b) {
    add_multiple(rows.parameters[layout_.own + entry], rows.effects.terms[a], rows.count,
                 loadings_[b]);
  });
  for (std::size_t row = 0; row < rows.count; ++row) {
    per_shift_[row] = !layout_.has_sigma          ? 1
                      : rows.shifts[0] == nullptr ? -1
                                                  : -std::exp(-rows.shifts[0][row]);
  }
}

ClassRows IntegratedKernel::shifted(const ClassRows& rows) const {
  multiply(shifts_, per_shift_, rows.count, index_);
  combine(1, index_, 1, rows.index, rows.count, index_);
  ClassRows moved = rows;
  moved.index = index_;
  return moved;
}

ClassRows IntegratedKernel::at_node(const ClassRows& rows, const EffectVector& x) const {
  for (std::size_t a = 0; a < layout_.effects; ++a) {
    combine(1, a == 0 ? places_[0] : shifts_, x[static_cast<int>(a)], places_[1 + a], rows.count,
            shifts_);
  }
  return shifted(rows);
}

const double* IntegratedKernel::log_densities_at(const ClassRows& moved) const {
  std::fill_n(scratch_[0], moved.count, 0.0);
  inner_.add_log_density(moved, scratch_[0], scratch_[0]);
  return scratch_[0];
}

// All the groups step together, and each rests once it has arrived.
void IntegratedKernel::find_modes(const ClassRows& rows, std::vector<ModeSearch>& modes) const {
  modes.assign(rows.effects.groups(), ModeSearch());
  for (int step = 0;
       step < ModeSearch::kMostSteps && !std::ranges::all_of(modes, &ModeSearch::done); ++step) {
    for (std::size_t group = 0; group < modes.size(); ++group) {
      const auto [begin, end] = rows.effects.rows_of(group);
      const EffectVector trial = modes[group].trial();
      for (std::size_t row = begin; row < end && !modes[group].done(); ++row) {
        shifts_[row] = row_of(loadings_, row).dot(trial);
      }
    }
    const ClassRows moved = shifted(rows);
    const double* densities = log_densities_at(moved);
    inner_.differentiate(moved, gradients_, curvature_);
    for (std::size_t group = 0; group < modes.size(); ++group) {
      if (modes[group].done() || !modes[group].accepts(group_sum(rows, group, densities))) {
        continue;
      }
      EffectVector gradient = EffectVector::Zero();
      EffectMatrix curvature = EffectMatrix::Zero();
      const auto [begin, end] = rows.effects.rows_of(group);
      for (std::size_t row = begin; row < end; ++row) {
        const EffectVector loadings = row_of(loadings_, row);
        const EffectVector weighted = rows.effects.weights[row] * loadings;
        gradient += gradients_[0][row] * weighted;
        curvature.noalias() += std::max(curvature_[0][row], 0.0) * weighted * loadings.transpose();
      }
      modes[group].move(gradient, curvature);
    }
  }
}

void IntegratedKernel::place_nodes(const ClassRows& rows,
                                   const std::vector<ModeSearch>& modes) const {
  for (std::size_t group = 0; group < modes.size(); ++group) {
    const auto [begin, end] = rows.effects.rows_of(group);
    for (std::size_t row = begin; row < end; ++row) {
      const EffectVector loadings = row_of(loadings_, row);
      places_[0][row] = loadings.dot(modes[group].trial());
      for (std::size_t a = 0; a < layout_.effects; ++a) {
        places_[1 + a][row] = loadings.dot(modes[group].root().col(static_cast<int>(a)));
      }
    }
  }
}

// It leaves the nodes placed for these rows.
IntegratedKernel::Posterior& IntegratedKernel::posterior_of(const ClassRows& rows,
                                                            bool afresh) const {
  const auto known = std::ranges::find(posteriors_, rows.index, &Posterior::index);
  afresh |= known == posteriors_.end();
  Posterior& posterior =
      known == posteriors_.end() ? posteriors_.emplace_back(Posterior{rows.index}) : *known;
  find_loadings(rows);
  if (afresh) {
    find_modes(rows, posterior.modes);
  }
  place_nodes(rows, posterior.modes);
  if (!afresh) {
    return posterior;
  }
  const std::size_t groups = posterior.modes.size();
  std::vector<double>& shares = posterior.shares;
  std::vector<double>& largest = posterior.log_densities;
  shares.clear();
  largest.assign(groups, -HUGE_VAL);
  for (const QuadratureNode& node : nodes_) {
    const double* densities = log_densities_at(at_node(rows, node.x));
    for (std::size_t group = 0; group < groups; ++group) {
      shares.push_back(posterior.modes[group].log_weight(node) + group_sum(rows, group, densities));
      largest[group] = std::max(largest[group], shares.back());
    }
  }
  for (std::size_t group = 0; group < groups; ++group) {
    double sum = 0;
    for (std::size_t place = group; place < shares.size(); place += groups) {
      const double relative = shares[place] - largest[group];
      sum += shares[place] = relative < std::log(kNegligibleNode) ? 0 : std::exp(relative);
    }
    for (std::size_t place = group; place < shares.size(); place += groups) {
      shares[place] /= sum;
    }
    largest[group] += std::log(sum);
  }
  return posterior;
}

void IntegratedKernel::add_log_density(const ClassRows& rows, const double* base,
                                       double* out) const {
  const Posterior& posterior = posterior_of(rows, true);
  std::copy_n(base, out == base ? 0 : rows.count, out);
  for (std::size_t group = 0; group < posterior.modes.size(); ++group) {
    const std::size_t first = rows.effects.starts[group];
    out[first] += posterior.log_densities[group] / rows.effects.weights[first];
  }
}

// A step takes each row to be normal, with the mean of its information over the nodes.
EffectPosterior<> IntegratedKernel::as_if_normal(const ClassRows& rows, const Posterior& posterior,
                                                 std::size_t group) const {
  EffectMatrix gram = EffectMatrix::Zero();
  const auto [begin, end] = rows.effects.rows_of(group);
  for (std::size_t row = begin; row < end; ++row) {
    const EffectVector z = row_of(rows.effects.terms, row);
    gram.noalias() += rows.effects.weights[row] * posterior.information[row] * z * z.transpose();
  }
  return {lambda_from(rows.parameters + layout_.own, layout_.effects), gram};
}

void IntegratedKernel::weigh_gradients(const ClassRows& rows, const double* weights,
                                       const double* posterior, double* loading,
                                       double* information, double* sums) const {
  Posterior& effects = posterior_of(rows);
  const std::size_t groups = effects.modes.size();
  double* of_node = scratch_[0];
  for (double* line : {loading, information, of_node}) {
    std::fill_n(line, rows.count, 0.0);
  }
  moments_.clear(rows.count);
  std::fill_n(inner_sums_, GradientSums::size(layout_.own), 0.0);
  for (const double* share = effects.shares.data(); const QuadratureNode& node : nodes_) {
    for (std::size_t group = 0; group < groups; ++group) {
      const auto [begin, end] = rows.effects.rows_of(group);
      std::fill(of_node + begin, of_node + end, *share++ * posterior[begin]);
    }
    inner_.weigh_gradients(at_node(rows, node.x), weights, of_node, scratch_[1], scratch_[2],
                           inner_sums_);
    add_multiple(1, scratch_[1], rows.count, loading);
    add_multiple(1, scratch_[2], rows.count, information);
    for (std::size_t a = 0; a < layout_.effects; ++a) {
      add_multiple(node.x[static_cast<int>(a)], scratch_[1], rows.count, moments_[a]);
    }
  }

  const std::size_t before_lambda = GradientSums::gradients(layout_.own);
  double* gradients = sums + GradientSums::gradients(layout_.own + triangle(layout_.effects));
  add_multiple(1, inner_sums_, before_lambda, sums);
  add_multiple(1, inner_sums_ + before_lambda, layout_.own, gradients);
  effects.information.resize(rows.count);
  EffectMatrix in_lambda = EffectMatrix::Zero();
  for (std::size_t group = 0; group < groups; ++group) {
    const ModeSearch& mode = effects.modes[group];
    const auto [begin, end] = rows.effects.rows_of(group);
    for (std::size_t row = begin; row < end; ++row) {
      const double mass = weights[row] * posterior[row];
      effects.information[row] = mass > 0 ? information[row] / mass : 0;
      const EffectVector moment = loading[row] * mode.trial() + mode.root() * row_of(moments_, row);
      in_lambda.noalias() += row_of(rows.effects.terms, row) * moment.transpose();
    }
    as_if_normal(rows, effects, group)
        .add_step_information(layout_.effects,
                              weights[begin] * posterior[begin] / rows.effects.weights[begin],
                              sums + before_lambda);
  }
  for_each_entry(layout_.effects, [&](std::size_t entry, int a, int b) {
    gradients[layout_.own + entry] += in_lambda(a, b);
    gradients[0] += layout_.has_sigma ? rows.parameters[layout_.own + entry] * in_lambda(a, b) : 0;
  });
}

// At a node, η has the slope d = z_a e_b in Λ_ab. The effects grow with σ, so η's slope in log σ is
// the whole shift, and the slope of each d in log σ is d again.
void IntegratedKernel::add_node(const ClassRows& rows, std::size_t group, const EffectVector& e,
                                double share, Sheet gradients, Sheet curvature) const {
  constexpr std::size_t kLogSigma = 1;
  const std::size_t inner_lines = gradients_.lines;
  thread_local std::vector<double> slopes;
  thread_local std::vector<double> totals;
  slopes.assign(gradients.lines, 0);
  totals.assign(gradients.lines, 0);
  const auto [begin, end] = rows.effects.rows_of(group);
  for (std::size_t row = begin; row < end; ++row) {
    slopes[kLogSigma] = layout_.has_sigma ? shifts_[row] : 0;
    for_each_entry(layout_.effects, [&](std::size_t entry, std::size_t a, int b) {
      slopes[inner_lines + entry] = rows.effects.terms[a][row] * e[b];
    });
    const auto inner = [&](std::size_t a, std::size_t b) {
      return a < inner_lines ? curvature_[triangle(a) + b][row] : 0;
    };
    const double in_eta = gradients_[0][row];
    for (std::size_t a = 0; a < gradients.lines; ++a) {
      const double gradient = (a < inner_lines ? gradients_[a][row] : 0) + in_eta * slopes[a];
      gradients[a][row] += share * gradient;
      totals[a] += rows.effects.weights[row] * gradient;
      const double with_eta = inner(a, 0) + inner(0, 0) * slopes[a];
      curvature[triangle(a)][row] += share * with_eta;
      for (std::size_t b = 1; b <= a; ++b) {
        curvature[triangle(a) + b][row] +=
            share * (inner(a, b) + with_eta * slopes[b] + inner(b, 0) * slopes[a] -
                     (layout_.has_sigma && b == kLogSigma ? in_eta * slopes[a] : 0));
      }
    }
  }
  add_outer_product(rows, group, -share, gradients_[0], totals, curvature);
}

void IntegratedKernel::differentiate(const ClassRows& rows, Sheet gradients,
                                     Sheet curvature) const {
  const Posterior& posterior = posterior_of(rows);
  gradients.clear(rows.count);
  curvature.clear(rows.count);
  for (const double* share = posterior.shares.data(); const QuadratureNode& node : nodes_) {
    inner_.differentiate(at_node(rows, node.x), gradients_, curvature_);
    for (std::size_t group = 0; group < posterior.modes.size(); ++group, ++share) {
      if (*share != 0) {
        add_node(rows, group, posterior.modes[group].at(node), *share, gradients, curvature);
      }
    }
  }
  std::vector<double> totals(gradients.lines);
  for (std::size_t group = 0; group < posterior.modes.size(); ++group) {
    for (std::size_t a = 0; a < totals.size(); ++a) {
      totals[a] = group_sum(rows, group, gradients[a]);
    }
    add_outer_product(rows, group, 1, gradients[0], totals, curvature);
  }
}

// The observed coupling is the covariance of the rows' gradients over the nodes. That of a step is
// W Z M Zᵀ W, with the rows' information W.
void IntegratedKernel::couple(const ClassRows& rows, Curvature which, Sheet vectors) const {
  const Posterior& posterior = posterior_of(rows);
  const std::size_t groups = posterior.modes.size();
  if (which == Curvature::kOfStep) {
    for (std::size_t group = 0; group < groups; ++group) {
      const EffectMatrix shrink = as_if_normal(rows, posterior, group).shrink;
      const auto [begin, end] = rows.effects.rows_of(group);
      for (std::size_t line = 0; line < vectors.lines; ++line) {
        EffectVector sum = EffectVector::Zero();
        for (std::size_t row = begin; row < end; ++row) {
          sum += rows.effects.weights[row] * posterior.information[row] * vectors[line][row] *
                 row_of(rows.effects.terms, row);
        }
        sum = shrink * sum;
        for (std::size_t row = begin; row < end; ++row) {
          vectors[line][row] =
              posterior.information[row] * row_of(rows.effects.terms, row).dot(sum);
        }
      }
    }
    return;
  }
  std::vector<double> results(vectors.lines * rows.count);
  const auto add = [&](std::size_t group, double factor, const double* gradient) {
    const auto [begin, end] = rows.effects.rows_of(group);
    for (std::size_t line = 0; line < vectors.lines; ++line) {
      double along = 0;
      for (std::size_t row = begin; row < end; ++row) {
        along += rows.effects.weights[row] * gradient[row] * vectors[line][row];
      }
      add_multiple(factor * along, gradient + begin, end - begin,
                   &results[line * rows.count + begin]);
    }
  };
  double* means = scratch_[0];
  std::fill_n(means, rows.count, 0.0);
  for (const double* share = posterior.shares.data(); const QuadratureNode& node : nodes_) {
    inner_.differentiate(at_node(rows, node.x), gradients_, curvature_);
    for (std::size_t group = 0; group < groups; ++group, ++share) {
      if (const auto [begin, end] = rows.effects.rows_of(group); *share != 0) {
        add(group, *share, gradients_[0]);
        add_multiple(*share, gradients_[0] + begin, end - begin, means + begin);
      }
    }
  }
  for (std::size_t group = 0; group < groups; ++group) {
    add(group, -1, means);
  }
  for (std::size_t line = 0; line < vectors.lines; ++line) {
    std::copy_n(&results[line * rows.count], rows.count, vectors[line]);
  }
}

void IntegratedKernel::index_given_group(const ClassRows& rows, double* index) const {
  const Posterior& posterior = posterior_of(rows);
  at_node(rows, EffectVector::Zero());
  const std::size_t groups = rows.effects.uniforms != nullptr ? posterior.modes.size() : 0;
  for (std::size_t group = 0; group < groups; ++group) {
    std::size_t node = 0;
    for (double left = rows.effects.uniforms[group];
         node + 1 < nodes_.size() && left >= posterior.shares[node * groups + group]; ++node) {
      left -= posterior.shares[node * groups + group];
    }
    const auto [begin, end] = rows.effects.rows_of(group);
    for (std::size_t row = begin; row < end; ++row) {
      shifts_[row] = row_of(loadings_, row).dot(posterior.modes[group].at(nodes_[node]));
    }
  }
  std::copy_n(shifted(rows).index, rows.count, index);
}

}  // namespace wmlr

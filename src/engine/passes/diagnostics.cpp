#include "engine/passes/diagnostics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/kernels/linear.hpp"
#include "base/kernels/range.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {
namespace {

// `place` runs from 0 to 1 across the bins.
std::size_t bin_at(double place, std::size_t bins) {
  const auto count = static_cast<double>(bins);
  return place > 0 ? static_cast<std::size_t>(std::min(place * count, count - 1)) : 0;
}

double normal_below(double z) { return normal_family().probability(Tail::kLower, z, {}); }

// A range of residuals is spread over its bins as a standard normal would be (Czado, Gneiting and
// Held 2009), so that a right model gives a normal histogram with no random draw.
void add_residual(double lowest, double highest, double mass, double* counts) {
  using Layout = DiagnosticsLayout;
  static const auto kEdges = [] {
    std::array<double, Layout::kResidualBins> below{};
    for (std::size_t bin = 0; bin < below.size(); ++bin) {
      below[bin] = normal_below(Layout::kResidualRange *
                                (2.0 * static_cast<double>(bin + 1) / Layout::kResidualBins - 1));
    }
    return below;
  }();
  const auto bin_of = [](double z) {
    return bin_at(0.5 + z / (2 * Layout::kResidualRange), Layout::kResidualBins);
  };
  const std::size_t last = bin_of(highest);
  std::size_t bin = bin_of(lowest);
  double left = mass;
  if (bin < last) {
    double from = normal_below(lowest);
    const double density = mass / (normal_below(highest) - from);
    for (; bin < last; from = kEdges[bin++]) {
      const double part = std::clamp(density * (kEdges[bin] - from), 0.0, left);
      counts[bin] += part;
      left -= part;
    }
  }
  counts[last] += left;
}

double entropy_of(double w) { return w > 1e-17 && w < 1 ? -w * std::log(w) : 0; }

void add_entropy(const Chunk& chunk, Sheet posterior, double* sums, double* certainty) {
  for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
    const double weight = chunk.unit_weights()[unit];
    double largest = 0;
    for (std::size_t j = 0; j < posterior.lines; ++j) {
      const double w = posterior[j][unit];
      largest = std::max(largest, w);
      *sums += weight * entropy_of(w);
    }
    certainty[bin_at(largest, DiagnosticsLayout::kCertaintyBins)] += weight;
  }
}

void sum_diagnostics(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  using Layout = DiagnosticsLayout;
  const Layout layout(query.k, block.dimensions);
  const bool whole = query.kind == QueryKind::kDiagnostics;
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  Classifier classes(query, chunk, workspace);
  const Sheet mass = workspace.sheet(query.k, chunk.capacity());
  MomentSums means(query.k, block.dimensions.term_width(), workspace);
  double* certainty = whole ? sums + Layout::kCertainty : workspace.zeros(Layout::kCertaintyBins);
  std::optional<Residuals> residuals;
  if (whole) {
    residuals.emplace(query, chunk, classes, workspace);
  }
  while (chunk.advance()) {
    sums[Layout::kLogLikelihood] += classes.classify();
    add_entropy(chunk, classes.posterior(), sums + Layout::kEntropy, certainty);
    if (!whole) {
      continue;
    }
    residuals->find();
    const std::size_t count = chunk.rows().count;
    for (std::size_t j = 0; j < query.k; ++j) {
      multiply(chunk.weights(), classes.row_posterior()[j], count, mass[j]);
      double* counts = sums + Layout::kResiduals + j * Layout::kResidualBins;
      for (std::size_t row = 0; row < count && j < query.regressions(); ++row) {
        add_residual(residuals->lowest(j, row), residuals->highest(j, row), mass[j][row], counts);
      }
    }
    means.add(chunk.terms(), mass);
    for (std::size_t row = 0; row < count; ++row) {
      sums[Layout::kOutliers] += chunk.weights()[row] != 0 && residuals->is_outlier(row) ? 1 : 0;
    }
    residuals->count_far_rows(sums + layout.far_rows);
  }
  if (whole) {
    means.add_to(sums + layout.class_means);
  }
}

// The entropy is slight if one person makes up most of it, and is then sent as 0.
Disclosure disclosure_of_diagnostics(const Query& query, const Dimensions& dimensions) {
  using Layout = DiagnosticsLayout;
  Disclosure disclosure = disclosure_of_classes(query, Moments::kFirst);
  const auto weigh_by_entropy = [](const RowFacts& rows, double* weights) {
    for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
      weights[row] = 0;
      for (std::size_t j = 0; j < rows.query.k; ++j) {
        weights[row] +=
            rows.chunk.weights()[row] * entropy_of(rows.classes->row_posterior()[j][row]);
      }
    }
  };
  disclosure.weightings.push_back({.weigh = weigh_by_entropy, .erase = [](std::span<double> sums) {
                                     sums[Layout::kEntropy] = 0;
                                   }});
  if (query.kind == QueryKind::kDiagnostics) {
    add_overlaps(query,
                 {Layout(query.k, dimensions).class_means, query.k * dimensions.term_width()},
                 disclosure);
    disclosure.tallies = {{Layout::kOutliers}, {Layout::kCertainty, Layout::kCertaintyBins}};
    for (std::size_t j = 0; j < query.k; ++j) {
      disclosure.tallies.push_back(
          {Layout::kResiduals + j * Layout::kResidualBins, Layout::kResidualBins});
    }
    for (std::size_t column = 0; column < dimensions.predictors; ++column) {
      disclosure.tallies.push_back({Layout(query.k, dimensions).far_rows + column});
    }
  }
  return disclosure;
}

}  // namespace

Residuals::Residuals(const Query& query, const Chunk& chunk, const Classifier& classes,
                     Workspace& workspace)
    : query_(query),
      chunk_(chunk),
      classes_(classes),
      limits_(&query.settings[family_settings(query, chunk.dimensions())]),
      lowest_(workspace.sheet(query.k, chunk.capacity())),
      normal_(&query.family() == &normal_family() && query.has_additive_noise()),
      highest_(normal_ ? lowest_ : workspace.sheet(query.k, chunk.capacity())),
      index_(workspace.take(chunk.capacity())) {}

void Residuals::find() {
  for (std::size_t j = 0; j < query_.regressions(); ++j) {
    const ClassRows rows = classes_.rows_given_group(j, normal_ ? lowest_[j] : index_);
    if (!normal_) {
      find_quantiles(j, rows);
    }
  }
}

void Residuals::find_quantiles(std::size_t j, const ClassRows& rows) const {
  constexpr double kUnlikely = 1e-6;
  const RecordedLaw& law = classes_.law();
  const auto z_of = [](double below) {
    return normal_family().quantile(Tail::kLower,
                                    below > 1e-16 ? std::min(below, 1 - 1e-16) : 1e-16, {});
  };
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (chunk_.weights()[row] == 0 || !(classes_.row_posterior()[j][row] > kUnlikely)) {
      lowest_[j][row] = highest_[j][row] = HUGE_VAL;
      continue;
    }
    const Conditional at = law_at(law.family(), rows, row);
    const double y = *rows.outcome(Outcome::kResponse, row);
    const double below = law.beyond(Tail::kLower, y, at);
    const double mass = law.mass_at(y, at);
    lowest_[j][row] = z_of(below);
    highest_[j][row] = mass > 0 ? z_of(below + mass) : lowest_[j][row];
  }
}

bool Residuals::is_outlier(std::size_t row) const {
  constexpr double kLikely = 1e-3;
  // The reader cuts a response to limits that the user gave, but not to those found in a rating.
  const auto& [step, lower, upper] = query_.measurement;
  if (const double y = *chunk_.rows().at(row, chunk_.dimensions().column(Outcome::kResponse));
      y < lower - step / 2 || y > upper + step / 2) {
    return true;
  }
  for (std::size_t j = 0; j < query_.k; ++j) {
    const bool likely = classes_.row_posterior()[j][row] > kLikely;
    if (j == query_.regressions() ? likely
                                  : (likely || !chunk_.grouped()) && lowest(j, row) < limits_[j] &&
                                        highest(j, row) > -limits_[j] && limits_[j] > 0) {
      return false;
    }
  }
  return true;
}

// Few tiles have any.
void Residuals::count_far_rows(double* counts) const {
  const Rows& terms = chunk_.terms();
  for (std::size_t first = 0; first < terms.count; first += kTileRows) {
    for (std::size_t column = 0; column < terms.columns; ++column) {
      const auto ends = finite_range(terms.at(first, column));
      const double centre = terms.centre[column];
      if (ends &&
          std::max(centre - ends->first, ends->second - centre) <= limits_[query_.k + column]) {
        continue;
      }
      for (std::size_t row = first; row < first + kTileRows; ++row) {
        counts[column] += chunk_.weights()[row] != 0 && is_far(row, column) ? 1 : 0;
      }
    }
  }
}

const Pass kDiagnosticsPass = {
    [](const Query& query, const Dimensions& dimensions) {
      ListSizes sizes = mixture_lists(query, dimensions);
      sizes.back() += query.kind == QueryKind::kDiagnostics ? query.k + dimensions.predictors : 0;
      return sizes;
    },
    [](const Query& query, const Dimensions& dimensions) {
      return query.kind == QueryKind::kDiagnostics ? DiagnosticsLayout(query.k, dimensions).size
                                                   : DiagnosticsLayout::kOutliers;
    },
    sum_diagnostics, disclosure_of_diagnostics};

}  // namespace wmlr

#include "engine/passes/misfit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "base/kernels/linear.hpp"
#include "engine/passes/replica.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {
namespace {

// Places among the settings that follow DrawSettings.
constexpr std::size_t kPowerSetting = 0;
constexpr std::size_t kGuardSetting = 1;
constexpr std::size_t kCopiesSetting = 2;
constexpr std::size_t kTermSettings = 3;

// In standard deviations. A term is cut off here, so that a few far rows cannot carry a feature.
constexpr double kTermReach = 2.5;

// E e and the standard deviation of z e, for a standard normal z. The draws correct any difference.
constexpr double kMeanWindow = 0.8165;
constexpr double kSkewDeviation = 0.5946;

std::size_t settings_before_products(const Query& query, const Dimensions& dimensions) {
  return family_settings(query, dimensions) + DrawSettings::kSize + kTermSettings +
         (1 + query.k) * dimensions.predictors;
}

// A product of no predictors is left uncounted, which makes the query malformed.
ListSizes misfit_lists(const Query& query, const Dimensions& dimensions) {
  const std::size_t ends = 2 * MisfitLayout(query, dimensions).products;
  const bool sound = std::ranges::all_of(std::span(query.settings).last(ends), [&](double term) {
    return term >= 0 && term < static_cast<double>(dimensions.predictors);
  });
  ListSizes sizes = mixture_lists(query, dimensions);
  sizes.back() = settings_before_products(query, dimensions) + (sound ? ends : 0);
  return sizes;
}

class MisfitPass {
  using Layout = MisfitLayout;

 public:
  MisfitPass(const Query& query, const Block& block, Workspace& workspace)
      : query_(query),
        layout_(query, block.dimensions),
        settings_(query, block.dimensions),
        replica_(query, block, workspace),
        chunk_(replica_.chunk()),
        derivatives_(query, chunk_, workspace),
        panel_(layout_.width(), workspace),
        centred_(workspace.sheet(layout_.predictors, chunk_.capacity())),
        terms_(workspace.sheet(layout_.predictors, chunk_.capacity())),
        lines_(workspace.sheet(query.k, chunk_.capacity())),
        scratch_(workspace.sheet(kScratchLines, chunk_.capacity())),
        values_(workspace.sheet(layout_.width(), chunk_.capacity())),
        gaps_(workspace.sheet(layout_.width(), chunk_.capacity())),
        of_copies_(
            workspace.sheet(query.family().has_events() ? layout_.width() : 0, chunk_.capacity())),
        totals_(workspace.sheet(layout_.width(), chunk_.capacity())),
        of_totals_(workspace.zeros(triangle(layout_.width()))) {
    for (const Sheet sheet : {scratch_, values_}) {
      std::fill_n(sheet.cells, sheet.lines * sheet.stride, 0.0);
    }
  }

  // With R draws of total t, C = (Σ v vᵀ − t tᵀ/R)/(R − 1).
  void run(double* sums) {
    const auto draws = static_cast<double>(settings_.draws);
    double* covariance = sums + layout_.of_model();
    while (replica_.advance()) {
      find_gaps([&] { add_products(values_, 1 / (draws - 1), covariance); });
      add_gaps(gaps_, sums);
      add_gaps(of_copies_, sums);
      if (!layout_.guarded) {
        add_products(gaps_, 1, sums + layout_.of_data());
      }
      add_products(totals_, 1 / (draws * (draws - 1)), of_totals_);
    }
    std::transform(covariance, covariance + triangle(layout_.width()), of_totals_, covariance,
                   std::minus());
  }

  std::vector<std::vector<double>> by_row() {
    const auto draws = static_cast<double>(settings_.draws);
    const Block& block = chunk_.block();
    std::vector<std::pair<std::size_t, std::size_t>> entries;  // Of C.
    for (std::size_t feature = 0; feature < layout_.width(); ++feature) {
      entries.emplace_back(feature, feature);
    }
    for (std::size_t j = 0; j < query_.k; ++j) {
      for (std::size_t l = 0; l < j; ++l) {
        entries.emplace_back(j * layout_.gradients, l * layout_.gradients);
      }
    }
    std::vector lines(layout_.width() + entries.size(),
                      std::vector<double>(block.end - block.begin));
    const auto add = [&](std::size_t line, const auto& of_unit) {
      for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
        const auto [begin, end] = chunk_.rows_of(unit);
        for (std::size_t row = begin; row < end && weight_of(unit) > 0; ++row) {
          lines[line][chunk_.first_row() + row - block.begin] +=
              weight_of(unit) * of_unit(unit) / size_of(unit);
        }
      }
    };
    const auto add_entries = [&](Sheet vectors, double factor) {
      for (std::size_t line = layout_.width(); const auto& entry : entries) {
        add(line++, [&](std::size_t unit) {
          return factor * vectors[entry.first][unit] * vectors[entry.second][unit];
        });
      }
    };
    while (replica_.advance()) {
      find_gaps([&] { add_entries(values_, 1 / (draws - 1)); });
      add_entries(totals_, -1 / (draws * (draws - 1)));
      for (std::size_t line = 0; line < layout_.width(); ++line) {
        add(line, [&](std::size_t unit) {
          return gaps_[line][unit] + (of_copies_.lines > 0 ? of_copies_[line][unit] : 0);
        });
      }
    }
    for (std::vector<double>& line : std::span(lines).subspan(layout_.width())) {
      std::ranges::transform(line, line.begin(), [](double part) { return std::abs(part); });
    }
    return lines;
  }

 private:
  static constexpr std::size_t kOnes = 0;
  static constexpr std::size_t kRemoteness = 1;
  static constexpr std::size_t kLoading = 2;
  static constexpr std::size_t kOdd = 3;
  static constexpr std::size_t kEven = 4;
  static constexpr std::size_t kWidth = 5;
  static constexpr std::size_t kProduct = 6;
  static constexpr std::size_t kIndex = 7;
  static constexpr std::size_t kScratchLines = 8;

  // Fills the chunk's gaps and the totals of its draws, and calls `use` on each draw's values.
  void find_gaps(const std::function<void()>& use) {
    standardise_terms();
    find_values();
    std::copy_n(values_.cells, values_.lines * values_.stride, gaps_.cells);
    complete_copies();
    std::fill_n(totals_.cells, totals_.lines * totals_.stride, 0.0);
    for (std::size_t draw = 0; draw < settings_.draws; ++draw) {
      replica_.redraw();
      find_values();
      use();
      for (std::size_t line = 0; line < values_.lines; ++line) {
        combine(1, totals_[line], 1, values_[line], chunk_.covariates().count, totals_[line]);
      }
    }
    for (std::size_t line = 0; line < gaps_.lines; ++line) {
      combine(1, gaps_[line], -1 / static_cast<double>(settings_.draws), totals_[line],
              chunk_.covariates().count, gaps_[line]);
    }
  }

  // Each copy of a censored unit has an end of its own. This finds how far the mean of their values
  // lies from those of the first, which gaps_ holds.
  void complete_copies() {
    std::fill_n(of_copies_.cells, of_copies_.lines * of_copies_.stride, 0.0);
    if (of_copies_.lines == 0 || settings_.rest[kCopiesSetting] == 0) {
      return;
    }
    const auto copies = [this](double weight) {
      return std::min(static_cast<std::size_t>(std::ceil(weight)), settings_.draws);
    };
    const std::span weights(chunk_.unit_weights(), chunk_.units());
    for (std::size_t copy = 1, most = copies(std::ranges::max(weights)); copy < most; ++copy) {
      replica_.complete_again();
      find_values();
      for (std::size_t unit = 0; unit < weights.size(); ++unit) {
        const std::size_t count = copies(weights[unit]);
        for (std::size_t line = 0; line < values_.lines && copy < count; ++line) {
          of_copies_[line][unit] +=
              (values_[line][unit] - gaps_[line][unit]) / static_cast<double>(count);
        }
      }
    }
  }

  double weight_of(std::size_t unit) const {
    const double weight = chunk_.unit_weights()[unit];
    return settings_.rest[kPowerSetting] == 2 ? weight * weight : weight;
  }

  void standardise_terms() {
    const std::size_t p = layout_.predictors;
    const std::span<const double> scales = settings_.rest.subspan(kTermSettings);
    const auto cut = [this](double u) {
      return layout_.guarded ? kTermReach * std::tanh(u / kTermReach)
                             : std::clamp(u, -kTermReach, kTermReach);
    };
    for (std::size_t row = 0; row < chunk_.rows().count; ++row) {
      scratch_[kOnes][row] = 1;
      scratch_[kRemoteness][row] = 0;
      for (std::size_t term = 0; term < p; ++term) {
        centred_[term][row] = chunk_.terms().centred(row, term);
        const double u = terms_[term][row] = cut(scales[term] * centred_[term][row]);
        scratch_[kRemoteness][row] += (u * u - 1) / static_cast<double>(p);
      }
      for (std::size_t j = 0; j < query_.k; ++j) {
        double line = 0;
        for (std::size_t term = 0; term < p; ++term) {
          line += scales[(1 + j) * p + term] * centred_[term][row];
        }
        lines_[j][row] = cut(line) * cut(line);
      }
    }
  }

  double sum_over(std::size_t unit, const double* of_row) const {
    const auto [begin, end] = chunk_.rows_of(unit);
    return std::accumulate(of_row + begin, of_row + end, 0.0);
  }

  double size_of(std::size_t unit) const {
    const auto [begin, end] = chunk_.rows_of(unit);
    return static_cast<double>(end - begin);
  }

  // Each unit's value is Σ a b over its rows.
  void put(std::size_t line, const double* a, const double* b) {
    multiply(a, b, chunk_.rows().count, chunk_.grouped() ? scratch_[kProduct] : values_[line]);
    for (std::size_t unit = 0; chunk_.grouped() && unit < chunk_.units(); ++unit) {
      values_[line][unit] = sum_over(unit, scratch_[kProduct]);
    }
  }

  // A count's residual is Pearson's, and any other is given its group.
  double standard_residual(std::size_t j, std::size_t row) const {
    const double gradient = derivatives_.gradients(j)[0][row];
    if (!query_.family().traits.has_sigma) {
      return gradient / std::sqrt(std::max(derivatives_.curvature(j)[0][row], 1e-300));
    }
    return scratch_[kIndex][row];
  }

  void find_response_values(std::size_t j) {
    const double* w = replica_.classes().row_posterior()[j];
    const Sheet gradients = derivatives_.gradients(j);
    replica_.classes().rows_given_group(j, scratch_[kIndex]);
    for (std::size_t row = 0; row < chunk_.rows().count; ++row) {
      const double z = standard_residual(j, row);
      const double window = std::exp(-z * z / 4);
      scratch_[kOdd][row] = z * window;
      scratch_[kEven][row] = window * window - std::numbers::sqrt2 / 2;
      scratch_[kWidth][row] = w[row] * (kMeanWindow - window);
    }
    const std::size_t first = j * layout_.gradients;
    multiply(w, gradients[0], chunk_.rows().count, scratch_[kLoading]);
    put(first, w, gradients[0]);
    for (std::size_t own = 1; own < gradients.lines; ++own) {
      put(first + layout_.predictors + own, w, gradients[own]);
    }
    put(layout_.of_class(j, Layout::kSkew), w, scratch_[kOdd]);
    put(layout_.of_class(j, Layout::kPeak), w, scratch_[kEven]);
    put(layout_.of_class(j, Layout::kFan), scratch_[kWidth], scratch_[kRemoteness]);
    put(layout_.of_class(j, Layout::kDispersion), scratch_[kWidth], scratch_[kOnes]);
    put(layout_.of_class(j, Layout::kCurve), scratch_[kLoading], lines_[j]);
    for (std::size_t unit = 0; chunk_.grouped() && unit < chunk_.units(); ++unit) {
      const auto [begin, end] = chunk_.rows_of(unit);
      const double* odd = scratch_[kOdd];
      const double total = sum_over(unit, odd);
      const double pairs =
          total * total - std::inner_product(odd + begin, odd + end, odd + begin, 0.0);
      values_[layout_.of_class(j, Layout::kDependence)][unit] =
          w[begin] * std::tanh(pairs / (2 * size_of(unit) * kSkewDeviation * kSkewDeviation));
    }
    for (std::size_t term = 0; term < layout_.predictors; ++term) {
      put(first + 1 + term, scratch_[kLoading], centred_[term]);
      put(layout_.of_term(j, Layout::kNoise, term), scratch_[kWidth], terms_[term]);
      multiply(terms_[term], terms_[term], chunk_.rows().count, scratch_[kEven]);
      put(layout_.of_term(j, Layout::kBend, term), scratch_[kLoading], scratch_[kEven]);
    }
    const std::span<const double> pairs = settings_.rest.last(2 * layout_.products);
    for (std::size_t product = 0; product < layout_.products; ++product) {
      multiply(terms_[static_cast<std::size_t>(pairs[2 * product])],
               terms_[static_cast<std::size_t>(pairs[2 * product + 1])], chunk_.rows().count,
               scratch_[kEven]);
      put(layout_.of_product(j, product), scratch_[kLoading], scratch_[kEven]);
    }
  }

  void find_class_values(std::size_t j) {
    const Classifier& classes = replica_.classes();
    const Rows& covariates = chunk_.covariates();
    const std::size_t first = (j + 1) * layout_.gradients - covariates.width();
    for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
      const double surprise = classes.posterior()[j][unit] - classes.prior()[j][unit];
      values_[first][unit] = surprise;
      for (std::size_t column = 0; column < covariates.columns; ++column) {
        values_[first + 1 + column][unit] = surprise * covariates.centred(unit, column);
      }
      for (std::size_t term = 0; term < layout_.predictors; ++term) {
        values_[layout_.of_term(j, Layout::kWeights, term)][unit] =
            surprise * sum_over(unit, terms_[term]) / size_of(unit);
      }
    }
  }

  void find_values() {
    derivatives_.find(replica_.classes());
    for (std::size_t j = 0; j < query_.k; ++j) {
      if (j < query_.regressions()) {
        find_response_values(j);
      }
      find_class_values(j);
    }
  }

  void add_gaps(Sheet gaps, double* sums) const {
    for (std::size_t line = 0; line < gaps.lines; ++line) {
      for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
        const double weight = weight_of(unit);
        sums[line] += weight > 0 ? weight * gaps[line][unit] : 0;
      }
    }
  }

  void add_products(Sheet vectors, double factor, double* sums) {
    const auto share = [&](std::size_t unit) {
      return settings_.rest[kPowerSetting] == 2 ? factor * chunk_.unit_weights()[unit] : factor;
    };
    for_each_batch(chunk_, panel_, 0, share, [&](const Picked& picked) {
      for (std::size_t line = 0; line < vectors.lines; ++line) {
        double* to = panel_.line(line);
        for (std::size_t i = 0; i < picked.units.size(); ++i) {
          to[i] = picked.factors[i] * vectors[line][picked.units[i]];
        }
      }
      panel_.add_vectors(picked.units.size(), sums);
    });
  }

  const Query& query_;
  Layout layout_;
  DrawSettings settings_;
  Replica replica_;
  const Chunk& chunk_;
  RowDerivatives derivatives_;
  GramPanel panel_;
  Sheet centred_;
  Sheet terms_;
  Sheet lines_;  // Squared.
  Sheet scratch_;
  Sheet values_;
  Sheet gaps_;
  Sheet of_copies_;
  Sheet totals_;
  double* of_totals_;
};

}  // namespace

MisfitLayout::MisfitLayout(const Query& query, const Dimensions& dimensions)
    : predictors(dimensions.predictors),
      gradients(gradient_width(query, dimensions)),
      k(query.k),
      products((query.settings.size() -
                std::min(query.settings.size(), settings_before_products(query, dimensions))) /
               2),
      guarded(query.settings.size() >= settings_before_products(query, dimensions) &&
              DrawSettings(query, dimensions).rest[kGuardSetting] != 0) {}

void MisfitLayout::erase(std::size_t feature, std::span<double> sums) const {
  sums[feature] = 0;
  for (std::size_t other = 0; other < width(); ++other) {
    sums[of_model() + triangle(std::max(feature, other)) + std::min(feature, other)] = 0;
  }
}

std::vector<std::vector<double>> misfit_by_row(const Query& query, const Block& block) {
  Workspace workspace;
  return MisfitPass(query, block, workspace).by_row();
}

const Pass kMisfitPass = {misfit_lists,
                          [](const Query& query, const Dimensions& dimensions) {
                            return MisfitLayout(query, dimensions).size();
                          },
                          [](const Query& query, const Block& block, Workspace& workspace,
                             double* sums) { MisfitPass(query, block, workspace).run(sums); },
                          disclosure_of_misfit, [](const Query&, bool) { return true; }};

}  // namespace wmlr

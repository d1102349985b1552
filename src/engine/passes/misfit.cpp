#include "engine/passes/misfit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "base/kernels/linear.hpp"
#include "base/kernels/sparse.hpp"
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
  MisfitPass(const Query& query, const Block& block, Workspace& workspace, bool may_be_sparse)
      : query_(query),
        layout_(query, block.dimensions),
        settings_(query, block.dimensions),
        replica_(query, block, workspace),
        chunk_(replica_.chunk()),
        derivatives_(query, chunk_, workspace),
        sparse_(may_be_sparse ? sparse_indicators(block) : nullptr),
        panel_(layout_.width(), workspace, sparse_),
        centred_(workspace.sheet(layout_.predictors, chunk_.capacity())),
        terms_(workspace.sheet(layout_.predictors, chunk_.capacity())),
        lines_(workspace.sheet(query.k, chunk_.capacity())),
        scratch_(workspace.sheet(kScratchLines, chunk_.capacity())),
        values_(workspace.sheet(layout_.width(), chunk_.capacity())),
        gaps_(workspace.sheet(layout_.width(), chunk_.capacity())),
        of_copies_(
            workspace.sheet(query.family().has_events() ? layout_.width() : 0, chunk_.capacity())),
        means_(workspace.sheet(layout_.width(), chunk_.capacity())),
        loadings_(workspace.sheet(1, chunk_.capacity())),
        lanes_(workspace.take((1 + layout_.predictors) * kMaxLanes)) {
    find_dense_lines();
    scratch_.clear(chunk_.capacity());
    for (const std::size_t line : dense_lines_) {
      std::fill_n(values_[line], values_.stride, 0.0);
    }
  }

  void run(double* sums) {
    while (replica_.advance()) {
      find_gaps([&](double factor) { add_products(values_, factor, sums + layout_.of_model()); });
      add_gaps(gaps_, sums);
      add_gaps(of_copies_, sums);
      if (!layout_.guarded) {
        add_products(gaps_, 1, sums + layout_.of_data());
      }
    }
  }

  std::vector<std::vector<double>> by_row() {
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
      find_gaps([&](double factor) { add_entries(values_, factor); });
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

  // A run of features that are one feature times each predictor.
  struct TermRun {
    std::size_t first;
    std::size_t base;
  };

  bool is_indicator(std::size_t term) const { return settings_.rest[kTermSettings + term] < 0; }

  // The features of a sparse indicator follow from their base, so they get no line of their own.
  const SparseColumns* sparse_indicators(const Block& block) const {
    const bool suits = block.sparse != nullptr && !chunk_.grouped() &&
                       std::ranges::all_of(block.sparse->columns(),
                                           [this](std::size_t term) { return is_indicator(term); });
    return suits ? block.sparse : nullptr;
  }

  void find_dense_lines() {
    dense_terms_.resize(layout_.predictors);
    std::iota(dense_terms_.begin(), dense_terms_.end(), 0);
    std::vector<bool> is_sparse(layout_.width());
    for (std::size_t j = 0; sparse_ != nullptr && j < query_.k; ++j) {
      runs_.push_back({j * layout_.gradients + 1, j * layout_.gradients});
      runs_.push_back(
          {layout_.of_term(j, Layout::kNoise, 0), layout_.of_class(j, Layout::kDispersion)});
      runs_.push_back({layout_.of_term(j, Layout::kWeights, 0), first_surprise(j)});
    }
    for (const std::size_t term :
         sparse_ != nullptr ? sparse_->columns() : std::vector<std::uint32_t>()) {
      std::erase(dense_terms_, term);
      for (const TermRun& run : runs_) {
        is_sparse[run.first + term] = true;
      }
    }
    for (std::size_t line = 0; line < is_sparse.size(); ++line) {
      if (!is_sparse[line]) {
        dense_lines_.push_back(line);
      }
    }
  }

  std::size_t first_surprise(std::size_t j) const {
    return (j + 1) * layout_.gradients - chunk_.dimensions().class_width();
  }

  // out = a x + b y
  void combine_sheets(double a, Sheet x, double b, Sheet y, Sheet out) const {
    for (const std::size_t line : dense_lines_) {
      combine(a, x[line], b, y[line], chunk_.covariates().count, out[line]);
    }
  }

  // Fills the chunk's gaps. Of R draws, let d be one less the mean of the r before it. Then C is
  // the sum of d dᵀ r/(r + 1)/(R − 1), by Helmert's contrasts. This calls use(that factor) with
  // each d in values_.
  void find_gaps(const std::function<void(double)>& use) {
    const auto draws = static_cast<double>(settings_.draws);
    standardise_terms();
    find_values();
    combine_sheets(1, values_, 0, values_, gaps_);
    complete_copies();
    for (std::size_t draw = 0; draw < settings_.draws; ++draw) {
      const auto before = static_cast<double>(draw);
      replica_.redraw();
      find_values();
      if (draw == 0) {
        combine_sheets(1, values_, 0, values_, means_);
        continue;
      }
      combine_sheets(1, values_, -1, means_, values_);
      combine_sheets(1, means_, 1 / (before + 1), values_, means_);
      use(before / (before + 1) / (draws - 1));
    }
    combine_sheets(1, gaps_, -1, means_, gaps_);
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
        const double share = copy < count ? 1 / static_cast<double>(count) : 0;
        for (const std::size_t line : dense_lines_) {
          of_copies_[line][unit] += share * (values_[line][unit] - gaps_[line][unit]);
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
    const std::size_t count = chunk_.rows().count;
    std::fill_n(scratch_[kOnes], count, 1.0);
    std::fill_n(scratch_[kRemoteness], count, p > 0 ? -1.0 : 0.0);
    lines_.clear(count);
    scale_columns(chunk_.terms(), scratch_[kOnes], centred_);
    for (std::size_t term = 0; term < p; ++term) {
      std::transform(centred_[term], centred_[term] + count, terms_[term],
                     [&cut, scale = std::abs(scales[term])](double x) { return cut(scale * x); });
      multiply(terms_[term], terms_[term], count, scratch_[kEven]);
      add_multiple(1 / static_cast<double>(p), scratch_[kEven], count, scratch_[kRemoteness]);
      for (std::size_t j = 0; j < query_.k; ++j) {
        add_multiple(scales[(1 + j) * p + term], centred_[term], count, lines_[j]);
      }
    }
    for (std::size_t j = 0; j < query_.k; ++j) {
      std::transform(lines_[j], lines_[j] + count, lines_[j],
                     [&cut](double line) { return std::pow(cut(line), 2); });
    }
  }

  const double* standard_term(std::size_t term) const {
    return is_indicator(term) ? centred_[term] : terms_[term];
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
    for (const std::size_t term : dense_terms_) {
      put(first + 1 + term, scratch_[kLoading], centred_[term]);
      put(layout_.of_term(j, Layout::kNoise, term), scratch_[kWidth], standard_term(term));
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
    const std::size_t first = first_surprise(j);
    for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
      const double surprise = classes.posterior()[j][unit] - classes.prior()[j][unit];
      values_[first][unit] = surprise;
      for (std::size_t column = 0; column < covariates.columns; ++column) {
        values_[first + 1 + column][unit] = surprise * covariates.centred(unit, column);
      }
      const auto [begin, end] = chunk_.rows_of(unit);
      std::fill(scratch_[kEven] + begin, scratch_[kEven] + end, surprise / size_of(unit));
    }
    for (const std::size_t term : dense_terms_) {
      put(layout_.of_term(j, Layout::kWeights, term), scratch_[kEven], standard_term(term));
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
    std::vector<double> weights(chunk_.units());
    for (std::size_t unit = 0; unit < weights.size(); ++unit) {
      weights[unit] = weight_of(unit);
    }
    const auto weigh = [&](std::size_t line) {
      std::transform(weights.begin(), weights.end(), gaps[line], loadings_[0],
                     [](double weight, double gap) { return weight > 0 ? weight * gap : 0; });
    };
    if (gaps.lines == 0) {
      return;
    }
    loadings_.clear(chunk_.covariates().count);
    for (const std::size_t line : dense_lines_) {
      weigh(line);
      sums[line] += dot(loadings_[0], scratch_[kOnes], chunk_.covariates().count);
    }
    for (const auto& [first, base] : runs_) {
      weigh(base);
      MomentSums moments(1, chunk_.terms().width(), lanes_);
      moments.add(chunk_.terms(), loadings_);
      std::vector<double> of_run(chunk_.terms().width());
      moments.add_to(of_run.data());
      for (const std::size_t term : sparse_->columns()) {
        sums[first + term] += of_run[1 + term];
      }
    }
  }

  void add_products(Sheet vectors, double factor, double* sums) {
    const auto share = [&](std::size_t unit) {
      return settings_.rest[kPowerSetting] == 2 ? factor * chunk_.unit_weights()[unit] : factor;
    };
    for_each_batch(chunk_, panel_, 0, share, [&](const Picked& picked) {
      for (const std::size_t line : dense_lines_) {
        double* to = panel_.line(line);
        for (std::size_t i = 0; i < picked.units.size(); ++i) {
          to[i] = picked.factors[i] * vectors[line][picked.units[i]];
        }
      }
      for (const auto& [first, base] : runs_) {
        panel_.sparse().begin_rows(chunk_.terms(), first, base);
        for (std::size_t i = 0; i < picked.units.size(); ++i) {
          panel_.sparse().add_row(i, picked.units[i], panel_.line(base)[i]);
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
  const SparseColumns* sparse_;
  GramPanel panel_;
  Sheet centred_;
  Sheet terms_;
  Sheet lines_;  // Squared.
  Sheet scratch_;
  Sheet values_;
  Sheet gaps_;
  Sheet of_copies_;
  Sheet means_;
  Sheet loadings_;
  double* lanes_;
  std::vector<TermRun> runs_;  // Only if some columns are sparse.
  std::vector<std::size_t> dense_terms_;
  std::vector<std::size_t> dense_lines_;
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
  return MisfitPass(query, block, workspace, false).by_row();
}

const Pass kMisfitPass = {misfit_lists,
                          [](const Query& query, const Dimensions& dimensions) {
                            return MisfitLayout(query, dimensions).size();
                          },
                          [](const Query& query, const Block& block, Workspace& workspace,
                             double* sums) { MisfitPass(query, block, workspace, true).run(sums); },
                          disclosure_of_misfit, [](const Query&, bool) { return true; }};

}  // namespace wmlr

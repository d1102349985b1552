#include "analyse/predict/dependent_rows.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "analyse/predict/effect_sums.hpp"
#include "analyse/predict/mixture.hpp"
#include "model/families/serial.hpp"

namespace wmlr {
namespace {

// Given the effects, what some other rows say of the process makes a row an independent one, with
// another mean, σ and loadings. So the sums of effect_sums.hpp serve.
class SerialRows final : public DependentRows {
 public:
  explicit SerialRows(std::span<const UnitRow> rows) : rows_(rows) {}

  double log_density_of_first(std::size_t count) override {
    for (; earlier_.size() < count;) {
      const std::size_t row = earlier_.size();
      earlier_.push_back(row == 0 ? fresh() : next(earlier_.back(), row - 1, row));
      all_.add(rows_[row], given(earlier_.back(), row), 1);
    }
    return all_.log_density();
  }

  // The earlier and the later rows are independent given the process at this one.
  double forecast(std::size_t row, bool without_own, WeightedLaws& laws) override {
    for (std::size_t at = rows_.size() - later_.size(); at-- > 0;) {
      later_.push_back(later_.empty() ? fresh() : next(later_.back(), at + 1, at));
    }
    Filter process = earlier_[row];
    const Filter& later = later_[rows_.size() - 1 - row];
    const double doubt = 1 / (1 / process.doubt + 1 / later.doubt - 1);
    for (std::size_t line = 0; line < process.means.size(); ++line) {
      process.means[line] =
          doubt * (process.means[line] / process.doubt + later.means[line] / later.doubt);
    }
    process.doubt = doubt;
    Sums sums = all_;
    sums.add(rows_[row], given(process, row), without_own ? -1 : 0);
    if (!without_own && rows_[row].copies > 0) {
      process.observe(values_of(row));
    }
    laws.add(1, sums.effects.law_given_rows(given(process, row)));
    return sums.log_density();
  }

  EffectVector mean_effects() const override { return all_.effects.mean(); }

 private:
  using Filter = SerialFilter<double>;

  struct Sums {
    double without_effects = 0;
    EffectSums effects;

    void add(const UnitRow& row, const ClassAtRow& at, double times) {
      if (row.copies > 0) {
        without_effects += times * normal_family().log_density(row.y, at.law);
        effects.add(row.y, at, times);
      }
    }
    double log_density() const { return without_effects + effects.log_factor(); }
  };

  Filter fresh() const { return {rows_[0].at.law.shapes[0], rows_[0].at.law.shapes[1]}; }

  Filter::Values values_of(std::size_t row) const {
    const ClassAtRow& at = rows_[row].at;
    Filter::Values values{rows_[row].y - at.law.eta};
    std::ranges::copy(at.loadings, values.begin() + 1);
    return values;
  }

  Filter next(Filter process, std::size_t from, std::size_t to) const {
    if (rows_[from].copies > 0) {
      process.observe(values_of(from));
    }
    process.wait(rows_[to].at.time - rows_[from].at.time);
    return process;
  }

  ClassAtRow given(const Filter& process, std::size_t row) const {
    ClassAtRow at = rows_[row].at;
    at.law.eta += process.means[0];
    at.law.sigma *= std::sqrt(process.variance());
    at.loadings -= EffectVector::Map(&process.means[1]);
    return at;
  }

  std::span<const UnitRow> rows_;
  std::vector<Filter> earlier_;  // At each row, given those before it.
  std::vector<Filter> later_;    // From the last row back.
  Sums all_;
};

// The fit's quadrature. A row that comes or goes only changes the weights of the nodes, unless it
// moves the posterior so far that they must be placed again. That is rare in a large unit, so the
// work is about linear in its rows.
class IntegratedRows final : public DependentRows {
 public:
  IntegratedRows(const RecordedLaw& law, std::size_t effects, std::span<const UnitRow> rows)
      : law_(law), nodes_(quadrature_nodes(effects, Quadrature::kFine)), rows_(rows) {}

  double log_density_of_first(std::size_t count) override {
    const bool next = count == count_ + 1 && count > 1 && count < rows_.size();
    count_ = count;
    if (!next || !reweigh(all_, count - 1, rows_[count - 1].copies)) {
      all_ = placed(std::nullopt);
    }
    return all_.log_density;
  }

  double forecast(std::size_t row, bool without_own, WeightedLaws& laws) override {
    Grid grid = all_;
    if (without_own && !reweigh(grid, row, -std::min(rows_[row].copies, 1.0))) {
      grid = placed(row);
    }
    add_laws(grid, rows_[row].at, laws);
    return grid.log_density;
  }

  EffectVector mean_effects() const override { return all_.mode.at({all_.mean, 0}); }

 private:
  struct Grid {
    ModeSearch mode;
    std::vector<double> logs = {};  // Of each node's weight times the rows' density.
    std::vector<double> shares = {};
    double log_density = 0;
    EffectVector mean = EffectVector::Zero();  // Of x, when the nodes were placed.
    EffectMatrix square = EffectMatrix::Zero();
  };

  double log_density_at(std::size_t row, const EffectVector& e) const {
    return law_.log_density(rows_[row].y, rows_[row].at.given(e));
  }

  // Calls use(row, copies) for those so far that count.
  void for_each_row(std::optional<std::size_t> left_out, const auto& use) const {
    for (std::size_t row = 0; row < count_; ++row) {
      if (const double copies = rows_[row].copies - (row == left_out ? 1 : 0); copies > 0) {
        use(row, copies);
      }
    }
  }

  // The first two moments of x.
  std::pair<EffectVector, EffectMatrix> normalise(Grid& grid) const {
    grid.shares = grid.logs;
    grid.log_density = logs_to_probabilities(grid.shares);
    std::pair<EffectVector, EffectMatrix> moments{EffectVector::Zero(), EffectMatrix::Zero()};
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      moments.first += grid.shares[node] * nodes_[node].x;
      moments.second.noalias() += grid.shares[node] * nodes_[node].x * nodes_[node].x.transpose();
    }
    return moments;
  }

  // False if the nodes no longer suit the posterior.
  bool reweigh(Grid& grid, std::size_t row, double copies) const {
    constexpr double kSmallDrift = 0.25;
    for (std::size_t node = 0; node < nodes_.size() && copies != 0; ++node) {
      grid.logs[node] += copies * log_density_at(row, grid.mode.at(nodes_[node]));
    }
    const auto [mean, square] = normalise(grid);
    return (mean - grid.mean).norm() + (square - grid.square).norm() < kSmallDrift;
  }

  // A family has derivatives only in its kernel, so these are differences.
  Grid placed(std::optional<std::size_t> left_out) const {
    Grid grid;
    for (int step = 0; step < ModeSearch::kMostSteps && !grid.mode.done(); ++step) {
      double value = 0;
      EffectVector gradient = EffectVector::Zero();
      EffectMatrix curvature = EffectMatrix::Zero();
      for_each_row(left_out, [&](std::size_t row, double copies) {
        Conditional law = rows_[row].at.given(grid.mode.trial());
        const double gap = 1e-3 * (law_.family().traits.has_sigma ? law.sigma : 1);
        const auto moved = [&](double by) {
          law.eta += by;
          return copies * law_.log_density(rows_[row].y, law);
        };
        const double below = moved(-gap);
        const double here = moved(gap);
        const double above = moved(gap);
        const EffectVector u = rows_[row].at.loadings / gap;
        value += here;
        gradient += (above - below) / 2 * u;
        curvature.noalias() += std::max(2 * here - above - below, 0.0) * u * u.transpose();
      });
      if (grid.mode.accepts(value)) {
        grid.mode.move(gradient, curvature);
      }
    }
    for (const QuadratureNode& node : nodes_) {
      double& sum = grid.logs.emplace_back(grid.mode.log_weight(node));
      const EffectVector e = grid.mode.at(node);
      for_each_row(left_out,
                   [&](std::size_t row, double copies) { sum += copies * log_density_at(row, e); });
    }
    std::tie(grid.mean, grid.square) = normalise(grid);
    return grid;
  }

  // Where the row's own noise is less than the gaps between the nodes, they would show as steps in
  // its law. The other rows then say little, so the shift of η is taken as normal, on a finer grid.
  void add_laws(const Grid& grid, const ClassAtRow& at, WeightedLaws& laws) const {
    constexpr double kWidestSmoothSpread = 1.5;  // In the row's noise.
    constexpr double kNegligibleShare = 1e-14;
    constexpr double kMostPoints = 200;  // On each side.
    const Family& family = law_.family();
    const auto shift_at = [&](std::size_t node) {
      return at.loadings.dot(grid.mode.at(nodes_[node]));
    };
    double mean = 0;
    double variance = 0;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      mean += grid.shares[node] * shift_at(node);
    }
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      variance += grid.shares[node] * std::pow(shift_at(node) - mean, 2);
    }
    const double spread = std::sqrt(variance);
    const auto shifted = [&at](double by) {
      Conditional law = at.law;
      law.eta += by;
      return law;
    };
    const double noise =
        family.traits.has_sigma ? at.law.sigma : family.working_noise(shifted(mean + spread));
    if (!(spread > kWidestSmoothSpread * noise)) {
      for (std::size_t node = 0; node < nodes_.size(); ++node) {
        if (!(grid.shares[node] < kNegligibleShare)) {
          laws.add(grid.shares[node], shifted(shift_at(node)));
        }
      }
      return;
    }
    // Under the log link, the mean comes from the upper tail.
    const double reach = 6 + (family.traits.link == Link::kLog ? spread : 0);
    const double step = std::max(noise / spread, reach / kMostPoints);
    for (auto point = static_cast<int>(-reach / step); point * step <= reach; ++point) {
      laws.add(step * std::exp(normal_family().log_density(point * step, {})),
               shifted(mean + spread * point * step));
    }
  }

  RecordedLaw law_;
  std::span<const QuadratureNode> nodes_;
  std::span<const UnitRow> rows_;
  std::size_t count_ = 0;
  Grid all_;
};

}  // namespace

bool DependentRows::are_in(const Model& model) {
  return !model.specification.serial.empty() ||
         (!model.random_terms.empty() && (&family_of(model.specification) != &normal_family() ||
                                          !Measurement::of(model.specification).exact()));
}

std::unique_ptr<DependentRows> DependentRows::of(const RecordedLaw& law, std::size_t effects,
                                                 std::span<const UnitRow> rows) {
  if (law.family().traits.variant.serial) {
    return std::make_unique<SerialRows>(rows);
  }
  return std::make_unique<IntegratedRows>(law, effects, rows);
}

}  // namespace wmlr

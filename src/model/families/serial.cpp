// A group's residuals, in units of σ, have the covariance V = R + Z Λ Λᵀ Zᵀ. Kalman's filter gives
// a W with WᵀW = R⁻¹, in a time that is linear in the rows. Wz and WZ then have independent noise,
// so the formulas of mixed_normal.cpp hold for them. A class's own parameters are log σ, a, log ρ
// and Λ. What belongs to the whole group is put in its first row.
#include "model/families/serial.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/AutoDiff>

#include "model/families/effects.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kSerialOwn = 3;  // The parameters before Λ.
using SerialNumbers = std::array<double, kSerialOwn + triangle(GroupEffects::kMost)>;

// One group under one list of parameters.
class SerialGroup {
 public:
  explicit SerialGroup(const ClassRows& rows) : rows_(rows) {}

  void find(std::size_t group, const double* parameters) {
    const std::size_t effects = rows_.effects.terms.lines;
    filter(group, parameters);
    EffectMatrix gram = EffectMatrix::Zero();
    EffectVector moment = EffectVector::Zero();
    for (const Step& step : steps_) {
      gram.noalias() += step.terms() * step.terms().transpose();
      moment += step.white[0] * step.terms();
    }
    posterior = {lambda_from(parameters + kSerialOwn, effects), gram};
    Whitened of_residual;  // The residual, given the effects, as a sum of those values.
    of_residual << 1, -posterior.shrink * moment;

    log_density = -std::log(posterior.inner.determinant()) / 2;
    gradients = information = {};
    for (Step& step : steps_) {
      step.residual = step.white.dot(of_residual);
      log_density -= parameters[0] + std::log(step.deviation) +
                     (std::log(2 * std::numbers::pi) + step.residual * step.white[0]) / 2;
      gradients[0] += step.residual * step.white[0] - 1;
      information[0] += 2;
      const EffectVector shrunk = posterior.shrink * step.terms();
      for (int shape = 0; shape < 2; ++shape) {
        const double of_deviation = step.deviation_slopes[shape];
        const double change = step.slopes.col(shape).dot(of_residual);
        gradients[1 + shape] -= of_deviation + step.residual * change +
                                shrunk.dot(step.slopes.col(shape).tail<GroupEffects::kMost>());
        information[1 + shape] += std::pow(change + step.residual * of_deviation, 2) +
                                  2 * of_deviation * of_deviation + kLeastInformation;
      }
    }
    const EffectVector u = moment + gram * of_residual.tail<GroupEffects::kMost>();
    const EffectMatrix in_lambda = (u * u.transpose() - posterior.b()) * posterior.lambda;
    for_each_entry(effects, [&](std::size_t entry, int a, int b) {
      gradients[kSerialOwn + entry] = in_lambda(a, b);
    });
  }

  // Each calls use(row, value) for the group's rows. The gradient in η is V⁻¹z.
  void for_each_residual(const auto& use) const {
    for (const Step& step : steps_) {
      use(step.row, step.residual);
    }
  }
  void for_each_precision(const auto& use) const {
    for (const Step& step : steps_) {
      use(step.row, 1 / (step.deviation * step.deviation));
    }
  }
  void for_each_gradient(const auto& use) const {
    transpose([this](std::size_t place) { return steps_[place].residual; }, use);
  }

  // The same with the entries of V⁻¹ v.
  void solve(const double* v, const auto& use) {
    white_.clear();
    EffectVector moment = EffectVector::Zero();
    double mean = 0;
    for (const Step& step : steps_) {
      mean *= step.kept;
      white_.push_back((v[step.row] - mean) / step.deviation);
      mean += step.gain * (v[step.row] - mean);
      moment += white_.back() * step.terms();
    }
    moment = posterior.shrink * moment;
    transpose([&](std::size_t place) { return white_[place] - steps_[place].terms().dot(moment); },
              use);
  }

  double log_density = 0;
  SerialNumbers gradients = {};
  SerialNumbers information = {};  // But for Λ.
  EffectPosterior<> posterior;

 private:
  static constexpr double kLeastInformation = 1e-6;  // Of a row. With a = 0 there is none on ρ.

  using Dual = Eigen::AutoDiffScalar<Eigen::Vector2d>;  // With its slopes in a and log ρ.
  using Whitened = Eigen::Matrix<double, 1 + GroupEffects::kMost, 1>;

  struct Step {
    std::size_t row;
    double kept;
    double gain;
    double deviation;                  // Of the row, given the earlier ones.
    Eigen::Vector2d deviation_slopes;  // Of its log.
    Whitened white;                    // The row of Wz, and then that of WZ.
    Eigen::Matrix<double, 1 + GroupEffects::kMost, 2> slopes;
    double residual;

    EffectVector terms() const { return white.tail<GroupEffects::kMost>(); }
  };

  void filter(std::size_t group, const double* parameters) {
    const auto [begin, end] = rows_.effects.rows_of(group);
    const double* times = rows_.effects.times;
    SerialFilter<Dual> process(Dual(parameters[1], 2, 0), exp(Dual(parameters[2], 2, 1)));
    steps_.clear();
    for (const std::size_t place : in_order_of_time({times + begin, times + end})) {
      const std::size_t row = begin + place;
      const double gap = steps_.empty() ? 0 : times[row] - times[steps_.back().row];
      Step& step = steps_.emplace_back();
      step.row = row;
      step.kept = process.wait(gap).value();
      step.gain = process.gain().value();
      const Dual deviation = sqrt(process.variance());
      step.deviation = deviation.value();
      step.deviation_slopes = deviation.derivatives() / deviation.value();
      step.white.setZero();
      step.slopes.setZero();
      SerialFilter<Dual>::Values values{};
      for (std::size_t line = 0; line <= rows_.effects.terms.lines; ++line) {
        values[line] = line == 0 ? rows_.index[row] : rows_.effects.terms[line - 1][row];
        const Dual white = (values[line] - process.means[line]) / deviation;
        step.white[static_cast<int>(line)] = white.value();
        step.slopes.row(static_cast<int>(line)) = white.derivatives();
      }
      process.observe(values);
    }
  }

  // Wᵀ times a whitened vector, by running the filter's steps backwards.
  void transpose(const auto& white, const auto& use) const {
    double later = 0;
    for (std::size_t place = steps_.size(); place-- > 0;) {
      const Step& step = steps_[place];
      const double value = white(place) / step.deviation + step.gain * later;
      later = step.kept * (later - value);
      use(step.row, value);
    }
  }

  const ClassRows& rows_;
  std::vector<Step> steps_;
  std::vector<double> white_;
};

// The diagonal of the curvature in η is each row's precision given the earlier rows.
class SerialKernel final : public FamilyKernel {
 public:
  void add_log_density(const ClassRows& rows, const double* base, double* out) const override {
    std::copy_n(base, out == base ? 0 : rows.count, out);
    for_each_group(rows, [&](const SerialGroup& group, std::size_t number) {
      out[rows.effects.starts[number]] += group.log_density;
    });
  }

  void weigh_gradients(const ClassRows& rows, const double* weights, const double* posterior,
                       double* loading, double* information, double* sums) const override {
    const std::size_t effects = rows.effects.terms.lines;
    const std::size_t own = kSerialOwn + triangle(effects);
    double* own_information = sums + GradientSums::kInformation + 1;
    std::fill_n(loading, rows.count, 0.0);
    std::fill_n(information, rows.count, 0.0);
    for_each_group(rows, [&](const SerialGroup& group, std::size_t number) {
      const std::size_t first = rows.effects.starts[number];
      const double mass = weights[first] * posterior[first];
      group.for_each_gradient([&](std::size_t row, double value) { loading[row] = mass * value; });
      group.for_each_precision([&](std::size_t row, double value) {
        sums[GradientSums::kMass] += mass;
        sums[GradientSums::kInformation] += information[row] = mass * value;
      });
      for (std::size_t a = 0; a < own; ++a) {
        own_information[a] += mass * group.information[a];
        sums[GradientSums::gradients(own) + a] += mass * group.gradients[a];
      }
      group.posterior.add_step_information(effects, mass, own_information + kSerialOwn);
    });
  }

  // The curvature in a, ρ and Λ is a central difference of the exact gradients.
  void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const override {
    constexpr double kStep = 2e-7;  // It keeps a under 1.
    const std::size_t own = kSerialOwn + triangle(rows.effects.terms.lines);
    gradients.clear(rows.count);
    curvature.clear(rows.count);
    for_each_group(rows, [&](SerialGroup& group, std::size_t number) {
      const std::size_t first = rows.effects.starts[number];
      group.for_each_precision([&](std::size_t row, double value) { curvature[0][row] = value; });
      group.for_each_gradient([&](std::size_t row, double value) {
        gradients[0][row] = value;
        curvature[1][row] = 2 * value;
        curvature[2][row] = 2 * value * rows.index[row];
      });
      for (std::size_t a = 0; a < own; ++a) {
        gradients[1 + a][first] = group.gradients[a];
      }
      for (std::size_t a = 1; a < own; ++a) {
        const Sheet line = curvature.part(triangle(1 + a), 2 + a);
        for (const double step : {kStep, -kStep}) {
          SerialNumbers moved{};
          std::copy_n(rows.parameters, own, moved.begin());
          moved[a] += step;
          group.find(number, moved.data());
          group.for_each_gradient(
              [&](std::size_t row, double value) { line[0][row] -= value / (2 * step); });
          for (std::size_t b = 0; b <= a; ++b) {
            line[1 + b][first] -= group.gradients[b] / (2 * step);
          }
        }
      }
    });
  }

  void couple(const ClassRows& rows, Curvature /*which*/, Sheet vectors) const override {
    std::vector<double> solved(rows.count);
    for_each_group(rows, [&](SerialGroup& group, std::size_t /*number*/) {
      for (std::size_t line = 0; line < vectors.lines; ++line) {
        double* v = vectors[line];
        group.solve(v, [&](std::size_t row, double value) { solved[row] = value; });
        group.for_each_precision(
            [&](std::size_t row, double value) { v[row] = value * v[row] - solved[row]; });
      }
    });
  }

  void index_given_group(const ClassRows& rows, double* index) const override {
    std::fill_n(index, rows.count, 0.0);
    for_each_group(rows, [index](const SerialGroup& group, std::size_t /*number*/) {
      group.for_each_residual([index](std::size_t row, double value) { index[row] = value; });
    });
  }

 private:
  template <typename Visit>
  static void for_each_group(const ClassRows& rows, const Visit& visit) {
    SerialGroup group(rows);
    for (std::size_t number = 0; number < rows.effects.groups(); ++number) {
      group.find(number, rows.parameters);
      visit(group, number);
    }
  }
};

}  // namespace

// The share has no link, so that a climb can reach either of its ends.
std::vector<ShapeParameter> serial_shapes() {
  return {{.name = "serial_share",
           .title = "Serial share of σ²",
           .link = Link::kIdentity,
           .start = 0.5,
           .lowest = 0,
           .highest = 1 - 1e-6,
           .at_highest = "no independent noise is left beside the serial noise"},
          {.name = "serial_rate",
           .title = "Rate of decay, ρ",
           .start = 1,
           .lowest = 1e-4,
           .highest = 1e6,
           .at_highest = "only rows at one time are correlated",
           .per_time = true}};
}

const FamilyKernel& serial_kernel() {
  static const SerialKernel kernel;
  return kernel;
}

std::vector<std::size_t> in_order_of_time(std::span<const double> times) {
  std::vector<std::size_t> places(times.size());
  std::iota(places.begin(), places.end(), 0);
  if (!std::ranges::is_sorted(times)) {
    std::ranges::stable_sort(places, {}, [times](std::size_t place) { return times[place]; });
  }
  return places;
}

std::vector<double> draw_serial_noise(const Conditional& law, std::span<const double> times,
                                      Random& random) {
  std::vector<double> noise(times.size());
  SerialFilter<double> process(law.shapes[0], law.shapes[1]);
  const double* before = nullptr;
  for (const std::size_t place : in_order_of_time(times)) {
    process.wait(before == nullptr ? 0 : times[place] - *before);
    noise[place] = process.means[0] + std::sqrt(process.variance()) * random.normal();
    process.observe({noise[place]});
    before = &times[place];
  }
  return noise;
}

}  // namespace wmlr

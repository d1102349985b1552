// The law of the response within a class. Everything else knows it through this interface alone.
//
// A class gives each row a linear predictor η = β·x, and has a few parameters of its own: log σ if
// the family has a scale, then the log of its shape, if it has one. A row's index is
// (link(y) − η)/σ in a family with a scale, and η in any other. Derivatives are in (η, own
// parameters), where a family with a scale measures η in units of σ.
//
// recorded.hpp and sigma_formula.hpp make further laws from any family with a scale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/kernels/sheet.hpp"
#include "base/random.hpp"
#include "model/families/measurement.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// What η is of the mean, or of the chance of a success.
enum class Link : std::uint8_t { kIdentity, kLog, kLogit };

// The last columns of a design, by how far each is before the very last.
enum class Outcome : std::uint8_t {
  kWorking,      // y on the scale of η, less any offset.
  kResponse,     // y. A design without extra columns has it as its working response.
  kLogConstant,  // The part of the log density that no parameter changes.
  kTrials,
};

// Normal random effects of each group: see mixed_normal.cpp.
struct GroupEffects {
  static constexpr std::size_t kMost = 4;

  Sheet terms = {};                          // Z, a line for each effect.
  std::span<const std::size_t> starts = {};  // Of the groups, among the rows.
  const double* weights = nullptr;           // Of the rows, within their groups.
};

// One class on a run of whole tiles.
struct ClassRows {
  std::size_t count = 0;
  const double* index = nullptr;
  const double* parameters = nullptr;
  Rows design = {};
  std::size_t extras = 0;  // The design's extra columns.
  GroupEffects effects = {};
  const double* log_sigma_shifts = nullptr;  // What a formula for σ adds at each row.
  Measurement measurement = {};

  const double* outcome(Outcome which, std::size_t row) const {
    return design.at(row, design.columns - 1 - std::min(static_cast<std::size_t>(which), extras));
  }
};

// The vector loops of a family. model/families/kernel-inl.hpp writes them from one row's formulas.
class FamilyKernel {
 public:
  virtual ~FamilyKernel() = default;

  // out = base + log f(y)
  virtual void add_log_density(const ClassRows& rows, const double* base, double* out) const = 0;

  // With mass = weights × posterior: loading = mass × the score of η, and information = mass × the
  // positive curvature that a step in η assumes. It adds to `sums` as ScoreSums lays them out.
  virtual void weigh_scores(const ClassRows& rows, const double* weights, const double* posterior,
                            double* loading, double* information, double* sums) const = 0;

  // A line for each score, and one for each entry of the lower triangle of −∂² log f.
  virtual void differentiate(const ClassRows& rows, Sheet scores, Sheet curvature) const = 0;

  // Where the rows of a group depend on each other, the curvature in η is its diagonal, as above,
  // less L Lᵀ. This writes L, a line for each random effect.
  virtual void couple(const ClassRows& /*rows*/, Sheet /*lines*/) const {}
};

// Sums over one class's rows, each times the row's mass.
struct ScoreSums {
  static constexpr std::size_t kMass = 0;
  static constexpr std::size_t kInformation = 1;  // Of η, then of each own parameter.
  static constexpr std::size_t scores(std::size_t own) { return 2 + own; }  // Of those alone.
  static constexpr std::size_t size(std::size_t own) { return 2 + 2 * own; }
};

// One class at one row, in the data's units.
struct Conditional {
  double eta = 0;
  double sigma = 1;
  double shape = 0;
  double trials = 1;
};

// A parameter beyond σ, which is above 0.
struct ShapeParameter {
  std::string_view name;
  double start;
  double lowest;
  double highest;
  std::string_view at_highest;  // What a user should know if it ends there.
  std::optional<double> Component::*value;
  std::optional<Spread> Uncertainty::*spread;
};

enum class Tail : bool { kLower, kUpper };

constexpr Tail opposite(Tail tail) { return tail == Tail::kLower ? Tail::kUpper : Tail::kLower; }
constexpr double sign(Tail tail) { return tail == Tail::kLower ? -1 : 1; }

class Family {
 public:
  struct Traits {
    std::string_view name;
    Link link = Link::kIdentity;
    bool has_scale = false;  // It is continuous, with a noise level σ. Otherwise it is of counts.
    std::optional<ShapeParameter> shape = {};
    Outcome first_outcome = Outcome::kWorking;  // Of those that its kernel reads.
  };

  explicit Family(const Traits& facts) : traits(facts) {}
  virtual ~Family() = default;

  std::size_t own_parameters() const { return (traits.has_scale ? 1 : 0) + (traits.shape ? 1 : 0); }
  bool has_trials() const { return traits.first_outcome == Outcome::kTrials; }

  // For the instruction set of this machine.
  virtual const FamilyKernel& kernel() const = 0;

  // Vector loops for rounded and censored responses too, if the family has them.
  virtual const FamilyKernel* interval_kernel() const { return nullptr; }

  // Why this cannot be a response, as the end of a sentence; or nothing.
  virtual std::string_view fault(double /*y*/, double /*trials*/) const { return {}; }

  virtual double working_response(double y, double /*trials*/) const { return y; }
  virtual double log_constant(double /*y*/, double /*trials*/) const { return 0; }

  // In a family of counts: the standard deviation of the working response around this η, and the
  // derivative of its log in the log of the shape.
  virtual double working_noise(const Conditional& /*at*/) const { return 1; }
  virtual double noise_slope(const Conditional& /*at*/) const { return 0; }

  virtual double mean(const Conditional& at) const = 0;
  virtual double log_density(double y, const Conditional& at) const = 0;

  // P(Y ≤ y) or P(Y > y), and its inverse. Each tail keeps its own precision. A quantile of counts
  // is the least y with P(Y ≤ y) ≥ probability, or with P(Y > y) ≤ probability.
  virtual double probability(Tail tail, double y, const Conditional& at) const = 0;
  virtual double quantile(Tail tail, double probability, const Conditional& at) const = 0;

  // In a family with a scale: the mean of max(Y − y, 0).
  virtual double excess(double /*y*/, const Conditional& /*at*/) const { return NAN; }

  virtual double draw(const Conditional& at, Random& random) const = 0;

  const Traits traits;
};

// A class at one row of a tile, where its random effects are 0.
Conditional law_at(const Family& family, const ClassRows& rows, std::size_t row);

const Family& normal_family();
const Family& t_family();
const Family& gamma_family();
const Family& poisson_family();
const Family& binomial_family();
const Family& negative_binomial_family();

// The kernel of the normal family, for so many random effects.
const FamilyKernel& mixed_normal_kernel(std::size_t effects);

// Every family. A query names one by its place here, and the normal is the first.
std::span<const Family* const> families();
std::size_t number_of(const Family& family);

std::vector<std::string_view> family_names();

// Throws InputError, which lists the names.
const Family& family_named(std::string_view name);

}  // namespace wmlr

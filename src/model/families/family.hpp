// The law of the response within a class. Everything else knows it through this interface alone.
//
// A class gives each row a linear predictor η = β·x, and has a few parameters of its own: log σ if
// the family has a scale, then the log of its shape, if it has one. A row's index is (y − η)/σ in a
// family with a scale, and η in any other. Derivatives are in (η, own parameters), where a family
// with a scale measures η in units of σ.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/kernels/sheet.hpp"
#include "base/random.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// The last columns of a design, by how far each is before the very last. That one is the working
// response: y less any offset or, in a family of counts, a transform of y to the scale of η.
enum class Outcome : std::uint8_t {
  kWorking,
  kResponse,     // y, in a family of counts or beside a point mass.
  kLogConstant,  // The part of the log density that no parameter changes, in a family of counts.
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
  const double* settings = nullptr;  // Of the family, for all classes.
  Rows design = {};
  GroupEffects effects = {};

  const double* outcome(Outcome which, std::size_t row) const {
    return design.at(row, design.columns - 1 - static_cast<std::size_t>(which));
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
    bool has_scale = false;  // Otherwise it is a family of counts.
    std::size_t settings = 0;
    std::optional<ShapeParameter> shape = {};
    Outcome first_outcome = Outcome::kWorking;  // Of those that its kernel reads.
  };

  explicit Family(const Traits& facts) : traits(facts) {}
  virtual ~Family() = default;

  std::size_t own_parameters() const { return (traits.has_scale ? 1 : 0) + (traits.shape ? 1 : 0); }
  bool has_trials() const { return traits.first_outcome == Outcome::kTrials; }

  // For the instruction set of this machine.
  virtual const FamilyKernel& kernel() const = 0;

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

  virtual double draw(const Conditional& at, Random& random) const = 0;

  const Traits traits;
};

// A class at one row of a tile. In a family with a scale it is the law of the index itself.
Conditional standard_conditional(const Family& family, const ClassRows& rows, std::size_t row);

const Family& normal_family();

const Family& t_family();
const Family& poisson_family();
const Family& binomial_family();
const Family& negative_binomial_family();

// The kernel of the normal family, for so many random effects.
const FamilyKernel& mixed_normal_kernel(std::size_t effects);

// Normal noise, seen only as the nearest level of a rating scale. It serves the search alone.
// Its settings are the scale's step, and its lowest and highest levels.
const Family& rated_normal_family();

// Every family. A query names one by its place here, and the normal is the first.
std::span<const Family* const> families();
std::size_t number_of(const Family& family);

std::vector<std::string_view> family_names();  // Of those that users may choose.

// Throws InputError, which lists the names.
const Family& family_named(std::string_view name);

}  // namespace wmlr

// The law of the response within a class. Everything else knows it through this interface alone.
//
// A family declares the values that it can take, and its parameters with their links. A class gives
// each row a linear predictor η = β·x, which is the link of its mean, and has a few parameters of
// its own: log σ if the family has a noise level, then the link of each shape. A row's index is
// (link(y) − η)/σ in a family with a σ, and η in any other. Derivatives are in (η, own parameters),
// where a family with a σ measures η in units of it.
//
// recorded.hpp makes further laws from any family with a σ, and parameter_formula.hpp and
// integrated.hpp from any family at all.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/kernels/sheet.hpp"
#include "base/random.hpp"
#include "model/dimensions.hpp"
#include "model/families/link.hpp"
#include "model/families/measurement.hpp"
#include "model/formula_members.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

enum class Domain : std::uint8_t { kRealLine, kPositive, kShares, kCounts, kLevels };

// What ties the rows of each group together: see effects.hpp and serial.hpp.
struct GroupEffects {
  static constexpr std::size_t kMost = 4;

  Sheet terms = {};                          // Z, a line for each effect.
  std::span<const std::size_t> starts = {};  // Of the groups, among the rows.
  const double* weights = nullptr;           // Of the rows, within their groups.
  const double* times = nullptr;             // Of the rows, for serial noise.
  const double* uniforms =
      nullptr;  // With one for each group, index_given_group() draws its effects.

  std::size_t groups() const { return starts.empty() ? 0 : starts.size() - 1; }
  std::pair<std::size_t, std::size_t> rows_of(std::size_t group) const {
    return {starts[group], starts[group + 1]};
  }
};

enum class Quadrature : std::uint8_t { kFine, kCoarse };

// The curvature that differentiate() gives, or that which the last weigh_gradients() assumed.
enum class Curvature : bool { kObserved, kOfStep };

// Only a family's first few own parameters can have formulas.
inline constexpr std::size_t kMostFormulas = 3;

// One class on a run of whole tiles.
struct ClassRows {
  std::size_t count = 0;
  const double* index = nullptr;
  const double* parameters = nullptr;
  Rows design = {};
  Dimensions dimensions = {};  // Of that design.
  GroupEffects effects = {};
  Measurement measurement = {};
  Interval scale = kScaleOfShares;  // As in FamilyVariant.

  // What a formula adds at each row to the link of an own parameter, or null.
  std::array<const double*, kMostFormulas> shifts = {};
  bool shapes_vary = false;  // Some of those are not of σ.

  double own_link(std::size_t a, std::size_t row) const {
    return parameters[a] + (a < kMostFormulas && shifts[a] != nullptr ? shifts[a][row] : 0);
  }

  const double* outcome(Outcome which, std::size_t row) const {
    return design.at(row, dimensions.column(which));
  }
};

// The vector loops of a family. model/families/kernel-inl.hpp writes them from one row's formulas.
class FamilyKernel {
 public:
  virtual ~FamilyKernel() = default;

  // out = base + log f(y)
  virtual void add_log_density(const ClassRows& rows, const double* base, double* out) const = 0;

  // With mass = weights × posterior: loading = mass × the gradient in η, and information = mass ×
  // the positive curvature that a step in η assumes. It adds to `sums` as GradientSums lays them
  // out.
  virtual void weigh_gradients(const ClassRows& rows, const double* weights,
                               const double* posterior, double* loading, double* information,
                               double* sums) const = 0;

  // A line for each gradient, and one for each entry of the lower triangle of −∂² log f.
  virtual void differentiate(const ClassRows& rows, Sheet gradients, Sheet curvature) const = 0;

  // Where the rows of a group depend on each other, the curvature in η is its diagonal, as above,
  // less a matrix C. This replaces each line v by C v, in which each row counts by its weight.
  virtual void couple(const ClassRows& rows, Curvature /*which*/, Sheet vectors) const {
    vectors.clear(rows.count);
  }

  // Each row's index, less what its group says of the random effects and the serial noise.
  virtual void index_given_group(const ClassRows& rows, double* index) const {
    std::copy_n(rows.index, rows.count, index);
  }
};

// Sums over one class's rows, each times the row's mass.
struct GradientSums {
  static constexpr std::size_t kMass = 0;
  static constexpr std::size_t kInformation = 1;  // Of η, then of each own parameter.
  static constexpr std::size_t gradients(std::size_t own) { return 2 + own; }  // Of those alone.
  static constexpr std::size_t size(std::size_t own) { return 2 + 2 * own; }
};

inline constexpr std::size_t kMostShapes = 20;
inline constexpr std::size_t kMostOrderedLevels = kMostShapes + 2;

// One class at one row, in the data's units.
struct Conditional {
  double eta = 0;
  double sigma = 1;
  std::array<double, kMostShapes> shapes = {};
  double trials = 1;
  bool censored = false;  // The row's response is only known to exceed what is recorded.
};

// A parameter of a class beyond its mean and σ.
struct ShapeParameter {
  std::string name;
  std::string title;  // In a report.
  Link link = Link::kLog;
  double start = 0;
  double lowest = 0;
  double highest = 0;

  // Where a bound stands for a simpler law, what a user should know if the shape ends there.
  std::string_view at_lowest = {};
  std::string_view at_highest = {};

  bool shared = false;       // By the classes, even without Constraints::equal_shape.
  bool sets_spread = false;  // It does for counts what σ does for other responses.

  // If it can have a formula: its range at any one row. The bounds above then hold at the mean of
  // the terms. This range is wider, or a shape on its bound would be at a kink of the likelihood.
  std::optional<std::pair<double, double>> row_range = {};

  // The link, the start and the bounds are of its excess over the shape before it, if any.
  bool is_gap = false;

  std::optional<double> Constraints::*known = nullptr;  // If the user may fix it.

  // It is a rate, whose start and bounds are for a time with the standard deviation 1.
  bool per_time = false;

  std::optional<double> fixed_by(const Constraints& constraints) const {
    return known != nullptr ? constraints.*known : std::nullopt;
  }

  // Its place in a model. An interval that is not there is added, as NaN.
  std::optional<double> value_in(const Component& component) const;
  void set_in(Component& component, double value) const;
  ErrorInterval& interval_in(Uncertainty& errors) const;
};

// What a specification may add to the family that it names.
struct FamilyVariant {
  bool zero_inflated = false;
  bool censored = false;            // The response is Surv(time, event).
  std::vector<double> levels = {};  // The values of an ordinal response, rising.
  bool serial = false;              // The noise persists within a group: see serial.hpp.
  Interval scale = kScaleOfShares;  // The link takes a response as its share of this.

  bool operator==(const FamilyVariant&) const = default;
};

enum class Tail : bool { kLower, kUpper };

constexpr Tail opposite(Tail tail) { return tail == Tail::kLower ? Tail::kUpper : Tail::kLower; }
constexpr double sign(Tail tail) { return tail == Tail::kLower ? -1 : 1; }

class Family {
 public:
  struct Traits {
    std::string_view name;
    Domain domain = Domain::kRealLine;
    Link link = Link::kIdentity;  // Of the mean, or of the chance of a success.
    bool has_sigma = false;
    std::vector<ShapeParameter> shapes = {};
    Outcome first_outcome = Outcome::kWorking;  // Of those that its kernel reads.
    FamilyVariant variant = {};
  };

  explicit Family(Traits facts) : traits(std::move(facts)) {}
  virtual ~Family() = default;

  std::size_t own_parameters() const { return (traits.has_sigma ? 1 : 0) + traits.shapes.size(); }
  std::vector<std::string> own_names() const;
  const ShapeParameter* own_shape(std::size_t a) const {  // It is null for σ.
    return traits.has_sigma && a == 0 ? nullptr : &traits.shapes[a - (traits.has_sigma ? 1 : 0)];
  }
  Link own_link(std::size_t a) const {
    return own_shape(a) != nullptr ? own_shape(a)->link : Link::kLog;
  }
  bool takes_formula(std::size_t a) const {
    return a < std::min(own_parameters(), kMostFormulas) && !traits.variant.serial &&
           (own_shape(a) == nullptr || own_shape(a)->row_range.has_value());
  }
  double& own_value(std::size_t a, Conditional& at) const {
    return own_shape(a) == nullptr ? at.sigma : at.shapes[a - (traits.has_sigma ? 1 : 0)];
  }

  // Sets a parameter to what its formula gives, but keeps a shape within its range.
  void set_by_link(std::size_t a, double link, Conditional& at) const;

  bool is_ordinal() const { return traits.domain == Domain::kLevels; }
  bool is_discrete() const { return traits.domain == Domain::kCounts || is_ordinal(); }

  // Whether the family comes as near to this value as one likes, but never takes it. A point mass
  // there makes a model in two parts.
  bool is_at_edge(double y) const {
    const Interval& scale = traits.variant.scale;
    return (y == 0 && traits.domain == Domain::kPositive) ||
           ((y == scale.low || y == scale.high) && traits.domain == Domain::kShares);
  }

  // From a mean to η, and back.
  double link_of(double mean) const {
    return linked(traits.link, traits.variant.scale.share_at(mean));
  }
  double mean_at(double eta) const {
    return traits.variant.scale.at_share(unlinked(traits.link, eta));
  }

  // The column of trials holds a survival time's event instead: 1 if it was seen, and 0 if not.
  bool has_events() const { return traits.variant.censored; }
  bool has_trials() const { return traits.first_outcome == Outcome::kTrials && !has_events(); }

  std::array<double, kMostShapes> shapes_from(const double* links) const;

  // What a shape's link and bounds apply to: its value or, for a gap, its excess. And the
  // derivative of that in the link.
  double bare_shape(std::size_t s, const Component& component) const;
  double shape_slope(std::size_t s, const Component& component) const {
    return link_slope(traits.shapes[s].link, bare_shape(s, component));
  }

  // For variant_of(). It is null if the family has no such variant.
  virtual std::unique_ptr<Family> make_variant(const FamilyVariant& /*variant*/) const {
    return nullptr;
  }

  // For the instruction set of this machine.
  virtual const FamilyKernel& kernel() const = 0;

  // Vector loops for rounded and censored responses too, if the family has them.
  virtual const FamilyKernel* interval_kernel() const { return nullptr; }

  // Why this cannot be a response, as the end of a sentence; or nothing.
  virtual std::string_view fault(double /*y*/, double /*trials*/) const { return {}; }

  virtual double working_response(double y, double /*trials*/) const { return y; }
  virtual double log_constant(double /*y*/, double /*trials*/) const { return 0; }

  // In a family of counts: the standard deviation of the working response around this η, and the
  // derivative of its log in the link of a first shape that sets the spread.
  virtual double working_noise(const Conditional& /*at*/) const { return 1; }
  virtual double noise_slope(const Conditional& /*at*/) const { return 0; }

  // In a family with a σ: the log of what a row tells of its η, over the 1/σ² of normal noise.
  // A sharp peak or edge tells more, however wide the rest of the law is.
  virtual double log_sharpness(const Conditional& /*at*/) const { return 0; }

  virtual double mean(const Conditional& at) const = 0;
  virtual double log_density(double y, const Conditional& at) const = 0;

  // P(Y ≤ y) or P(Y > y), and its inverse. Each tail keeps its own precision. A quantile of counts
  // is the least y with P(Y ≤ y) ≥ probability, or with P(Y > y) ≤ probability.
  virtual double probability(Tail tail, double y, const Conditional& at) const = 0;
  virtual double quantile(Tail tail, double probability, const Conditional& at) const = 0;

  // In a continuous family: the mean of max(Y − y, 0).
  virtual double excess(double /*y*/, const Conditional& /*at*/) const { return NAN; }

  virtual double draw(const Conditional& at, Random& random) const = 0;

  const Traits traits;
};

// A class at one row of a tile, where its random effects are 0.
Conditional law_at(const Family& family, const ClassRows& rows, std::size_t row);

// The law, at any η, of a component that is no point mass. Any formulas for its parameters are at
// the mean of their terms.
Conditional law_of(const Family& family, const Component& component, double eta, double trials);

// Those of a model's formulas, in the order of its family's own parameters.
std::vector<ParameterTerms> parameter_formulas_of(const Model& model);

const Family& normal_family();
const Family& t_family();
const Family& skewed_family();
const Family& flat_family();
const Family& gamma_family();
const Family& lognormal_family();
const Family& weibull_family();
const Family& beta_family();
const Family& poisson_family();
const Family& binomial_family();
const Family& negative_binomial_family();
const Family& beta_binomial_family();
const Family& ordinal_probit_family();
const Family& ordinal_logit_family();

// The kernel of the normal family, for so many random effects.
const FamilyKernel& mixed_normal_kernel(std::size_t effects);

// Every family that has a name. A request names one by its place here, and its variant.
std::span<const Family* const> families();
std::size_t number_of(const Family& family);

std::vector<std::string_view> family_names();

// Throws InputError, which lists the names. It has no variant, so a model's law is family_of().
const Family& family_named(std::string_view name);

// Each variant is made once, and lasts. These throw InputError if the family has no such variant.
const Family& variant_of(const Family& named, const FamilyVariant& variant);
const Family& family_of(const Specification& specification);

// Whether the formula's response is Surv(time, event).
bool has_survival_response(std::string_view formula);

}  // namespace wmlr

// The law of the response within a class. Everything else knows it through this interface alone.
//
// A class gives each row a linear predictor η = β·x, and has a few parameters of its own: log σ if
// the family has a scale, then the log of its shape, if it has one. A row's index is (y − η)/σ in a
// family with a scale, and η in any other. Derivatives are in (η, own parameters), where a family
// with a scale measures η in units of σ.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "kernels/sheet.hpp"
#include "support/random.hpp"

namespace wmlr {

// One class on a run of whole tiles.
struct ClassRows {
  std::size_t count = 0;
  const double* index = nullptr;
  const double* parameters = nullptr;
  const double* settings = nullptr;  // Of the family, for all classes.
  Rows design = {};
};

// The vector loops of a family. families/kernel-inl.hpp writes them from one row's formulas.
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
};

enum class Tail : bool { kLower, kUpper };

constexpr double sign(Tail tail) { return tail == Tail::kLower ? -1 : 1; }

class Family {
 public:
  struct Traits {
    std::string_view name;
    bool has_scale = false;
    std::size_t settings = 0;
  };

  explicit Family(const Traits& facts) : traits(facts) {}
  virtual ~Family() = default;

  std::size_t own_parameters() const { return traits.has_scale ? 1 : 0; }

  // For the instruction set of this machine.
  virtual const FamilyKernel& kernel() const = 0;

  virtual double mean(const Conditional& at) const = 0;
  virtual double log_density(double y, const Conditional& at) const = 0;

  // P(Y ≤ y) or P(Y > y), and its inverse. Each tail keeps its own precision.
  virtual double probability(Tail tail, double y, const Conditional& at) const = 0;
  virtual double quantile(Tail tail, double probability, const Conditional& at) const = 0;

  virtual double draw(const Conditional& at, Random& random) const = 0;

  const Traits traits;
};

const Family& normal_family();

// Normal noise, seen only as the nearest level of a rating scale. It serves the search alone.
// Its settings are the scale's step, and its lowest and highest levels.
const Family& rated_normal_family();

// Every family. A query names one by its place here, and the normal is the first.
std::span<const Family* const> families();
std::size_t number_of(const Family& family);

}  // namespace wmlr

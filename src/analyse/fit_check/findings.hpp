// The faults that the test looks for, and their words.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyse/fit_check/chi_square.hpp"
#include "engine/passes/misfit.hpp"
#include "estimate/optimize/problem.hpp"
#include "wmlr/check.hpp"

namespace wmlr {

enum class Fault : std::uint8_t {
  kLine,
  kCoefficient,
  kNoise,
  kWeights,  // The last that is a parameter of the model.
  kInteraction,
  kBend,
  kNoiseFollowsTerm,
  kWeightsFollowTerm,
  kPeak,
  kSkew,
  kFan,
  kDispersion,
  kDependence,
};

// The features that respond to one fault.
struct Probe {
  Fault fault;
  std::vector<Index> features;
  std::optional<std::size_t> component = {};
  std::optional<std::size_t> predictor = {};
  std::array<std::string, 2> factors = {};  // The formula's terms in an interaction.
};

// Two predictors whose interaction the formula lacks, and their terms in it.
struct Product {
  std::array<std::size_t, 2> predictors;
  std::array<std::string, 2> factors;
};

// As many as a class has room for, among the most influential predictors.
std::vector<Product> products_for(const Model& model);

// Each predictor with itself, unless it is an indicator. These respond to bends.
void add_squares(const Problem& problem, std::vector<Product>& products);

bool has_binary_response(const Model& model);

// Those that have a meaning for this model.
std::vector<Probe> probes_for(const Model& model, const Problem& problem, const Query& query,
                              const std::vector<Product>& products);

// Each feature once.
std::vector<Index> features_of(const std::vector<Probe>& probes);

// Takes the strongest probe, and then the strongest given that one, while any stands out.
std::vector<Finding> find_faults(const Model& model, bool fitting_data,
                                 const std::vector<Probe>& probes, Gaps gaps);

// A rating's steps and ends look to the probes like more classes, so this takes the place of those
// findings.
void add_rating_scale(Check& check);

inline constexpr const char* kFewerClassesKind = "fewer-classes";

// The test can miss a few wild rows, so they are named whatever its p-value: last, as other faults
// make some too. Many are left to the other findings, unless they are most of the rows.
inline constexpr const char* kOutliersKind = "outliers";
void add_outliers(double rows, Check& check);

}  // namespace wmlr

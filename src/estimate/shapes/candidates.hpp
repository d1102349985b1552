// The shapes that classes may share in one response. A shape is the user's specification with a few
// more options, so each can be fitted, saved and typed as any other model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "estimate/optimize/problem.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::shapes {

// A shape to fit. A probe has a bend, or a slope of log σ, for every variable, and is fitted only
// to learn which of them are needed: see pruning.hpp.
struct Candidate {
  enum class Probe : std::uint8_t { kNone, kBends, kNoise };

  Specification shape;
  Probe probe = Probe::kNone;
  std::size_t response = 0;  // The one that is probed.

  bool operator==(const Candidate&) const = default;
};

// A variable of the formula that is a term by itself.
struct MainEffect {
  std::string text;     // As a formula writes it.
  std::size_t columns;  // One, or a factor's levels but the first, or those of an expansion.
};

// The parts of a model that a fit which serves another model may have to leave alone.
struct MayAdd {
  bool class_formula = true;
  bool random_effects = true;
};

class Candidates {
 public:
  // `plain` is the model that the others add to, and `problem` is that of the model as written. The
  // response may lie between the ends of each of `scales`.
  Candidates(const Specification& written, Specification plain, std::span<const Interval> scales,
             const Schema& schema, const Problem& problem, MayAdd may_add);

  // Those that differ from a shape in one part: its law, bends, noise or random effects.
  std::vector<Candidate> around(const Specification& shape) const;

  // The shape with a beta law on each scale other than that of shares. around() leaves these out.
  std::vector<Candidate> on_scales(const Specification& shape) const;

  // The shape with a class formula in place of its bends, if it can have one.
  std::optional<Specification> divided(const Specification& shape) const;

  // Across organisations the probe of bends begins narrow, since a wide bend is mostly the person
  // at its end. If the pruned shape needs nearly all of it, this widens it for good and gives it.
  std::optional<Candidate> wider_probe(const Candidate& probe, const Specification& pruned);

  const Specification& plain() const { return plain_; }
  const std::vector<MainEffect>& bendable() const { return bendable_; }
  const std::vector<MainEffect>& noise_terms() const { return noise_terms_; }
  std::size_t bend_columns() const { return bend_columns_; }  // For each variable, in a probe.

  // The lists run beside bendable() and noise_terms(), and say how many columns each variable gets.
  Specification with_bends(Specification shape, const std::vector<std::size_t>& columns) const;
  Specification with_noise(Specification shape, const std::vector<std::size_t>& columns) const;

 private:
  void find_main_effects(const Schema& schema, const Problem& problem);
  void find_laws(const Specification& written, std::span<const Interval> scales,
                 const Problem& problem);
  void add_law(const char* family);
  void add_flat_law(const Problem& problem);
  void add_beta_law(Interval scale);
  void make_two_parts();
  Specification with_law(const Specification& shape, Specification law) const;
  std::optional<Specification> with_class_formula(Specification shape) const;

  Specification plain_;
  std::vector<Specification> laws_;
  std::vector<MainEffect> bendable_;
  std::vector<MainEffect> noise_terms_;
  std::vector<std::string> random_effects_;
  std::size_t bend_columns_ = 0;
  std::size_t most_bend_columns_ = 0;
  std::vector<std::string> dot_columns_;
  bool has_zeros_;
  bool may_divide_;
  bool may_vary_noise_;
};

// A response on a few levels has no density. If no rating's intervals stand for them, this gives
// the model a family that has only levels.
Specification with_levels(Specification specification, const Problem& problem);

}  // namespace wmlr::shapes

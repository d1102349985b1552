// Which design a request is about.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "engine/sites/wire.hpp"

namespace wmlr {

// Each sum of a site that cannot build a variant's design, as when it needs the logarithm of 0. The
// pooled rows could not have that variant either, whereas a NaN is a sum that they would have.
inline constexpr double kNoDesign = HUGE_VAL;

// The texts are kept so that a site can compare them cheaply in every round.
struct AgreedTerms {
  explicit AgreedTerms(Schema agreed, std::optional<Specification> other = {},
                       bool still_learning = false)
      : schema(std::move(agreed)),
        variant(std::move(other)),
        learning(still_learning),
        schema_text(to_wire(schema)),
        variant_text(variant ? to_wire(*variant) : "") {}

  Schema schema;

  // A model of the same rows and columns, in place of the one by which the sites read them.
  std::optional<Specification> variant;

  bool learning;  // The sums are over the arguments of terms such as poly(x, 3).
  std::string schema_text;
  std::string variant_text;

  bool operator==(const AgreedTerms& other) const {
    return learning == other.learning && schema_text == other.schema_text &&
           variant_text == other.variant_text;
  }
};

}  // namespace wmlr

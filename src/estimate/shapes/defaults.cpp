#include "estimate/shapes/defaults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "estimate/shapes/differences.hpp"
#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"

namespace wmlr::shapes {
namespace {

// An option that is about the classes of one given model. Null if there is none.
const char* option_of_one_model(const Specification& specification, const FitOptions& options) {
  if (options.start) return "[[--start]]";
  if (options.class_order) return "[[--class-order]]";
  if (options.method == Method::kWmlrPaper) return "[[--method wmlr-paper]]";
  if (options.objective == Objective::kWasserstein) return "[[--objective wasserstein]]";
  if (options.constraints.symmetric) return "[[--symmetric]]";
  if (!specification.nested.empty()) return "[[--nested]]";
  if (!specification.start_classes.empty()) return "[[--start-classes]]";
  return nullptr;
}

const char* option_against_shapes(const Specification& specification, const FitOptions& options) {
  if (options.criterion != Criterion::kScore) return "[[--criterion]]";
  if (options.constraints.sigma) return "[[--sigma]]";
  return option_of_one_model(specification, options);
}

// The sites read their rows for the model as it is written, so a start cannot bring its own shape.
// Limits and rounding need no other design, and do carry over.
void require_shape_of_start(const Specification& specification, const Model& start) {
  Specification shape = start.specification;
  forget_measurement(shape);
  std::ranges::for_each(shape.other_responses, forget_measurement);
  std::string missing;
  for (const NamedOption& option : added_options(specification, shape)) {
    if (std::ranges::count(start.shape->added, option.name, &NamedOption::name) > 0) {
      missing += (missing.empty() ? "" : " and ") + as_mark(option);
    }
  }
  if (!missing.empty()) {
    missing += start.constraints.equal_shape ? " and [[--equal-shape]]" : "";
    missing += start.constraints.random_covariance == RandomCovariance::kCommon
                   ? " and [[--random-covariance common]]"
                   : "";
    throw InputError(
        fmt::format("the fit that made [[--start]] chose a shape, so give {} too", missing));
  }
}

}  // namespace

FitOptions with_default_choices(const Specification& specification, FitOptions options) {
  options.class_order = options.class_order ? options.class_order : options.start;
  if (options.k == kChooseK && !options.k_max &&
      option_of_one_model(specification, options) != nullptr) {
    const std::optional<Model>& given = options.class_order ? options.class_order : options.anchor;
    options.k = given ? given->criteria.k : 2;
  }
  options.validate();
  if (options.start && options.start->shape &&
      response_count(options.start->specification) == response_count(specification)) {
    require_shape_of_start(specification, *options.start);
  }
  const char* obstacle = option_against_shapes(specification, options);
  if (options.shape == Shape::kAuto && obstacle != nullptr) {
    throw InputError(fmt::format(
        "[[--shape auto]] has the score choose among several models, so it excludes {}", obstacle));
  }
  const bool chooses_k = options.k == kChooseK || options.k_max > options.k;
  options.shape =
      options.shape.value_or(chooses_k && obstacle == nullptr ? Shape::kAuto : Shape::kPlain);
  return options;
}

}  // namespace wmlr::shapes

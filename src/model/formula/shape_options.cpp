#include "model/formula/shape_options.hpp"

#include <algorithm>
#include <utility>

#include "model/formula/plan.hpp"
#include "model/formula/responses.hpp"

namespace wmlr {
namespace {

// Whether each term is a variable that the formula has by itself, or a bend of one.
bool has_only_main_effects(const Plan& plan, const TermSum& sum, const Plan& written) {
  return std::ranges::all_of(sum.terms, [&](const Term& term) {
    const Variable& variable = plan.variables[term[0]];
    const bool is_bend = std::ranges::count(plan.bends.terms, term) > 0;
    const std::string& name = is_bend ? variable.expansion->argument : variable.name;
    return term.size() == 1 && std::ranges::any_of(written.predictors.terms, [&](const Term& own) {
             return own.size() == 1 && written.variables[own[0]].name == name;
           });
  });
}

Specification response_without_shape(Specification shape, const Specification& written,
                                     const std::vector<std::string>& dot_columns) {
  const auto plan = make_plan(shape, dot_columns);
  const auto written_plan = make_plan(written, dot_columns);
  const auto take_out_terms = [&](std::string Specification::*option, const TermSum& sum) {
    if ((written.*option).empty() && has_only_main_effects(*plan, sum, *written_plan)) {
      (shape.*option).clear();
    }
  };
  take_out_terms(&Specification::bends, plan->bends);
  if (!shape.sigma_formula.empty()) {
    take_out_terms(&Specification::sigma_formula, plan->formulas.at(0).sum);
  }
  take_out_terms(&Specification::random, plan->random.value_or(TermSum()));
  take_out_terms(&Specification::class_formula, plan->class_terms);

  // Another law may have no use for the limits and the rounding. Any new one must be at 0, since a
  // limit elsewhere would ask how many people lie beyond a value of the analyst's choice.
  for (const auto option : {&Specification::lower_limit, &Specification::upper_limit,
                            &Specification::rounded_to, &Specification::point_mass}) {
    if ((shape.*option).value_or(0) == 0) {
      shape.*option = written.*option;
    }
  }
  if (shape.family == "flat" && shape.rounded_to == 1) {  // As whole numbers are.
    shape.rounded_to = written.rounded_to;
  }
  if (written.family != "beta" && is_usual(scale_of(shape))) {  // For the same reason.
    shape.scale_min = written.scale_min;
    shape.scale_max = written.scale_max;
  }
  shape.family = written.family;
  shape.zero_inflated = written.zero_inflated;
  return shape;
}

}  // namespace

Specification without_shape(Specification shape, const Specification& written,
                            const std::vector<std::string>& dot_columns) {
  if (response_count(shape) != response_count(written)) {
    return shape;
  }
  for (std::size_t index = 0; index < response_count(written); ++index) {
    Specification plain =
        response_without_shape(response_in(shape, index), response_in(written, index), dot_columns);
    shape = with_response(std::move(shape), index, std::move(plain));
  }
  return shape;
}

}  // namespace wmlr

#include "analyse/predict/response_scale.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "model/formula/arithmetic.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

Variable response_variable(const Model& model) {
  return make_plan(model.specification, model.schema.dot_columns)->variables[0];
}

}  // namespace

RecordedLaw law_to_report(const Model& model, bool original_scale) {
  RecordedLaw law(model.specification);
  if (!original_scale) {
    return law;
  }
  std::function<double(double)> undo = inverse_of(response_variable(model));
  if (!undo || law.family().is_discrete()) {
    throw InputError(fmt::format(
        "[[--original-scale]] needs a continuous response that is a logarithm or square root of "
        "one column, such as log(y) or log10(y + 1), but this one is {}",
        quote(model.response)));
  }
  return law.through(std::move(undo));
}

std::string name_to_report(const Model& model, bool original_scale) {
  return original_scale ? response_variable(model).columns.at(0) : model.response;
}

std::optional<Message> lack_of_mean(const Model& model, bool original_scale) {
  if (law_to_report(model, original_scale).has_mean()) {
    return std::nullopt;
  }
  return Message("no-mean", {.terms = {name_to_report(model, original_scale)},
                             .detail = model.specification.family});
}

}  // namespace wmlr

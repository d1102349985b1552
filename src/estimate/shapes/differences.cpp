#include "estimate/shapes/differences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/families/family.hpp"
#include "model/formula/responses.hpp"

namespace wmlr::shapes {
namespace {

bool any_response(const Specification& a, const Specification& b, const auto& holds) {
  bool found = holds(a, b);
  for (std::size_t index = 0; !found && index < a.other_responses.size(); ++index) {
    found = holds(a.other_responses[index], b.other_responses[index]);
  }
  return found;
}

std::string in_quotes(const std::string& terms) { return "'" + terms + "'"; }

// A fit finds the levels of a column by itself.
bool needs_listed_levels(const Specification& written) {
  return make_plan(written, {})->variables[0].kind == Variable::Kind::kComputed;
}

std::vector<NamedOption> added_to_one(const Specification& written, const Specification& shape) {
  std::vector<NamedOption> added;
  const auto add_number = [&](const char* name, std::optional<double> Specification::*member) {
    if (shape.*member && shape.*member != written.*member) {
      added.push_back({name, fmt::format("{}", *(shape.*member))});
    }
  };
  const auto add_terms = [&](const char* name, std::string Specification::*member) {
    if (shape.*member != written.*member) {
      added.push_back({name, in_quotes(shape.*member)});
    }
  };
  if (shape.family != written.family) {
    added.push_back({"family", shape.family});
  }
  if (shape.levels != written.levels && needs_listed_levels(written)) {
    added.push_back({"levels", in_quotes(fmt::format("{}", fmt::join(shape.levels, ",")))});
  }
  if (shape.zero_inflated != written.zero_inflated) {
    added.push_back({"zero_inflated"});
  }
  add_number("scale_min", &Specification::scale_min);
  add_number("scale_max", &Specification::scale_max);
  add_number("point_mass", &Specification::point_mass);
  add_number("rounded_to", &Specification::rounded_to);
  add_number("lower_limit", &Specification::lower_limit);
  add_number("upper_limit", &Specification::upper_limit);
  add_terms("class_formula", &Specification::class_formula);
  add_terms("bends", &Specification::bends);
  add_terms("sigma_formula", &Specification::sigma_formula);
  add_terms("random", &Specification::random);
  return added;
}

}  // namespace

std::vector<NamedOption> added_options(const Specification& written, const Specification& shape) {
  const std::size_t count = response_count(written);
  if (count == 1) {
    return added_to_one(written, shape);
  }
  std::vector<NamedOption> added;
  for (std::size_t index = 0; index < count; ++index) {
    for (const NamedOption& own :
         added_to_one(response_in(written, index), response_in(shape, index))) {
      auto option = std::ranges::find(added, own.name, &NamedOption::name);
      if (option == added.end()) {
        option = added.insert(option, {.name = own.name, .each = std::vector<std::string>(count)});
      }
      option->each[index] = own.value.empty() ? "yes" : own.value;
    }
  }
  return added;
}

void forget_measurement(Specification& response) {
  response.lower_limit = response.upper_limit = response.rounded_to = std::nullopt;
}

bool have_one_link(const Specification& a, const Specification& b) {
  return family_named(a.family).traits.link == family_named(b.family).traits.link;
}

bool keeps_classes(const Specification& a, const Specification& b) {
  return any_response(a, b, have_one_link) && a.class_formula == b.class_formula;
}

bool differ_in(std::string Specification::*option, const Specification& a, const Specification& b) {
  return any_response(a, b, [option](const Specification& one, const Specification& other) {
    return one.*option != other.*option;
  });
}

bool needs_equal_shape(const Specification& written, const Specification& shape) {
  const auto adds_shapes = [](const Specification& from, const Specification& to) {
    return to.family != from.family && !family_named(to.family).traits.shapes.empty();
  };
  return differ_in(&Specification::sigma_formula, written, shape) ||
         any_response(written, shape, adds_shapes);
}

}  // namespace wmlr::shapes

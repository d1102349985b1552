// A model of several responses, as a model of each alone.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "model/file/check.hpp"
#include "model/file/parameters.hpp"
#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"
#include "wmlr/model.hpp"

namespace wmlr {
namespace {

// From the whole model's matrix, for a model that has some of its parameters in any order.
CovarianceMatrix covariances_in(const Model& whole, const Model& part) {
  std::map<std::string, std::size_t> place_of;
  for (std::size_t place = 0; const Parameter& parameter : parameters_of(whole)) {
    place_of[parameter.name()] = place++;
  }
  CovarianceMatrix matrix;
  std::vector<std::size_t> places;
  for (Parameter& parameter : parameters_of(part)) {
    matrix.parameters.push_back(parameter.name());
    if (part.other_responses.empty() && !parameter.is_of_classes()) {
      parameter.response = part.response;
    }
    const std::size_t own = places.emplace_back(place_of.at(parameter.name()));
    std::vector<double>& line = matrix.lower.emplace_back();
    for (const std::size_t other : places) {
      line.push_back(
          whole.covariance_matrix->lower.at(std::max(own, other)).at(std::min(own, other)));
    }
  }
  return matrix;
}

}  // namespace

std::vector<std::string> response_names(const Model& model) {
  std::vector<std::string> names{model.response};
  for (const Model& other : model.other_responses) {
    names.push_back(other.response);
  }
  return names;
}

Model response_model(const Model& model, std::size_t index) {
  if (model.other_responses.empty() && index == 0) {
    return model;
  }
  const Model& own = index == 0 ? model : model.other_responses.at(index - 1);
  Model alone = model;
  alone.other_responses.clear();
  alone.response_rows.clear();
  alone.specification = responses_of(model.specification)[index];
  alone.schema = schema_for(alone.specification, model.schema);
  alone.constraints = own.constraints;
  alone.response = own.response;
  alone.bend_terms = own.bend_terms;
  alone.shape.reset();
  for (const auto terms :
       {&Model::terms, &Model::shared_terms, &Model::random_terms, &Model::sigma_terms}) {
    alone.*terms = own.*terms;
  }
  alone.parameter_terms = own.parameter_terms;
  alone.components = own.components;
  for (std::size_t j = 0; j < model.components.size(); ++j) {
    alone.components.at(j).name = model.components[j].name;
  }
  alone.diagnostics = own.diagnostics;
  alone.diagnostics.assignments = model.diagnostics.assignments;
  std::erase_if(alone.warnings, [&own](const Message& warning) {
    return !warning.response.empty() && warning.response != own.response;
  });
  if (model.covariance_matrix) {
    alone.covariance_matrix = covariances_in(model, alone);
  }
  return alone;
}

std::size_t response_index(const Model& model, std::string_view name) {
  const std::vector<std::string> names = response_names(model);
  const auto found = name.empty() ? names.begin() : std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError(fmt::format("[[--response]] is {}, but the model has only '{}'", quote(name),
                                 fmt::join(names, "', '")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

Model with_response_first(const Model& model, std::string_view name) {
  const std::size_t first = response_index(model, name);
  if (first == 0) {
    return model;
  }
  check_model(model, "the model");
  Model bare = model;
  bare.covariance_matrix.reset();
  Model moved = response_model(bare, first);
  moved.schema = model.schema;
  moved.warnings = model.warnings;
  moved.specification.per_group = model.specification.per_group;
  for (std::size_t index = 0; index <= model.other_responses.size(); ++index) {
    if (index != first) {
      moved.other_responses.push_back(response_model(bare, index));
      moved.specification.other_responses.push_back(moved.other_responses.back().specification);
    }
  }
  if (model.covariance_matrix) {
    moved.covariance_matrix = covariances_in(model, moved);
  }
  return moved;
}

}  // namespace wmlr

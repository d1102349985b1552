#include "estimate/session/several_responses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// How many values the response of one unit can take, or infinity if predictors or repeats add to
// what it tells.
double possible_values(const Problem& response) {
  if (response.dimensions.predictors > 0 || response.totals.has_repeats() ||
      !response.offset_coefficients.isZero()) {
    return HUGE_VAL;
  }
  if (const std::size_t levels = response.family.traits.variant.levels.size(); levels > 0) {
    return static_cast<double>(levels);
  }
  return response.family.has_trials() ? std::ceil(response.mean(Outcome::kTrials) - 1e-9) + 1
                                      : HUGE_VAL;
}

}  // namespace

void check_several_responses(const Specification& specification, const FitOptions& options) {
  if (options.constraints.symmetric || options.objective == Objective::kWasserstein ||
      options.method == Method::kWmlr || options.method == Method::kWmlrPaper) {
    throw InputError(
        "[[--symmetric]], [[--method wmlr]], [[--method wmlr-paper]] and [[--objective "
        "wasserstein]] move rows along one response, so they exclude several");
  }
  const std::size_t count = specification.other_responses.size();
  for (const auto* given : {&options.start, &options.class_order}) {
    if (*given && (*given)->other_responses.size() != count) {
      throw InputError(fmt::format("[[{}]] must have {} responses, as this fit has",
                                   given == &options.start ? "--start" : "--class-order",
                                   count + 1));
    }
  }
}

void naming_response(const std::string& response, const std::function<void()>& step) {
  try {
    step();
  } catch (const InputError& error) {
    Message message = error.message();
    message.response = response;
    throw InputError(message);
  }
}

Specification specification_of_classes(const Specification& whole) {
  return {.formula = {},
          .class_formula = whole.class_formula,
          .row_weights = whole.row_weights,
          .group = whole.group,
          .group_scope = whole.group_scope,
          .group_weights = whole.group_weights,
          .sampling_weights = whole.sampling_weights,
          .rounded_to = 0};
}

FitOptions options_of_part(const Specification& whole, FitOptions options, std::size_t part) {
  if (part == 0) {
    options.constraints = {};
    options.start = options.class_order = std::nullopt;
    return options;
  }
  // One that binds no response stays, to be refused as idle.
  const std::vector<Specification> all = responses_of(whole);
  const auto passes_over = [&](bool (*binds)(const Specification&)) {
    return !binds(all[part - 1]) && std::ranges::any_of(all, binds);
  };
  Constraints& constraints = options.constraints;
  if (passes_over([](const Specification& of) { return family_of(of).traits.has_sigma; })) {
    constraints.equal_sigma = false;
    constraints.sigma.reset();
  }
  if (passes_over([](const Specification& of) { return &family_of(of) == &t_family(); })) {
    constraints.df.reset();
  }
  if (passes_over([](const Specification& of) {
        return !family_of(of).traits.shapes.empty() || !of.sigma_formula.empty();
      })) {
    constraints.equal_shape = false;
  }
  if (passes_over([](const Specification& of) { return !of.random.empty(); })) {
    constraints.random_covariance = RandomCovariance::kEach;
  }
  for (std::optional<Model>* given : {&options.start, &options.class_order}) {
    if (*given) {
      *given = response_model(**given, part - 1);
    }
  }
  return options;
}

// A table of counts can fix no more parameters than it has free cells. Three classes of four binary
// items have 14 for 15, and yet those fix only 13 (Goodman 1974).
std::size_t most_identified(std::span<const Problem> responses, std::size_t least) {
  double cells = 1;
  for (const Problem& response : responses) {
    cells *= possible_values(response);
  }
  const auto parameters = [&](std::size_t k) {
    std::size_t count = k - 1;
    for (const Problem& response : responses) {
      count += response.free_parameters(k) - (k - 1);
    }
    return count;
  };
  const auto is_identified = [&](std::size_t k) {
    return static_cast<double>(parameters(k)) < cells &&
           !(responses.size() == 4 && cells == 16 && parameters(k) == 14);
  };
  std::size_t most = 1;
  while (most < kMaxComponents && is_identified(most + 1)) {
    ++most;
  }
  if (most < least) {
    throw InputError(fmt::format(
        "{} classes cannot be identified: these {} responses have only {} patterns, too few to fix "
        "{} parameters; add responses or predictors, or use [[-k {}]]",
        least, responses.size(), cells, parameters(least), most));
  }
  return most;
}

}  // namespace wmlr

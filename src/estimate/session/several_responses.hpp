// What a session must decide of a model with several responses, beyond what it does of each alone.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "estimate/optimize/problem.hpp"
#include "wmlr/data.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

// Throws InputError if an option has no meaning for several responses.
void check_several_responses(const Specification& specification, const FitOptions& options);

// Runs the step, and says in any InputError which response it is about.
void naming_response(const std::string& response, const std::function<void()>& step);

// The part of the classes has the rows' roles, and a response that is exactly 0.
Specification specification_of_classes(const Specification& whole);

// A constraint binds the responses that have what it constrains. Part 0 is of the classes.
FitOptions options_of_part(const Specification& whole, FitOptions options, std::size_t part);

// The most classes that the responses can tell apart. Throws InputError if that is under `least`.
std::size_t most_identified(std::span<const Problem> responses, std::size_t least);

}  // namespace wmlr

// The only way from the rows of a private fit to its solver, and so all that its guarantee rests
// on.
//
// Each person's part in a query is cut to a length of 1 and rounded toward 0, in steps of 2⁻²⁰. The
// parts are added as whole numbers, so no rounding depends on anyone else. The sum then gets the
// noise that budget.hpp asks for the query's cost.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/privacy/bounded_rows.hpp"
#include "engine/privacy/parts.hpp"

namespace wmlr::privacy {

inline constexpr double kStepsInPart = 1 << 20U;

struct PrivateRequest {
  Frame frame;
  std::vector<PrivateQuery> queries = {};

  double rho() const;
  std::size_t reply_size(const PublicTerms& terms) const;
};

// Adds to each number an exact draw from the discrete Gaussian of this scale. The library has none.
using Sampler = std::function<void(std::span<std::int64_t>, double scale)>;

// Empty, unless a front end has set it as it starts.
Sampler& system_sampler();

// The queries' sums, end to end, in steps. If the answers of several sites will be seen only as a
// total, each adds its share of the noise's variance. They are over all the people, unless `among`
// lists some.
std::vector<double> noisy_sums(const PublicTerms& terms, const BoundedRows& rows,
                               const PrivateRequest& request, const Sampler& sampler,
                               std::size_t sharing_sites, std::size_t threads,
                               const std::vector<std::size_t>* among = nullptr);

// The standard deviation of a query's noise, in parts.
double noise_of(double rho);

// As JSON. Reading throws InputError unless the text is sound, and a request suits the terms.
std::string to_text(const PublicFacts& facts);
std::string to_text(const PrivateRequest& request);
PublicFacts facts_from(std::string_view text);
PrivateRequest request_from(std::string_view text, const PublicTerms& terms);

}  // namespace wmlr::privacy

#include "engine/privacy/clipped_sums.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/parallel.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PublicFacts, bounds, levels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, centre, scale, turn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateClass, line, log_sigma, log_weight)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateQuery, sum, rho, mixtures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateRequest, frame, queries)

namespace {

// It covers the rounding of a part's length, and of the scale of the noise.
constexpr double kLongestPart = 1 - 1e-9;

// Within these costs the noise fits in 53 bits. It is also so many steps wide that the sites'
// shares add to a discrete Gaussian, to far beyond a double's precision (Kairouz, Liu and Steinke
// 2021).
constexpr double kLeastCost = 1e-15;
constexpr double kMostCost = 1e3;

constexpr std::size_t kMostPrivateSums = std::size_t{1} << 20U;
constexpr std::size_t kMostOfAList = 64;
constexpr std::size_t kPeopleInTask = 512;

constexpr const char* kMalformedPrivateText = "the message is malformed";

template <typename Value>
Value parsed(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Value>();
  } catch (const nlohmann::json::exception&) {
    throw InputError(kMalformedPrivateText);
  }
}

bool has_its_mixtures(const PrivateQuery& query) {
  const std::size_t count = query.mixtures.size();
  switch (query.sum) {
    case Sum::kPeople:
    case Sum::kSpreads:
    case Sum::kProducts:
      return count == 0;
    case Sum::kScores:
    case Sum::kProbes:
    case Sum::kStatistics:
      return count == 1;
    case Sum::kCritic:
      return count == 2 && query.mixtures[0].size() == query.mixtures[1].size();
    case Sum::kContests:
      return count > 1 && count <= kMostOfAList;
  }
  return false;
}

bool is_sound(const PrivateQuery& query, std::size_t terms) {
  const auto is_mixture = [terms](const Mixture& mixture) {
    return !mixture.empty() && mixture.size() <= kMostOfAList &&
           std::ranges::all_of(mixture,
                               [terms](const PrivateClass& of) { return of.line.size() == terms; });
  };
  return query.rho >= kLeastCost && query.rho <= kMostCost && has_its_mixtures(query) &&
         std::ranges::all_of(query.mixtures, is_mixture);
}

// An error for some person's values would tell of them, so that person adds nothing.
void add_part(Person& person, const PrivateQuery& query, std::span<double> part,
              std::int64_t* sums) {
  try {
    person.write_part(query, part);
  } catch (const std::exception&) {
    return;
  }
  cut_to_length(part, kLongestPart);
  for (const double entry : part) {
    *sums++ += static_cast<std::int64_t>(entry * kStepsInPart);
  }
}

}  // namespace

double PrivateRequest::rho() const {
  double total = 0;
  for (const PrivateQuery& query : queries) {
    total += query.rho;
  }
  return total;
}

std::size_t PrivateRequest::reply_size(const PublicTerms& terms) const {
  std::size_t size = 0;
  for (const PrivateQuery& query : queries) {
    size += part_size(query, terms);
  }
  return size;
}

Sampler& system_sampler() {
  static Sampler sampler;
  return sampler;
}

double noise_of(double rho) { return 1 / std::sqrt(2 * rho); }

std::vector<double> noisy_sums(const PublicTerms& terms, const BoundedRows& rows,
                               const PrivateRequest& request, const Sampler& sampler,
                               std::size_t sharing_sites, std::size_t threads,
                               const std::vector<std::size_t>* among) {
  std::vector<std::size_t> starts{0};
  for (const PrivateQuery& query : request.queries) {
    starts.push_back(starts.back() + part_size(query, terms));
  }
  std::vector of_worker(thread_count(threads), std::vector<std::int64_t>(starts.back()));
  const std::size_t people = among != nullptr ? among->size() : rows.people();
  const std::size_t tasks = (people + kPeopleInTask - 1) / kPeopleInTask;
  parallel_for(tasks, threads, [&](std::size_t task, std::size_t worker) {
    Person person(terms);
    std::vector<double> part;
    const std::size_t end = std::min(people, (task + 1) * kPeopleInTask);
    for (std::size_t index = task * kPeopleInTask; index < end; ++index) {
      person.take(rows.of_person(among != nullptr ? (*among)[index] : index), request.frame);
      for (std::size_t q = 0; q < request.queries.size(); ++q) {
        part.resize(starts[q + 1] - starts[q]);
        add_part(person, request.queries[q], part, &of_worker[worker][starts[q]]);
      }
    }
  });
  std::vector<std::int64_t> sums(starts.back());
  for (const std::vector<std::int64_t>& own : of_worker) {
    std::ranges::transform(sums, own, sums.begin(), std::plus());
  }
  for (std::size_t q = 0; q < request.queries.size(); ++q) {
    sampler(std::span(sums).subspan(starts[q], starts[q + 1] - starts[q]),
            kStepsInPart * noise_of(request.queries[q].rho * static_cast<double>(sharing_sites)));
  }
  std::vector<double> answer(sums.size());
  std::ranges::transform(sums, answer.begin(),
                         [](std::int64_t sum) { return static_cast<double>(sum); });
  return answer;
}

std::string to_text(const PublicFacts& facts) {
  return nlohmann::json(facts).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}
std::string to_text(const PrivateRequest& request) { return nlohmann::json(request).dump(); }
PublicFacts facts_from(std::string_view text) { return parsed<PublicFacts>(text); }

PrivateRequest request_from(std::string_view text, const PublicTerms& terms) {
  auto request = parsed<PrivateRequest>(text);
  const auto& [centre, scale, turn] = request.frame;
  const std::size_t p = terms.row_layout.terms;
  if (centre.size() != terms.row_layout.size() || scale.size() != centre.size() ||
      !(turn.empty() || turn.size() == p * p) || request.queries.size() > kMostOfAList ||
      !std::ranges::all_of(request.queries, [p](const auto& of) { return is_sound(of, p); }) ||
      request.reply_size(terms) > kMostPrivateSums) {
    throw InputError(kMalformedPrivateText);
  }
  return request;
}

}  // namespace wmlr::privacy

#include "engine/sites/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Rises whenever a query's meaning or layout changes.
constexpr std::size_t kProtocolVersion = 4;
constexpr std::size_t kLargestCount = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t kMostColumns = 100'000;  // Keeps every size far from overflow.

class RequestReader {
 public:
  explicit RequestReader(std::span<const double> numbers) : rest_(numbers) {}

  static void require(bool sound) {
    if (!sound) {
      throw InputError("the request is malformed");
    }
  }

  double number() {
    require(!rest_.empty() && std::isfinite(rest_.front()));
    const double value = rest_.front();
    rest_ = rest_.subspan(1);
    return value;
  }

  std::size_t count(std::size_t most) {
    const double value = number();
    require(value >= 0 && value <= static_cast<double>(most) && value == std::floor(value));
    return static_cast<std::size_t>(value);
  }

  // A flag, and a number that counts only if the flag is set.
  std::optional<double> optional() {
    const bool present = count(1) == 1;
    const double value = number();
    return present ? std::optional(value) : std::nullopt;
  }

  std::vector<double> list() {
    std::vector<double> values(count(rest_.size()));
    std::generate(values.begin(), values.end(), [this] { return number(); });
    return values;
  }

  bool done() const { return rest_.empty(); }

 private:
  std::span<const double> rest_;
};

Dimensions read_dimensions(RequestReader& reader) {
  Dimensions dimensions;
  dimensions.predictors = reader.count(kMostColumns);
  dimensions.covariates = reader.count(kMostColumns);
  dimensions.effects = reader.count(kMostColumns);
  dimensions.extras = reader.count(kMostColumns);
  dimensions.parameter_terms = reader.count(kMostColumns);
  return dimensions;
}

Query read_query(RequestReader& reader) {
  Query query;
  query.kind = static_cast<QueryKind>(reader.count(static_cast<std::size_t>(QueryKind::kLast)));
  query.k = reader.count(kLargestCount);
  query.mirrored = reader.count(1) == 1;
  query.fraction = reader.number();
  query.effects = reader.count(GroupEffects::kMost);
  query.labelled = reader.count(1) == 1;
  query.point_mass = reader.optional();
  query.slopes.resize(reader.count(kMostColumns));
  std::ranges::generate(query.slopes, [&reader] { return reader.count(kMostFormulas); });
  query.measurement = {reader.number(), reader.optional().value_or(-HUGE_VAL),
                       reader.optional().value_or(HUGE_VAL)};
  query.quadrature = static_cast<Quadrature>(reader.count(1));
  query.effect_unit = reader.number();
  const Family& named = *families()[reader.count(families().size() - 1)];
  query.law = &variant_of(named, {.zero_inflated = reader.count(1) == 1,
                                  .censored = reader.count(1) == 1,
                                  .levels = reader.list(),
                                  .serial = reader.count(1) == 1,
                                  .scale = {reader.number(), reader.number()}});
  query.indices = reader.list();
  query.log_priors = reader.list();
  query.parameters = reader.list();
  query.settings = reader.list();
  return query;
}

}  // namespace

std::size_t Request::reply_size() const {
  std::size_t size = 0;
  for (const Query& query : queries) {
    size += wmlr::reply_size(query, dimensions);
  }
  return size;
}

std::vector<double> encode(const Request& request) {
  std::vector<double> numbers;
  const auto put = [&numbers](auto... values) {
    (numbers.push_back(static_cast<double>(values)), ...);
  };
  const auto put_list = [&](const std::vector<double>& list) {
    put(list.size());
    numbers.insert(numbers.end(), list.begin(), list.end());
  };
  const auto put_dimensions = [&](const Dimensions& of) {
    put(of.predictors, of.covariates, of.effects, of.extras, of.parameter_terms);
  };
  put(kProtocolVersion);
  put_dimensions(request.dimensions);
  put(request.salt);
  put_list(request.centre);
  const auto put_query = [&](const Query& query) {
    put(static_cast<int>(query.kind), query.k, query.mirrored, query.fraction);
    put(query.effects, query.labelled, query.point_mass.has_value(), query.point_mass.value_or(0));
    const auto& [step, lower, upper] = query.measurement;
    put(query.slopes.size());
    std::ranges::for_each(query.slopes, put);
    put(step, std::isfinite(lower), std::isfinite(lower) ? lower : 0, std::isfinite(upper),
        std::isfinite(upper) ? upper : 0);
    put(static_cast<int>(query.quadrature), query.effect_unit);
    const FamilyVariant& variant = query.family().traits.variant;
    put(number_of(query.family()), variant.zero_inflated, variant.censored);
    put_list(variant.levels);
    put(variant.serial, variant.scale.low, variant.scale.high);
    put_list(query.indices);
    put_list(query.log_priors);
    put_list(query.parameters);
    put_list(query.settings);
  };
  for (const Query& query : request.queries) {
    put_query(query);
    put(query.parts.size());
    for (const Query& part : query.parts) {
      put_query(part);
      put_dimensions(part.columns.dimensions);
      put(part.columns.first);
    }
  }
  return numbers;
}

Request decode_request(std::span<const double> numbers) {
  RequestReader reader(numbers);
  const std::size_t version = reader.count(kLargestCount);
  if (version != kProtocolVersion) {
    throw InputError(fmt::format(
        "the request is of protocol version {} and this site speaks {}: run one release everywhere",
        version, kProtocolVersion));
  }
  Request request;
  request.dimensions = read_dimensions(reader);
  request.salt = static_cast<std::uint32_t>(reader.count(kLargestCount));
  request.centre = reader.list();
  RequestReader::require(request.centre.size() == request.dimensions.columns());
  std::size_t size = 0;
  while (!reader.done()) {
    Query& query = request.queries.emplace_back(read_query(reader));
    for (std::size_t parts = reader.count(kMostColumns); parts > 0; --parts) {
      query.parts.push_back(read_query(reader));
      query.parts.back().columns = {read_dimensions(reader), reader.count(kLargestCount)};
    }
    RequestReader::require(well_formed(query, request.dimensions));
    size += reply_size(query, request.dimensions);
    if (size > kMaxReplySize) {
      throw InputError(fmt::format("the request asks for over {} numbers", kMaxReplySize));
    }
  }
  return request;
}

}  // namespace wmlr

#include "federation/wire.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "model/fields.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

void list_fields(MaybeConst<VariableDescription> auto& variable, auto& field) {
  field("name", variable.name);
  field("categorical", variable.categorical);
  field("levels", variable.levels);
  field("level_rows", variable.level_rows);
}

void list_fields(MaybeConst<Description> auto& description, auto& field) {
  field("site", description.site);
  field("dot_columns", description.dot_columns);
  field("variables", description.variables);
  field("group_labels", description.group_labels);
  field("rows", description.rows);
  field("rows_dropped", description.rows_dropped);
  field("missing", description.missing);
  field("warnings", description.warnings);
}

namespace {

using WireJson = nlohmann::ordered_json;

// Counts of this size add up over any number of sites without overflow.
constexpr std::uint64_t kLargestWireCount = std::uint64_t{1} << 40U;

template <typename Value>
concept WireScalar = std::is_integral_v<Value> || std::is_same_v<Value, std::string>;

void require_on_wire(bool sound) {
  if (!sound) {
    throw InputError("the message is malformed");
  }
}

template <typename Value>
void write_wire(const Value& value, WireJson& json) {
  if constexpr (WireScalar<Value>) {
    json = value;
  } else if constexpr (std::is_enum_v<Value>) {
    json = names_of(value).name(value);
  } else if constexpr (requires { value.size(); }) {
    json = WireJson::array();
    for (const auto& item : value) {
      write_wire(item, json.emplace_back());
    }
  } else {
    auto field = [&json](const char* key, const auto& member) { write_wire(member, json[key]); };
    list_fields(value, field);
  }
}

template <typename Value>
void read_wire(const nlohmann::json& json, Value& value) {
  if constexpr (std::is_same_v<Value, std::size_t>) {
    require_on_wire(json.is_number_unsigned() && json.get<std::uint64_t>() <= kLargestWireCount);
    json.get_to(value);
  } else if constexpr (WireScalar<Value>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<Value>) {
    value = names_of(value).parse(json.get<std::string>());
  } else if constexpr (requires { value.size(); }) {
    require_on_wire(json.is_array());
    for (const auto& item : json) {
      read_wire(item, value.emplace_back());
    }
  } else {
    auto field = [&json](const char* key, auto& member) { read_wire(json.at(key), member); };
    list_fields(value, field);
  }
}

}  // namespace

template <typename Value>
std::string to_wire(const Value& value) {
  WireJson json;
  write_wire(value, json);
  // A file's name need not be UTF-8.
  return json.dump(-1, ' ', false, WireJson::error_handler_t::replace);
}

template <typename Value>
Value from_wire(std::string_view text) {
  Value value;
  try {
    read_wire(nlohmann::json::parse(text), value);
  } catch (const nlohmann::json::exception&) {
    require_on_wire(false);
  }
  return value;
}

template std::string to_wire(const Specification&);
template std::string to_wire(const Schema&);
template std::string to_wire(const Description&);
template Specification from_wire(std::string_view);
template Schema from_wire(std::string_view);
template Description from_wire(std::string_view);

static_assert(std::endian::native == std::endian::little);

std::string pack_numbers(std::span<const double> numbers) {
  std::string bytes(numbers.size_bytes(), '\0');
  std::ranges::copy(std::as_bytes(numbers), std::as_writable_bytes(std::span(bytes)).begin());
  return bytes;
}

std::vector<double> unpack_numbers(std::string_view bytes) {
  require_on_wire(bytes.size() % sizeof(double) == 0);
  std::vector<double> numbers(bytes.size() / sizeof(double));
  std::ranges::copy(std::as_bytes(std::span(bytes)),
                    std::as_writable_bytes(std::span(numbers)).begin());
  return numbers;
}

}  // namespace wmlr

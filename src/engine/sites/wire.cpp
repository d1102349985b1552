#include "engine/sites/wire.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "model/file/json.hpp"
#include "wmlr/error.hpp"

namespace wmlr {

void list_fields(MaybeConst<VariableDescription> auto& variable, auto& field) {
  field("name", variable.name);
  field("categorical", variable.categorical);
  field("levels", variable.levels);
  field("level_rows", variable.level_rows);
  field.informative("order", variable.order);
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
  field("date_columns", description.date_columns);
}

namespace {

// Sites need the column of known classes, which a model file does not keep.
struct AskedSpecification : Specification {};

void list_fields(MaybeConst<AskedSpecification> auto& asked, auto& field) {
  constexpr bool kConst = std::is_const_v<std::remove_reference_t<decltype(asked)>>;
  list_fields(static_cast<std::conditional_t<kConst, const Specification, Specification>&>(asked),
              field);
  field.changes_model("start_classes", asked.start_classes);
}

template <typename Value>
using OnWire = std::conditional_t<std::is_same_v<Value, Specification>, AskedSpecification, Value>;

// Counts of this size add up over any number of sites without overflow.
constexpr std::uint64_t kLargestWireCount = std::uint64_t{1} << 40U;

void require_on_wire(bool sound) {
  if (!sound) {
    throw InputError("the message is malformed");
  }
}

}  // namespace

template <typename Value>
std::string to_wire(const Value& value) {
  // A file's name need not be UTF-8.
  return json::Writer::encode(OnWire<Value>{value})
      .dump(-1, ' ', false, json::Written::error_handler_t::replace);
}

template <typename Value>
Value from_wire(std::string_view text) {
  OnWire<Value> value;
  json::Reading reading{kLargestWireCount};
  try {
    json::Reader(nlohmann::json::parse(text, nullptr, false), reading).read(value);
  } catch (const InputError&) {
    require_on_wire(false);
  }
  // A site must not sum for another model than the one that was asked of it.
  if (!reading.unknown.empty() && !std::is_same_v<Value, Description>) {
    throw InputError("the message has a key that this release of wmlr does not know");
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

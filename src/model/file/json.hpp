// Structs to JSON and back, for model files and for messages between processes.
// A struct takes part through list_fields(); model/file/fields.hpp explains its three kinds of key.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "model/file/fields.hpp"
#include "wmlr/error.hpp"

namespace wmlr::json {

using Written = nlohmann::ordered_json;

// The library prints enough digits to read each double back, and null for one that is not finite.
class Writer {
 public:
  void operator()(const char* key, const auto& value) { object_[key] = encode(value); }
  void informative(const char* key, const auto& value) { (*this)(key, value); }

  template <typename Value>
  void changes_model(const char* key, const Value& value,
                     const std::type_identity_t<Value>& absent = {}) {
    if (encode(value) != encode(absent)) {
      (*this)(key, value);
    }
  }

  template <typename Value>
  static Written encode(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return names_of(value).name(value);
    } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
      return value;
    } else {
      Writer members;
      list_fields(value, members);
      return std::move(members.object_);
    }
  }

  template <typename Value>
  static Written encode(const std::vector<Value>& values) {
    Written array = Written::array();
    for (const Value& value : values) {
      array.push_back(encode(value));
    }
    return array;
  }

  template <typename Value>
  static Written encode(const std::optional<Value>& value) {
    return value ? encode(*value) : Written();
  }

  template <typename Value>
  static Written encode(const std::map<std::string, Value>& values) {
    Written object = Written::object();
    for (const auto& [key, value] : values) {
      object[key] = encode(value);
    }
    return object;
  }

  static Written encode(const RepeatedErrors& repeated) { return encode(repeated.errors); }

 private:
  Written object_ = Written::object();
};

struct Reading {
  std::size_t largest_count = std::numeric_limits<std::size_t>::max();
  std::set<std::string> unknown = {};  // The keys, at any depth, that no struct asked for.
};

// One value of a document. It knows its place, so that an InputError can name it.
class Reader {
 public:
  Reader(const nlohmann::json& json, Reading& reading) : json_(json), reading_(reading) {}

  void operator()(const char* key, auto&& value) {
    if (!read_member(key, value)) {
      throw InputError(fmt::format("{} is missing", path_to(key)));
    }
  }

  void informative(const char* key, auto&& value) { read_member(key, value); }

  template <typename Value>
  void changes_model(const char* key, Value& value,
                     const std::type_identity_t<Value>& absent = {}) {
    if (!read_member(key, value)) {
      value = absent;
    }
  }

  template <typename Value>
  void read(Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      std::string name;
      read(name);
      value = names_of(value).parse(name);
    } else {
      require(json_.is_object(), "an object");
      require(depth_ < kDeepest, "less deeply nested");
      list_fields(value, *this);
      for (const auto& member : json_.items()) {
        if (std::ranges::count(asked_, member.key()) == 0) {
          reading_.unknown.insert(member.key());
        }
      }
    }
  }

 private:
  // A member has a key, and an element of a list an index.
  Reader(const nlohmann::json& json, const Reader& parent, const char* key, std::size_t index = 0)
      : json_(json), reading_(parent.reading_), parent_(&parent), key_(key), index_(index) {}

  std::string path() const {
    if (parent_ == nullptr) {
      return {};
    }
    return key_ != nullptr ? parent_->path_to(key_)
                           : fmt::format("{}[{}]", parent_->path(), index_);
  }

  std::string path_to(const char* key) const {
    return parent_ == nullptr ? key : path() + "." + key;
  }

  void require(bool holds, std::string_view what) const {
    if (!holds) {
      throw InputError(fmt::format("{} must be {}", path(), what));
    }
  }

  bool read_member(const char* key, auto& value) {
    asked_.emplace_back(key);
    const auto found = json_.find(key);
    if (found != json_.end()) {
      Reader(*found, *this, key).read(value);
    }
    return found != json_.end();
  }

  void read(bool& value) {
    require(json_.is_boolean(), "true or false");
    json_.get_to(value);
  }

  void read(std::size_t& value) {
    require(json_.is_number_unsigned() && json_.get_to(value) <= reading_.largest_count,
            "a whole number, 0 or more");
  }

  // check_model() refuses NaN wherever a prediction would depend on it.
  void read(double& value) {
    require(json_.is_number() || json_.is_null(), "a number");
    value = json_.is_null() ? std::numeric_limits<double>::quiet_NaN() : json_.get<double>();
  }

  void read(std::string& value) {
    require(json_.is_string(), "text");
    json_.get_to(value);
  }

  template <typename Value>
  void read(std::optional<Value>& value) {
    if (!json_.is_null()) {
      read(value.emplace());
    }
  }

  template <typename Value>
  void read(std::vector<Value>& values) {
    require(json_.is_array(), "a list");
    for (const nlohmann::json& element : json_) {
      Reader place(element, *this, nullptr, values.size());
      place.read(values.emplace_back());
    }
  }

  template <typename Value>
  void read(std::map<std::string, Value>& values) {
    require(json_.is_object(), "an object");
    for (const auto& member : json_.items()) {
      read_member(member.key().c_str(), values[member.key()]);
    }
  }

  void read(Message& message) {
    if (json_.is_string()) {
      message = json_.get<std::string>();
    } else {
      read<Message>(message);
    }
  }

  void read(RepeatedErrors& repeated) {
    std::optional<std::vector<double>> found;
    read(found);
    const auto& expected = repeated.errors;
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    require(found && expected ? std::ranges::equal(*found, *expected, same) : !found && !expected,
            "equal to the values under uncertainty");
  }

  const nlohmann::json& json_;
  Reading& reading_;
  const Reader* parent_ = nullptr;
  const char* key_ = nullptr;
  std::size_t index_ = 0;

  // A model may hold others, and a damaged file could nest them until the stack overflows.
  static constexpr std::size_t kDeepest = 16;
  std::size_t depth_ = parent_ == nullptr ? 0 : parent_->depth_ + 1;
  std::vector<std::string_view> asked_;
};

}  // namespace wmlr::json

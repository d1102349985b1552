#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <system_error>

#include "base/atomic_file.hpp"
#include "model/file/check.hpp"
#include "model/file/json.hpp"
#include "wmlr/error.hpp"
#include "wmlr/model.hpp"

namespace wmlr {
namespace {

using Json = nlohmann::json;

// A release raises it if it adds a key that changes the model. Every earlier version must open.
constexpr std::size_t kFormatVersion = 3;

constexpr std::size_t kMaxModelBytes = 256U << 20U;
constexpr int kMaxModelDepth = 32;
constexpr std::size_t kShortText = 1U << 20U;

bool opens_object(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");  // Or a byte-order mark.
  return first != std::string_view::npos && text[first] == '{';
}

// The parser has no limit of its own, and takes many times the text's size in memory. So it gets a
// long text only if that is an object with a version. Of a short one it gives the better account.
void check_outline(std::string_view text) {
  bool has_version = false;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quoted) {
      at += c == '\\' ? 1 : 0;
      quoted = c != '"';
    } else if (c == '"') {
      quoted = true;
      has_version |= depth == 1 && text.substr(at).starts_with("\"format_version\"");
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kMaxModelDepth) {
      throw InputError(fmt::format("it nests deeper than {} levels", kMaxModelDepth));
    }
  }
  if (text.size() > kShortText && !(opens_object(text) && has_version)) {
    throw InputError("it is not a JSON object with a format_version");
  }
}

Json parse_model_text(std::string_view text) {
  if (text.size() > kMaxModelBytes) {
    throw InputError(fmt::format("it is larger than {} MiB", kMaxModelBytes >> 20U));
  }
  check_outline(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte);
    throw InputError(error.byte > text.size()
                         ? "it ends too early"
                         : fmt::format("line {} is not JSON",
                                       1 + std::count(before.begin(), before.end() - 1, '\n')));
  } catch (const Json::out_of_range&) {
    throw InputError("it holds a number too large to be finite");
  }
}

// A component without a scale has a sigma of 0, which its file leaves out.
void drop_unused_sigmas(json::Written& file) {
  if (file.contains("other_responses")) {
    for (json::Written& other : file["other_responses"]) {
      drop_unused_sigmas(other);
    }
  }
  for (json::Written& component : file["components"]) {
    if (component["sigma"] == 0) {
      component.erase("sigma");
      if (json::Written& uncertainty = component["uncertainty"]; uncertainty.is_object()) {
        uncertainty.erase("sigma");
      }
    }
  }
}

// check_model() refuses the 0 where a sigma is needed.
void restore_unused_sigmas(Json& file) {
  if (!file.contains("components")) {
    return;
  }
  if (file.contains("other_responses")) {
    for (Json& other : file["other_responses"]) {
      restore_unused_sigmas(other);
    }
  }
  for (Json& component : file["components"]) {
    if (component.is_object() && component.emplace("sigma", 0).second &&
        component.contains("uncertainty") && component["uncertainty"].is_object()) {
      component["uncertainty"]["sigma"] = {{"std_error", 0}, {"lower", 0}, {"upper", 0}};
    }
  }
}

// Calls visit(object, key) for each list that has one entry per term, and that other programs read.
void for_each_list_of_terms(auto& file, const auto& visit) {
  visit(file, "terms");
  for (auto& component : file["components"]) {
    visit(component, "coefficients");
    visit(component, "std_errors");
    if (component.contains("uncertainty")) {
      visit(component["uncertainty"], "coefficients");
    }
  }
}

// In the file, `terms` and `coefficients` are those of the formula, whatever shape was added to it.
void set_bends_apart(json::Written& file, const Model& model) {
  for (std::size_t index = 0; index < model.other_responses.size(); ++index) {
    set_bends_apart(file["other_responses"][index], model.other_responses[index]);
  }
  const std::size_t bends = model.bend_terms;
  if (bends == 0) {
    return;
  }
  for_each_list_of_terms(file, [bends](json::Written& object, const std::string& key) {
    if (object.contains(key) && object[key].is_array()) {
      json::Written& all = object[key];
      const auto first = all.end() - static_cast<std::ptrdiff_t>(std::min(bends, all.size()));
      json::Written last(first, all.end());
      all.erase(first, all.end());
      object["bend_" + key] = std::move(last);
    }
  });
}

void join_bends(Json& file) {
  if (file.contains("other_responses")) {
    std::ranges::for_each(file["other_responses"], join_bends);
  }
  if (!file.contains("bend_terms")) {
    return;
  }
  for_each_list_of_terms(file, [](Json& object, const std::string& key) {
    if (object.contains(key) && object[key].is_array() && object.contains("bend_" + key)) {
      std::ranges::copy(object["bend_" + key], std::back_inserter(object[key]));
    }
  });
}

void count_bends(const Json& file, Model& model) {
  model.bend_terms = file.contains("bend_terms") ? file["bend_terms"].size() : 0;
  for (std::size_t index = 0; index < model.other_responses.size(); ++index) {
    count_bends(file["other_responses"][index], model.other_responses[index]);
  }
}

}  // namespace

std::string_view to_string(Method method) { return kMethodNames.name(method); }
Method parse_method(std::string_view name) { return kMethodNames.parse(name); }

std::string_view to_string(Covariance covariance) { return kCovarianceNames.name(covariance); }
Covariance parse_covariance(std::string_view name) { return kCovarianceNames.parse(name); }

Model model_from_json(std::string_view text, std::string_view origin) {
  Model model;
  std::size_t version = 0;
  try {
    Json file = parse_model_text(text);
    if (!file.is_object()) {
      throw InputError("it is not a JSON object");
    }
    restore_unused_sigmas(file);
    join_bends(file);
    json::Reading reading;
    json::Reader root(file, reading);
    root("format_version", version);
    if (version == 0) {
      throw InputError("format_version must be 1 or more");
    }
    if (version <= kFormatVersion) {
      root.read(model);
      count_bends(file, model);
    }
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} is damaged, or is not a model file: {}", origin, error.marked()));
  }
  if (version > kFormatVersion) {
    throw InputError(fmt::format(
        "{} is from a newer release of wmlr: its format_version is {}, and this release reads up "
        "to {}",
        origin, version, kFormatVersion));
  }
  check_model(model, origin);
  return model;
}

std::string to_json(const Model& model) {
  try {
    json::Written file{{"format_version", kFormatVersion}};
    file.update(json::Writer::encode(model));
    drop_unused_sigmas(file);
    set_bends_apart(file, model);
    return file.dump(2) + '\n';
  } catch (const Json::type_error&) {
    throw InputError("the model has a name or level that is not UTF-8 text, so it cannot be saved");
  }
}

void save_model(const Model& model, const std::string& path) {
  check_model(model, fmt::format("the model for {}", path));
  write_file(path, to_json(model));
}

Model load_model(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1U << 16U> block{};
  std::error_code no_size;
  if (const std::uintmax_t size = std::filesystem::file_size(path, no_size); !no_size) {
    text.reserve(std::min<std::uintmax_t>(size, kMaxModelBytes + block.size()));
  }
  while (file && text.size() <= (opens_object(text) ? kMaxModelBytes : kShortText)) {
    file.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file && !file.eof()) {
    throw InputError(
        fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  }
  return model_from_json(text, path);
}

}  // namespace wmlr

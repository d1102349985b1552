// The version of a model file, and what a reader may ignore. docs/model-file.md gives the rules.
#pragma once

#include <array>

#include "model/file/json.hpp"

namespace wmlr::json {

// A new key does not raise it; only a new meaning of an old key does. Earlier versions must open.
inline constexpr std::size_t kNewestVersion = 2;

// These change the model, whether or not a file lists them under essential_keys.
inline constexpr std::array kReservedKeys{"family",
                                          "link",
                                          "df",
                                          "theta",
                                          "offset",
                                          "trials",
                                          "point_mass",
                                          "random",
                                          "random_covariance",
                                          "group_weights",
                                          "sampling_weights",
                                          "objective"};

// A sound file that this release would misread.
class TooNew : public InputError {
 public:
  using InputError::InputError;
};

// `changing` holds any keys of version 1 whose values its readers would not understand.
Written versioned(const auto& value, Keys changing = {}) {
  const Written fields = Writer(changing).encode(value);
  Written file{{"format_version", changing.empty() ? 1 : kNewestVersion}};
  if (!changing.empty()) {
    file["essential_keys"] = changing;
  }
  file.update(fields);
  return file;
}

void read_versioned(const nlohmann::json& file, auto& value) {
  Reading reading;
  Reader root(file, reading);
  std::size_t version = 0;
  root("format_version", version);
  if (version == 0) {
    throw InputError("format_version must be 1 or more");
  }
  if (version > kNewestVersion) {
    throw TooNew(fmt::format("its format_version is {}, and this release reads up to {}", version,
                             kNewestVersion));
  }
  std::vector<std::string> essential(kReservedKeys.begin(), kReservedKeys.end());
  root.informative("essential_keys", essential);
  root.read(value);
  for (const std::string& key : essential) {
    if (reading.unknown.contains(key)) {
      throw TooNew(
          fmt::format("its key '{}' changes the model, and this release does not know it", key));
    }
  }
}

}  // namespace wmlr::json

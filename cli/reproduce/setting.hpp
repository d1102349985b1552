// What is run, and on what data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace wmlr::reproduce {

// The pair ±β with ‖β‖ = snr, x ~ N(0, I) and σ = 1.
struct Setting {
  std::size_t n = 0;
  std::size_t d = 0;
  double snr = 1;
  std::size_t sites = 1;  // If several, they divide n and each has one sign.
};

enum class Algorithm : std::uint8_t {
  kPublishedWmlr,
  kPublishedEm,
  kPublishedGem,
  kPublishedFederatedEm,
  kOurWmlr,
  kOurEm,
  kOurGem,
};

constexpr bool is_published(Algorithm algorithm) { return algorithm < Algorithm::kOurWmlr; }

constexpr std::string_view name_of(Algorithm algorithm) {
  constexpr std::array kNames{"published WMLR", "published EM", "published GEM", "published F-EM",
                              "our WMLR",       "our EM",       "our GEM"};
  return kNames.at(static_cast<std::size_t>(algorithm));
}

struct Entry {
  Algorithm algorithm = Algorithm::kPublishedWmlr;
  double step = 0;  // λ for the published WMLR, α for GEM and F-EM, and otherwise 0.
};

// The steps that are run whatever the sweep chooses.
inline constexpr Entry kFixedWmlr{Algorithm::kPublishedWmlr, 0.41};
inline constexpr Entry kFixedGem{Algorithm::kPublishedGem, 2.78};

struct Effort {
  std::size_t data_sets = 1;
  std::size_t rounds = 200;
  bool small_sweeps = true;  // On a quarter of the rows and of the predictors.
  std::uint64_t seed = 1;
  std::size_t threads = 0;
  std::function<void()> poll = {};  // Called often.
};

}  // namespace wmlr::reproduce

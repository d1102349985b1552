// Subjects with several visits each, whose rows depend on each other in every way that a model may
// allow for. They are drawn without the library's families.
#pragma once

#include <array>
#include <cmath>
#include <utility>

#include "common/family_cases.hpp"

namespace wmlr::trial {

// Five visits at uneven times t, which are not in order. The classes have the lines 1 + t/2 and
// 4 − t/2. Subjects vary around them by 0.6 in level and, for a response whose name ends in
// "_sloped", by 0.3 in slope.
inline Frame visits_frame(std::size_t subjects, std::size_t classes = 1, std::uint64_t seed = 1) {
  Frame frame;
  Random random(seed);
  for (std::size_t subject = 0; subject < subjects; ++subject) {
    const bool first = subject % classes == 0;
    const double level = 0.6 * random.normal();
    const double slope = 0.3 * random.normal();
    std::array<double, 5> times{};
    std::array<double, 5> lasting{};  // Its correlation is exp(−1.5 d).
    for (std::size_t visit = 0; visit < times.size(); ++visit) {
      const double gap = 0.1 + random.uniform();
      const double kept = visit == 0 ? 0 : std::exp(-1.5 * gap);
      times[visit] = (visit == 0 ? -2 : times[visit - 1]) + gap;
      lasting[visit] = (visit == 0 ? 0 : kept * lasting[visit - 1]) +
                       std::sqrt(1 - kept * kept) * random.normal();
    }
    for (const std::size_t visit : {2, 0, 1, 4, 3}) {
      const double t = times[visit];
      const double eta = (first ? 1 + t / 2 : 4 - t / 2) + level;
      const double noise = random.normal();
      const double rate = -std::log(random.uniform() * random.uniform()) / 2;
      const std::pair<const char*, double> cells[] = {
          {"id", static_cast<double>(subject)},
          {"t", t},
          {"w", static_cast<double>(1 + visit % 2)},
          {"level", eta + (first ? 0.5 : 0.3) * noise},
          {"level_sloped", eta + slope * t + (first ? 0.5 : 0.3) * noise},
          {"lasting", eta + 0.6 * lasting[visit] + 0.3 * noise},
          {"funnel", eta + 0.4 * std::exp(t / 3) * noise},
          {"amount", std::exp(eta) * rate},
          {"count", poisson_by_waiting(std::exp(eta), random)},
          {"count_sloped", poisson_by_waiting(std::exp(eta + slope * t), random)},
          {"spread_count", poisson_by_waiting(std::exp(eta) * rate, random)},
          {"yes", random.uniform() < 1 / (1 + std::exp(1 - eta - level)) ? 1 : 0}};
      for (const auto& [name, value] : cells) {
        frame[name].push_back(value);
      }
    }
  }
  return frame;
}

inline Specification by_subject(const char* formula, const char* family, const char* random,
                                const char* serial = "") {
  return {.formula = formula, .group = "id", .family = family, .random = random, .serial = serial};
}

}  // namespace wmlr::trial

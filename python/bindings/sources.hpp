#pragma once

#include <vector>

#include "arrays.hpp"
#include "wmlr/data.hpp"

namespace wmlr::python {

// wmlr._core.Source: a source, and the arrays that it views.
struct HeldSource {
  Source source;
  std::vector<View<double>> arrays = {};
};

inline std::vector<Source> sources_of(const std::vector<HeldSource>& held) {
  std::vector<Source> sources;
  sources.reserve(held.size());
  for (const HeldSource& site : held) {
    sources.push_back(site.source);
  }
  return sources;
}

}  // namespace wmlr::python

#include "estimate/shapes/withheld_fits.hpp"

#include <fmt/format.h>

#include "estimate/search/tuning.hpp"
#include "estimate/shapes/differences.hpp"

namespace wmlr::shapes {

void WithheldFits::note_trial(const Specification& shape, RefusedFit fit, bool finished) {
  fit.unknown = !finished;
  entries_.push_back({shape, fit, false});
}

void WithheldFits::note_search(const Specification& shape, const std::vector<RefusedFit>& fits) {
  std::erase_if(entries_, [&shape](const Entry& entry) { return entry.shape == shape; });
  for (const RefusedFit& fit : fits) {
    entries_.push_back({shape, fit, true});
  }
}

void WithheldFits::require_none_might_win(const Standing& leader,
                                          const Specification& written) const {
  const double to_beat = leader.rank() / leader.problem->evidence_weight + tuning::kRefusedRival;
  for (const auto& [shape, fit, is_search] : entries_) {
    if (fit.score < to_beat || (fit.unknown && fit.k <= leader.k + (is_search ? 1 : 0))) {
      std::string options;
      for (const NamedOption& option : added_options(written, shape)) {
        options += " " + as_mark(option);
      }
      throw WithheldError(fmt::format(
          "{}, with k = {}{}", kRefusedBySite, fit.k,
          options.empty()
              ? ""
              : " and the shape" + options + "; [[--shape plain]] fits only the model as written"));
    }
  }
}

}  // namespace wmlr::shapes

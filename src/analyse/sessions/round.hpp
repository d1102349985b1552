// The contents of the messages of wmlr/engine.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/sites/agreed_terms.hpp"
#include "engine/sites/request.hpp"
#include "estimate/session/session.hpp"
#include "wmlr/engine.hpp"

namespace wmlr {

struct SiteDescription {
  std::vector<Description> sources;
  Specification specification;  // That by which they were read.
  std::size_t number = 0;       // See engine::SiteOptions.

  // Only the session's own process can say that a site is another organisation's, so this is never
  // sent. The tasks of such a fit are all sums over the site's own rows.
  Sites kind = Sites::kOwn;
};

// How each site makes its part of a bootstrap's data sets.
struct Resampling {
  // If set, the responses are drawn from this model. Otherwise units are drawn with replacement.
  std::optional<Model> model = {};
  bool survey = false;  // The weights are a survey's, so each unit counts as one copy.

  // The copies of all sites are numbered in one sequence, so that the draws do not depend on the
  // split. Site s has those from first_copies[s] to first_copies[s + 1].
  std::vector<double> first_copies = {};
};

struct Task {
  enum class Kind : std::uint8_t {
    kSums,     // The reply to the one request.
    kCopies,   // One number for each site, of which a site fills its own with its count of copies.
    kRows,     // The number of rows in the replicate.
    kOverlap,  // class_overlap() of the two requests, column by column.
  };

  Kind kind = Kind::kSums;
  std::vector<Request> requests = {};

  // Of a replicate's draws. Without it, a replicate has the data's own responses.
  std::optional<std::uint64_t> seed = {};

  std::shared_ptr<const AgreedTerms> terms = {};  // All of a bootstrap's tasks have the same.
};

// An answer is those of the tasks, end to end.
struct Round {
  std::vector<Task> tasks;
  std::shared_ptr<const Resampling> resampling = {};  // If set, the tasks are about replicates.
  bool may_vary = false;  // Later rounds may have other terms, so the sites keep their tables.
  std::size_t rows = 0;   // Of all the sites, in a final request.

  std::size_t answer_size(const Task& task) const;
};

}  // namespace wmlr

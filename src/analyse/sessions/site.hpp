// What an engine::Site holds.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "analyse/sessions/round.hpp"
#include "engine/sites/local_federation.hpp"

namespace wmlr {

struct engine::Site::State {
  Specification specification;
  std::size_t number;
  Workers workers;
  std::size_t complete_rows = 0;

  // The sources as they were read, until the design of the last model consumes them.
  std::vector<SiteTable> tables = {};

  // The designs of the last rounds, with those in use first. Only a choice of shape has several.
  struct Held {
    std::shared_ptr<const AgreedTerms> terms;
    Specification columns;  // Their model, without what changes no column of the design.
    std::optional<LocalArguments> arguments = {};
    std::optional<LocalFederation> design =
        {};  // Both are empty if the rows do not suit the terms.
  };
  std::list<Held> held = {};

  // The replicates of the last round, by seed. They are kept only to save time.
  std::map<std::optional<std::uint64_t>, std::optional<wmlr::Site>> replicates = {};

  std::vector<Workers> task_workers = {};  // One for each thread that takes whole replicates.

  void build_for(const Round& round);
  void build(Held& next, bool may_vary);
  void drop_idle_designs(const Round& round);
  Held* find(const AgreedTerms& terms);
  LocalFederation& design_of(const AgreedTerms& terms);  // Throws InputError if none is held.
  std::vector<double> answer_of_replicates(const Round& round);
  void answer_task(const Round& round, const Task& task, Workers& threads, std::span<double> sums);
};

}  // namespace wmlr

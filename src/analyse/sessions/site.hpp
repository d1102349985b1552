// What an engine::Site holds.
#pragma once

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

  // The sources as they were read, until the first request for the design consumes them.
  std::vector<SiteTable> tables = {};
  std::optional<LocalArguments> arguments = {};
  std::optional<LocalFederation> design = {};
  std::shared_ptr<const AgreedSchema> terms = {};  // Of the design.

  // The replicates of the last round, by seed. They are kept only to save time.
  std::map<std::optional<std::uint64_t>, std::optional<wmlr::Site>> replicates = {};

  std::vector<Workers> task_workers = {};  // One for each thread that takes whole replicates.

  void build_for(const Round& round);
  std::vector<double> answer_of_replicates(const Round& round);
  void answer_task(const Round& round, const Task& task, Workers& threads, std::span<double> sums);
};

}  // namespace wmlr

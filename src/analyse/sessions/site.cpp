#include "analyse/sessions/site.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "analyse/sessions/resample.hpp"
#include "analyse/sessions/sample.hpp"
#include "base/parallel.hpp"
#include "wmlr/error.hpp"

namespace wmlr::engine {

namespace {

// A choice of shape comes back to its designs for each k, so it keeps so many idle cells of them.
constexpr std::size_t kMostIdleCells = std::size_t{1} << 25U;

// Every law on the whole line reads the same columns.
Specification without_noise_law(Specification specification) {
  if (family_named(specification.family).traits.domain == Domain::kRealLine) {
    specification.family = "normal";
  }
  return specification;
}

}  // namespace

Site::State::Held* Site::State::find(const AgreedTerms& terms) {
  auto found = std::ranges::find_if(held, [&](const Held& of) { return *of.terms == terms; });
  if (found == held.end()) {
    const Specification columns = without_noise_law(terms.variant.value_or(specification));
    found = std::ranges::find_if(held, [&](const Held& of) {
      return of.terms->learning == terms.learning && of.terms->schema_text == terms.schema_text &&
             of.columns == columns;
    });
  }
  return found == held.end() ? nullptr : &*found;
}

void Site::State::drop_idle_designs(const Round& round) {
  std::set<const Held*> in_use;
  for (const Task& task : round.tasks) {
    in_use.insert(find(*task.terms));
  }
  std::list<Held> idle;
  for (auto next = held.begin(); next != held.end();) {
    if (const auto one = next++; !in_use.contains(&*one)) {
      idle.splice(idle.end(), held, one);
    }
  }
  std::size_t cells = 0;
  while (round.may_vary && !idle.empty()) {
    const std::optional<LocalFederation>& design = idle.front().design;
    if (design && (cells += design->cells()) <= kMostIdleCells) {
      held.splice(held.end(), idle, idle.begin());
    } else {
      idle.pop_front();
    }
  }
}

void Site::State::build(Held& next, bool may_vary) {
  const AgreedTerms& terms = *next.terms;
  std::vector<SiteTable> views;
  if (!may_vary && !terms.variant && !terms.learning) {
    views = std::exchange(tables, {});
  }
  for (const SiteTable& table : tables) {
    views.push_back(table.for_model(terms.variant.value_or(specification)));
  }
  if (terms.learning) {
    next.arguments.emplace(views, terms.schema, Workers(workers.threads, workers.poll));
    return;
  }
  if (!may_vary) {
    tables.clear();  // So the design frees the rows as it takes them.
  }
  next.design.emplace(std::move(views), terms.schema, Workers(workers.threads, workers.poll));
}

void Site::State::build_for(const Round& round) {
  const auto is_held = [this](const Task& task) { return find(*task.terms) != nullptr; };
  if (tables.empty() && !std::ranges::all_of(round.tasks, is_held)) {
    throw InputError("this site has answered a session with other terms; make a new site");
  }
  drop_idle_designs(round);
  for (const Task& task : round.tasks) {
    if (is_held(task)) {
      continue;
    }
    Held next{task.terms, without_noise_law(task.terms->variant.value_or(specification))};
    try {
      build(next, round.may_vary);
    } catch (const InputError&) {
      if (!round.may_vary || !task.terms->variant) {
        throw;
      }
    }
    held.push_front(std::move(next));
  }
}

LocalFederation& Site::State::design_of(const AgreedTerms& terms) {
  Held* found = find(terms);
  if (found == nullptr || !found->design) {
    throw InputError("the request is not about this site's design");
  }
  return *found->design;
}

void Site::State::answer_task(const Round& round, const Task& task, Workers& threads,
                              std::span<double> sums) {
  if (task.kind == Task::Kind::kCopies) {
    sums[number] = count_copies(design_of(*task.terms).sites(), *round.resampling);
    return;
  }
  std::optional<wmlr::Site>& replicate = replicates.at(task.seed);
  if (!replicate) {
    replicate.emplace(
        replicate_rows(design_of(*task.terms).sites(), number, *round.resampling, task.seed));
  }
  const std::size_t rows = replicate->rows().design().rows();
  if (rows == 0) {
    return;
  }
  if (task.kind == Task::Kind::kRows) {
    sums[0] = static_cast<double>(rows);
  } else if (task.kind == Task::Kind::kSums) {
    replicate->add_reply(task.requests[0], threads, sums);
  } else {
    const Matrix overlap = class_overlap(*replicate, task.requests[0], task.requests[1]);
    std::copy_n(overlap.data(), sums.size(), sums.begin());
  }
}

std::vector<double> Site::State::answer_of_replicates(const Round& round) {
  if (number + 1 >= round.resampling->first_copies.size()) {
    throw InputError("this site's number is not that of any site in the session");
  }
  std::vector<std::size_t> starts{0};
  auto earlier = std::exchange(replicates, {});
  for (const Task& task : round.tasks) {
    starts.push_back(starts.back() + round.answer_size(task));
    replicates[task.seed] = std::move(earlier[task.seed]);
  }
  earlier.clear();
  std::vector<double> sums(starts.back());
  const auto answer_one = [&](std::size_t index, Workers& threads) {
    answer_task(round, round.tasks[index], threads,
                std::span(sums).subspan(starts[index], starts[index + 1] - starts[index]));
  };

  // The threads share out either the replicates or the blocks of each, whichever are more.
  std::size_t blocks = 0;
  for (const wmlr::Site& part : design_of(*round.tasks.at(0).terms).sites()) {
    blocks += part.rows().blocks();
  }
  if (round.tasks.size() >= blocks) {
    while (task_workers.size() < workers.threads) {
      task_workers.emplace_back(1);
    }
    parallel_for(round.tasks.size(), workers.threads, [&](std::size_t index, std::size_t worker) {
      answer_one(index, task_workers[worker]);
    });
  } else {
    for (std::size_t index = 0; index < round.tasks.size(); ++index) {
      answer_one(index, workers);
    }
  }
  return sums;
}

Site::Site(const std::vector<Source>& sources, const Specification& specification,
           const SiteOptions& options)
    : state_(std::make_unique<State>(
          State{specification, options.number, Workers(options.threads, options.poll)})) {
  if (sources.empty()) {
    throw InputError("a site needs at least one source of rows");
  }
  for (const Source& source : sources) {
    state_->tables.emplace_back(source, specification, ReadOptions{options.threads, options.poll});
    state_->complete_rows += state_->tables.back().description().rows;
  }
}

Site::Site(Site&& other) noexcept = default;
Site& Site::operator=(Site&& other) noexcept = default;
Site::~Site() = default;

Description Site::description() const {
  if (state_->tables.empty()) {
    throw InputError("this site has already answered a session; make a new site");
  }
  return {std::make_shared<SiteDescription>(
      SiteDescription{describe(state_->tables), state_->specification, state_->number})};
}

std::size_t Site::rows() const { return state_->complete_rows; }

void Site::renumber(std::size_t number) { state_->number = number; }

bool Site::views_sources() const { return !state_->tables.empty(); }

std::vector<double> Site::answer(const Request& request) {
  const Round& round = *request.contents;
  state_->build_for(round);
  if (round.resampling) {
    return state_->answer_of_replicates(round);
  }
  std::vector<double> sums;
  for (const Task& task : round.tasks) {
    State::Held& rows = *state_->find(*task.terms);
    const wmlr::Request& asked = task.requests[0];
    const std::vector<double> part = rows.design ? rows.design->sum(asked)
                                     : rows.arguments
                                         ? rows.arguments->sum(asked)
                                         : std::vector<double>(asked.reply_size(), kNoDesign);
    sums.insert(sums.end(), part.begin(), part.end());
  }
  return sums;
}

std::vector<SampledRow> Site::sample(const Request& final_request) {
  const Round& round = *final_request.contents;
  if (round.rows == 0) {
    throw InputError("a sample needs the session's final request");
  }
  state_->build_for(round);
  state_->replicates.clear();
  const AgreedTerms& terms = *round.tasks.at(0).terms;
  return sample_rows(state_->design_of(terms).sites(), round.tasks.at(0).requests[0],
                     *make_layout(terms.variant.value_or(state_->specification), terms.schema),
                     round.rows, state_->number);
}

}  // namespace wmlr::engine

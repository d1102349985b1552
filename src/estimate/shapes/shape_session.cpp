#include "estimate/shapes/shape_session.hpp"

#include <algorithm>
#include <utility>

#include "estimate/search/search.hpp"
#include "estimate/search/subsample.hpp"
#include "estimate/shapes/defaults.hpp"
#include "estimate/shapes/differences.hpp"
#include "model/formula/random_term.hpp"
#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

using shapes::Standing;

constexpr double kTrialTolerance = 1e-3;

// Many classes are slow to fit, so the last resort is tried before going beyond so many.
constexpr std::size_t kClassesBeforeScales = 3;

// Each shape in a round has a design at the sites. Together they have at most so many cells.
constexpr std::size_t kMostCellsInRound = std::size_t{1} << 25U;

FitOptions first_options(FitOptions options, const shapes::Scope& scope) {
  if (options.k == kChooseK) {
    options.k = scope.least_k;
    options.k_max = options.k_max.value_or(std::min(options.k + scope.look_ahead, scope.most_k));
  }
  return options;
}

FitOptions trial_options(FitOptions options, std::size_t k) {
  options.k = k;
  options.k_max.reset();
  options.starts = 1;
  options.max_iterations.reset();
  options.tolerance = kTrialTolerance;
  options.min_class_size = 0;
  options.keep_all = false;
  return options;
}

// With the rounding and the limits that the set-up found for each response.
Specification with_measurements(Specification shape, const Specification& found) {
  std::tie(shape.rounded_to, shape.lower_limit, shape.upper_limit) =
      std::tie(found.rounded_to, found.lower_limit, found.upper_limit);
  for (std::size_t index = 0; Specification & other : shape.other_responses) {
    other = with_measurements(other, found.other_responses[index++]);
  }
  return shape;
}

// The first that is not the default, if any response has one.
std::string named_family(const Specification& written) {
  const auto other = std::ranges::find_if(
      written.other_responses, [](const Specification& of) { return of.family != "normal"; });
  return written.family != "normal" || other == written.other_responses.end() ? written.family
                                                                              : other->family;
}

}  // namespace

ShapeSession::ShapeSession(const Specification& specification, const FitOptions& options,
                           const std::vector<Description>& sites, Sites kind, shapes::Scope scope)
    : written_(with_random_term_as_options(specification)),
      options_(shapes::with_default_choices(written_, options)),
      scope_(std::move(scope)),
      open_range_(options_.k == kChooseK && !options_.k_max),
      remote_(kind != Sites::kOwn) {
  options_ = first_options(options_, scope_);
  // GCC 12 destroys a member twice if an aggregate's later initialiser throws.
  FitSession fit(written_, options_, sites, kind, scope_.schema);
  Run& first = runs_.emplace_back(Run{{written_}, {}, std::move(fit)});
  communication_ = first.fit.model().communication;
  if (open_range_ || options_.shape == Shape::kAuto) {
    first.fit.pause_when_solved();
  } else {
    chosen_ = &first;
  }
}

std::vector<Question> ShapeSession::questions() const {
  if (plain_model_ && !plain_model_->done()) {
    const FitSession& first = runs_.front().fit;
    Request request = first.request();
    request.queries = plain_model_->queries();
    return {{first.terms(), std::move(request)}};
  }
  std::vector<Question> all;
  for (const Run& run : runs_) {
    if (run.is_busy()) {
      all.push_back({run.fit.terms(), run.fit.request()});
    }
  }
  return all;
}

void ShapeSession::accept(std::span<const double> sums) {
  ++communication_.rounds;
  communication_.values_per_site += sums.size();
  if (plain_model_ && !plain_model_->done()) {
    plain_model_->accept(sums);
    return advance();
  }
  for (auto run = runs_.begin(); run != runs_.end();) {
    bool ended = false;
    if (run->is_busy()) {
      const std::size_t size = run->fit.request().reply_size();
      ended = !give(*run, std::exchange(sums, sums.subspan(size)).first(size));
    }
    run = ended ? runs_.erase(run) : std::next(run);
  }
  if (chosen_ == nullptr) {
    advance();
  }
}

// Only the model as written may fail the whole fit. Any other shape is simply out of the running.
bool ShapeSession::give(Run& run, std::span<const double> sums) {
  try {
    if (std::ranges::all_of(sums, [](double sum) { return sum == kNoDesign; })) {
      throw InputError("some site's rows do not suit the model");
    }
    run.fit.accept(sums);
  } catch (const Error& error) {
    if (&run == &runs_.front() || &run == chosen_) {
      throw;
    }
    if (dynamic_cast<const WithheldError*>(&error) != nullptr) {
      note_refusals(run);
    }
    if (!run.k && standings_) {
      standings_->forget(run.candidate.shape);
    }
    return false;
  }
  if (standings_ && (run.fit.solved() || run.candidate.shape == standings_->plain())) {
    record(run);
  }
  return !(run.k && run.fit.solved());
}

void ShapeSession::advance() {
  if (!standings_ && !settle_plain_model()) {
    return;
  }
  start_trials();
  while (chosen_ == nullptr && take_next_step()) {
    start_trials();
  }
}

// Once the model as written is set up, this finds the model that every shape adds to. False while
// more rounds are needed.
bool ShapeSession::settle_plain_model() {
  Run& first = runs_.front();
  const Problem* problem = first.fit.problem().get();
  if (problem == nullptr) {
    return false;
  }
  Specification& measured = first.candidate.shape;
  measured = with_measurements(measured, first.fit.model().specification);
  Specification plain = measured;
  if (options_.shape == Shape::kAuto) {
    if (!plain_model_) {
      plain_model_.emplace(*problem, measured, response_names(first.fit.model()));
    }
    if (!plain_model_->done()) {
      return false;
    }
    plain = plain_model_->specification();
    neighbours_.emplace(written_, *plain_model_, first.fit.schema(), *problem, scope_.may_add);
  }
  options_.k_max = problem->options.k_max;
  standings_.emplace(written_, plain, options_.min_class_size);
  if (plain != measured) {
    first.set_aside = true;
    start_search(plain);
  }
  return true;
}

void ShapeSession::note_refusals(const Run& run) {
  if (remote_ && run.k) {
    withheld_.note_trial(run.candidate.shape, run.fit.refused_fits()[0], run.fit.solved());
  } else if (remote_) {
    withheld_.note_search(run.candidate.shape, run.fit.refused_fits());
  }
}

// The plain search is recorded as it goes, one k at a time.
void ShapeSession::record(const Run& run) {
  if (run.fit.solved()) {
    note_refusals(run);
    // The full search has the last word, also on a k for which it has found no fit.
    const bool replaces_trials = !run.k && run.candidate.shape != standings_->plain();
    const FitOptions& searched = run.fit.problem()->options;
    for (std::size_t k = searched.k; replaces_trials && k <= searched.k_max.value_or(searched.k);
         ++k) {
      standings_->forget(run.candidate.shape, k);
    }
  } else if (run.fit.range() == nullptr || &run == chosen_) {
    return;
  }
  for (const Solution& solution : run.fit.solutions()) {
    const Standing standing(run.candidate.shape, run.fit.problem(), solution);
    if (run.candidate.probe != shapes::Candidate::Probe::kNone) {
      for (shapes::Candidate& next : neighbours_->after(run.candidate, standing)) {
        plan({std::move(next), standing.k, standing});
      }
    } else if (solution.gave_up && standing.shape != standings_->plain()) {
      standings_->forget(standing.shape, standing.k);
    } else {
      standings_->record(standing);
    }
  }
}

// Starts some work, or rules something out. False if all that can come next must wait for sums.
bool ShapeSession::take_next_step() {
  Run* plain = search_of(standings_->plain());
  if (plain == nullptr) {  // Its own set-up failed, so the model as written must serve.
    Run& first = runs_.front();
    runs_.erase(std::next(runs_.begin()), runs_.end());
    waiting_.clear();
    first.set_aside = false;
    neighbours_.reset();
    standings_.emplace(written_, first.candidate.shape, options_.min_class_size);
    return true;
  }
  tell_plain_search(*plain);
  const RangeOfK* range = plain->fit.range();
  const auto is_in_the_way = [&](const Run& run) {
    return run.is_busy() && (&run != plain || range == nullptr || range->takes_turns());
  };
  if (std::ranges::any_of(runs_, is_in_the_way)) {
    return false;
  }
  if (plan_trials(*plain)) {
    return true;
  }
  if (plain->is_busy() || widen(*plain, standings_->promising_plain_k())) {
    return false;
  }
  if (plan_scales()) {
    return true;
  }
  const Standing chosen = standings_->chosen();
  Run* search = search_of(chosen.shape);
  if (search == nullptr) {
    start_search(chosen.shape);
  } else if (!widen(*search, chosen.k)) {
    choose(*search);
  }
  return true;
}

void ShapeSession::tell_plain_search(Run& plain) {
  if (RangeOfK* range = plain.fit.range()) {
    range->set_rival_scores(standings_->rivals_of_plain());
  }
}

bool ShapeSession::widen(Run& search, std::size_t best_k) const {
  return open_range_ && search.fit.search_up_to(last_k(search.candidate.shape, best_k));
}

std::size_t ShapeSession::last_k(const Specification& shape, std::size_t best_k) const {
  // In many rows, two more classes cannot gain much where one more gains only what chance gives.
  const Standing* next = standings_->find(shape, best_k + 1);
  const bool in_vain = first_fraction(*standings_->leader().problem, 2) < 1 &&
                       (next == nullptr || next->rank() > standings_->reach(best_k + 1));
  const std::size_t ahead = shape == standings_->plain() && !in_vain ? scope_.look_ahead : 1;
  return std::min({best_k + ahead, scope_.most_k, kMaxComponents - 1});
}

bool ShapeSession::plan_trials(Run& plain) {
  const std::size_t last = open_range_ ? scope_.most_k : options_.k_max.value_or(options_.k);
  for (std::size_t k = options_.k; neighbours_ && k <= last; ++k) {
    if (!standings_->empty() && k > standings_->leader().k + 1) {
      break;
    }
    if (k >= options_.k + kClassesBeforeScales && plan_scales()) {
      return true;
    }
    if (open_range_ && !plain.is_busy()) {
      plain.fit.search_up_to(k);
    }
    if (plain.is_busy() && !plain.fit.range()->is_done(k)) {
      break;
    }
    if (const Standing* before = standings_->best(k - 1);
        before != nullptr && plan({{before->shape}, k})) {
      return true;
    }
    if (const Standing* best = standings_->best(k);
        best != nullptr && best->rank() < standings_->reach(k)) {
      plan_steps(best->shape, k);
    }
    plan_class_formula(k);
    if (!waiting_.empty()) {
      return true;
    }
  }
  return false;
}

// With several responses, the best of the last steps are first taken all at once.
void ShapeSession::plan_steps(const Specification& best, std::size_t k) {
  if (auto last = swept_.extract(k); last && response_count(best) > 1) {
    for (const bool burdened : {false, true}) {
      plan({{standings_->best_steps_together(last.mapped(), k, burdened)}, k});
    }
  }
  if (!waiting_.empty()) {
    return;
  }
  for (const shapes::Candidate& candidate : neighbours_->around(best)) {
    if (plan({candidate, k})) {
      swept_[k] = best;
    }
  }
}

// Classes that lie in different parts of a predictor's range look like a few around a curve, or
// score little better than fewer classes do.
void ShapeSession::plan_class_formula(std::size_t k) {
  const Standing* best = standings_->best(k);
  if (best == nullptr || k == 1) {
    return;
  }
  const Standing& leader = standings_->leader();
  const bool curves =
      leader.k > 1 && k >= leader.k && leader.shape.bends != standings_->plain().bends;
  const bool close = k > leader.k && best->rank() < standings_->reach(k);
  if (const auto divided = neighbours_->divided(leader.shape); divided && (curves || close)) {
    plan({{*divided}, k});
  }
}

// Ends that the user did not name are a guess, and a law between them changes the units. So it is a
// last resort, which is tried only to see whether fewer classes will do.
bool ShapeSession::plan_scales() {
  for (std::size_t k = options_.k; neighbours_ && k < standings_->leader().k; ++k) {
    if (const Standing* best = standings_->best(k)) {
      for (const shapes::Candidate& candidate : neighbours_->on_scales(best->shape)) {
        plan({candidate, k});
      }
    }
  }
  return !waiting_.empty();
}

bool ShapeSession::plan(Entry entry) {
  const Specification& shape = entry.candidate.shape;
  const bool known = entry.candidate.probe == shapes::Candidate::Probe::kNone &&
                     (standings_->find(shape, entry.k) != nullptr || search_of(shape) != nullptr ||
                      std::ranges::count(searched_, shape) > 0);
  if (known || std::ranges::count(planned_, entry) > 0) {
    return false;
  }
  planned_.push_back(entry);
  waiting_.push_back(std::move(entry));
  return true;
}

// A probe pays for terms that pruning will drop, so it has no score to beat.
shapes::TrialPlan ShapeSession::plan_for(const Entry& entry) const {
  const auto& [candidate, k, origin] = entry;
  const bool is_probe = candidate.probe != shapes::Candidate::Probe::kNone;
  shapes::TrialPlan plan{.known = origin, .leader = standings_->leader().rank()};
  if (const Standing* best = standings_->best(k); best != nullptr && !origin) {
    plan.known = *best;
  }
  // If this k already beats the one before, its classes have been found.
  if (const Standing* before = standings_->best(k - 1);
      before != nullptr && before->shape == candidate.shape &&
      (!plan.known || before->rank() < plan.known->rank())) {
    plan.smaller = *before;
  }
  plan.near = origin || (plan.known && !plan.smaller && !is_probe &&
                         shapes::keeps_classes(plan.known->shape, candidate.shape));
  plan.to_beat = is_probe ? HUGE_VAL : standings_->score_of_interest(candidate.shape, k);
  return plan;
}

void ShapeSession::start_trials() {
  const auto cells_in_round = [this] {
    std::size_t cells = 0;
    for (const Run& run : runs_) {
      cells += run.k ? run.fit.model().rows * run.fit.request().dimensions.columns() : 0;
    }
    return cells;
  };
  for (; !waiting_.empty() && cells_in_round() < kMostCellsInRound; waiting_.pop_front()) {
    const Entry& entry = waiting_.front();
    start(entry.candidate, entry.k, trial_options(options_, entry.k),
          [plan = plan_for(entry)](const Problem& problem, std::size_t k, const Matrix&) {
            return std::make_unique<shapes::Trial>(problem, k, plan);
          });
  }
}

void ShapeSession::start_search(const Specification& shape) {
  std::vector<Standing> known;
  for (std::size_t k = 1; k <= kMaxComponents; ++k) {
    if (const Standing* fit = standings_->find(shape, k)) {
      known.push_back(*fit);
    }
  }
  FitOptions options = options_;
  if (open_range_ && !known.empty()) {
    options.k_max = last_k(shape, standings_->chosen().k);
  }
  searched_.push_back(shape);
  const auto make_search = [known](const Problem& problem, std::size_t k,
                                   const Matrix& directions) {
    const auto fit = std::ranges::find(known, k, &Standing::k);
    return std::make_unique<Search>(
        problem, k, directions, SearchRules(),
        fit == known.end() ? std::nullopt : std::optional(shapes::carried_over(*fit, problem)));
  };
  if (!start({shape}, std::nullopt, options, make_search)) {
    standings_->forget(shape);
  }
}

bool ShapeSession::start(const shapes::Candidate& candidate, std::optional<std::size_t> k,
                         FitOptions options, FitSession::MakeSolver solver) {
  options.constraints.equal_shape |= shapes::needs_equal_shape(written_, candidate.shape);
  if (shapes::differ_in(&Specification::random, candidate.shape, written_)) {
    options.constraints.random_covariance = RandomCovariance::kCommon;
  }
  options.drop_redundant |= candidate.probe != shapes::Candidate::Probe::kNone;
  try {
    FitSession fit = runs_.front().fit.variant(candidate.shape, options, std::move(solver));
    runs_.push_back({candidate, k, std::move(fit)});
  } catch (const Error&) {  // The shape does not go with the user's options.
    return false;
  }
  runs_.back().fit.pause_when_solved();
  return true;
}

ShapeSession::Run* ShapeSession::search_of(const Specification& shape) {
  const auto found = std::ranges::find_if(
      runs_, [&shape](const Run& run) { return !run.k && run.candidate.shape == shape; });
  return found == runs_.end() ? nullptr : &*found;
}

void ShapeSession::choose(Run& search) {
  std::optional<ShapeChoice> choice;
  withheld_.require_none_might_win(standings_->leader(), written_);
  if (neighbours_) {
    choice = {named_family(written_), shapes::added_options(written_, search.candidate.shape),
              standings_->rows()};
  }
  search.fit.assess(std::move(choice), communication_,
                    neighbours_ ? standings_->chosen().k : kMaxComponents);
  chosen_ = &search;
}

Progress ShapeSession::progress() const {
  const auto busy = std::ranges::find_if(runs_, &Run::is_busy);
  Progress progress = (chosen_ != nullptr    ? *chosen_
                       : busy != runs_.end() ? *busy
                                             : runs_.front())
                          .fit.progress();
  progress.round = std::max(progress.round, communication_.rounds + 1);
  if (chosen_ == nullptr && runs_.size() > 1) {
    progress.stage = "search";
  }
  return progress;
}

}  // namespace wmlr

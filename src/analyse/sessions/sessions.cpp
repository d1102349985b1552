// The sessions of wmlr/engine.hpp. They put the requests of the fit, its bootstraps and the check
// into rounds that a site can answer with nothing else in hand.
#include <fmt/format.h>

#include <utility>

#include "analyse/fit_check/joint_session.hpp"
#include "analyse/sessions/bootstrap.hpp"
#include "analyse/sessions/sample.hpp"
#include "analyse/sessions/site.hpp"
#include "estimate/inference/choice.hpp"
#include "estimate/inference/criteria.hpp"
#include "estimate/shapes/shape_session.hpp"
#include "estimate/shapes/witness.hpp"
#include "model/file/check.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr::engine {
namespace {

std::vector<wmlr::Description> sources_at(const std::vector<Description>& sites,
                                          const Specification& specification) {
  if (sites.empty()) {
    throw InputError("a session needs at least one site");
  }
  std::vector<wmlr::Description> sources;
  for (std::size_t place = 0; place < sites.size(); ++place) {
    const SiteDescription& site = *sites[place].contents;
    if (site.specification != specification) {
      throw InputError(fmt::format(
          "site {} read its rows for another model; give it the session's formula and options",
          place));
    }
    sources.insert(sources.end(), site.sources.begin(), site.sources.end());
  }
  return sources;
}

void require_numbered(const std::vector<Description>& sites) {
  for (std::size_t place = 0; place < sites.size(); ++place) {
    if (sites[place].contents->number != place) {
      throw InputError(fmt::format(
          "a bootstrap needs each site's number to be its place in the list, but site {} has the "
          "number {}",
          place, sites[place].contents->number));
    }
  }
}

void require_done(bool done, bool expected) {
  if (done != expected) {
    throw InputError(done ? "the session is done, and asks nothing more"
                          : "the session is not done, so it has no result yet");
  }
}

Task task_of(std::shared_ptr<const AgreedTerms> terms, wmlr::Request request) {
  return {.requests = {std::move(request)}, .terms = std::move(terms)};
}

std::vector<Task> tasks_of(std::vector<Question> questions) {
  std::vector<Task> tasks;
  tasks.reserve(questions.size());
  for (Question& question : questions) {
    tasks.push_back(task_of(std::move(question.terms), std::move(question.request)));
  }
  return tasks;
}

}  // namespace

// The fit comes first, then any test of each k against the one before, and then any errors. A fit
// by the Wasserstein objective waits halfway for its witness.
struct FitSession::State {
  ShapeSession search;
  FitOptions options;
  std::vector<wmlr::Description> sources;
  Sites kind;
  std::size_t sites;
  std::optional<shapes::WitnessSession> witness = {};
  std::size_t tested = 0;  // The place in each_k() of the larger fit of the latest test.
  std::unique_ptr<BootstrapTest> test = {};
  std::unique_ptr<BootstrapErrors> errors = {};
  std::shared_ptr<const Round> round = {};  // Null once done.

  wmlr::FitSession& fit() const { return search.fit(); }

  Replicates* bootstrap() const {
    return errors ? static_cast<Replicates*>(errors.get()) : test.get();
  }

  // The tests go on until one fails, or the next k is missing or may not be chosen.
  bool tests_next_k() const {
    if (options.criterion != Criterion::kBootstrap || tested + 1 >= fit().each_k().size()) {
      return false;
    }
    const Criteria& smaller = fit().each_k()[tested].criteria;
    const Criteria& larger = fit().each_k()[tested + 1].criteria;
    return (tested == 0 || is_significant(smaller.bootstrap_p_value, options.level)) &&
           larger.k == smaller.k + 1 && !is_set_aside(larger, Criterion::kBootstrap);
  }

  void begin_next_bootstrap() {
    if (test) {
      fit().set_p_value(tested, test->p_value());
    }
    if (tests_next_k()) {
      test = std::make_unique<BootstrapTest>(fit(), options, sites, fit().each_k()[tested++]);
    } else if (options.covariance == Covariance::kBootstrap) {
      errors = std::make_unique<BootstrapErrors>(fit(), options, sites);
    }
  }

  void accept_for_fit(std::span<const double> total) {
    if (witness) {
      witness->accept(total);
      if (witness->done()) {
        fit().descend(std::exchange(witness, std::nullopt)->witness());
      }
      return;
    }
    search.accept(total);
    if (options.objective == Objective::kWasserstein && fit().solved()) {
      witness.emplace(fit().model().specification, fit().problem()->options, fit().schema(),
                      sources, kind);
    }
  }

  void prepare_round() {
    const bool witness_may_vary =
        options.objective == Objective::kWasserstein && kind == Sites::kOwn;
    Round next{.tasks = {}, .may_vary = search.may_vary() || witness_may_vary};
    if (!search.done()) {
      next.tasks = tasks_of(witness ? witness->questions() : search.questions());
    } else if (bootstrap() != nullptr && !bootstrap()->done()) {
      bootstrap()->fill(next);
    }
    round = next.tasks.empty() ? nullptr : std::make_shared<Round>(std::move(next));
  }
};

FitSession::FitSession(const Specification& specification, const FitOptions& options,
                       const std::vector<Description>& sites) {
  if (options.participation) {
    throw InputError(
        "this engine asks every site in every round, so it takes no [[--participation]]");
  }
  const std::vector<wmlr::Description> sources = sources_at(sites, specification);
  const Sites kind = sites[0].contents->kind;
  state_ = std::make_unique<State>(State{ShapeSession(specification, options, sources, kind),
                                         options, sources, kind, sites.size()});
  if (options.covariance == Covariance::kBootstrap || options.criterion == Criterion::kBootstrap) {
    require_numbered(sites);
  }
  state_->prepare_round();
}

FitSession::FitSession(FitSession&& other) noexcept = default;
FitSession& FitSession::operator=(FitSession&& other) noexcept = default;
FitSession::~FitSession() = default;

bool FitSession::done() const { return state_->round == nullptr; }

Progress FitSession::progress() const {
  if (state_->bootstrap() != nullptr) {
    return state_->bootstrap()->progress();
  }
  Progress progress = state_->search.progress();
  progress.round += state_->witness ? state_->witness->rounds() : 0;
  return progress;
}

Request FitSession::request() const {
  require_done(done(), false);
  return {state_->round};
}

void FitSession::accept(std::span<const double> total) {
  if (total.size() != request().answer_size()) {
    throw InputError("the sums do not answer the last request");
  }
  State& state = *state_;
  if (Replicates* bootstrap = state.bootstrap()) {
    bootstrap->accept(*state.round, total);
  } else {
    state.accept_for_fit(total);
  }
  if (state.search.done() && !state.errors && (!state.test || state.test->done())) {
    state.begin_next_bootstrap();
  }
  state.prepare_round();
}

Fit FitSession::result() const {
  require_done(done(), true);
  Fit fit = state_->fit().result();
  if (state_->errors) {
    state_->errors->add_to(fit.model);
  }
  return fit;
}

Request FitSession::final_request(std::size_t k) const {
  require_done(done(), true);
  const auto has_k = [k](const Model& model) { return model.criteria.k == k; };
  if (!has_k(state_->fit().model()) && std::ranges::none_of(state_->fit().each_k(), has_k)) {
    throw InputError(fmt::format("the result has no fit with k = {}", k));
  }
  const wmlr::FitSession& chosen = state_->fit();
  return {std::make_shared<Round>(Round{.tasks = {task_of(chosen.terms(), chosen.final_request(k))},
                                        .rows = chosen.model().rows})};
}

void FitSession::name_rows(const Site& only_site) {
  require_done(done(), true);
  if (state_->sites > 1) {
    throw InputError("rows can be named only by the session's one site");
  }
  const wmlr::Request request = state_->fit().final_request();
  const Round round{.tasks = {task_of(state_->fit().terms(), request)}};
  only_site.state_->build_for(round);  // The last rounds may have been about another shape.
  const LocalFederation& design = only_site.state_->design_of(*round.tasks[0].terms);
  state_->fit().name_rows([&](std::size_t response, std::optional<std::size_t> predictor) {
    return design.place_of(find_unusual_rows(design.sites(), request, response, predictor));
  });
}

struct CheckSession::State {
  State(Model checked, const std::vector<wmlr::Description>& sources, bool guarded)
      : model(std::move(checked)) {
    if (model.other_responses.empty()) {
      of_one = std::make_unique<wmlr::CheckSession>(model, sources, guarded);
    } else {
      of_several = std::make_unique<JointCheckSession>(model, sources, guarded);
    }
    prepare_round();
  }

  std::vector<Question> questions() const {
    if (of_one) {
      return of_one->questions();
    }
    std::vector<Question> all;
    for (wmlr::Request& request : of_several->requests()) {
      all.push_back({terms, std::move(request)});
    }
    return all;
  }

  void prepare_round() {
    Round next{.tasks = tasks_of(questions()), .may_vary = of_one && of_one->may_vary()};
    round = next.tasks.empty() ? nullptr : std::make_shared<Round>(std::move(next));
  }

  Model model;
  std::unique_ptr<wmlr::CheckSession> of_one;
  std::unique_ptr<JointCheckSession> of_several;
  std::shared_ptr<const AgreedTerms> terms = std::make_shared<AgreedTerms>(model.schema);
  std::shared_ptr<const Round> round;  // Null once done.
  std::size_t number = 1;              // Of that round.
};

CheckSession::CheckSession(const Model& model, const std::vector<Description>& sites) {
  check_model(model, "the model");
  const std::vector<wmlr::Description> sources = sources_at(sites, model.specification);
  state_ = std::make_unique<State>(model, sources, sites[0].contents->kind != Sites::kOwn);
}

CheckSession::CheckSession(CheckSession&& other) noexcept = default;
CheckSession& CheckSession::operator=(CheckSession&& other) noexcept = default;
CheckSession::~CheckSession() = default;

bool CheckSession::done() const { return state_->round == nullptr; }

Progress CheckSession::progress() const {
  Progress progress{"inference", state_->number, 0, std::nullopt};
  if (!done()) {
    for (const Task& task : state_->round->tasks) {
      progress.candidates += task.requests[0].queries.size();
    }
  }
  return progress;
}

Request CheckSession::request() const {
  require_done(done(), false);
  return {state_->round};
}

void CheckSession::accept(std::span<const double> total) {
  if (total.size() != request().answer_size()) {
    throw InputError("the sums do not answer the last request");
  }
  state_->of_one ? state_->of_one->accept(total) : state_->of_several->accept(total);
  ++state_->number;
  state_->prepare_round();
}

Check CheckSession::result() const {
  require_done(done(), true);
  return state_->of_one ? state_->of_one->result() : state_->of_several->result();
}

}  // namespace wmlr::engine

#include "estimate/session/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "engine/sites/learner.hpp"
#include "estimate/inference/choice.hpp"
#include "estimate/inference/warnings.hpp"
#include "estimate/published/paper_solver.hpp"
#include "estimate/search/range.hpp"
#include "estimate/search/search.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/search/tuning.hpp"
#include "estimate/session/checks.hpp"
#include "estimate/session/joint_set_up.hpp"
#include "estimate/session/measuring.hpp"
#include "estimate/session/outline.hpp"
#include "estimate/session/several_responses.hpp"
#include "estimate/session/totals.hpp"
#include "estimate/wasserstein/game.hpp"
#include "estimate/wasserstein/scope.hpp"
#include "model/formula/ordered_levels.hpp"
#include "model/formula/plan.hpp"
#include "model/formula/random_term.hpp"
#include "model/formula/responses.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// No subsample is drawn while some site has so few rows.
constexpr auto kUnsampledSite = static_cast<std::size_t>(tuning::kLeastRemoteSample);

// Whether sites withheld most of the round's sums over subsamples.
bool samples_refused(const Request& request, std::span<const double> sums) {
  std::ptrdiff_t lead = 0;
  for (const Query& query : request.queries) {
    lead += query.fraction == 1 ? 0 : std::isnan(sums[0]) ? 1 : -1;
    sums = sums.subspan(reply_size(query, request.dimensions));
  }
  return lead > 0;
}

}  // namespace

class FitSession::State : public Draft {
 public:
  enum class Stage : std::uint8_t {
    kLearning,
    kSettingUp,
    kDirections,
    kSolving,
    kSolved,
    kDescending,
    kAssessing,
    kDone
  };

  State(const Specification& written, FitOptions asked_for, const std::vector<Description>& sites,
        Sites kind, const std::optional<Schema>& given)
      : Draft{written, {}} {
    options = published::with_paper_constraints(
        written, wasserstein::within_scope(written, std::move(asked_for)));
    options.validate();
    inherit_measurement(options, specification);
    if (kind != Sites::kOwn) {
      refuse_bootstrap(options, kNoRemoteBootstrap);
    }
    schema = given ? *given : agree(written, sites);
    const auto plan = make_plan(written, schema.dot_columns);
    if (kind != Sites::kOwn && !objection_to_learning(*plan).empty()) {
      throw InputError(objection_to_learning(*plan));
    }
    record_sites(specification, sites, model);
    described_ = model;
    if (kind != Sites::kOwn) {
      totals.smallest_remote_site = kind == Sites::kMasked
                                        ? model.rows
                                        : std::ranges::min(sites, {}, &Description::rows).rows;
    }
    begin();
  }

  State(const State& first, Specification shape, FitOptions asked_for, MakeSolver solver)
      : Draft{.specification = std::move(shape),
              .options = std::move(asked_for),
              .totals = {.centre = {}, .smallest_remote_site = first.totals.smallest_remote_site},
              .model = first.described_},
        schema(first.schema),
        variant_(specification),
        make_solver_(std::move(solver)),
        memory_(first.memory_) {
    for (const Problem& response : first.problem->responses()) {
      measured.push_back(response.totals.values);
    }
    schema.learned = memory_->learned;
    begin();
  }

  State(const State& earlier, FitOptions asked_for, std::size_t rows)
      : Draft{.specification = earlier.specification,
              .options = std::move(asked_for),
              .terms = earlier.terms,
              .model = earlier.outline},
        schema(earlier.schema) {
    model.rows = rows;
    model.covariance = options.covariance;
    begin_set_up();
  }

  void accept(std::span<const double> sums) {
    ++model.communication.rounds;
    model.communication.values_per_site += sums.size();
    if (stage == Stage::kLearning) {
      return take_learning(sums);
    }
    if (stage == Stage::kSettingUp) {
      return take_set_up(sums);
    }
    std::vector<double> rescaled;
    if (weight_scale != 1) {
      sums = rescaled = with_scaled_weights(asked(), sums, weight_scale);
    }
    const bool resample =
        totals.smallest_remote_site > kUnsampledSite && samples_refused(asked(), sums);
    request.queries.clear();
    if (resample) {
      return search_all_rows();
    }
    switch (stage) {
      case Stage::kDirections:
        directions = spectral_directions(*problem, sums, last_k() - 1);
        return begin_solving();
      case Stage::kSolving:
        return take_round(sums);
      case Stage::kDescending:
        return take_descent(sums);
      default:
        outline = model;
        choice->complete(sums, outline);
        model = choice->chosen_model();
        stage = Stage::kDone;
    }
  }

  Stage stage = Stage::kLearning;
  Schema schema;
  Model outline;  // Once done: the model as it was before its estimates.
  std::optional<RangeOfK> range;
  std::unique_ptr<Choice> choice;

  std::shared_ptr<const AgreedTerms> agreed;
  bool pauses = false;
  std::optional<wasserstein::Game> game;

  const Request& asked() const { return stage == Stage::kDescending ? game->request() : request; }

  std::vector<Solution> solutions() const {
    std::vector<Solution> found;
    for (const auto& solver : range->solvers()) {
      if (std::optional<Solution> solution = solver->done() ? solver->solution() : std::nullopt) {
        found.push_back(std::move(*solution));
      }
    }
    charge_for_idle_components(*problem, found);
    return found;
  }

  bool search_up_to(std::size_t k) {
    const std::size_t before = last_k();
    k = std::min({k, most_components, kMaxComponents - (specification.point_mass ? 1 : 0)});
    for (std::size_t next = before + 1; next <= k; ++next) {
      problem->options.k_max = options.k_max = next;
      range->add(make_search(next));
    }
    if (k > before) {
      stage = Stage::kSolving;
      ask_solvers();
    }
    return k > before;
  }

  void assess(std::size_t largest_k) {
    largest_k_ = largest_k;
    pauses = false;
    stage = Stage::kSolving;
    begin_assessing();
  }

  void descend(wasserstein::Witness witness) {
    model.communication.rounds += witness.cost.rounds - 1;  // The sites were described only once.
    model.communication.values_per_site += witness.cost.values_per_site;
    witness_ = std::move(witness);
    begin_descent();
  }

 private:
  // What the variants of one session have found out so far, so that none asks for it again.
  struct Memory {
    std::vector<Learned> learned;
    std::map<std::string, std::vector<std::vector<double>>> set_ups;  // Each variant's sums.
  };

  void begin() {
    specification = with_agreed_levels(std::move(specification), schema);
    if (options.covariance == Covariance::kBootstrap) {
      options.covariance = Covariance::kObserved;
    }
    learner_.emplace(make_plan(specification, schema.dot_columns),
                     std::exchange(schema.learned, {}));
    terms = expand_terms(specification, schema);
    allow_redundant_terms();
    outline_model(specification, schema, options, terms, model);
    if (specification.other_responses.empty()) {
      check_model(options, terms, model);
    } else {
      check_several_responses(specification, options);
    }
    agreed = std::make_shared<AgreedTerms>(schema, variant_, true);
    learn_or_begin();
  }

  void learn_or_begin() {
    if (!learner_->done()) {
      request = learner_->request();
      return;
    }
    model.schema.learned = schema.learned = learner_->learned();
    for (const Learned& term : schema.learned) {
      if (std::ranges::count(memory_->learned, term.variable, &Learned::variable) == 0) {
        memory_->learned.push_back(term);
      }
    }
    agreed = std::make_shared<AgreedTerms>(schema, variant_);
    begin_set_up();
    if (const auto known = memory_->set_ups.find(agreed->variant_text);
        known != memory_->set_ups.end()) {
      for (const std::vector<double>& sums : known->second) {
        take_set_up(sums);
      }
    }
  }

  void take_learning(std::span<const double> sums) {
    if (std::ranges::any_of(sums, [](double sum) { return std::isnan(sum); })) {
      throw WithheldError(kRefusedBySite);
    }
    learner_->accept(sums);
    learn_or_begin();
  }

  void begin_set_up() {
    stage = Stage::kSettingUp;
    request.salt = static_cast<std::uint32_t>(scramble(options.seed));
    if (specification.other_responses.empty()) {
      set_up_.emplace(*this);
    } else {
      joint_set_up_.emplace(*this, schema);
    }
  }

  void take_set_up(std::span<const double> sums) {
    set_up_ ? set_up_->accept(sums) : joint_set_up_->accept(sums);
    if (variant_) {
      set_up_sums_.emplace_back(sums.begin(), sums.end());
    }
    if (!problem) {
      return;
    }
    if (variant_) {
      memory_->set_ups.try_emplace(agreed->variant_text, std::move(set_up_sums_));
    }
    if (wants_directions() && !problem->symmetric()) {
      request.queries = {spectral_query(problem->residual_coefficients)};
      stage = Stage::kDirections;
    } else {
      begin_solving();
    }
  }

  // A subsample can leave a site too few rows of a rare level, which all its rows would not.
  void search_all_rows() {
    problem->totals.smallest_remote_site = totals.smallest_remote_site = kUnsampledSite;
    stage == Stage::kDescending ? begin_descent() : begin_solving();
  }

  void begin_solving() {
    std::vector<std::unique_ptr<Solver>> solvers;
    if (options.method == Method::kWmlrPaper) {
      solvers.push_back(published::make_paper_solver(*problem));
    } else {
      for (std::size_t k = options.k; k <= last_k(); ++k) {
        solvers.push_back(make_search(k));
      }
    }
    // A variant's surplus k have been searched before, in the shape that was written.
    range.emplace(*problem, std::move(solvers), compares_in_full(options),
                  SearchRules{.small_ranges_in_full = !variant_});
    stage = Stage::kSolving;
    ask_solvers();
  }

  std::unique_ptr<Solver> make_search(std::size_t k) const {
    return make_solver_ ? make_solver_(*problem, k, directions)
                        : std::make_unique<Search>(*problem, k, directions);
  }

  void ask_solvers() {
    range->add_queries(request);
    if (request.reply_size() > kMaxReplySize) {
      throw InputError(
          "a round would send over 1 GB; use fewer starts, terms or components, or [[--method "
          "wmlr]]");
    }
  }

  void take_round(std::span<const double> sums) {
    range->accept(sums);
    ask_solvers();
    if (request.queries.empty()) {
      begin_assessing();
    }
  }

  void begin_descent() {
    game.emplace(*problem, solutions().front(), witness_, wasserstein::Game::Goal::kNearestModel);
    stage = Stage::kDescending;
  }

  void take_descent(std::span<const double> sums) {
    game->accept(sums);
    if (game->done()) {
      model.distance = game->distance();
      choice = std::make_unique<Choice>(*problem, std::vector{game->solution()});
      request.queries = choice->queries();
      stage = Stage::kAssessing;
    }
  }

  void begin_assessing() {
    std::vector<Solution> found = solutions();
    if (!pauses || found.empty()) {
      range->require_no_refused_rival();
    }
    if (found.empty()) {
      throw FitError(fmt::format(
          "no fit exists: every start with k = {} lost a component; try a smaller k", options.k));
    }
    if (pauses || options.objective == Objective::kWasserstein) {
      stage = Stage::kSolved;
      return;
    }
    std::optional<double> best_allowed;
    for (Solution& solution : found) {
      if (to_size(problem->components(solution.theta)) <= largest_k_) {
        best_allowed = solution.score;
      }
      solution.passed_over = solution.score < best_allowed;
    }
    choice = std::make_unique<Choice>(*problem, std::move(found));
    // A k that was cut short is chosen if the fit that outclassed it came to nothing.
    if (!choice->converged() && range->stop_competing()) {
      ask_solvers();
      if (!request.queries.empty()) {
        return;
      }
    }
    const auto& solvers = range->solvers();
    for (std::size_t index = 0; index < solvers.size(); ++index) {
      if (!solvers[index]->solution()) {
        warn(model, "failed-k",
             {.values = {{"k", options.k + index}},
              .detail = solvers[index]->refused() ? "was refused by a site, or failed"
                                                  : "lost a component"});
      }
    }
    request.queries = choice->queries();
    stage = Stage::kAssessing;
  }

  std::optional<Specification> variant_;  // Unless the sites read their rows by this model.
  MakeSolver make_solver_;
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
  Model described_;  // What the sites' descriptions alone say.
  std::optional<Learner> learner_;
  std::optional<SetUp> set_up_;
  std::optional<JointSetUp> joint_set_up_;
  std::vector<std::vector<double>> set_up_sums_;
  std::size_t largest_k_ = kMaxComponents;
  wasserstein::Witness witness_;
};

FitSession::FitSession(const Specification& specification, const FitOptions& options,
                       const std::vector<Description>& sites, Sites kind,
                       const std::optional<Schema>& schema)
    : state_(std::make_unique<State>(with_random_term_as_options(specification), options, sites,
                                     kind, schema)) {}
FitSession::FitSession(std::unique_ptr<State> state) : state_(std::move(state)) {}
FitSession::FitSession(FitSession&& other) noexcept = default;
FitSession& FitSession::operator=(FitSession&& other) noexcept = default;
FitSession::~FitSession() = default;

const Schema& FitSession::schema() const { return state_->schema; }
bool FitSession::learning() const { return state_->stage == State::Stage::kLearning; }
bool FitSession::done() const { return state_->stage == State::Stage::kDone; }
const Request& FitSession::request() const { return state_->asked(); }
const Model& FitSession::model() const { return state_->model; }

const std::vector<Model>& FitSession::each_k() const { return state_->choice->models(); }

void FitSession::set_p_value(std::size_t index, double p_value) {
  state_->choice->set_p_value(index, p_value);
  state_->model = state_->choice->chosen_model();
}

Fit FitSession::result() const {
  Fit fit{model(), {}};
  for (const Model& other : each_k()) {
    if (state_->problem->options.keep_all && other.criteria.k != fit.model.criteria.k) {
      fit.others.push_back({other, {}});
    }
  }
  return fit;
}

FitSession FitSession::refit(const FitOptions& options, std::size_t rows) const {
  return FitSession(std::make_unique<State>(*state_, options, rows));
}

FitSession FitSession::variant(const Specification& specification, const FitOptions& options,
                               MakeSolver make_solver) const {
  return FitSession(
      std::make_unique<State>(*state_, specification, options, std::move(make_solver)));
}

const std::shared_ptr<const AgreedTerms>& FitSession::terms() const {
  return state_->stage == State::Stage::kDescending ? state_->game->terms() : state_->agreed;
}
void FitSession::descend(wasserstein::Witness witness) { state_->descend(std::move(witness)); }
void FitSession::pause_when_solved() { state_->pauses = true; }
bool FitSession::solved() const { return state_->stage == State::Stage::kSolved; }
std::shared_ptr<const Problem> FitSession::problem() const { return state_->problem; }
std::vector<Solution> FitSession::solutions() const { return state_->solutions(); }
RangeOfK* FitSession::range() const { return state_->range ? &*state_->range : nullptr; }
std::vector<RefusedFit> FitSession::refused_fits() const {
  return state_->range ? state_->range->refused_fits() : std::vector{RefusedFit{state_->options.k}};
}
bool FitSession::search_up_to(std::size_t k) { return state_->search_up_to(k); }

void FitSession::assess(std::optional<ShapeChoice> shape, Communication so_far,
                        std::size_t largest_k) {
  state_->model.shape = std::move(shape);
  state_->model.communication = so_far;
  state_->assess(largest_k);
}

void FitSession::accept(std::span<const double> sums) {
  if (done() || sums.size() != request().reply_size()) {
    throw InputError("the sums do not answer the last request");
  }
  state_->accept(sums);
}

Progress FitSession::progress() const {
  Progress progress{state_->stage < State::Stage::kSolving ? "set-up" : "inference",
                    state_->model.communication.rounds + 1, request().queries.size(), std::nullopt};
  if (state_->stage == State::Stage::kDescending) {
    progress.stage = "finish";
  } else if (state_->stage == State::Stage::kSolving) {
    for (const auto& solver : state_->range->solvers()) {
      solver->report(progress);
    }
  }
  return progress;
}

Request FitSession::final_request(std::optional<std::size_t> k) const {
  Request request = state_->request;
  request.queries = {state_->choice->assessment(k.value_or(model().criteria.k)).final_query()};
  return request;
}

void FitSession::name_rows(const PlaceRows& place) {
  for (Message& warning : state_->model.warnings) {
    const std::size_t response = response_index(model(), warning.response);
    if (warning.code == "outliers" || warning.code == "many-outliers") {
      warning.place = place(response, std::nullopt);
    } else if (warning.code == "leverage") {
      const auto predictors = expand_terms(responses_of(model().specification)[response],
                                           response_model(model(), response).schema)
                                  .predictors;
      warning.place =
          place(response, std::ranges::find(predictors, warning.terms[0]) - predictors.begin());
    }
  }
}

void refuse_bootstrap(const FitOptions& options, std::string_view reason) {
  if (options.covariance == Covariance::kBootstrap) {
    throw InputError(fmt::format(
        "[[--covariance bootstrap]] cannot run {}; use [[--covariance sandwich]]", reason));
  }
  if (options.criterion == Criterion::kBootstrap) {
    throw InputError(fmt::format(
        "[[--criterion bootstrap]] cannot run {}; use another [[--criterion]]", reason));
  }
}

}  // namespace wmlr

#include "estimate/session/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "engine/passes/joint.hpp"
#include "engine/sites/learner.hpp"
#include "estimate/inference/choice.hpp"
#include "estimate/inference/warnings.hpp"
#include "estimate/optimize/joint_problem.hpp"
#include "estimate/published/paper_solver.hpp"
#include "estimate/search/range.hpp"
#include "estimate/search/search.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/search/tuning.hpp"
#include "estimate/session/checks.hpp"
#include "estimate/session/measuring.hpp"
#include "estimate/session/outline.hpp"
#include "estimate/session/several_responses.hpp"
#include "estimate/session/totals.hpp"
#include "estimate/session/two_parts.hpp"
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

class FitSession::State {
 public:
  enum class Stage : std::uint8_t {
    kLearning,
    kTotals,
    kMoments,
    kParts,  // Of several responses: each part goes through those two.
    kDirections,
    kSolving,
    kSolved,
    kDescending,
    kAssessing,
    kDone
  };

  State(const Specification& specification, FitOptions options,
        const std::vector<Description>& sites, Sites kind, const std::optional<Schema>& given)
      : specification_(specification),
        options_(published::with_paper_constraints(
            specification, wasserstein::within_scope(specification, std::move(options)))) {
    options_.validate();
    inherit_measurement(options_, specification_);
    if (kind != Sites::kOwn) {
      refuse_bootstrap(options_, kNoRemoteBootstrap);
    }
    schema = given ? *given : agree(specification, sites);
    const auto plan = make_plan(specification, schema.dot_columns);
    if (kind != Sites::kOwn && !objection_to_learning(*plan).empty()) {
      throw InputError(objection_to_learning(*plan));
    }
    record_sites(specification_, sites, model);
    described_ = model;
    if (kind != Sites::kOwn) {
      totals_.smallest_remote_site = kind == Sites::kMasked
                                         ? model.rows
                                         : std::ranges::min(sites, {}, &Description::rows).rows;
    }
    begin();
  }

  State(const State& first, Specification specification, FitOptions options, KnownFit known)
      : schema(first.schema),
        model(first.described_),
        specification_(std::move(specification)),
        options_(std::move(options)),
        variant_(specification_),
        known_(std::move(known)) {
    totals_.smallest_remote_site = first.totals_.smallest_remote_site;
    begin();
  }

  State(const State& earlier, FitOptions options, std::size_t rows)
      : schema(earlier.schema),
        model(earlier.outline),
        specification_(earlier.specification_),
        options_(std::move(options)),
        terms_(earlier.terms_) {
    model.rows = rows;
    model.covariance = options_.covariance;
    ask_totals();
  }

  // The set-up of one part of a model with several responses. It is done once it has a problem.
  State(const State& whole, const Layout& layout, std::size_t part)
      : specification_(part == 0 ? specification_of_classes(whole.specification_)
                                 : layout.responses[part - 1]->plan->specification),
        options_(options_of_part(whole.specification_, whole.options_, part)),
        terms_(terms_of_parts(layout)[part]),
        totals_(whole.totals_),
        is_part_(true) {
    allow_redundant_terms();
    inherit_measurement(options_, specification_);
    model.terms = {kInterceptTerm};
    if (part > 0) {
      outline_model(specification_, schema_for(specification_, whole.schema), options_,
                    layout.responses[part - 1]->terms, model);
      naming_response(model.response, [this] { check_model(options_, terms_, model); });
    }
    model.rows = whole.model.rows;
    ask_totals();
  }

  void accept(std::span<const double> sums) {
    ++model.communication.rounds;
    model.communication.values_per_site += sums.size();
    std::vector<double> rescaled;
    if (weight_scale_ != 1) {
      sums = rescaled = with_scaled_weights(asked(), sums, weight_scale_);
    }
    const auto withheld = [](double sum) { return std::isnan(sum); };
    if (stage == Stage::kMoments ? withheld(sums[0])
                                 : stage < Stage::kParts && std::ranges::any_of(sums, withheld)) {
      throw WithheldError(kRefusedBySite);
    }
    const bool resample =
        totals_.smallest_remote_site > kUnsampledSite && samples_refused(asked(), sums);
    request.queries.clear();
    if (resample) {
      return search_all_rows();
    }
    switch (stage) {
      case Stage::kLearning:
        learner_->accept(sums);
        return learn_or_begin();
      case Stage::kTotals:
        return take_totals(sums);
      case Stage::kMoments:
        return take_moments(sums);
      case Stage::kParts:
        return take_parts(sums);
      case Stage::kDirections:
        return begin_solving(spectral_directions(*problem, sums, last_k() - 1));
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
  Request request;
  Schema schema;
  Model model;
  Model outline;  // Once done: the model as it was before its estimates.
  std::shared_ptr<Problem> problem;
  std::optional<RangeOfK> range;
  std::unique_ptr<Choice> choice;

  std::shared_ptr<const AgreedTerms> agreed;
  bool pauses = false;
  std::optional<wasserstein::Game> game;

  const Request& asked() const { return stage == Stage::kDescending ? game->request() : request; }

  std::size_t first_k() const { return options_.k; }

  std::vector<Solution> solutions() const {
    std::vector<Solution> found;
    for (const auto& solver : range->solvers()) {
      if (std::optional<Solution> solution = solver->solution()) {
        found.push_back(std::move(*solution));
      }
    }
    charge_for_idle_components(*problem, found);
    return found;
  }

  bool search_up_to(std::size_t k) {
    const std::size_t before = last_k();
    k = std::min({k, most_components_, kMaxComponents - (specification_.point_mass ? 1 : 0)});
    for (std::size_t next = before + 1; next <= k; ++next) {
      problem->options.k_max = options_.k_max = next;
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
  void begin() {
    specification_ = with_agreed_levels(std::move(specification_), schema);
    if (options_.covariance == Covariance::kBootstrap) {
      options_.covariance = Covariance::kObserved;
    }
    learner_.emplace(make_plan(specification_, schema.dot_columns),
                     std::exchange(schema.learned, {}));
    terms_ = expand_terms(specification_, schema);
    allow_redundant_terms();
    outline_model(specification_, schema, options_, terms_, model);
    if (specification_.other_responses.empty()) {
      check_model(options_, terms_, model);
    } else {
      check_several_responses(specification_, options_);
    }
    agreed = std::make_shared<AgreedTerms>(schema, variant_, true);
    learn_or_begin();
  }

  void allow_redundant_terms() {
    if (options_.drop_redundant) {
      terms_.cells = terms_.predictors;
      std::ranges::copy(terms_.class_covariates, std::back_inserter(terms_.cells));
      std::ranges::copy(terms_.sigma_terms, std::back_inserter(terms_.cells));
    }
  }

  void ask_totals() {
    totals_.rows = model.rows;
    totals_.grouped = has_groups(specification_);
    request.dimensions = Dimensions::of(terms_);
    request.centre.assign(request.dimensions.columns(), 0);
    request.salt = static_cast<std::uint32_t>(scramble(options_.seed));
    request.queries = totals_queries(specification_);
    stage = Stage::kTotals;
    if (!specification_.other_responses.empty()) {
      begin_parts();
    }
  }

  void begin_parts() {
    const auto layout = make_layout(specification_, schema);
    request.dimensions = joint_dimensions(*layout);
    for (std::size_t part = 0; part <= layout->responses.size(); ++part) {
      parts_.push_back(std::make_unique<State>(*this, *layout, part));
    }
    stage = Stage::kParts;
    ask_parts();
  }

  void ask_parts() {
    request.centre.clear();
    request.queries.clear();
    for (const auto& part : parts_) {
      const Dimensions& own = part->request.dimensions;
      for (Query query : part->request.queries) {
        query.columns = {own, request.centre.size() + own.covariates};
        request.queries.push_back(joint_query({query}));
      }
      std::ranges::copy(part->request.centre, std::back_inserter(request.centre));
      request.centre.push_back(0);
    }
  }

  void take_parts(std::span<const double> sums) {
    for (const auto& part : parts_) {
      part->classes_ = part == parts_[0] ? nullptr : parts_[0].get();
      if (const std::size_t size = part->request.reply_size(); part->stage != Stage::kDone) {
        naming_response(part->model.response, [&] { part->accept(sums.first(size)); });
        sums = sums.subspan(size);
      }
    }
    ask_parts();
    if (request.queries.empty()) {
      join_parts();
    }
  }

  // Each part may have settled how its response is measured, and the first what the weights are.
  void join_parts() {
    std::vector<Problem> problems;
    Specification whole = parts_[1]->specification_;
    whole.per_group = specification_.per_group;
    model.other_responses.clear();
    most_components_ = kMaxComponents;
    for (const auto& part : parts_) {
      for (Message& warning : std::exchange(part->model.warnings, {})) {
        warning.response = part->model.response;
        model.warnings.push_back(std::move(warning));
      }
      most_components_ = std::min(most_components_, part->most_components_);
      if (problems.size() > 1) {
        whole.other_responses.push_back(part->specification_);
        record_specification(part->specification_, part->model);
        model.other_responses.push_back(part->model);
      }
      problems.push_back(std::move(*part->problem));
    }
    record_specification(specification_ = whole, model);
    model.covariance = options_.covariance = parts_[0]->options_.covariance;
    totals_ = parts_[0]->totals_;
    weight_scale_ = parts_[0]->weight_scale_;
    parts_.clear();

    problem = std::make_shared<Problem>(joint_problem(std::move(problems)));
    const std::size_t identified = most_identified(problem->responses(), options_.k);
    if (identified < std::min(last_k(), most_components_)) {
      warn(model, "unidentified-k", {.values = {{"k", identified}}});
    }
    most_components_ = std::min(most_components_, identified);
    if (most_components_ < last_k()) {
      options_.k_max = most_components_;
    }
    problem->options = options_;
    begin_solving({});
  }

  // Every response takes the weights as the classes have settled them, at the same scale.
  void take_totals_of_response(std::span<const double> sums) {
    if (!(sums[0] > 0)) {
      throw InputError("no row has a value");
    }
    for (const auto weights : {&Specification::row_weights, &Specification::group_weights,
                               &Specification::sampling_weights}) {
      specification_.*weights = classes_->specification_.*weights;
    }
    weight_scale_ = classes_->weight_scale_;
    read_totals(with_scaled_weights({request.dimensions, {}, 0, totals_queries(specification_)},
                                    sums, weight_scale_),
                request.dimensions, false, totals_);
    totals_.design_effect = classes_->totals_.design_effect;
    // Sites count only units, so the rows in groups are estimated by their share of the weight.
    const double share = totals_.weight / classes_->totals_.weight;
    totals_.rows = static_cast<std::size_t>(
        std::ceil(totals_.grouped ? share * static_cast<double>(model.rows) * (1 - 1e-12)
                                  : sums[request.dimensions.width()]));
  }

  std::size_t last_k() const { return options_.k_max.value_or(options_.k); }

  void learn_or_begin() {
    if (!learner_->done()) {
      request = learner_->request();
      return;
    }
    model.schema.learned = schema.learned = learner_->learned();
    agreed = std::make_shared<AgreedTerms>(schema, variant_);
    ask_totals();
  }

  // Weights that are not whole cannot count rows. Within a group they cannot be scaled either,
  // since they set how surely its class is known, so those change only the errors.
  void settle_weights(FractionalWeights fractional) {
    std::string& counts =
        totals_.grouped ? specification_.group_weights : specification_.row_weights;
    if (!counts.empty() && (totals_.grouped ? fractional.of_groups : fractional.of_rows)) {
      warn(model, "fractional-weights", {.terms = {counts}});
      specification_.sampling_weights = std::exchange(counts, "");
      record_specification(specification_, model);
      check_model(options_, terms_, model);
    } else if (totals_.grouped && fractional.of_rows) {
      warn(model, "fractional-weights-within-groups", {.terms = {specification_.row_weights}});
    }
    if ((fractional.of_rows || !specification_.sampling_weights.empty()) &&
        options_.covariance != Covariance::kNone) {
      model.covariance = options_.covariance = Covariance::kSandwich;
    }
  }

  void take_totals(std::span<const double> sums) {
    if (classes_ != nullptr) {
      take_totals_of_response(sums);
    } else {
      settle_weights(FractionalWeights(sums, request.dimensions));
      weight_scale_ =
          read_totals(sums, request.dimensions, !specification_.sampling_weights.empty(), totals_);
    }
    check_magnitudes(terms_, totals_.centre);
    const std::size_t wanted = last_k();
    FitOptions one_class;  // What one response cannot tell apart, several may.
    one_class.k = 1;
    check_identified(terms_, totals_, is_part_ ? one_class : options_, model);
    centre_second_part(specification_, terms_, totals_);
    request.centre = totals_.centre;
    most_components_ = last_k() < wanted ? last_k() : most_components(options_, terms_, totals_);
    if (most_components_ < last_k()) {
      model.warnings.push_back({"too-few-rows-for-k", {.values = {{"k", most_components_}}}});
      options_.k_max = most_components_;
    }
    const Index width = to_index(request.dimensions.width());
    request.queries = {spectral_query(Vector::Unit(width, 0))};
    request.queries[0].point_mass = point_at_edge(specification_);
    if (needs_levels(specification_, options_)) {
      request.queries.push_back(levels_query(totals_, request.dimensions, weight_scale_));
    } else if (options_.constraints.symmetric && wants_directions()) {
      Vector response = Vector::Unit(width, width - 1);
      response[0] = request.centre.back();
      request.queries.push_back(spectral_query(response));
    }
    stage = Stage::kMoments;
  }

  // With few terms, the spectral directions span them all and add nothing to random ones.
  bool wants_directions() const {
    const bool given =
        (options_.start || terms_.known_classes > 0) && options_.starts.value_or(1) == 1;
    return !given && last_k() > 1 && options_.method != Method::kWmlrPaper &&
           (options_.constraints.symmetric || terms_.predictors.size() > 2 * options_.k);
  }

  void take_moments(std::span<const double> sums) {
    const std::size_t width = request.dimensions.width();
    Matrix moments = symmetric_from(sums.data(), width) / totals_.weight;
    widen_second_part(specification_, totals_, moments);
    const Vector variances = moments.diagonal().tail(moments.rows() - 1);
    check_magnitudes(terms_, {variances.data(), to_size(variances.size())});
    if (needs_levels(specification_, options_) &&
        finds_rating(sums.subspan(triangle(width)), std::sqrt(variances.tail(1)[0]))) {
      // A typo beyond the scale counts as its end, so it must not set the scale of the noise.
      request.queries = {spectral_query(Vector::Unit(to_index(width), 0))};
      request.queries[0].measurement = Measurement::of(specification_);
      return;
    }
    problem = std::make_shared<Problem>(specification_, terms_, totals_, moments, options_);
    if (is_part_) {
      stage = Stage::kDone;
    } else if (!wants_directions()) {
      begin_solving({});
    } else if (problem->symmetric()) {
      begin_solving(spectral_directions(*problem, sums.subspan(triangle(width)), 1));
    } else {
      request.queries = {spectral_query(problem->residual_coefficients)};
      stage = Stage::kDirections;
    }
  }

  bool finds_rating(std::span<const double> sums, double spread) {
    const ResponseLevels levels(sums,
                                totals_.centre[request.dimensions.column(Outcome::kResponse)]);
    std::string declared;
    for (const NamedOption& option :
         settle_measurement(levels, options_, spread, totals_, specification_)) {
      declared += (declared.empty() ? "" : ", ") + as_mark(option);
    }
    if (!declared.empty()) {
      record_specification(specification_, model);
      warn(model, "rating",
           {.terms = {model.response}, .remedy = {{"rounded_to", "0"}}, .detail = declared});
    }
    return !declared.empty();
  }

  // A subsample can leave a site too few rows of a rare level, which all its rows would not.
  void search_all_rows() {
    problem->totals.smallest_remote_site = totals_.smallest_remote_site = kUnsampledSite;
    stage == Stage::kDescending ? begin_descent() : begin_solving(directions_);
  }

  void begin_solving(const Matrix& directions) {
    directions_ = directions;
    std::vector<std::unique_ptr<Solver>> solvers;
    if (options_.method == Method::kWmlrPaper) {
      solvers.push_back(published::make_paper_solver(*problem));
    } else {
      for (std::size_t k = options_.k; k <= last_k(); ++k) {
        solvers.push_back(make_search(k));
      }
    }
    // A variant's surplus k have been searched before, in the shape that was written.
    range.emplace(*problem, std::move(solvers), compares_in_full(options_),
                  SearchRules{.small_ranges_in_full = !variant_});
    stage = Stage::kSolving;
    ask_solvers();
  }

  std::unique_ptr<Solver> make_search(std::size_t k) const {
    return std::make_unique<Search>(*problem, k, directions_, SearchRules(),
                                    known_ ? known_(*problem, k) : std::nullopt);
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
          "no fit exists: every start with k = {} lost a component; try a smaller k", options_.k));
    }
    if (pauses || options_.objective == Objective::kWasserstein) {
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
             {.values = {{"k", options_.k + index}},
              .detail = solvers[index]->refused() ? "was refused by a site, or failed"
                                                  : "lost a component"});
      }
    }
    request.queries = choice->queries();
    stage = Stage::kAssessing;
  }

  Specification specification_;
  FitOptions options_;
  std::optional<Specification> variant_;  // Unless the sites read their rows by this model.
  KnownFit known_;
  Model described_;  // What the sites' descriptions alone say.
  std::size_t most_components_ = 0;
  std::size_t largest_k_ = kMaxComponents;
  std::optional<Learner> learner_;
  Terms terms_;
  Totals totals_;
  double weight_scale_ = 1;  // Of survey weights, to a mean of 1.
  Matrix directions_;
  std::vector<std::unique_ptr<State>> parts_;
  bool is_part_ = false;
  const State* classes_ = nullptr;  // In the part of a response.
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
                               KnownFit known) const {
  return FitSession(std::make_unique<State>(*state_, specification, options, std::move(known)));
}

const std::shared_ptr<const AgreedTerms>& FitSession::terms() const {
  return state_->stage == State::Stage::kDescending ? state_->game->terms() : state_->agreed;
}
void FitSession::descend(wasserstein::Witness witness) { state_->descend(std::move(witness)); }
void FitSession::pause_when_solved() { state_->pauses = true; }
bool FitSession::solved() const { return state_->stage == State::Stage::kSolved; }
std::shared_ptr<const Problem> FitSession::problem() const { return state_->problem; }
std::vector<Solution> FitSession::solutions() const { return state_->solutions(); }
std::vector<RefusedFit> FitSession::refused_fits() const {
  return state_->range ? state_->range->refused_fits() : std::vector{RefusedFit{state_->first_k()}};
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

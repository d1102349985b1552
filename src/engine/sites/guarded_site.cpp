#include "engine/sites/guarded_site.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>
#include <variant>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "data/io/binary_file.hpp"
#include "data/io/design_file.hpp"
#include "data/table/row_scan.hpp"
#include "engine/passes/joint.hpp"
#include "engine/passes/pass.hpp"
#include "engine/sites/fixed_point.hpp"
#include "engine/sites/jitter.hpp"
#include "model/formula/random_term.hpp"
#include "model/formula/shape_options.hpp"

namespace wmlr {
namespace {

bool is_too_small_for_masks(const Design& design, std::size_t column) {
  Range range;
  for (std::size_t row = 0; row < design.rows(); ++row) {
    range.add(design.at(row, column));
  }
  const double spread = range.highest - range.lowest;
  return spread > 0 && spread < fixed_point::kLeastSpread;
}

// A step too far can give a Poisson class a mean of e²⁰⁰. The solver needs to know only that the
// log-likelihood, which is the first sum, is hopeless.
void cap_if_hopeless(std::span<double> sums) {
  constexpr double kHopeless = -1e30;
  if (sums[0] < kHopeless) {
    for (double& sum : sums) {
      sum = std::clamp(sum, -fixed_point::kLargest / 2, fixed_point::kLargest / 2);
    }
  }
}

double fewest_people_in(std::span<const Support> supports) {
  double fewest = HUGE_VAL;
  for (const Support& support : supports) {
    if (support.weighting != nullptr && !support.weighting->erase && !support.weighting->overlap &&
        support.counts_people() && support.total > 0 &&
        (support.division == nullptr || support.division->terms == 1)) {
      fewest = std::min(fewest, support.total / support.largest);
    }
  }
  return fewest;
}

bool is_converted(const Source& source) {
  const File* file = std::get_if<File>(&source);
  if (file == nullptr) {
    return false;
  }
  InputFile input(file->path);
  return is_binary_file(input);
}

}  // namespace

GuardedSite::GuardedSite(SitePolicy policy, std::size_t threads)
    : policy_(std::move(policy)), workers_(threads) {}

Introduction GuardedSite::read(const Source& source, const Specification& specification) {
  examined_request_.clear();
  rows_shown_ = std::make_shared<std::set<std::size_t>>();
  leverage_.reset();
  people_.reset();
  site_.reset();
  table_.reset();
  specification_ = specification;
  const ReadOptions options =
      reading_under(policy_, make_plan(specification, {}), workers_.threads);
  SiteTable table = touching_rows([&] {
    converted_ = is_converted(source);
    return SiteTable(source, specification, options);
  });
  const auto plan = make_plan(specification, table.description().dot_columns);
  census_ = {touching_rows([&] { return table.people(); })};
  places_ = table.places();
  missing_ = touching_rows([&] { return MissingCounts(table, *plan); });
  Introduction introduction = introduce(policy_, table, *plan, census_, missing_);
  secret_ = std::hash<std::string>()(introduction.fingerprint);
  usual_values_ = introduction.usual_values;
  table_.emplace(std::move(table));
  return introduction;
}

SiteTable& GuardedSite::unbuilt_table() {
  if (!table_) {
    throw InputError("the terms came before the description");
  }
  return *table_;
}

std::unique_ptr<GuardedSite> GuardedSite::for_shape(const Specification& shape) {
  const Specification written = with_random_term_as_options(specification_);
  if (shape != specification_ &&
      without_shape(shape, written, unbuilt_table().description().dot_columns) != written) {
    Objections{{"that is no shape of the model as written"}}.refuse_if_any();
  }
  auto site = std::make_unique<GuardedSite>(policy_, workers_.threads);
  site->table_.emplace(unbuilt_table().for_model(shape));
  site->specification_ = shape;
  site->converted_ = converted_;
  site->secret_ = secret_;
  site->usual_values_ = usual_values_;
  site->missing_ = missing_;
  site->census_ = census_;
  site->places_ = places_;
  site->rows_shown_ = rows_shown_;
  return site;
}

bool GuardedSite::suits(const Schema& schema) {
  SiteTable rows = unbuilt_table().for_model(specification_);
  try {
    return make_layout(specification_, schema)->still_learning() ||
           std::move(rows).into_design(schema).rows() > 0;
  } catch (const InputError&) {
    return false;
  }
}

void GuardedSite::build(const Schema& schema, std::span<const UsualValues> of_other_sites,
                        const std::string& scratch) {
  SiteTable table = std::move(unbuilt_table());
  table_.reset();
  const auto layout = make_layout(specification_, schema);
  if (usual_values_.empty() ||
      !std::ranges::is_permutation(schema.dot_columns, table.description().dot_columns)) {
    throw InputError("the terms do not suit the columns that the site described");
  }
  objections_to_terms(policy_, table.description(), *layout, census_).refuse_if_any();

  std::vector<UsualValues> usual(of_other_sites.begin(), of_other_sites.end());
  usual.push_back(usual_values_);
  Objections objections;
  {
    const Design values = touching_rows([&] { return table.variable_values(schema); });
    census_.divisions = divisions_of(values, *layout, usual);
    object_to_bends(policy_, values, *layout->plan, census_, objections);
  }
  Design design = touching_rows([&] {
    return layout->still_learning() ? table.arguments(schema)
                                    : std::move(table).into_design(schema);
  });
  add_columns(design, *layout, census_);
  for (std::size_t column = 0; policy_.pool && column < design.columns(); ++column) {
    if (is_too_small_for_masks(design, column)) {
      objections.add("a term is too small for the masks, so rescale its columns");
    }
  }
  if (!converted_ && !scratch.empty()) {
    touching_rows([&] {
      save_design(design, scratch);
      Design mapped = map_design(scratch);
      mapped.group_weights = std::move(design.group_weights);
      design = std::move(mapped);
      std::filesystem::remove(scratch);
    });
  }
  People people(site_.emplace(std::move(design)).rows(), census_);
  object_to_own_cells(policy_, people, places_, objections);
  objections.refuse_if_any();
  people_.emplace(std::move(people));
  schema_ = schema;
}

const People& GuardedSite::people() const {
  if (!people_) {
    throw InputError("the request came before the terms");
  }
  return *people_;
}

const Pool& GuardedSite::pool() const {
  if (!policy_.pool) {
    throw InputError("the message is malformed");
  }
  return *policy_.pool;
}

std::vector<double> GuardedSite::cell_margins() const {
  std::vector<Support> supports = people().in_cells();
  std::ranges::copy(missing_.supports(), std::back_inserter(supports));
  return policy_.margins(supports);
}

GuardedSite::CellVerdict GuardedSite::judge_cells(std::span<const double> signs) const {
  const std::vector<Support> cells = people().in_cells();
  const std::vector<Judgement> judgements = policy_.judge(cells, {}, signs);
  CellVerdict verdict{schema_, missing_.shown(policy_.judge(missing_.supports(),
                                                            {policy_.min_cell_people}, signs))};
  object_to_cells(cells, judgements, policy_.min_pooled_people(), places_, verdict.objections);
  for (Factor& factor : verdict.schema.factors) {
    std::vector<std::string> used;
    for (std::size_t place = 0; place < cells.size(); ++place) {
      if (cells[place].division->variables == std::vector{factor.variable} &&
          judgements[place] != Judgement::kEmpty) {
        used.push_back(factor.levels.at(cells[place].cell));
      }
    }
    if (verdict.objections.causes.empty()) {
      factor.levels = std::move(used);
    }
  }
  return verdict;
}

Leverage& GuardedSite::leverage() {
  const People& everyone = people();
  return leverage_ ? *leverage_ : leverage_.emplace(site_->rows(), census_, everyone.in_cells());
}

GuardedReply GuardedSite::judge_leverage(std::span<const double> outline,
                                         std::span<const double> signs) {
  GuardedReply reply;
  if (const std::optional<Exposure> exposure = leverage().judge(outline, pool(), signs)) {
    explain(*exposure, reply);
  }
  return reply;
}

void GuardedSite::explain(const Exposure& exposure, GuardedReply& reply) {
  if (!exposure.rows.empty()) {
    tell_operator(exposure.rows, exposure.reason, reply);
  }
  reply.withheld.push_back(exposure.reason);
}

Request GuardedSite::examine(std::span<const double> encoded_request) {
  const People& everyone = people();
  Request request = decode_request(encoded_request);
  if (std::ranges::any_of(request.queries, [this](const Query& query) {
        return pass_of(query).disclosure == nullptr || !is_asked_by_studies(query, census_.parts);
      })) {
    Objections{{"it does not answer that kind of query"}}.refuse_if_any();
  }
  if (std::ranges::equal(encoded_request, examined_request_)) {
    return request;
  }
  examined_request_.clear();
  const std::vector<const Portion*> portions = site_->portions_for(request, workers_.threads);
  std::map<const Portion*, People> samples;
  for (const Portion* portion : portions) {
    if (portion != &site_->rows()) {
      samples.try_emplace(portion, *portion, census_);
    }
  }
  examined_.assign(portions.size(), {});
  parallel_for(portions.size(), workers_.threads, [&](std::size_t q, std::size_t worker) {
    const Query& query = request.queries[q];
    const People& of_rows = samples.contains(portions[q]) ? samples.at(portions[q]) : everyone;
    examined_[q].rows = portions[q];
    examined_[q].disclosure = pass_of(query).disclosure(query, request.dimensions);
    examined_[q].supports =
        of_rows.behind(query, examined_[q].disclosure, request, workers_.workspaces[worker]);
  });
  examined_request_.assign(encoded_request.begin(), encoded_request.end());
  return request;
}

std::vector<double> GuardedSite::margins(std::span<const double> encoded_request) {
  examine(encoded_request);
  std::vector<double> margins;
  for (const Examined& query : examined_) {
    std::ranges::copy(policy_.margins(query.supports), std::back_inserter(margins));
  }
  return margins;
}

// The operator is told of a person who is unusual, but not of one who is only in a small class.
void GuardedSite::explain(const Support& support, Judgement judgement, GuardedReply& reply) {
  const bool alone = fails(Limit{policy_.min_sum_people}.judge(support));
  reply.withheld.push_back(
      reason_to_withhold(support, alone ? policy_.min_sum_people : policy_.min_pooled_people()));
  if (judgement == Judgement::kFailsHere && !support.counts_people()) {
    tell_operator({&support.row, 1}, reply.withheld.back(), reply);
  }
}

void GuardedSite::tell_operator(std::span<const std::size_t> rows, const std::string& reason,
                                GuardedReply& reply) {
  if (rows_shown_->insert(rows[0]).second) {
    reply.for_operator.push_back(fmt::format("{}: {}", places_.describe(rows), reason));
  }
}

std::vector<Support> GuardedSite::supports_of(const Disclosure& disclosure,
                                              const Request& request) {
  return people().behind({}, disclosure, request, workers_.workspaces[0]);
}

GuardedReply GuardedSite::reply(std::span<const double> encoded_request,
                                std::span<const double> signs) {
  Request request = examine(encoded_request);
  GuardedReply reply{std::vector<double>(request.reply_size())};
  std::vector<Release> releases;
  for (std::size_t q = 0; const Examined& query : examined_) {
    Query& asked = request.queries[q++];
    const Release& release =
        releases.emplace_back(asked, request.dimensions, census_, query.disclosure, query.supports,
                              policy_.judge(query.supports, {policy_.min_sum_people}, signs));
    if (asked.multiplies_gradients() && !release.failed_overlaps().empty()) {
      asked.without_overlap =
          People(*query.rows, census_)
              .few_in_doubt(release.failed_overlaps(),
                            {std::max(policy_.min_sum_people, policy_.min_pooled_people())}, asked,
                            query.disclosure, request, workers_.workspaces[0]);
    }
  }
  site_->add_reply(request, workers_, reply.sums);
  std::span<double> rest = reply.sums;
  for (std::size_t q = 0; q < examined_.size(); ++q) {
    const auto& [disclosure, supports, rows] = examined_[q];
    const Release& release = releases[q];
    const std::span<double> sums = rest.first(reply_size(request.queries[q], request.dimensions));
    rest = rest.subspan(sums.size());
    if (const auto obstacle = release.obstacle()) {
      std::ranges::fill(sums, NAN);
      explain(supports[*obstacle], release.judgement(*obstacle), reply);
      continue;
    }
    if (policy_.min_sum_people > 1 && leverage().own_exposure()) {
      std::ranges::fill(sums, NAN);
      explain(*leverage().own_exposure(), reply);
      continue;
    }
    if (!disclosure.sums_of_terms.empty() && release.doubt() > 0) {
      const std::vector<double> noisy =
          jittered_sums(*rows, request.queries[q], request, release.doubt(), secret_);
      for (const auto [first, size] : disclosure.sums_of_terms) {
        std::copy_n(&noisy[first], size, &sums[first]);
      }
    }
    release.finish(sums);
    if (policy_.pool && (disclosure.classifies || request.queries[q].parts.size() > 1)) {
      cap_if_hopeless(sums);
    }
    reply.fewest_people = std::min(reply.fewest_people, fewest_people_in(supports));
  }
  return reply;
}

}  // namespace wmlr

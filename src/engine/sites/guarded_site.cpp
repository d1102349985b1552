#include "engine/sites/guarded_site.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>
#include <variant>

#include "base/cell_error.hpp"
#include "base/cells.hpp"
#include "base/parallel.hpp"
#include "data/io/binary_file.hpp"
#include "data/io/design_file.hpp"
#include "data/table/row_scan.hpp"
#include "engine/passes/pass.hpp"
#include "engine/sites/fixed_point.hpp"
#include "engine/sites/jitter.hpp"
#include "engine/sites/level_products.hpp"
#include "engine/sites/leverage.hpp"
#include "engine/sites/release.hpp"
#include "model/formula/layout.hpp"

namespace wmlr {
namespace {

// `details` are for the operator alone.
void refuse_with_details(const Objections& objections, const std::vector<std::string>& details) {
  if (!details.empty()) {
    throw CellError(refusal_for(objections) + "; its operator sees which: ",
                    fmt::format("{}", fmt::join(details, ", ")), "");
  }
  refuse_if_any(objections);
}

// The terms as they would be if this were the only site. Null if the formulas are at fault, which
// the coordinator finds for itself.
std::shared_ptr<const Layout> own_layout(const Specification& specification,
                                         const Description& description) {
  const auto plan = make_plan(specification, description.dot_columns);
  Schema schema{description.dot_columns, {}};
  for (std::size_t place = 0; place < plan->used.size(); ++place) {
    const VariableDescription& variable = description.variables[place];
    std::set<std::string> levels(variable.levels.begin(), variable.levels.end());
    if (const std::optional<std::string>& base = plan->variables[plan->used[place]].base;
        base && std::ranges::none_of(levels, [&](auto& level) {
          return find_level(*base, {&level, 1}).has_value();
        })) {
      levels.insert(*base);
    }
    if (levels.size() == 1) {  // A factor needs two.
      levels.insert(*levels.begin() + " ");
    }
    if (variable.categorical) {
      schema.factors.push_back({variable.name, {levels.begin(), levels.end()}});
    }
  }
  try {
    return make_layout(specification, schema);
  } catch (const InputError&) {
    return nullptr;
  }
}

Schema schema_of(const Layout& layout) {
  return {layout.plan->dot_columns, layout.factors, layout.learned};
}

// One objection for each division with a cell that fails, unless a part of it already has one.
void object_to_cells(std::span<const Support> cells, std::span<const Judgement> judgements,
                     std::size_t people, const RowPlaces& places, Objections& objections,
                     std::vector<std::string>& details) {
  std::vector<const Division*> failed;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const std::vector<std::string>& variables = cells[cell].division->variables;
    const auto is_part = [&](const Division* other) {
      return std::ranges::all_of(other->variables, [&](const std::string& name) {
        return std::ranges::count(variables, name) > 0;
      });
    };
    if (judgements[cell] >= Judgement::kFails && std::ranges::none_of(failed, is_part)) {
      failed.push_back(cells[cell].division);
      objections.push_back(small_cell_objection(variables, people));
      if (cells[cell].total > 0) {
        details.push_back(fmt::format("that of {}", places.describe({&cells[cell].row, 1})));
      }
    }
  }
}

void object_to_own_cells(const People& people, std::size_t least, const RowPlaces& places,
                         Objections& objections, std::vector<std::string>& details) {
  const std::vector<Support> cells = people.in_cells();
  std::vector<Judgement> judgements(cells.size());
  std::ranges::transform(cells, judgements.begin(),
                         [least](const Support& cell) { return Limit{least}.judge(cell); });
  object_to_cells(cells, judgements, least, places, objections, details);
}

std::size_t count_people(const Census& census) {
  return census.person_of.empty() ? 0 : std::ranges::max(census.person_of) + std::size_t{1};
}

void object_to_many_terms(const SitePolicy& policy, const Layout& layout, std::size_t people,
                          Objections& objections) {
  const std::size_t terms = layout.columns.size() - (layout.terms.intercept ? 0 : 1);
  if (static_cast<double>(terms) / static_cast<double>(people) > policy.max_terms_per_person) {
    objections.push_back(
        fmt::format("{} terms are more than {} per person", terms, policy.max_terms_per_person));
  }
}

// Under masks the site has not named its rare levels, so the schema may lack them.
void object_to_unnamed_levels(const Description& description, const Schema& schema,
                              std::size_t people, Objections& objections,
                              std::vector<std::string>& details) {
  for (const Factor& factor : schema.factors) {
    const auto own =
        std::ranges::find(description.variables, factor.variable, &VariableDescription::name);
    if (own == description.variables.end()) {
      continue;
    }
    const auto stray = std::ranges::find_if(
        own->levels, [&](const std::string& level) { return !find_level(level, factor.levels); });
    if (stray != own->levels.end()) {
      objections.push_back(fmt::format(
          "{} has a level that the model lacks; a new fit lacks one that fewer than {} people have "
          "at each site, so merge it with another, or declare it in the roster",
          quote(factor.variable), people));
      details.push_back(quote(*stray));
    }
  }
}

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
void cap_if_hopeless(const Query& query, std::span<double> sums) {
  constexpr double kHopeless = -1e30;
  if (&pass_of(query) == &kMixturePass && sums[0] < kHopeless) {
    for (double& sum : sums) {
      sum = std::clamp(sum, -fixed_point::kLargest / 2, fixed_point::kLargest / 2);
    }
  }
}

double fewest_people_in(std::span<const Support> supports) {
  double fewest = HUGE_VAL;
  for (const Support& support : supports) {
    if (support.weighting != nullptr && !support.weighting->erase && support.counts_people() &&
        support.total > 0) {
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
  rows_shown_.clear();
  people_.reset();
  site_.reset();
  table_.reset();
  usual_values_.reset();
  census_ = {};
  specification_ = specification;
  const auto on_header = [this, plan = make_plan(specification, {})](auto& header) {
    rename_columns(policy_, header);
    refuse_if_any(objections_to_plan(policy_, *plan, header));
  };
  const ReadOptions options{.threads = workers_.threads,
                            .offered = policy_.columns,
                            .on_header = on_header,
                            .person = policy_.person};
  SiteTable table = touching_rows([&] {
    converted_ = is_converted(source);
    return SiteTable(source, specification, options);
  });
  Introduction introduction{table.description(), table.fingerprint(), {}, {}, {}};
  const auto plan = make_plan(specification, table.description().dot_columns);
  for (const PlannedColumn& column : plan->columns) {
    introduction.columns.push_back(column.name);
  }
  census_.person_of = touching_rows([&] { return table.people(); });
  places_ = table.places();
  secret_ = std::hash<std::string>()(introduction.fingerprint);
  count_own_people(table, introduction);
  table_.emplace(std::move(table));
  return introduction;
}

// It finds every objection that it can, so that the operator can mend them all at once.
void GuardedSite::count_own_people(const SiteTable& table, Introduction& introduction) {
  Objections objections;
  std::vector<std::string> details;
  const std::size_t people = count_people(census_);
  if (people < policy_.min_people) {
    objections.push_back(
        fmt::format("it has fewer than {} people in complete rows", policy_.min_people));
  }
  const auto layout = own_layout(specification_, table.description());
  if (layout && people > 0) {
    object_to_many_terms(policy_, *layout, people, objections);
    const Portion values(touching_rows([&] { return table.variable_values(schema_of(*layout)); }));
    introduction.usual_values = usual_values_.emplace(usual_values(values.design(), *layout));
    if (policy_.min_cell_people > 1) {
      const Census own{census_.person_of,
                       divisions_of(values.design(), *layout, {&*usual_values_, 1})};
      object_to_own_cells(People(values, own), policy_.min_cell_people, places_, objections,
                          details);
    }
  }
  for (std::size_t place = 0; VariableDescription & variable : introduction.description.variables) {
    const std::vector<std::size_t> in_levels = table.people_in_levels(place++);
    const std::vector<std::string>& levels = introduction.own_levels.emplace_back(variable.levels);
    if (policy_.pool) {
      variable.levels.clear();
    }
    for (std::size_t level = 0; level < levels.size(); ++level) {
      if (in_levels[level] < policy_.min_cell_people) {
        const std::string objection =
            small_cell_objection({variable.name}, policy_.min_cell_people);
        if (std::ranges::count(objections, objection) == 0) {
          objections.push_back(objection);
        }
        details.push_back(fmt::format("{} has {}", quote(levels[level]), in_levels[level]));
      } else if (policy_.pool && in_levels[level] >= policy_.pool->limit().people) {
        variable.levels.push_back(levels[level]);
      }
    }
    if (policy_.pool) {
      variable.level_rows.assign(variable.levels.size(), 0);
    }
    std::erase_if(variable.order, [&variable](const std::string& level) {
      return !std::ranges::binary_search(variable.levels, level);
    });
  }
  refuse_with_details(objections, details);
}

void GuardedSite::build(const Schema& schema, std::span<const UsualValues> of_other_sites,
                        const std::string& scratch) {
  if (!table_) {
    throw InputError("the terms came before the description");
  }
  SiteTable table = std::move(*table_);
  table_.reset();
  const auto layout = make_layout(specification_, schema);
  Objections objections = objections_to_plan(policy_, *layout->plan, policy_.columns);
  if (!usual_values_ ||
      !std::ranges::is_permutation(schema.dot_columns, table.description().dot_columns)) {
    throw InputError("the terms do not suit the columns that the site described");
  }
  std::vector<std::string> details;
  object_to_many_terms(policy_, *layout, count_people(census_), objections);
  if (policy_.pool) {
    object_to_unnamed_levels(table.description(), schema, policy_.pool->limit().people, objections,
                             details);
  }
  refuse_with_details(objections, details);

  std::vector<UsualValues> usual(of_other_sites.begin(), of_other_sites.end());
  usual.push_back(*usual_values_);
  census_.divisions =
      divisions_of(touching_rows([&] { return table.variable_values(schema); }), *layout, usual);
  Design design = touching_rows([&] {
    return layout->still_learning() ? table.arguments(schema)
                                    : std::move(table).into_design(schema);
  });
  add_columns(design, *layout, census_);
  for (std::size_t column = 0; policy_.pool && column < design.columns(); ++column) {
    if (is_too_small_for_masks(design, column)) {
      refuse_if_any({"a term is too small for the masks, so rescale its columns"});
    }
  }
  if (!converted_) {
    touching_rows([&] {
      save_design(design, scratch);
      Design mapped = map_design(scratch);
      mapped.group_weights = std::move(design.group_weights);
      design = std::move(mapped);
      std::filesystem::remove(scratch);
    });
  }
  People people(site_.emplace(std::move(design)).rows(), census_);
  object_to_own_cells(people, policy_.min_cell_people, places_, objections, details);
  refuse_with_details(objections, details);
  people_.emplace(std::move(people));
  schema_ = schema;
}

const People& GuardedSite::people() const {
  if (!people_) {
    throw InputError("the request came before the terms");
  }
  return *people_;
}

// On the totals, a class is judged in each level, but not in each cell of two terms. The sum in
// such a cell holds the value of no term, and studies of ordinary size would seldom pass.
bool GuardedSite::is_pooled(const Support& support) const {
  return policy_.pool && !(support.weighting != nullptr && support.division != nullptr &&
                           support.division->terms == 2);
}

void GuardedSite::add_margins(std::span<const Support> supports,
                              std::vector<double>& margins) const {
  for (const Support& support : supports) {
    if (is_pooled(support)) {
      policy_.pool->add_margins(support, margins);
    }
  }
}

// It takes its signs off the front.
std::vector<Judgement> GuardedSite::judge(std::span<const Support> supports, Limit own,
                                          std::span<const double>& signs) const {
  std::vector<Judgement> judgements;
  for (const Support& support : supports) {
    Judgement judgement = own.judge(support);
    if (is_pooled(support)) {
      const std::size_t count = policy_.pool->margins_per_sum();
      if (signs.size() < count) {
        throw InputError("the message is malformed");
      }
      judgement = std::max(judgement, policy_.pool->judge(signs.first(count)));
      signs = signs.subspan(count);
    }
    judgements.push_back(judgement);
  }
  return judgements;
}

std::vector<double> GuardedSite::cell_margins() const {
  std::vector<double> margins;
  add_margins(people().in_cells(), margins);
  return margins;
}

GuardedSite::CellVerdict GuardedSite::judge_cells(std::span<const double> signs) const {
  const std::vector<Support> cells = people().in_cells();
  const std::vector<Judgement> judgements = judge(cells, {}, signs);
  CellVerdict verdict{schema_};
  object_to_cells(cells, judgements, policy_.pool ? policy_.pool->limit().people : 0, places_,
                  verdict.objections, verdict.for_operator);
  for (Factor& factor : verdict.schema.factors) {
    std::vector<std::string> used;
    for (std::size_t cell = 0, level = 0; cell < cells.size(); ++cell) {
      if (cells[cell].division->variables == std::vector{factor.variable} &&
          judgements[cell] != Judgement::kEmpty) {
        used.push_back(factor.levels.at(level));
      }
      level += cells[cell].division->variables == std::vector{factor.variable} ? 1 : 0;
    }
    if (verdict.objections.empty()) {
      factor.levels = std::move(used);
    }
  }
  return verdict;
}

Request GuardedSite::examine(std::span<const double> encoded_request) {
  const People& everyone = people();
  Request request = decode_request(encoded_request);
  if (std::ranges::any_of(request.queries, [](const Query& query) {
        return pass_of(query).disclosure == nullptr;
      })) {
    refuse_if_any({"it does not answer that kind of query"});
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
    examined_[q].disclosure = pass_of(query).disclosure(query, request.shape);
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
    add_margins(query.supports, margins);
  }
  return margins;
}

// The operator is told of a person who is unusual, but not of one who is only in a small class.
void GuardedSite::explain(const Support& support, Judgement judgement, GuardedReply& reply) {
  const bool alone = Limit{policy_.min_sum_people}.judge(support) == Judgement::kFailsHere;
  const std::string reason = reason_to_withhold(
      support, alone || !policy_.pool ? policy_.min_sum_people : policy_.pool->limit().people);
  reply.withheld.push_back(reason);
  if (judgement == Judgement::kFailsHere && !support.counts_people()) {
    tell_operator(support.row, reason, reply);
  }
}

void GuardedSite::tell_operator(std::size_t row, const std::string& reason, GuardedReply& reply) {
  if (rows_shown_.insert(row).second) {
    reply.for_operator.push_back(fmt::format("{}: {}", places_.describe({&row, 1}), reason));
  }
}

// A site's own covariances are judged before they leave. The totals can be judged only once the
// coordinator has added them, so it sends them back before it asks anything else.
bool GuardedSite::singles_out_a_person(const Request& request, std::size_t query,
                                       std::span<const double> sums, GuardedReply& reply) {
  const Query& asked = request.queries[query];
  const bool own = asked.kind == QueryKind::kGram && policy_.min_sum_people > 1 &&
                   std::ranges::count(asked.forms, 0.0) + 1 == std::ssize(asked.forms) &&
                   asked.forms[0] == 1;
  if (!own && asked.kind != QueryKind::kLeverage) {
    return false;
  }
  const Support most = largest_leverage(*examined_[query].rows, census_, request,
                                        own ? sums : std::span(asked.settings));
  if (most.largest <= kMostLeverage) {
    return false;
  }
  reply.withheld.emplace_back("one person is all but alone in some combination of the columns");
  tell_operator(most.row, reply.withheld.back(), reply);
  return true;
}

GuardedReply GuardedSite::reply(std::span<const double> encoded_request,
                                std::span<const double> signs) {
  Request request = examine(encoded_request);
  GuardedReply reply{std::vector<double>(request.reply_size())};
  std::vector<Release> releases;
  for (std::size_t q = 0; q < examined_.size(); ++q) {
    const Examined& query = examined_[q];
    releases.emplace_back(query.disclosure, query.supports,
                          judge(query.supports, {policy_.min_sum_people}, signs));
    releases.back().prepare(request.queries[q]);
  }
  site_->add_reply(request, workers_, reply.sums);
  std::span<double> rest = reply.sums;
  for (std::size_t q = 0; q < examined_.size(); ++q) {
    const std::span<double> sums = rest.first(reply_size(request.queries[q], request.shape));
    rest = rest.subspan(sums.size());
    if (const auto obstacle = releases[q].obstacle()) {
      std::ranges::fill(sums, std::numeric_limits<double>::quiet_NaN());
      explain(examined_[q].supports[*obstacle], releases[q].judgement(*obstacle), reply);
      continue;
    }
    if (singles_out_a_person(request, q, sums, reply)) {
      std::ranges::fill(sums, std::numeric_limits<double>::quiet_NaN());
      continue;
    }
    if (const auto jitter = releases[q].jitter()) {
      const std::vector<double> noisy =
          jittered_sums(*examined_[q].rows, request.queries[q], request, jitter->doubt, secret_);
      std::copy_n(&noisy[jitter->entries.first], jitter->entries.size,
                  &sums[jitter->entries.first]);
    }
    releases[q].finish(sums);
    if (request.queries[q].kind == QueryKind::kMisfit) {
      erase_products_of_levels(request.queries[q], request.shape, census_, sums);
    }
    if (policy_.pool) {
      cap_if_hopeless(request.queries[q], sums);
    }
    reply.fewest_people = std::min(reply.fewest_people, fewest_people_in(examined_[q].supports));
  }
  return reply;
}

}  // namespace wmlr

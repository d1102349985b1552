#include "analyse/questions/guarded_profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "analyse/questions/pooled_overlap.hpp"
#include "base/text.hpp"
#include "data/table/people.hpp"
#include "engine/sites/wire.hpp"

namespace wmlr {

GuardedProfile::GuardedProfile(SitePolicy policy, std::size_t threads, const Source& source,
                               Specification specification, const std::vector<std::string>& names)
    : policy_(std::move(policy)),
      source_(source),
      specification_(std::move(specification)),
      columns_(columns_to_profile(names)) {
  if (columns_.empty()) {
    throw InputError("a profile needs at least one column");
  }
  const auto plan = std::make_shared<Plan>();
  std::ranges::transform(columns_, std::back_inserter(plan->mentioned), &PlainColumn::name);
  reading_ = reading_under(policy_, plan, threads);
  touching_rows([this] {
    read_plain_columns(source_, reading_, columns_);
    person_of_ =
        read_people(source_, policy_.person.empty() ? specification_.group : policy_.person,
                    columns_[0].values.size(), reading_);
  });
}

Limit GuardedProfile::own_limit() const {
  return {std::max(policy_.min_cell_people, policy_.min_sum_people)};
}

Limit GuardedProfile::strictest_limit() const {
  return {std::max(own_limit().people, policy_.min_pooled_people())};
}

std::vector<ProfiledColumn> GuardedProfile::description() const {
  std::vector<ProfiledColumn> described;
  Objections objections;
  for (const PlainColumn& column : columns_) {
    described.push_back({column.name, column.categorical, column.dates});
    if (!column.categorical) {
      continue;
    }
    std::set<std::pair<double, std::uint32_t>> members;
    std::vector<std::size_t> people(column.levels.size());
    for (std::size_t row = 0; row < person_of_.size(); ++row) {
      if (const double level = column.values[row];
          !std::isnan(level) && members.emplace(level, person_of_[row]).second) {
        ++people[static_cast<std::size_t>(level)];
      }
    }
    described.back().levels = levels_to_name(policy_, column.name, column.levels, people,
                                             strictest_limit().people, objections);
  }
  objections.refuse_if_any();
  return described;
}

void GuardedProfile::classify(const Model& model) {
  rows_.reset();
  joint_columns_.clear();
  if (to_wire(model.specification) != to_wire(specification_)) {
    throw InputError("the model is not the one that was asked for");
  }
  summed_by_group_.clear();
  if (const auto plan = make_plan(specification_, model.schema.dot_columns);
      has_groups(specification_)) {
    for (const PlannedColumn& column : plan->columns) {
      summed_by_group_.push_back(column.name);
    }
  }
  touching_rows([&] {
    model_ = model;
    ClassedRows rows(rows_to_class(model_, source_, reading_), source_, reading_);
    if (rows.size() != person_of_.size()) {
      throw InputError("the file changed while it was read");
    }
    rows_.emplace(std::move(rows));
  });
}

std::vector<ProfileEvidence> GuardedProfile::examine(
    const std::vector<ProfiledColumn>& request) const {
  if (!rows_ ||
      !std::ranges::equal(request, columns_, {}, &ProfiledColumn::name, &PlainColumn::name)) {
    throw InputError("the request is for other columns than this site holds");
  }
  const bool jointly = request[0].jointly;
  if (jointly && joint_columns_.empty()) {
    joint_columns_ = touching_rows([this] { return of_complete_units(columns_, *rows_); });
  }
  const std::vector<PlainColumn>& columns = jointly ? joint_columns_ : columns_;
  std::vector<ProfileEvidence> all;
  for (std::size_t place = 0; place < columns_.size(); ++place) {
    require_few_levels(request[place].name, request[place].levels.size());
    all.emplace_back(request[place], columns[place], columns[jointly ? 0 : place], *rows_,
                     person_of_);
    if (std::ranges::count(summed_by_group_, columns_[place].name) > 0) {
      all[place].compare_with_fit();
    }
    for (std::size_t earlier = 0; earlier < place; ++earlier) {
      all[place].compare_with(all[earlier]);
      all[earlier].compare_with(all[place]);
    }
  }
  return all;
}

std::vector<double> GuardedProfile::margins(std::string_view request) const {
  if (request.starts_with(kOverlapRequest) || request.starts_with(kProductsRequest)) {
    return {};
  }
  if (request.starts_with(ChancesRequest::kOpening)) {
    const ChancesRequest asked = ChancesRequest::from_text(request);
    GuardedColumns terms = as_terms(asked.columns, asked.squared);
    return terms.margins_of_chances(log_odds_in(asked), policy_);
  }
  std::vector<Support> supports;
  for (const ProfileEvidence& column : examine(profiled_from_text(request))) {
    std::ranges::transform(column.supports(), std::back_inserter(supports),
                           &ProfileEvidence::Flagged::support);
  }
  return policy_.margins(supports);
}

// It holds to the strictest limit by itself, so it needs no margins.
GuardedReply GuardedProfile::overlap(bool errors) const {
  if (!rows_) {
    throw InputError("the message is malformed");
  }
  std::vector<std::uint32_t> people(rows_->units());
  for (std::size_t row = 0; row < person_of_.size(); ++row) {
    people[rows_->unit(row)] = person_of_[row];
  }
  const std::vector<double> weights = rows_->unit_weights();
  const SiteOverlap sums(rows_->by_unit(), matrix_from(weights.data() + 1, weights.size() - 1, 1),
                         {people.begin() + 1, people.end()}, strictest_limit().people);
  if (!errors) {
    return {sums.overlap()};
  }
  return {touching_rows([&] {
    auto scored = std::make_unique<ScoredRows>(rows_to_class(model_, source_, reading_));
    return sums.with_errors(model_, [&](const Model& model) {
      scored = std::make_unique<ScoredRows>(model, std::move(*scored));
      const ClassedRows rows(*scored);
      if (rows.units() != rows_->units()) {
        throw InputError("the file changed while it was read");
      }
      return rows.by_unit();
    });
  })};
}

GuardedColumns GuardedProfile::as_terms(const std::vector<ProfiledColumn>& request,
                                        bool squared) const {
  const std::vector<ProfileEvidence> evidence = examine(request);
  if (!request[0].jointly) {
    throw InputError("the message is malformed");
  }
  const File* file = std::get_if<File>(&source_);
  return {request,
          joint_columns_,
          {*rows_, evidence[0].weights(), person_of_,
           file != nullptr ? file->format.real : std::vector<std::string>()},
          strictest_limit().people,
          squared};
}

Matrix GuardedProfile::log_odds_in(const ChancesRequest& request) const {
  const std::size_t width = terms_width(request.columns);
  if (request.log_odds.size() != width * rows_->classes() ||
      (request.squared && specification_.sampling_weights.empty())) {
    throw InputError("the message is malformed");
  }
  return matrix_from(request.log_odds.data(), width, rows_->classes());
}

GuardedReply GuardedProfile::reply(std::string_view text, std::span<const double> signs) const {
  if (text.starts_with(kOverlapRequest)) {
    return overlap(text == kOverlapErrorsRequest);
  }
  if (text.starts_with(kProductsRequest)) {
    return as_terms(profiled_from_text(text.substr(kProductsRequest.size())), false).products();
  }
  if (text.starts_with(ChancesRequest::kOpening)) {
    const ChancesRequest asked = ChancesRequest::from_text(text);
    GuardedColumns terms = as_terms(asked.columns, asked.squared);
    return terms.products_by_chances(log_odds_in(asked), policy_, own_limit(), signs);
  }
  const std::vector<ProfiledColumn> request = profiled_from_text(text);
  using At = ProfileLayout;
  GuardedReply reply;
  for (std::size_t place = 0; const ProfileEvidence& column : examine(request)) {
    const ProfiledColumn& asked = request[place++];
    const std::size_t k = rows_->classes();
    std::vector<double> flags(At(asked, k).flags);
    std::set<std::string> causes;
    std::set<std::size_t> unusual_rows;
    bool withheld = false;
    double fewest = HUGE_VAL;
    for (const auto& [flag, support, stands_alone] : column.supports()) {
      const Judgement judgement =
          policy_.judge(support, stands_alone ? strictest_limit() : own_limit(), signs);
      if (fails(judgement)) {
        flags[flag] = 1;
        withheld |= flag != At::kSpreadIsOnePersons;
        causes.insert(fmt::format("in {}, {}", quote(asked.name), cause_of_flag(flag)));
      }
      if (judgement == Judgement::kFailsHere && !support.counts_people() && !asked.categorical) {
        unusual_rows.insert(support.row);
      }
      fewest =
          support.counts_people() && support.total > 0 ? std::min(fewest, support.total) : fewest;
    }
    std::vector<double> sums = column.sums();
    const std::size_t hidden = withheld ? sums.size() : causes.empty() ? 0 : k;
    std::ranges::fill(std::span(sums).last(hidden), NAN);
    reply.sums.insert(reply.sums.end(), flags.begin(), flags.end());
    reply.sums.insert(reply.sums.end(), sums.begin(), sums.end());
    reply.withheld.insert(reply.withheld.end(), causes.begin(), causes.end());
    for (const std::size_t row : unusual_rows) {
      reply.for_operator.push_back(
          fmt::format("row {} of the table: one person makes up most of a sum of {}", row + 1,
                      quote(asked.name)));
    }
    reply.fewest_people = withheld ? reply.fewest_people : std::min(reply.fewest_people, fewest);
  }
  return reply;
}

}  // namespace wmlr

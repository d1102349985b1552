#include "analyse/questions/guarded_profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "data/table/kept_columns.hpp"
#include "data/table/read_table.hpp"
#include "engine/sites/wire.hpp"

namespace wmlr {

GuardedProfile::GuardedProfile(SitePolicy policy, std::size_t threads, const Source& source,
                               Specification specification, const std::vector<std::string>& names)
    : policy_(std::move(policy)),
      threads_(threads),
      source_(source),
      specification_(std::move(specification)),
      columns_(columns_to_profile(names)) {
  if (columns_.empty()) {
    throw InputError("a profile needs at least one column");
  }
  touching_rows([this] {
    read_plain_columns(source_, reading(), columns_);
    find_people();
  });
}

ReadOptions GuardedProfile::reading() const {
  const auto on_header = [this](std::vector<std::string>& header) {
    rename_columns(policy_, header);
    Plan plan;
    for (const PlainColumn& column : columns_) {
      plan.mentioned.push_back(column.name);
    }
    refuse_if_any(objections_to_plan(policy_, plan, header));
  };
  return {.threads = threads_, .on_header = on_header};
}

// Rows without a label count as one person's.
void GuardedProfile::find_people() {
  person_of_.resize(columns_[0].values.size());
  std::iota(person_of_.begin(), person_of_.end(), 0);
  const std::vector labels{policy_.person.empty() ? specification_.group : policy_.person};
  if (labels[0].empty()) {
    return;
  }
  std::vector<RawColumn> wanted;
  want_kept_columns(labels, wanted);
  const RawTable table =
      read_table(source_, {labels, [&](const auto& /*header*/) { return wanted; }}, reading());
  const std::vector<std::int32_t> codes = kept_columns(table, labels)[0].cells.codes;
  if (codes.size() != person_of_.size()) {
    throw InputError("the file changed while it was read");
  }
  std::map<std::int32_t, std::uint32_t> first_rows;
  for (std::uint32_t row = 0; row < codes.size(); ++row) {
    person_of_[row] = first_rows.try_emplace(codes[row], row).first->second;
  }
}

Limit GuardedProfile::own_limit() const {
  return {std::max(policy_.min_cell_people, policy_.min_sum_people)};
}

Limit GuardedProfile::strictest_limit() const {
  return {std::max(own_limit().people, policy_.pool ? policy_.pool->limit().people : 0)};
}

std::vector<ProfiledColumn> GuardedProfile::description() const {
  std::vector<ProfiledColumn> described;
  for (const PlainColumn& column : columns_) {
    std::vector<std::set<std::uint32_t>> people(column.levels.size());
    for (std::size_t row = 0; column.categorical && row < person_of_.size(); ++row) {
      if (!std::isnan(column.values[row])) {
        people[static_cast<std::size_t>(column.values[row])].insert(person_of_[row]);
      }
    }
    described.push_back({column.name, column.categorical, column.dates});
    for (std::size_t level = 0; level < people.size(); ++level) {
      if (people[level].size() >= strictest_limit().people) {
        described.back().levels.push_back(column.levels[level]);
      }
    }
    std::ranges::sort(described.back().levels);  // Their order would tell of the first rows.
  }
  return described;
}

void GuardedProfile::classify(const Model& model) {
  rows_.reset();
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
    ClassedRows rows(model, source_, reading());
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
  std::vector<ProfileEvidence> all;
  for (std::size_t place = 0; place < columns_.size(); ++place) {
    require_few_levels(request[place].name, request[place].levels.size());
    all.emplace_back(request[place], columns_[place], *rows_, person_of_);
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

std::vector<double> GuardedProfile::margins(const std::vector<ProfiledColumn>& request) const {
  std::vector<double> margins;
  for (const ProfileEvidence& column : examine(request)) {
    for (std::size_t place = 0; policy_.pool && place < column.supports().size(); ++place) {
      policy_.pool->add_margins(column.supports()[place].support, margins);
    }
  }
  return margins;
}

GuardedReply GuardedProfile::reply(const std::vector<ProfiledColumn>& request,
                                   std::span<const double> signs) const {
  using At = ProfileLayout;
  const std::size_t signs_per_sum = policy_.pool ? policy_.pool->margins_per_sum() : 0;
  GuardedReply reply;
  for (std::size_t place = 0; const ProfileEvidence& column : examine(request)) {
    const ProfiledColumn& asked = request[place++];
    const std::size_t k = rows_->classes();
    if (signs.size() < signs_per_sum * column.supports().size()) {
      throw InputError("the message is malformed");
    }
    std::vector<double> flags(At(asked, k).flags);
    std::set<std::string> causes;
    std::set<std::size_t> unusual_rows;
    bool withheld = false;
    double fewest = HUGE_VAL;
    for (const auto& [flag, support, stands_alone] : column.supports()) {
      Judgement judgement = (stands_alone ? strictest_limit() : own_limit()).judge(support);
      if (policy_.pool) {
        judgement = std::max(judgement, policy_.pool->judge(signs.first(signs_per_sum)));
        signs = signs.subspan(signs_per_sum);
      }
      if (judgement >= Judgement::kFails) {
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

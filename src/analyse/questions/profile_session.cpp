#include "analyse/questions/profile_session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analyse/questions/classed_units.hpp"
#include "analyse/questions/guarded_columns.hpp"
#include "analyse/questions/pooled_overlap.hpp"
#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

bool is_raised(double flag) { return flag > 0.5; }

}  // namespace

ProfileSession::ProfileSession(Model model, const std::vector<std::string>& names,
                               const std::vector<std::vector<ProfiledColumn>>& sites, Goal goal)
    : model_(std::move(model)), names_(names), goal_(goal) {
  for (const PlainColumn& wanted : columns_to_profile(names)) {
    ProfiledColumn& column = columns_.emplace_back(ProfiledColumn{wanted.name});
    column.jointly = goal == Goal::kCovariates || (goal == Goal::kOutcome && names.size() > 1);
    std::set<std::string> levels;
    for (const std::vector<ProfiledColumn>& site : sites) {
      const auto seen = std::ranges::find(site, wanted.name, &ProfiledColumn::name);
      if (seen == site.end()) {
        throw InputError("a site has not described the column " + quote(wanted.name));
      }
      column.categorical |= seen->categorical;
      column.dates |= seen->dates;
      levels.insert(seen->levels.begin(), seen->levels.end());
    }
    require_few_levels(column.name, levels.size());
    column.levels.assign(levels.begin(), levels.end());
    outcomes_.push_back({wanted.categorical, ProfileSums(k_)});
  }
  const auto is_used = [this](const ProfiledColumn& column) {
    return is_in_model(model_, column.name);
  };
  if (k_ == 1 || (goal != Goal::kCovariates && std::ranges::all_of(columns_, is_used))) {
    goal_ = Goal::kUncorrected;
  }
}

std::vector<ProfiledColumn> ProfileSession::summed_columns() const {
  std::vector<ProfiledColumn> columns = columns_;
  for (std::size_t place = 0; place < columns.size(); ++place) {
    columns[place].levels.clear();
    for (const auto& level : outcomes_[place].sums.levels) {
      columns[place].levels.push_back(level.first);
    }
  }
  return columns;
}

std::vector<ProfileSums> ProfileSession::summed() const {
  std::vector<ProfileSums> all;
  std::ranges::transform(outcomes_, std::back_inserter(all), &Outcome::sums);
  return all;
}

// The reference level is the one that the pooled rows would have.
void ProfileSession::begin_covariates() {
  std::vector<ProfiledColumn> columns = summed_columns();
  for (ProfiledColumn& column : columns) {
    const std::size_t others = std::erase(column.levels, kOtherLevels);
    sort_levels(column.levels);
    column.levels.insert(column.levels.end(), others, kOtherLevels);
  }
  covariates_.emplace(std::move(columns), summed(), OverlapTotals(k_, overlap_),
                      !model_.specification.sampling_weights.empty());
}

bool ProfileSession::done() const {
  return covariates_ ? covariates_->done()
                     : has_columns_ && (goal_ == Goal::kUncorrected || !overlap_.empty());
}

std::string ProfileSession::request() const {
  if (covariates_) {
    return covariates_->request().to_text();
  }
  if (needs_products()) {
    return std::string(kProductsRequest) + profiled_to_text(summed_columns());
  }
  return has_columns_ ? std::string(needs_errors() ? kOverlapErrorsRequest : kOverlapRequest)
                      : profiled_to_text(columns_);
}

std::size_t ProfileSession::reply_size() const {
  if (covariates_) {
    return covariates_->reply_size();
  }
  if (needs_products()) {
    return products_reply_size(summed_columns());
  }
  if (has_columns_) {
    return overlap_reply_size(model_, needs_errors());
  }
  std::size_t size = 0;
  for (const ProfiledColumn& column : columns_) {
    size += ProfileLayout(column, k_).flags + ProfileLayout(column, k_).sums;
  }
  return size;
}

void ProfileSession::accept(std::span<const double> totals) {
  if (done() || totals.size() != reply_size()) {
    throw InputError("the sums do not answer the last request");
  }
  if (covariates_) {
    return covariates_->accept(totals);
  }
  if (needs_products() && std::isnan(totals[0])) {
    throw InputError("the sites withheld the products of these columns, so adjust for fewer");
  }
  if (has_columns_) {
    (needs_products() ? products_ : overlap_).assign(totals.begin(), totals.end());
    if (goal_ == Goal::kCovariates) {
      begin_covariates();
    }
    return;
  }
  const std::string asked = profiled_to_text(columns_);
  std::vector<std::string> refusals;
  for (std::size_t place = 0; place < columns_.size(); ++place) {
    const ProfileLayout layout(columns_[place], k_);
    const std::span<const double> sums = totals.subspan(layout.flags, layout.sums);
    const std::string_view cause = std::isnan(sums[0])
                                       ? ask_for_less(place, totals.first(layout.flags))
                                       : take_sums(place, sums);
    if (!cause.empty()) {
      refusals.push_back(
          fmt::format("{} cannot be profiled: {}", quote(columns_[place].name), cause));
    }
    totals = totals.subspan(layout.flags + layout.sums);
  }
  if (!refusals.empty()) {
    throw InputError(fmt::format("{}", fmt::join(refusals, "; ")));
  }
  has_columns_ = profiled_to_text(columns_) == asked;
}

// Levels are merged in every class, since the totals of a level would give one class's count away.
std::string_view ProfileSession::ask_for_less(std::size_t place, std::span<const double> flags) {
  using At = ProfileLayout;
  ProfiledColumn& column = columns_[place];
  if (is_raised(flags[At::kFewMissing]) && !std::exchange(column.fills, true)) {
    return {};
  }
  for (std::size_t flag = 0; flag < At::kSpreadIsOnePersons; ++flag) {
    if (is_raised(flags[flag])) {
      return cause_of_flag(flag);
    }
  }
  const std::span<const double> of_cells = flags.subspan(At::kCells);
  if (std::ranges::none_of(of_cells, is_raised)) {
    return "a site has withheld it, and gives no cause";
  }
  if (outcomes_[place].numbers_as_levels) {
    return "a class has too few people in a level, and the column's mean would undo a merger";
  }
  // If only the other levels are too few, the last level joins them.
  const bool only_others = std::ranges::none_of(of_cells.first(column.levels.size()), is_raised);
  std::vector<std::string> kept;
  for (std::size_t cell = 0; cell < column.levels.size(); ++cell) {
    const bool merges = only_others ? cell + 1 == column.levels.size() : is_raised(of_cells[cell]);
    (merges ? outcomes_[place].merged : kept).push_back(column.levels[cell]);
  }
  column.levels = std::move(kept);
  return column.levels.empty() ? cause_of_flag(At::kCells) : std::string_view();
}

// The first sums of a numeric column only find its mean, about which the squares are then taken.
std::string_view ProfileSession::take_sums(std::size_t place, std::span<const double> sums) {
  ProfiledColumn& column = columns_[place];
  ProfileSums& found = outcomes_[place].sums = ProfileSums(k_);
  const auto part = [&](std::size_t number) {
    const std::span<const double> of_classes = sums.subspan(number * k_, k_);
    return std::vector(of_classes.begin(), of_classes.end());
  };
  const auto total = [](const std::vector<double>& all) {
    return std::reduce(all.begin(), all.end());
  };
  if (!column.categorical) {
    found.mass = part(0);
    found.first = part(1);
    found.second = part(2);
    found.dates = column.dates;
    found.origin = column.origin;
    const double mean = total(found.mass) > 0 ? total(found.first) / total(found.mass) : 0;
    column.origin = column.origin.value_or(mean);
    return {};
  }
  for (std::size_t cell = 0; cell < column.cells(); ++cell) {
    if (const std::vector<double> in_cell = part(cell); total(in_cell) > 0) {
      std::vector<double>& of_level =
          found.levels[cell < column.levels.size() ? column.levels[cell] : kOtherLevels];
      of_level.resize(k_);
      std::ranges::transform(of_level, in_cell, of_level.begin(), std::plus());
      std::ranges::transform(found.mass, in_cell, found.mass.begin(), std::plus());
    }
  }
  const bool says_nothing = found.levels.size() == 1 && found.levels.contains(kOtherLevels);
  return says_nothing                                ? cause_of_flag(ProfileLayout::kCells)
         : needs_errors() && found.levels.size() < 2 ? "it has only one value"
                                                     : std::string_view();
}

ResultTable ProfileSession::result() const {
  const std::optional<Matrix> overlap =
      overlap_.empty() ? std::nullopt : std::optional(matrix_from(overlap_.data(), k_, k_));
  ResultTable table =
      covariates_ ? covariates_->result(model_) : profile_table(model_, names_, summed(), overlap);
  std::ranges::move(notes_on_hiding(), std::back_inserter(table.notes));
  return table;
}

ClassOutcome ProfileSession::outcome() const {
  ClassOutcome found =
      pooled_outcome(model_, {names_[0], {names_.begin() + 1, names_.end()}, ThreeStep::kBch},
                     summed(), overlap_, products_);
  std::ranges::move(notes_on_hiding(), std::back_inserter(found.notes));
  return found;
}

std::vector<std::string> ProfileSession::notes_on_hiding() const {
  std::vector<std::string> notes;
  for (std::size_t place = 0; place < columns_.size(); ++place) {
    const std::string name = quote(columns_[place].name);
    const Outcome& outcome = outcomes_[place];
    if (outcome.sums.levels.contains(kOtherLevels)) {
      std::string merged;
      for (const std::string& level : std::set(outcome.merged.begin(), outcome.merged.end())) {
        merged += (merged.empty() ? "" : ", ") + quote(level);
      }
      notes.push_back(fmt::format(
          "To hide a few people, the level {} of {} holds {}any levels that are too rare to name.",
          kOtherLevels, name, merged.empty() ? "" : merged + " and "));
    }
    if (columns_[place].fills) {
      notes.push_back(fmt::format(
          "To hide a few people, any missing cells of {} count as typical values of their class.",
          name));
    }
    if (!needs_errors() && std::isnan(outcome.sums.second[0])) {
      notes.push_back(fmt::format("The sd of {} is withheld, because {}.", name,
                                  cause_of_flag(ProfileLayout::kSpreadIsOnePersons)));
    }
  }
  return notes;
}

}  // namespace wmlr

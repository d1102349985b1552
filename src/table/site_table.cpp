#include "table/site_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/cell_error.hpp"
#include "support/memory.hpp"
#include "table/description.hpp"
#include "table/design_filler.hpp"
#include "table/grouping.hpp"

namespace wmlr {
namespace {

std::vector<WantedColumn> wanted_columns(const std::vector<PlannedColumn>& uses, Purpose purpose) {
  std::vector<WantedColumn> wanted;
  wanted.reserve(uses.size());
  for (const PlannedColumn& use : uses) {
    wanted.push_back({.name = use.name,
                      .optional = purpose == Purpose::kScore && !use.predicts,
                      .verbatim = use.only_groups(),
                      .few_words = !use.only_groups()});
  }
  return wanted;
}

// One value for each kept row, in the table's order.
template <typename Read>
auto collect_kept(const RawTable& table, const Survey& survey, const Read& read) {
  std::vector<decltype(read(table.blocks[0], 0))> values;
  values.reserve(survey.rows);
  for (std::size_t index = 0; index < table.blocks.size(); ++index) {
    for (std::size_t row = 0; row < table.blocks[index].rows; ++row) {
      if (survey.kept[index].keeps(row)) {
        values.push_back(read(table.blocks[index], row));
      }
    }
  }
  return values;
}

void require_constant_covariates(const Design& design, const Layout& layout, const Survey& survey,
                                 const std::string& site) {
  const std::size_t first = layout.terms.predictors.size();
  for (std::size_t column = first; column + 1 < design.columns(); ++column) {
    for (std::size_t group = 0; group + 1 < design.group_starts.size(); ++group) {
      const std::size_t start = design.group_starts[group];
      std::size_t row = start;
      while (row < design.group_starts[group + 1] &&
             design.at(row, column) == design.at(start, column)) {
        ++row;
      }
      if (row == design.group_starts[group + 1]) {
        continue;
      }
      const std::string before = fmt::format(
          "{}: --class-formula needs {} to be constant within a group, but it varies within ", site,
          quote(layout.plan->variables[layout.columns[column].product[0].variable].name +
                (layout.columns[column].product.size() > 1 ? ":..." : "")));
      if (survey.groups.labels.empty()) {
        throw InputError(before + "this site");
      }
      throw CellError(before + "group ", quote(survey.groups.labels[group]), "");
    }
  }
}

std::shared_ptr<const double> build_tiles(RawTable& table, const Survey& survey,
                                          const Layout& layout, const GroupOrder& order,
                                          const ReadOptions& options) {
  if (!order.moves_rows() && is_stored_as_design(table, survey, layout)) {
    return table.mapped_tiles;
  }
  const std::size_t cells = tiles_of(survey.rows) * kTileRows * layout.columns.size();
  const auto tiles = table.mapped_tiles ? allocate_zeros_on_disk(cells) : allocate_zeros(cells);
  fill_tiles(table, survey, layout, tiles.get(), options);
  order.sort_tiles(tiles.get(), layout.columns.size(), options);
  return tiles;
}

Design build_design(RawTable& table, const Survey& survey, const Layout& layout,
                    const GroupOrder& order, const ReadOptions& options) {
  std::vector<double> weights;
  if (const std::optional<std::size_t> planned = layout.plan->weights) {
    const std::size_t column = match_columns(table, layout)[*planned];
    if (table.columns[column].present) {
      weights = collect_kept(table, survey, [column](const RawBlock& block, std::size_t row) {
        return std::isnan(block.cell(row, column)) ? 1.0 : block.cell(row, column);
      });
    }
  }
  order.sort(weights);

  Design design(survey.rows, layout.columns.size(),
                build_tiles(table, survey, layout, order, options));
  design.weights = std::move(weights);
  design.group_starts = order.starts();
  if (layout.plan->specification.group_scope == GroupScope::kWholeSite && survey.rows > 0) {
    design.group_starts = {0, survey.rows};
  }
  require_constant_covariates(design, layout, survey, table.name);
  return design;
}

}  // namespace

struct SiteTable::Contents {
  ReadOptions options;
  std::shared_ptr<const Plan> plan;
  RawTable table;
  Survey survey;
  Description description;
};

SiteTable::SiteTable(const Source& source, const Specification& specification,
                     const ReadOptions& options)
    : contents_(std::make_unique<Contents>()) {
  Contents& site = *contents_;
  site.options = options;
  const auto named = make_plan(specification, {});
  std::vector<std::string> header;
  const auto choose = [&](const std::vector<std::string>& names) {
    header = names;
    std::vector<std::string> dot_columns = dot_columns_of(*named, names);
    std::erase_if(dot_columns, [&offered = options.offered](const std::string& name) {
      return !offered.empty() && std::ranges::find(offered, name) == offered.end();
    });
    site.plan = make_plan(specification, dot_columns);
    return wanted_columns(site.plan->columns, Purpose::kFit);
  };
  site.table = read_source(source, {named->mentioned, choose}, options);
  // A misspelt "- name" would otherwise leave the column in.
  for (std::size_t index = site.plan->columns.size(); index < site.plan->mentioned.size();
       ++index) {
    if (std::ranges::find(header, site.plan->mentioned[index]) == header.end()) {
      refuse_missing_column(site.table.name, site.plan->mentioned[index], header);
    }
  }
  site.survey = survey_rows(site.table, *site.plan, site.plan->columns, Purpose::kFit, options);
  site.description = describe(site.table, *site.plan, site.survey);
}

SiteTable::SiteTable(SiteTable&& other) noexcept = default;
SiteTable& SiteTable::operator=(SiteTable&& other) noexcept = default;
SiteTable::~SiteTable() = default;

const Description& SiteTable::description() const { return contents_->description; }

std::string SiteTable::fingerprint(const std::string& salt) const {
  return fingerprint_of(contents_->table, salt);
}

Design SiteTable::into_design(const Schema& schema) && {
  RawTable table = std::move(contents_->table);
  Survey survey = std::move(contents_->survey);
  const GroupOrder order(std::exchange(survey.group_of, {}));
  return build_design(table, survey, *make_layout(contents_->plan->specification, schema), order,
                      contents_->options);
}

ScoringRows read_for_scoring(const Source& source, const Specification& specification,
                             const Schema& schema, const ReadOptions& options) {
  const auto layout = make_layout(specification, schema);
  const Plan& plan = *layout->plan;
  // The model fixes each column's type, whatever these rows look like.
  std::vector<PlannedColumn> uses = plan.columns;
  for (const std::size_t variable : plan.used) {
    PlannedColumn& use = uses[plan.inputs[variable][0]];
    use.bare = false;
    (layout->factor_of[variable] ? use.factor : use.numeric) = true;
  }
  const auto choose = [&](const std::vector<std::string>& /*header*/) {
    return wanted_columns(uses, Purpose::kScore);
  };
  RawTable table = read_source(source, {plan.mentioned, choose}, options);
  const Survey survey = survey_rows(table, plan, uses, Purpose::kScore, options);
  const GroupOrder order(survey.group_of);

  ScoringRows rows;
  rows.source_rows = table.rows;
  rows.source_row = collect_kept(
      table, survey, [](const RawBlock& block, std::size_t row) { return block.first_row + row; });
  order.sort(rows.source_row);
  rows.design = build_design(table, survey, *layout, order, options);
  return rows;
}

}  // namespace wmlr

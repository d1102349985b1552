#include "table/site_table.hpp"

#include <utility>

#include "table/build_design.hpp"
#include "table/description.hpp"
#include "table/read_source.hpp"

namespace wmlr {
namespace {

std::vector<RawColumn> wanted_columns(const std::vector<PlannedColumn>& uses, Purpose purpose) {
  std::vector<RawColumn> wanted;
  wanted.reserve(uses.size());
  for (const PlannedColumn& use : uses) {
    wanted.push_back({.name = use.name,
                      .optional = purpose == Purpose::kScore && !use.predicts,
                      .verbatim = use.only_groups(),
                      .few_words = !use.only_groups()});
  }
  return wanted;
}

std::vector<std::size_t> source_rows(const RawTable& table, const RowScan& scan,
                                     const GroupOrder& order) {
  return values_by_design_row(table, scan, order, [](const RawBlock& block, std::size_t row) {
    return block.first_row + row;
  });
}

RowPlaces places_of(const RawTable& table, const RowScan& scan, const GroupOrder& order) {
  if (scan.rows == table.rows && order.destination.empty()) {
    return {table.name, table.has_lines, table.numbers};
  }
  RowNumbers numbers;
  std::size_t row = 0;
  for (const std::size_t source_row : source_rows(table, scan, order)) {
    numbers.set(row++, table.numbers[source_row]);
  }
  return {table.name, table.has_lines, std::move(numbers)};
}

}  // namespace

struct SiteTable::Contents {
  ReadOptions options;
  std::shared_ptr<const Plan> plan;
  RawTable table;
  RowScan scan;
  Description description;
};

SiteTable::SiteTable(const Source& source, const Specification& specification,
                     const ReadOptions& options)
    : contents_(std::make_unique<Contents>()) {
  Contents& site = *contents_;
  site.options = options;
  const auto named = make_plan(specification, {});
  const auto choose = [&](const std::vector<std::string>& names) {
    std::vector<std::string> dot_columns = dot_columns_of(*named, names);
    std::erase_if(dot_columns, [&offered = options.offered](const std::string& name) {
      return !offered.empty() && std::ranges::find(offered, name) == offered.end();
    });
    site.plan = make_plan(specification, dot_columns);
    return wanted_columns(site.plan->columns, Purpose::kFit);
  };
  site.table = read_source(source, {named->mentioned, choose}, options);
  site.scan = RowScan(site.table, *site.plan, site.plan->columns, Purpose::kFit, options);
  site.description = describe(site.table, *site.plan, site.scan, options);
}

SiteTable::SiteTable(SiteTable&& other) noexcept = default;
SiteTable& SiteTable::operator=(SiteTable&& other) noexcept = default;
SiteTable::~SiteTable() = default;

const Description& SiteTable::description() const { return contents_->description; }

std::string SiteTable::fingerprint(const std::string& salt) const {
  return contents_->table.fingerprint(salt);
}

Design SiteTable::into_design(const Schema& schema, RowPlaces* places) && {
  RawTable table = std::move(contents_->table);
  RowScan scan = std::move(contents_->scan);
  const GroupOrder order(std::exchange(scan.group_of, {}));
  if (places != nullptr) {
    *places = places_of(table, scan, order);
  }
  return build_design(table, scan, *make_layout(contents_->plan->specification, schema), order,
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
    use.as_is = false;
    (layout->factor_of[variable] ? use.factor : use.numeric) = true;
  }
  const auto choose = [&](const std::vector<std::string>& /*header*/) {
    return wanted_columns(uses, Purpose::kScore);
  };
  RawTable table = read_source(
      source, {.expected = plan.mentioned, .choose = choose, .may_lack_expected = true}, options);
  const RowScan scan(table, plan, uses, Purpose::kScore, options);
  const GroupOrder order(scan.group_of);
  ScoringRows rows{{}, source_rows(table, scan, order), table.rows, table.warnings};
  rows.design = build_design(table, scan, *layout, order, options);
  return rows;
}

}  // namespace wmlr

#include "data/table/site_table.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/dates.hpp"
#include "base/memory.hpp"
#include "data/table/build_design.hpp"
#include "data/table/description.hpp"
#include "data/table/joint_design.hpp"
#include "data/table/kept_columns.hpp"
#include "data/table/missing_codes.hpp"
#include "data/table/people.hpp"
#include "data/table/read_table.hpp"
#include "data/table/total_rows.hpp"
#include "data/table/written_dates.hpp"
#include "model/families/family.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

std::vector<RawColumn> wanted_columns(const std::vector<PlannedColumn>& uses, Purpose purpose) {
  std::vector<RawColumn> wanted;
  wanted.reserve(uses.size());
  for (const PlannedColumn& use : uses) {
    wanted.push_back({.name = use.name,
                      .optional = purpose == Purpose::kScore && !use.predicts,
                      .verbatim = use.only_groups(),
                      .few_words = !use.only_groups(),
                      .use = use.use()});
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

// The places of the columns that give the trials, if no term has another use for them.
std::vector<std::size_t> columns_of_trials_alone(const Layout& layout) {
  const Plan& plan = *layout.plan;
  std::vector<std::size_t> places =
      plan.trials ? plan.inputs[*plan.trials] : std::vector<std::size_t>();
  std::erase_if(places, [&](std::size_t place) {
    return std::ranges::count_if(layout.columns, [&](const DesignColumn& column) {
             return std::ranges::any_of(column.product, [&](const Multiplicand& part) {
               return part.variable != 0 &&
                      std::ranges::count(plan.inputs[part.variable], place) > 0;
             });
           }) > 1;
  });
  return places;
}

// A column for each of these variables, unexpanded. None has a role, to be checked or transformed.
Layout bare_layout(Layout layout, const std::vector<std::size_t>& variables) {
  layout.terms = {};
  std::ranges::fill(layout.expanders, std::nullopt);
  layout.columns.clear();
  for (const std::size_t variable : variables) {
    layout.columns.push_back({{}, {Multiplicand{variable}}});
  }
  return layout;
}

const Layout& with_values(const Layout& layout) {
  if (layout.still_learning()) {
    throw InputError(quote(layout.plan->variables[layout.plan->learners[0]].name) +
                     " has learned nothing from the rows, which only a whole fit does");
  }
  return layout;
}

// The model fixes each column's type, whatever these rows look like.
std::vector<PlannedColumn> scoring_uses(const Layout& layout) {
  const Plan& plan = *layout.plan;
  std::vector<PlannedColumn> uses = plan.columns;
  for (const std::size_t variable : plan.used) {
    if (plan.variables[variable].kind != Variable::Kind::kComputed) {
      PlannedColumn& use = uses[plan.inputs[variable][0]];
      use.as_is = false;
      (layout.factor_of[variable] ? use.factor : use.numeric) = true;
    }
  }
  return uses;
}

// A model counts dates in days since 1970, and knows the origin of no other count.
void require_dates_as_fitted(const RawTable& table, const RowScan& scan, const Layout& layout,
                             const Schema& schema) {
  if (!schema.date_columns) {
    return;
  }
  for (const PlannedColumn& use : scoring_uses(layout)) {
    const auto found = std::ranges::find(table.columns, use.name, &RawColumn::name);
    if (!use.numeric || found == table.columns.end()) {
      continue;
    }
    const auto column = static_cast<std::size_t>(found - table.columns.begin());
    const bool dates = scan.holds_dates(table, column);
    const bool has_values = dates || scan.ranges[column].lowest <= scan.ranges[column].highest;
    if (has_values && dates != (std::ranges::count(*schema.date_columns, use.name) > 0)) {
      throw InputError(fmt::format(
          "{}: column {} holds {}", table.name, quote(use.name),
          dates ? "dates, but the model was fitted on numbers there; give such numbers"
                : "numbers, but the model was fitted on dates; save them as dates such as "
                  "2024-01-31"));
    }
  }
}

// A model that took 03/25/2021 for a word, as factor() does, needs that word again.
bool model_reads_dates(const Layout& layout, std::size_t column, const PlannedColumn& use) {
  return use.numeric || std::ranges::any_of(layout.plan->used, [&](std::size_t variable) {
           const std::optional<std::size_t> factor = layout.factor_of[variable];
           return factor && layout.plan->inputs[variable][0] == column &&
                  parse_date(layout.factors[*factor].levels[0]);
         });
}

// New rows may lack the response, the groups or the weights. But a column that has such a name in
// another case or spacing was meant to be it, and passing over it would change every class.
void refuse_respelt_columns(const std::string& site, const Plan& plan,
                            const std::vector<std::string>& header) {
  const auto bare = [](const std::string& name) {
    std::string letters = normalized_label(name);
    std::erase_if(letters, [](char c) { return c == '.' || c == '-'; });
    return letters;
  };
  for (const PlannedColumn& use : plan.columns) {
    if (use.predicts || std::ranges::count(header, use.name) > 0) {
      continue;
    }
    for (const std::string& name : header) {
      if (bare(name) == bare(use.name) &&
          std::ranges::count(plan.columns, name, &PlannedColumn::name) == 0) {
        throw InputError(
            fmt::format("{0}: no column {1}, but there is {2}; call it {1}, or if it is something "
                        "else, give it another name",
                        site, quote(use.name), quote(name)));
      }
    }
  }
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
                     const ReadOptions& options) try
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
    std::vector<RawColumn> wanted = wanted_columns(site.plan->columns, Purpose::kFit);
    if (!options.person.empty()) {
      want_kept_columns({options.person}, wanted);
    }
    return wanted;
  };
  site.table = read_table(source, {named->mentioned, choose}, options);
  const std::vector<PlannedColumn>& uses = site.plan->columns;
  settle_total_rows(site.table, format_of(source).totals, options);
  for (std::size_t column = 0; column < uses.size(); ++column) {
    site.table.columns[column].optional = uses[column].may_lack;
    if (uses[column].numeric || uses[column].as_is) {
      rewrite_dates(site.table, column, format_of(source).date_order);
    }
  }
  site.scan = RowScan(site.table, *site.plan, uses, Purpose::kFit, options);
  refuse_missing_codes(site.table, site.scan, uses, options);
  site.description = describe(site.table, *site.plan, site.scan);
} catch (const std::bad_alloc&) {
  throw OutOfMemory(name_of(source));
}

SiteTable::SiteTable(SiteTable&& other) noexcept = default;
SiteTable& SiteTable::operator=(SiteTable&& other) noexcept = default;
SiteTable::~SiteTable() = default;

const Description& SiteTable::description() const { return contents_->description; }

SiteTable::SiteTable(const Contents& contents) : contents_(std::make_unique<Contents>(contents)) {}

SiteTable SiteTable::for_model(const Specification& specification) const {
  const auto plan = make_plan(specification, contents_->plan->dot_columns);
  if (!std::ranges::equal(plan->columns, contents_->plan->columns, {}, &PlannedColumn::name,
                          &PlannedColumn::name)) {
    throw InputError("the model uses other columns than those that the site has read");
  }
  SiteTable table(*contents_);
  table.contents_->plan = plan;
  return table;
}

std::string SiteTable::fingerprint(const std::string& salt) const {
  return contents_->table.fingerprint(salt);
}

RowPlaces SiteTable::places() const {
  return places_of(contents_->table, contents_->scan, GroupOrder(contents_->scan.group_of));
}

std::vector<std::uint32_t> SiteTable::people() const {
  return people_of(contents_->table, contents_->scan, contents_->options.person);
}

std::vector<std::size_t> SiteTable::people_in_levels(std::size_t variable,
                                                     std::span<const std::uint32_t> people) const {
  const Contents& site = *contents_;
  const std::size_t column = site.plan->inputs[site.plan->used[variable]][0];
  return count_people(site.table, site.scan, column, site.description.variables[variable].levels,
                      people);
}

std::vector<std::size_t> SiteTable::people_in_dropped_rows() const {
  const Contents& site = *contents_;
  return wmlr::people_in_dropped_rows(site.table, site.scan, *site.plan, site.options.person);
}

Design SiteTable::variable_values(const Schema& schema) const {
  const auto whole = make_layout(contents_->plan->specification, schema);
  std::vector<std::size_t> variables = whole->plan->used;
  std::rotate(variables.begin(), variables.begin() + 1, variables.end());
  Layout layout = bare_layout(*whole, variables);
  layout.pieces = true;
  RawTable table = contents_->table;  // Its blocks are views.
  return build_design(table, contents_->scan, layout, GroupOrder(contents_->scan.group_of),
                      contents_->options);
}

Design SiteTable::arguments(const Schema& schema) const {
  const Specification& specification = contents_->plan->specification;
  const auto whole = make_layout(specification, schema);
  RawTable table = contents_->table;
  Design design = build_design(table, contents_->scan, bare_layout(*whole, whole->plan->learners),
                               GroupOrder(contents_->scan.group_of), contents_->options);
  if (!specification.sampling_weights.empty()) {
    design.weights.clear();
    design.group_weights.clear();
  }
  return design;
}

Design SiteTable::into_design(const Schema& schema, RowPlaces* places) && try {
  const auto layout = make_layout(contents_->plan->specification, schema);
  require_dates_as_fitted(contents_->table, contents_->scan, *layout, schema);
  RawTable table = std::move(contents_->table);
  RowScan scan = std::move(contents_->scan);
  const GroupOrder order(std::exchange(scan.group_of, {}));
  if (places != nullptr) {
    *places = places_of(table, scan, order);
  }
  if (!layout->responses.empty()) {
    const std::vector<Design> designs =
        build_response_designs(table, scan, with_values(*layout), order, contents_->options);
    refuse_repeated_responses(designs, *layout, table.name);
    return side_by_side(designs, *layout);
  }
  return build_design(table, scan, with_values(*layout), order, contents_->options);
} catch (const std::bad_alloc&) {
  throw OutOfMemory(contents_->description.site);
}

void set_designs(std::vector<Design> designs, ScoringRows& rows) {
  rows.design = std::move(designs.front());
  designs.erase(designs.begin());
  rows.other_responses = std::move(designs);
}

ScoringRows read_for_scoring(const Source& source, const Specification& specification,
                             const Schema& schema, const ReadOptions& options,
                             const std::vector<std::string>& keep) try {
  const auto layout = make_layout(specification, schema);
  const Plan& plan = *layout->plan;
  const std::vector<PlannedColumn> uses = scoring_uses(*layout);
  const std::vector<std::size_t> trials = columns_of_trials_alone(*layout);
  std::string lacking;  // One of those.
  const auto choose = [&](const std::vector<std::string>& header) {
    refuse_respelt_columns(name_of(source), plan, header);
    std::vector<RawColumn> wanted = wanted_columns(uses, Purpose::kScore);
    for (const std::size_t place : trials) {
      lacking = std::ranges::count(header, uses[place].name) == 0 ? uses[place].name : lacking;
    }
    for (const std::size_t place : trials) {
      wanted[place].optional = !lacking.empty() || has_survival_response(specification.formula);
    }
    // Trials that the source has are needed only in the rows that have their response.
    for (std::size_t place = 0; place < uses.size(); ++place) {
      wanted[place].optional |= uses[place].may_lack;
    }
    want_kept_columns(keep, wanted);
    return wanted;
  };
  RawTable table = read_table(
      source, {.expected = plan.mentioned, .choose = choose, .may_lack_expected = true}, options);
  std::vector<KeptColumn> kept = kept_columns(table, keep);
  // Rows in memory are often a grid of the caller's own making, and each gets the prediction for
  // the values that it holds. So only a file is stopped.
  const CsvFormat& format = format_of(source);
  const bool is_file = std::holds_alternative<File>(source);
  settle_total_rows(table, is_file ? format.totals : format.totals.value_or(TotalRows::kKeep),
                    options);
  for (std::size_t column = 0; column < uses.size(); ++column) {
    if (model_reads_dates(*layout, column, uses[column])) {
      rewrite_dates(table, column, format.date_order);
    }
  }
  const RowScan scan(table, plan, uses, Purpose::kScore, options);
  require_dates_as_fitted(table, scan, *layout, schema);
  if (is_file) {
    refuse_missing_codes(table, scan, uses, options);
  } else if (const auto message = missing_code_message(table, scan, uses, options)) {
    table.warnings.push_back(*message);
  }
  const GroupOrder order(scan.group_of);
  ScoringRows rows{{}, source_rows(table, scan, order), table.rows, table.warnings, layout->terms};
  if (!lacking.empty() && table.columns[plan.inputs[0][0]].place) {
    rows.warnings.push_back(
        {has_survival_response(specification.formula) ? "no-event-column" : "no-trials-column",
         {.terms = {lacking}, .detail = table.name}});
  }
  if (is_file && plan.group && !table.columns[*plan.group].place &&
      table.columns[plan.inputs[0][0]].place) {
    rows.warnings.push_back(
        {"no-group-column", {.terms = {specification.group}, .detail = table.name}});
  }
  rows.kept = std::move(kept);
  if (layout->responses.empty()) {
    rows.design = build_design(table, scan, with_values(*layout), order, options);
  } else {
    set_designs(build_response_designs(table, scan, with_values(*layout), order, options), rows);
  }
  return rows;
} catch (const std::bad_alloc&) {
  throw OutOfMemory(name_of(source));
}

Design read_terms(const Table& source, const Specification& specification, const Schema& schema,
                  const std::vector<std::size_t>& terms) {
  const auto whole = make_layout(specification, schema);
  Layout layout = with_values(*whole);
  layout.terms = {};  // So no column has a role, to be checked or transformed.
  layout.columns.clear();
  for (const std::size_t term : terms) {
    layout.columns.push_back(whole->columns[term - (whole->terms.intercept ? 1 : 0)]);
  }
  const std::vector<PlannedColumn> uses = scoring_uses(*whole);
  std::vector<RawColumn> wanted = wanted_columns(uses, Purpose::kScore);
  for (RawColumn& column : wanted) {
    column.optional = true;
  }
  RawTable table = read_table(source, {{}, [&](const auto& /*header*/) { return wanted; }}, {});
  const RowScan scan(table, *whole->plan, uses, Purpose::kScore, {});
  return build_design(table, scan, layout, GroupOrder({}), {});
}

}  // namespace wmlr

#include "federation/guarded_site.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <variant>

#include "design/cells.hpp"
#include "federation/fixed_point.hpp"
#include "federation/small_cells.hpp"
#include "formula/layout.hpp"
#include "io/binary_file.hpp"
#include "io/design_file.hpp"
#include "passes/pass.hpp"
#include "support/cell_error.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Each names only limits and what the coordinator itself has named, so it may leave the site.
using Objections = std::vector<std::string>;

class PolicyRefusal : public InputError {
 public:
  using InputError::InputError;
};

std::string refusal_for(const Objections& objections) {
  return fmt::format("the site's policy refuses the fit: {}", fmt::join(objections, "; "));
}

void refuse_if_any(const Objections& objections) {
  if (!objections.empty()) {
    throw PolicyRefusal(refusal_for(objections));
  }
}

// The readers' messages are written for the owner of the rows, and may tell of any of them.
auto touching_rows(const auto& step) {
  try {
    return step();
  } catch (const PolicyRefusal&) {
    throw;
  } catch (const Error& error) {
    throw CellError("its data does not suit the fit; its operator sees why: ", error.what(), "");
  }
}

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// A column that has another's new name, and no new name of its own, is hidden.
void rename_columns(const SitePolicy& policy, std::vector<std::string>& header) {
  for (std::string& name : header) {
    const auto takes_it = [&name](const auto& renamed) { return renamed.second == name; };
    if (const auto renamed = policy.new_names.find(name); renamed != policy.new_names.end()) {
      name = renamed->second;
    } else if (std::ranges::any_of(policy.new_names, takes_it)) {
      name.clear();
    }
  }
}

Objections objections_to_plan(const SitePolicy& policy, const Plan& plan,
                              const std::vector<std::string>& header) {
  Objections objections;
  for (const std::string& column : plan.mentioned) {
    if (!lists(policy.columns, column)) {
      objections.push_back(
          fmt::format("column {} is not among those that it offers", quote(column)));
    } else if (!lists(header, column)) {
      objections.push_back("its file has no column " + quote(column));
    }
  }
  if (std::string objection = objection_to_learning(plan); !objection.empty()) {
    objections.push_back(std::move(objection));
  }
  if (!policy.group_digests && !plan.specification.group.empty() &&
      plan.specification.group_scope == GroupScope::kGlobal) {
    objections.emplace_back("it sends no digests of group labels, so pass --local-groups");
  }
  return objections;
}

std::string small_cell_objection(const SitePolicy& policy, std::vector<std::string> variables) {
  for (std::string& name : variables) {
    name = quote(name);
  }
  return fmt::format("{} has a {} with fewer than {} rows", fmt::join(variables, " by "),
                     variables.size() > 1 ? "cell" : "level", policy.min_level_rows);
}

// A rare level is often a typo, so the operator, and no one else, is shown each variable's rarest.
void refuse_small_counts(const SitePolicy& policy, const Description& description) {
  Objections objections;
  if (description.rows < policy.min_rows) {
    objections.push_back(fmt::format("it has fewer than {} complete rows", policy.min_rows));
  }
  std::vector<std::string> rarest;
  for (const VariableDescription& variable : description.variables) {
    const auto rows = std::ranges::min_element(variable.level_rows);
    if (rows != variable.level_rows.end() && *rows < policy.min_level_rows) {
      objections.push_back(small_cell_objection(policy, {variable.name}));
      const auto level = variable.levels.begin() + (rows - variable.level_rows.begin());
      rarest.push_back(fmt::format("{} has {}", quote(*level), *rows));
    }
  }
  if (!rarest.empty()) {
    throw CellError(refusal_for(objections) + "; its operator sees which: ",
                    fmt::format("{}", fmt::join(rarest, ", ")), "");
  }
  refuse_if_any(objections);
}

// Too many terms are refused before any is built.
Objections objections_to_terms(const SitePolicy& policy, const Design& values,
                               const Layout& layout) {
  Objections objections;
  const std::size_t terms = layout.columns.size() - (layout.terms.intercept ? 0 : 1);
  if (static_cast<double>(terms) / static_cast<double>(values.rows()) > policy.max_terms_per_row) {
    objections.push_back(
        fmt::format("{} terms are more than {} per row", terms, policy.max_terms_per_row));
  }
  const std::vector<std::string> variables =
      variables_with_small_cell(values, layout, policy.min_level_rows);
  if (!variables.empty()) {
    objections.push_back(small_cell_objection(policy, variables));
  }
  return objections;
}

double spread_of(const Design& design, std::size_t column) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (std::size_t row = 0; row < design.rows(); ++row) {
    lowest = std::min(lowest, design.at(row, column));
    highest = std::max(highest, design.at(row, column));
  }
  return highest - lowest;
}

// A term's name could hold a level, so it is left out.
Objections objections_to_design(const SitePolicy& policy, const Design& design) {
  for (std::size_t column = 0; column < design.columns(); ++column) {
    if (marks_few_rows(design, column, policy.min_level_rows)) {
      return {fmt::format("a term marks fewer than {} rows", policy.min_level_rows)};
    }
    if (const double spread = spread_of(design, column);
        policy.masked && spread > 0 && spread < fixed_point::kLeastSpread) {
      return {"a term is too small for the masks, so rescale its columns"};
    }
  }
  return {};
}

// Ranks, and the sums of a test of fit, can show single rows. The sketches' rows are known only for
// the whole table.
bool may_be_asked(const Query& query) {
  return query.kind != QueryKind::kMisfit && query.kind != QueryKind::kSlices &&
         query.kind != QueryKind::kRanks && (query.kind != QueryKind::kTies || query.fraction == 1);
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

const SiteTable& GuardedSite::read(const Source& source, const Specification& specification) {
  site_.reset();
  table_.reset();
  const auto on_header = [this, plan = make_plan(specification, {})](auto& header) {
    rename_columns(policy_, header);
    refuse_if_any(objections_to_plan(policy_, *plan, header));
  };
  const ReadOptions options{.threads = workers_.threads,
                            .offered = policy_.columns,
                            .counts_only = true,
                            .on_header = on_header};
  SiteTable table = touching_rows([&] {
    converted_ = is_converted(source);
    return SiteTable(source, specification, options);
  });
  refuse_small_counts(policy_, table.description());
  specification_ = specification;
  columns_.clear();
  const auto plan = make_plan(specification, table.description().dot_columns);
  for (const PlannedColumn& column : plan->columns) {
    columns_.push_back(column.name);
  }
  return table_.emplace(std::move(table));
}

void GuardedSite::build(const Schema& schema, const std::string& scratch) {
  if (!table_) {
    throw InputError("the terms came before the description");
  }
  SiteTable table = std::move(*table_);
  table_.reset();
  const auto layout = make_layout(specification_, schema);
  refuse_if_any(objections_to_plan(policy_, *layout->plan, policy_.columns));
  if (!std::ranges::is_permutation(schema.dot_columns, table.description().dot_columns)) {
    throw InputError("the terms give '.' other columns than the site described");
  }
  touching_rows([&] {
    Design values = table.variable_values(schema);
    refuse_if_any(objections_to_terms(policy_, values, *layout));
    TermCells cells = cells_of_terms(values, *layout);
    values = {};
    Design design =
        layout->still_learning() ? table.arguments(schema) : std::move(table).into_design(schema);
    refuse_if_any(objections_to_design(policy_, design));
    small_counts_ = SmallCounts(design, policy_.min_effective_rows);
    if (!converted_) {
      save_design(design, scratch);
      Design mapped = map_design(scratch);
      mapped.group_weights = std::move(design.group_weights);
      design = std::move(mapped);
      std::filesystem::remove(scratch);
    }
    site_.emplace(std::move(design), std::move(cells));
  });
}

GuardedReply GuardedSite::reply(std::span<const double> encoded_request) {
  if (!site_) {
    throw InputError("the request came before the terms");
  }
  const Request request = decode_request(encoded_request);
  if (!std::ranges::all_of(request.queries, may_be_asked)) {
    refuse_if_any({"it does not answer that kind of query"});
  }
  GuardedReply reply{std::vector<double>(request.reply_size())};
  site_->add_reply(request, workers_, reply.sums);
  const std::vector<double> fewest = site_->fewest_rows(request, workers_);
  std::span<double> rest = reply.sums;
  for (std::size_t query = 0; query < fewest.size(); ++query) {
    const std::span<double> sums = rest.first(reply_size(request.queries[query], request.shape));
    rest = rest.subspan(sums.size());
    if (fewest[query] >= static_cast<double>(policy_.min_effective_rows)) {
      reply.fewest_rows = std::min(reply.fewest_rows, fewest[query]);
      small_counts_.suppress(request.queries[query], request.shape, sums);
      if (policy_.masked) {
        cap_if_hopeless(request.queries[query], sums);
      }
    } else {
      std::ranges::fill(sums, std::numeric_limits<double>::quiet_NaN());
      ++reply.withheld;
    }
  }
  return reply;
}

}  // namespace wmlr

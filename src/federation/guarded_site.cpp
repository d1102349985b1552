#include "federation/guarded_site.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <variant>

#include "design/cells.hpp"
#include "formula/layout.hpp"
#include "io/binary_file.hpp"
#include "io/design_file.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

[[noreturn]] void refuse_by_policy(const std::string& reason) {
  throw InputError("the site's policy refuses the fit: " + reason);
}

void require_offered(const SitePolicy& policy, const Plan& plan) {
  for (const std::string& column : plan.mentioned) {
    if (std::ranges::find(policy.columns, column) == policy.columns.end()) {
      refuse_by_policy(fmt::format("column {} is not among those that it offers", quote(column)));
    }
  }
}

void require_enough_rows(const SitePolicy& policy, const Description& description) {
  if (description.rows < policy.min_rows) {
    refuse_by_policy(fmt::format("it has fewer than {} complete rows", policy.min_rows));
  }
  for (const VariableDescription& variable : description.variables) {
    if (std::ranges::any_of(variable.level_rows,
                            [&](std::size_t rows) { return rows < policy.min_level_rows; })) {
      refuse_by_policy(fmt::format("{} has a level with fewer than {} rows", quote(variable.name),
                                   policy.min_level_rows));
    }
  }
}

// Whether all rows hold one value but for some, and those are fewer than `least`. Sums with such a
// column are sums over the few. One of any `least` rows then holds the usual value.
bool marks_few_rows(const Design& design, std::size_t column, std::size_t least) {
  for (std::size_t usual = 0; usual < std::min(least, design.rows()); ++usual) {
    std::size_t others = 0;
    for (std::size_t row = 0; row < design.rows() && others < least; ++row) {
      others += design.at(row, column) != design.at(usual, column) ? 1 : 0;
    }
    if (others < least) {
      return others > 0;
    }
  }
  return false;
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
  require_offered(policy_, *make_plan(specification, {}));
  if (!policy_.group_digests && !specification.group.empty() &&
      specification.group_scope == GroupScope::kGlobal) {
    refuse_by_policy("it sends no digests of group labels; pass --local-groups");
  }
  SiteTable table(source, specification,
                  {.threads = workers_.threads, .offered = policy_.columns, .counts_only = true});
  require_enough_rows(policy_, table.description());
  specification_ = specification;
  converted_ = is_converted(source);
  return table_.emplace(std::move(table));
}

void GuardedSite::build(const Schema& schema, const std::string& scratch) {
  if (!table_) {
    throw InputError("the terms came before the description");
  }
  SiteTable table = std::move(*table_);
  table_.reset();
  const auto layout = make_layout(specification_, schema);
  require_offered(policy_, *layout->plan);
  const std::size_t terms = layout->columns.size() - (layout->terms.intercept ? 0 : 1);
  const auto rows = static_cast<double>(table.description().rows);
  if (static_cast<double>(terms) / rows > policy_.max_terms_per_row) {
    refuse_by_policy(
        fmt::format("{} terms are more than {} per row", terms, policy_.max_terms_per_row));
  }
  Design design = std::move(table).into_design(schema);
  for (std::size_t column = 0; column < design.columns(); ++column) {
    // The term's name could hold a level, so it is left out.
    if (marks_few_rows(design, column, policy_.min_level_rows)) {
      refuse_by_policy(fmt::format("a term marks fewer than {} rows", policy_.min_level_rows));
    }
  }
  if (!converted_) {
    save_design(design, scratch);
    Design mapped = map_design(scratch);
    mapped.group_weights = std::move(design.group_weights);
    design = std::move(mapped);
    std::filesystem::remove(scratch);
  }
  site_.emplace(std::move(design));
}

std::vector<double> GuardedSite::reply(std::span<const double> encoded_request) {
  if (!site_) {
    throw InputError("the request came before the terms");
  }
  const Request request = decode_request(encoded_request);
  std::vector<double> sums(request.reply_size());
  site_->add_reply(request, workers_, sums);
  return sums;
}

}  // namespace wmlr

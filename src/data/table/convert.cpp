#include <set>

#include "data/io/binary_table.hpp"
#include "data/table/idle_options.hpp"
#include "data/table/read_table.hpp"
#include "data/table/total_rows.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// The response comes last, as in a design, so that a formula of plain columns is fitted in place.
std::vector<RawColumn> columns_to_store(const Specification& specification,
                                        const std::vector<std::string>& header) {
  std::vector<RawColumn> columns;
  if (specification.formula.empty()) {
    for (const std::string& name : header) {
      if (!name.empty()) {
        columns.push_back({.name = name,
                           .verbatim = name == specification.group,
                           .use = name == specification.group ? "labels" : "either"});
      }
    }
    return columns;
  }
  std::vector<PlannedColumn> uses =
      make_plan(specification, dot_columns_of(*make_plan(specification, {}), header))->columns;
  std::ranges::stable_sort(uses, {}, &PlannedColumn::responds);
  for (const PlannedColumn& use : uses) {
    columns.push_back({.name = use.name, .verbatim = use.only_groups(), .use = use.use()});
  }
  return columns;
}

}  // namespace

Conversion convert(const Source& source, const std::string& path,
                   const Specification& specification, std::size_t threads) {
  refuse_idle_options({&source, 1});
  // The labels that make a code suspect are not kept, so those codes are settled now.
  if (format_of(source).date_order || (!format_of(source).real.empty() && !is_coded_file(source))) {
    throw InputError(
        "a converted file keeps dates and codes as they are written, so pass [[--date-order]] and "
        "[[--real]] when you use it");
  }
  TableWriter writer(path);
  ColumnRequest request;
  if (!specification.formula.empty()) {
    request.expected = make_plan(specification, {})->mentioned;
  } else if (!specification.group.empty()) {
    request.expected = {specification.group};
  }
  std::set<std::string> left_out;
  request.choose = [&](const std::vector<std::string>& header) {
    left_out.insert(header.begin(), header.end());
    return columns_to_store(specification, header);
  };
  request.consume = [&writer](const RawBlock& block) { writer.add(block); };
  RawTable table = read_table(source, request, {threads});
  if (table.columns.empty()) {
    throw InputError(table.name + " has no named column");
  }
  settle_total_rows(table, format_of(source).totals, {threads});
  std::ranges::for_each(table.blocks, request.consume);

  Conversion conversion{table.rows, {}, table.warnings};
  left_out.erase("");
  for (const RawColumn& column : table.columns) {
    conversion.columns.push_back(column.name);
    left_out.erase(column.name);
  }
  writer.commit(table.columns, {left_out.begin(), left_out.end()});
  return conversion;
}

}  // namespace wmlr

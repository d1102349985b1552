#include "data/table/plain_columns.hpp"

#include "data/table/label_index.hpp"
#include "data/table/missing_codes.hpp"
#include "data/table/read_table.hpp"
#include "data/table/total_rows.hpp"
#include "data/table/written_dates.hpp"

namespace wmlr {

void read_plain_columns(const Source& source, const ReadOptions& options,
                        std::vector<PlainColumn>& columns) {
  std::vector<std::string> names;
  std::vector<RawColumn> wanted;
  for (const PlainColumn& column : columns) {
    names.push_back(column.name);
    wanted.push_back(
        {.name = column.name, .few_words = true, .use = column.categorical ? "labels" : "either"});
  }
  RawTable table =
      read_table(source, {names, [&](const auto& /*header*/) { return wanted; }}, options);
  const CsvFormat& format = format_of(source);
  if (format.totals == TotalRows::kDrop) {
    settle_total_rows(table, format.totals, options);
  }
  std::vector<PlannedColumn> uses;
  for (std::size_t place = 0; place < columns.size(); ++place) {
    const PlainColumn& column = columns[place];
    if (!column.categorical) {
      rewrite_dates(table, place, format.date_order);
    }
    uses.push_back({.name = column.name,
                    .as_is = !column.categorical,
                    .factor = column.categorical,
                    .predicts = true});
    table.columns[place].optional = true;  // So a missing cell drops no row.
  }
  const RowScan scan(table, {}, uses, Purpose::kScore, options);
  refuse_missing_codes(table, scan, uses, options);
  for (std::size_t place = 0; place < columns.size(); ++place) {
    PlainColumn& column = columns[place];
    const ColumnType& type = scan.types[place];
    column.categorical |= type.text;
    column.dates = type.dates;
    LabelIndex seen;
    for (const RawBlock& block : table.blocks) {
      for (std::size_t row = 0; row < block.rows; ++row) {
        const double cell = block.cell(row, place);
        column.values.push_back(type.is_missing(cell) ? kMissingCell
                                : column.categorical  ? seen.add(table, block, row, place)
                                                      : type.number(cell));
      }
    }
    column.levels = std::move(seen.labels);
  }
}

}  // namespace wmlr

#include "data/table/description.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"

namespace wmlr {
namespace {

// Whether the column goes up by 1 in each row, for long enough to be no accident.
bool counts_rows(const RawBlock& block, std::size_t column) {
  constexpr std::size_t kEnoughRows = 20;
  std::size_t rows = 0;
  double last = 0;
  for (std::size_t row = 0; row < block.rows; ++row) {
    if (const double cell = block.cell(row, column); !is_in_empty_row(cell)) {
      if (rows++ > 0 && cell != last + 1) {
        return false;
      }
      last = cell;
    }
  }
  return rows >= kEnoughRows;
}

bool are_many_quantities(const std::vector<std::string>& labels) {
  constexpr std::ptrdiff_t kFewLevels = 10;
  const std::ptrdiff_t quantities = std::ranges::count_if(labels, looks_like_quantity);
  return quantities > kFewLevels && 2 * quantities > std::ssize(labels);
}

// It compares hashes, since there may be millions of labels.
bool some_look_alike(const std::vector<std::string>& labels) {
  std::vector<std::size_t> hashes;
  hashes.reserve(labels.size());
  for (const std::string& label : labels) {
    hashes.push_back(std::hash<std::string>()(normalized_label(label)));
  }
  std::ranges::sort(hashes);
  return std::ranges::adjacent_find(hashes) != hashes.end();
}

// A column of dates has levels if it has few. Other sites' dates may yet make it a number.
bool is_categorical(const Variable& variable, const RowScan& scan, std::size_t column) {
  if (variable.kind != Variable::Kind::kColumn) {
    return variable.kind == Variable::Kind::kFactor;
  }
  const auto levels = scan.levels.find(column);
  return scan.types[column].text || (scan.types[column].dates && levels != scan.levels.end() &&
                                     levels->second.labels.size() <= kMaxDateLevels);
}

// Of a column whose own first level is not the first in byte order. The levels are in byte order.
std::optional<Message> order_warning(const std::string& table, const RawColumn& column,
                                     bool is_response, const std::vector<std::string>& levels) {
  const auto first = std::ranges::find_first_of(column.words, levels);
  if (first == column.words.end() || *first == levels[0]) {
    return std::nullopt;
  }
  const std::string name = formula_name(column.name);
  const std::string own = Token{Token::Kind::kText, *first}.printed();
  return Message(
      "level-order",
      {.terms = {column.name, *first},
       .place = table,
       .detail = fmt::format(
           fmt::runtime(
               is_response
                   ? "the success is {}; to keep its own order, write I({} != {})"
                   : "the base level is {}; to keep its own order, write relevel({}, ref = {})"),
           quote(is_response ? levels.back() : levels[0]), name, own)});
}

void add_warnings(const RawTable& table, const Plan& plan, const RowScan& scan,
                  std::vector<Message>& warnings) {
  const auto warn = [&](const char* code, const std::string& column) -> Message& {
    return warnings.emplace_back(
        code, MessageFacts{.terms = {column}, .place = table.name, .detail = formula_name(column)});
  };
  for (std::size_t column = 0; column < plan.columns.size(); ++column) {
    const PlannedColumn& use = plan.columns[column];
    if (use.from_dot && !table.blocks.empty() && counts_rows(table.blocks[0], column)) {
      warn("row-counter", use.name);
    }
    if (table.columns[column].quoted_numbers && use.as_is && !use.numeric && use.predicts &&
        !scan.types[column].text) {
      warn("quoted-numbers", use.name);
    }
  }
  for (const auto& [column, levels] : scan.levels) {
    const PlannedColumn& use = plan.columns[column];
    if (use.as_is && scan.types[column].text && are_many_quantities(levels.labels)) {
      warn("amounts-as-levels", use.name).values = {{"levels", levels.labels.size()}};
    }
    if (scan.types[column].text && table.columns[column].spelling == Spelling::kByValue) {
      warn("mixed-cells", use.name);
    }
  }
  if (some_look_alike(scan.groups.labels)) {
    warn("similar-groups", plan.specification.group);
  }
}

}  // namespace

Description describe(const RawTable& table, const Plan& plan, const RowScan& scan) {
  Description description;
  description.site = table.name;
  description.dot_columns = plan.dot_columns;
  description.warnings = table.warnings;
  description.rows = scan.rows;
  description.rows_dropped = scan.incomplete_rows;
  description.variables.reserve(plan.used.size());
  for (const std::size_t index : plan.used) {
    const std::size_t column = plan.inputs[index][0];
    VariableDescription& variable = description.variables.emplace_back();
    variable.name = plan.variables[index].name;
    const Plan* response = plan.of_response(index);
    const bool is_ordinal = response != nullptr && response->response_has_levels;
    variable.categorical = is_ordinal || is_categorical(plan.variables[index], scan, column);
    if (variable.categorical) {
      const LabelIndex& seen = scan.levels.at(column);
      std::map<std::string_view, std::size_t> sorted;
      for (std::size_t label = 0; label < seen.labels.size(); ++label) {
        sorted[seen.labels[label]] += seen.rows[label];
      }
      for (const auto& [level, rows] : sorted) {
        variable.levels.emplace_back(level);
        variable.level_rows.push_back(rows);
      }
      // A frame sorts its categories unless it is told their order, so that order means nothing.
      if (table.columns[column].spelling == Spelling::kLabelledCodes ||
          (is_ordinal && table.columns[column].own_order &&
           !std::ranges::is_sorted(table.columns[column].words))) {
        variable.order = table.columns[column].words;
        // This marks the list as whole. A site that tells only its own levels drops the mark too.
        variable.order.emplace_back();
      } else if (table.columns[column].own_order && !plan.variables[index].base &&
                 index != plan.known_classes && !is_ordinal) {
        if (const auto warning = order_warning(table.name, table.columns[column],
                                               response != nullptr, variable.levels)) {
          description.warnings.push_back(*warning);
        }
      }
    }
  }
  if (plan.specification.group_scope == GroupScope::kGlobal) {
    description.group_labels = scan.groups.labels;
  }
  for (std::size_t column = 0; column < plan.columns.size(); ++column) {
    if (scan.missing[column] > 0) {
      description.missing.push_back({plan.columns[column].name, scan.missing[column]});
    }
    if (scan.holds_dates(table, column)) {
      description.date_columns.push_back(plan.columns[column].name);
    }
  }
  add_warnings(table, plan, scan, description.warnings);
  return description;
}

}  // namespace wmlr

#include "table/design_filler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "support/cell_error.hpp"

namespace wmlr {
namespace {

constexpr double kUnseenLevel = -1;

// For each of a site's labels, its place among the agreed levels.
std::vector<double> place_levels(const LabelIndex& seen, const std::vector<std::string>& levels) {
  std::vector<double> places;
  for (const std::string& label : seen.labels) {
    auto found = std::ranges::lower_bound(levels, label);
    if (found == levels.end() || *found != label) {
      // A file's 01 is read as the number 1, but a data frame may have given the level as text.
      const auto spells_label = [&label](const std::string& level) {
        const std::optional<double> number = parse_number(level, '.');
        return number && number_label(*number) == label;
      };
      const bool unique =
          parse_number(label, '.') && std::ranges::count_if(levels, spells_label) == 1;
      found = unique ? std::ranges::find_if(levels, spells_label) : levels.end();
    }
    places.push_back(found == levels.end() ? kUnseenLevel
                                           : static_cast<double>(found - levels.begin()));
  }
  return places;
}

bool is_plain(const DesignColumn& column) {
  return column.product.size() == 1 && !column.product[0].level;
}

// Kept rows of one block that go to one tile.
struct Strip {
  const RawBlock& block;
  std::span<const std::size_t> rows;
};

class TileFiller {
 public:
  TileFiller(const RawTable& table, const Survey& survey, const Layout& layout)
      : table_(table),
        survey_(survey),
        layout_(layout),
        plan_(*layout.plan),
        column_of_(match_columns(table, layout)),
        level_places_(plan_.variables.size()),
        slot_of_(plan_.variables.size()) {
    for (const std::size_t variable : plan_.used) {
      const std::size_t column = first_input(variable);
      const std::optional<std::size_t> factor = layout.factor_of[variable];
      if (factor ? !survey.levels.contains(column) : survey.types[column].text) {
        throw InputError(fmt::format("{}: column {} is not {}, as was agreed", table.name,
                                     quote(table.columns[column].name),
                                     factor ? "text" : "numeric"));
      }
      if (factor) {
        level_places_[variable] =
            place_levels(survey.levels.at(column), layout.factors[*factor].levels);
      }
    }
    for (const DesignColumn& column : layout.columns) {
      for (const Multiplicand& part : column.product) {
        if (!is_plain(column) && !slot_of_[part.variable]) {
          slot_of_[part.variable] = staged_.size();
          staged_.push_back(part.variable);
        }
      }
    }
  }

  void fill_block(std::size_t index, double* tiles) const {
    const RawBlock& block = table_.blocks[index];
    const KeptRows& kept = survey_.kept[index];
    std::vector<double> stage(staged_.size() * kTileRows);
    std::array<std::size_t, kTileRows> rows{};
    for (std::size_t done = 0, row = 0; done < kept.count;) {
      const std::size_t lane = (kept.first + done) % kTileRows;
      const std::size_t count = std::min(kTileRows - lane, kept.count - done);
      for (std::size_t taken = 0; taken < count; ++row) {
        rows[taken] = row;
        taken += kept.keeps(row) ? 1 : 0;
      }
      double* tile = tiles + (kept.first + done - lane) * layout_.columns.size();
      fill_strip({block, {rows.data(), count}}, stage, tile + lane);
      done += count;
    }
  }

 private:
  std::size_t first_input(std::size_t variable) const {
    return column_of_[plan_.inputs[variable][0]];
  }

  void fill_strip(const Strip& strip, std::vector<double>& stage, double* out) const {
    for (std::size_t slot = 0; slot < staged_.size(); ++slot) {
      write_variable(strip, staged_[slot], &stage[slot * kTileRows]);
    }
    for (const DesignColumn& column : layout_.columns) {
      if (is_plain(column)) {
        write_variable(strip, column.product[0].variable, out);
      } else {
        write_product(strip, column, stage, out);
      }
      out += kTileRows;
    }
  }

  void write_product(const Strip& strip, const DesignColumn& column,
                     const std::vector<double>& stage, double* out) const {
    std::fill_n(out, strip.rows.size(), 1.0);
    for (const Multiplicand& part : column.product) {
      const double* values = &stage[slot_of_[part.variable].value_or(0) * kTileRows];
      const auto level = static_cast<double>(part.level.value_or(0));
      for (std::size_t i = 0; i < strip.rows.size(); ++i) {
        // Adding 0 turns -0 into 0, so that equal rows have equal bits.
        out[i] = out[i] * (part.level ? static_cast<double>(values[i] == level) : values[i]) + 0.0;
      }
    }
    for (std::size_t i = 0; i < strip.rows.size(); ++i) {
      if (!std::isfinite(out[i])) {
        throw CellError(table_.place(strip.block, strip.rows[i]) + ": the term ",
                        quote(column.name), " overflows; rescale its columns");
      }
    }
  }

  // A categorical variable is written as the place of its level.
  void write_variable(const Strip& strip, std::size_t variable, double* out) const {
    if (plan_.variables[variable].kind == Variable::Kind::kComputed) {
      compute(strip, variable, out);
      return;
    }
    const std::size_t column = first_input(variable);
    gather(strip, column, out);
    if (!layout_.factor_of[variable]) {
      return;
    }
    const LabelIndex& seen = survey_.levels.at(column);
    for (std::size_t i = 0; i < strip.rows.size(); ++i) {
      const std::uint32_t label = seen.find(out[i]);
      out[i] = level_places_[variable][label];
      if (out[i] == kUnseenLevel) {
        throw CellError(table_.place(strip.block, strip.rows[i], column) + "has the level ",
                        quote(seen.labels[label]), ", which the model has not seen");
      }
    }
  }

  static void gather(const Strip& strip, std::size_t column, double* out) {
    const Numbers first = strip.block.from(strip.rows.front(), column);
    const Numbers last = strip.block.from(strip.rows.back(), column);
    if (first.stride == 1 && last.values - first.values + 1 == std::ssize(strip.rows)) {
      std::copy_n(first.values, strip.rows.size(), out);
      return;
    }
    for (const std::size_t row : strip.rows) {
      *out++ = strip.block.cell(row, column);
    }
  }

  void compute(const Strip& strip, std::size_t index, double* out) const {
    const Variable& variable = plan_.variables[index];
    const std::size_t count = strip.rows.size();
    std::vector<double> cells(variable.columns.size() * count);
    std::vector<const double*> inputs;
    for (const std::size_t input : plan_.inputs[index]) {
      double* values = &cells[inputs.size() * count];
      gather(strip, column_of_[input], values);
      inputs.push_back(values);
    }
    evaluate(variable, inputs, {out, count});
    for (std::size_t i = 0; i < count; ++i) {
      // Only a response that is being scored can have a missing input.
      if (!std::isnan(out[i]) ||
          std::ranges::any_of(inputs, [i](const double* input) { return std::isnan(input[i]); })) {
        continue;
      }
      std::string values;
      for (std::size_t input = 0; input < inputs.size(); ++input) {
        values += fmt::format("{}{} = {}", input == 0 ? "" : ", ", quote(variable.columns[input]),
                              inputs[input][i]);
      }
      throw CellError(fmt::format("{}: {} is undefined or infinite at ",
                                  table_.place(strip.block, strip.rows[i]), quote(variable.name)),
                      values, "");
    }
  }

  const RawTable& table_;
  const Survey& survey_;
  const Layout& layout_;
  const Plan& plan_;
  std::vector<std::size_t> column_of_;
  std::vector<std::vector<double>> level_places_;  // Per variable.
  // The variables of indicators and products are worked out once a strip, each into a slot.
  std::vector<std::size_t> staged_;
  std::vector<std::optional<std::size_t>> slot_of_;
};

}  // namespace

std::vector<std::size_t> match_columns(const RawTable& table, const Layout& layout) {
  std::vector<std::size_t> places;
  for (const PlannedColumn& column : layout.plan->columns) {
    std::size_t place = places.size();
    if (place >= table.columns.size() || table.columns[place].name != column.name) {
      place =
          std::ranges::find(table.columns, column.name, &RawColumn::name) - table.columns.begin();
    }
    if (place == table.columns.size()) {
      throw InputError(fmt::format("{}: no column {}", table.name, quote(column.name)));
    }
    places.push_back(place);
  }
  return places;
}

bool is_stored_as_design(const RawTable& table, const Survey& survey, const Layout& layout) {
  if (!table.mapped_tiles || table.blocks.empty() || survey.rows != table.rows ||
      table.blocks[0].tile_gap != (layout.columns.size() - 1) * kTileRows) {
    return false;
  }
  const std::vector<std::size_t> column_of = match_columns(table, layout);
  for (std::size_t place = 0; place < layout.columns.size(); ++place) {
    const std::size_t variable = layout.columns[place].product[0].variable;
    const std::size_t column = column_of[layout.plan->inputs[variable][0]];
    if (!is_plain(layout.columns[place]) || survey.types[column].text ||
        layout.plan->variables[variable].kind != Variable::Kind::kColumn ||
        table.blocks[0].columns[column].values != table.mapped_tiles.get() + place * kTileRows) {
      return false;
    }
  }
  return true;
}

void fill_tiles(RawTable& table, const Survey& survey, const Layout& layout, double* tiles,
                const ReadOptions& options) {
  const TileFiller filler(table, survey, layout);
  for_each_block(table, options, [&](std::size_t index) {
    filler.fill_block(index, tiles);
    table.blocks[index] = {};
  });
}

}  // namespace wmlr

#include "data/table/build_design.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "base/cell_error.hpp"
#include "base/memory.hpp"
#include "model/families/family.hpp"
#include "model/formula/arithmetic.hpp"
#include "model/formula/ordered_levels.hpp"

namespace wmlr {
namespace {

constexpr double kLargestLogOffset = 50;

// For each column of the layout's plan, its place in the table, whose order may be another.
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

bool is_plain(const DesignColumn& column) {
  return column.product.size() == 1 && !column.product[0].level && !column.product[0].column;
}

// A count that was computed, as a share times its trials is, may miss a whole number by rounding.
// The relative tolerance is that of R's densities. The cap keeps a large count's fraction an error.
void snap_to_whole(double& count) {
  const double whole = std::round(count) + 0.0;
  if (std::abs(count - whole) <= std::clamp(1e-7 * whole, 1e-7, 1e-2)) {
    count = whole;
  }
}

// Kept rows of one block that go to one tile.
struct Strip {
  const RawBlock& block;
  std::span<const std::size_t> rows;
};

class TileFiller {
 public:
  TileFiller(const RawTable& table, const RowScan& scan, const Layout& layout)
      : table_(table),
        scan_(scan),
        layout_(layout),
        plan_(*layout.plan),
        specification_(has_response() ? with_agreed_levels(plan_.specification,
                                                           {plan_.dot_columns, layout.factors})
                                      : plan_.specification),
        family_(family_of(specification_)),
        measurement_(Measurement::of(plan_.specification)),
        column_of_(match_columns(table, layout)),
        level_places_(plan_.variables.size()) {
    for (const std::size_t variable : plan_.used) {
      if (plan_.variables[variable].kind != Variable::Kind::kComputed) {
        match_type(variable);
      }
    }
    if (has_response() && plan_.response_has_levels && layout.factor_of[0]) {
      for (const std::string& label : layout.factors[*layout.factor_of[0]].levels) {
        const std::optional<std::size_t> place = find_level(label, specification_.levels);
        level_values_.push_back(place ? family_.traits.variant.levels[*place] : HUGE_VAL);
      }
    }
    for (const DesignColumn& column : layout.columns) {
      for (const Multiplicand& part : column.product) {
        if (!is_plain(column) && staged_.try_emplace(part.variable, stage_size_).second) {
          const std::optional<Expander>& expander = layout.expanders[part.variable];
          stage_size_ += (expander ? expander->width() : 1) * kTileRows;
        }
      }
    }
  }

  void fill_block(std::size_t index, double* tiles) const {
    const RawBlock& block = table_.blocks[index];
    const KeptRows& kept = scan_.kept[index];
    std::vector<double> stage(stage_size_);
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
  // A layout of bare variables has none.
  bool has_response() const { return !layout_.terms.response.empty(); }

  std::size_t first_input(std::size_t variable) const {
    return column_of_[plan_.inputs[variable][0]];
  }

  void match_type(std::size_t variable) {
    const std::size_t column = first_input(variable);
    const std::optional<std::size_t> factor = layout_.factor_of[variable];
    if (factor ? !scan_.levels.contains(column) : scan_.types[column].text) {
      throw InputError(fmt::format("{}: column {} is not {}, as was agreed", table_.name,
                                   quote(table_.columns[column].name),
                                   factor ? "text" : "numeric"));
    }
    if (factor) {
      for (const std::string& label : scan_.levels.at(column).labels) {
        level_places_[variable].push_back(find_level(label, layout_.factors[*factor].levels));
      }
    }
  }

  void fill_strip(const Strip& strip, std::vector<double>& stage, double* out) const {
    for (const auto& [variable, start] : staged_) {
      write_variable(strip, variable, &stage[start]);
    }
    for (const DesignColumn& column : layout_.columns) {
      if (is_plain(column)) {
        write_variable(strip, column.product[0].variable, out);
      } else {
        write_product(strip, column, stage, out);
      }
      out += kTileRows;
    }
    if (has_response() && (!layout_.terms.extras.empty() || !measurement_.exact())) {
      write_outcomes(strip, out - kTileRows);
    }
  }

  // Only a response that is being scored can be missing, and then its trials are checked.
  std::string_view fault_of(double y, double trials) const {
    if (std::isnan(y)) {
      return family_.has_trials() ? family_.fault(0, trials) : "";
    }
    return y == specification_.point_mass && family_.is_at_edge(y) ? "" : family_.fault(y, trials);
  }

  // Checks each response, and turns the last column from it into the working response.
  void write_outcomes(const Strip& strip, double* last) const {
    const Terms& terms = layout_.terms;
    const auto column = [last](Outcome which) {
      return last - static_cast<std::size_t>(which) * kTileRows;
    };
    const bool reads_trials = family_.traits.first_outcome == Outcome::kTrials;
    for (std::size_t i = 0; i < strip.rows.size(); ++i) {
      // Rows that are being scored may lack the trials or event, and then a response says nothing.
      if (reads_trials && std::isnan(column(Outcome::kTrials)[i])) {
        column(Outcome::kTrials)[i] = 1;
        last[i] = kMissingCell;
      }
      if (!family_.is_discrete()) {
        last[i] = measurement_.within_limits(last[i]);
      } else if (!family_.is_ordinal()) {
        snap_to_whole(last[i]);
      } else if (!level_values_.empty() && !std::isnan(last[i])) {
        last[i] = level_values_[static_cast<std::size_t>(last[i])];
      }
      if (!terms.extras.empty()) {
        column(Outcome::kResponse)[i] = last[i];
      }
      if (family_.has_trials()) {
        snap_to_whole(column(Outcome::kTrials)[i]);
      }
      const double y = last[i];
      const double trials = reads_trials ? column(Outcome::kTrials)[i] : 1;
      if (const std::string_view fault = fault_of(y, trials); !fault.empty()) {
        throw CellError(
            fmt::format("{}: the response {}, ", table_.place(strip.block, strip.rows[i]),
                        quote(terms.response)),
            number_label(y), fmt::format(", {}", fault));
      }
      if (family_.traits.first_outcome >= Outcome::kLogConstant) {
        column(Outcome::kLogConstant)[i] = std::isnan(y) ? 0 : family_.log_constant(y, trials);
      }
      last[i] = std::isnan(y) ? y : family_.working_response(y, trials);
      if (terms.offset) {
        const double offset = (last - (terms.extras.size() - *terms.offset) * kTileRows)[i];
        if (family_.traits.link != Link::kIdentity && std::abs(offset) > kLargestLogOffset) {
          throw CellError(table_.place(strip.block, strip.rows[i]) + ": [[--offset]] is ",
                          number_label(offset),
                          ", but it is on the log scale; for an exposure, write [[--offset 'log(" +
                              formula_name(terms.extras[*terms.offset]) + ")']]");
        }
        last[i] -= offset;
      }
    }
  }

  void write_product(const Strip& strip, const DesignColumn& column,
                     const std::vector<double>& stage, double* out) const {
    std::fill_n(out, strip.rows.size(), 1.0);
    for (const Multiplicand& part : column.product) {
      const double* values =
          &stage[staged_.at(part.variable) + part.column.value_or(0) * kTileRows];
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

  // A categorical variable is written as the place of its level. The columns of an expansion lie
  // a tile's rows apart.
  void write_variable(const Strip& strip, std::size_t variable, double* out) const {
    if (plan_.variables[variable].kind == Variable::Kind::kComputed) {
      compute(strip, variable, out);
      for (std::size_t i = 0; layout_.expanders[variable] && i < strip.rows.size(); ++i) {
        layout_.expanders[variable]->expand(out[i], out + i, kTileRows);
      }
      return;
    }
    const std::size_t column = first_input(variable);
    if (!layout_.factor_of[variable]) {
      gather(strip, column, out);
      return;
    }
    gather_labels(strip, column, out, [&](std::uint32_t label, std::size_t row) {
      const std::optional<std::size_t> place = level_places_[variable][label];
      if (!place) {
        throw CellError(table_.place(strip.block, row, column) + "has the level ",
                        quote(scan_.levels.at(column).labels[label]),
                        variable == 0 && plan_.response_has_levels
                            ? ", which is not among the model's levels"
                            : ", which the model has not seen");
      }
      return static_cast<double>(*place);
    });
  }

  // Writes value_of(the label's number, the row).
  void gather_labels(const Strip& strip, std::size_t column, double* out,
                     const auto& value_of) const {
    const LabelIndex& seen = scan_.levels.at(column);
    for (const std::size_t row : strip.rows) {
      const double cell = strip.block.cell(row, column);
      *out++ = scan_.types[column].is_missing(cell) ? kMissingCell : value_of(seen.find(cell), row);
    }
  }

  void gather(const Strip& strip, std::size_t column, double* out) const {
    const ColumnType& type = scan_.types[column];
    const Numbers first = strip.block.from(strip.rows.front(), column);
    const Numbers last = strip.block.from(strip.rows.back(), column);
    if (type.word_values.empty() && first.stride == 1 &&
        last.values - first.values + 1 == std::ssize(strip.rows)) {
      std::copy_n(first.values, strip.rows.size(), out);
      return;
    }
    for (const std::size_t row : strip.rows) {
      *out++ = type.number(strip.block.cell(row, column));
    }
  }

  void compute(const Strip& strip, std::size_t index, double* out) const {
    const Variable& variable = plan_.variables[index];
    const std::size_t count = strip.rows.size();
    std::vector<double> cells(variable.columns.size() * count);
    std::vector<const double*> inputs;
    for (const std::size_t input : plan_.inputs[index]) {
      double* values = &cells[inputs.size() * count];
      const std::size_t column = column_of_[input];
      if (const std::optional<std::string>& wanted = variable.labels[inputs.size()]) {
        const std::vector<std::string>& labels = scan_.levels.at(column).labels;
        gather_labels(strip, column, values, [&](std::uint32_t label, std::size_t /*row*/) {
          return find_level(labels[label], {&*wanted, 1}) ? 1.0 : 0.0;
        });
      } else {
        gather(strip, column, values);
      }
      inputs.push_back(values);
    }
    (layout_.pieces && is_piecewise(variable) ? number_pieces : evaluate)(variable, inputs,
                                                                          {out, count});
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
  const RowScan& scan_;
  const Layout& layout_;
  const Plan& plan_;
  Specification specification_;
  const Family& family_;
  std::vector<double> level_values_;  // Of an ordinal response, if it is read as a factor.
  Measurement measurement_;
  std::vector<std::size_t> column_of_;
  std::vector<std::vector<std::optional<std::size_t>>> level_places_;  // Per variable.
  // The variables of indicators, expansions and products are worked out once a strip.
  std::map<std::size_t, std::size_t> staged_;  // Where each starts in the stage.
  std::size_t stage_size_ = 0;
};

// Whether a converted file's tiles are, as they stand, those that a TileFiller would write.
bool is_stored_as_design(const RawTable& table, const RowScan& scan, const Layout& layout) {
  if (!table.mapped_tiles || !layout.terms.extras.empty() ||
      !Measurement::of(layout.plan->specification).exact() || table.blocks.empty() ||
      scan.rows != table.rows ||
      table.blocks[0].tile_gap != (layout.columns.size() - 1) * kTileRows) {
    return false;
  }
  const std::vector<std::size_t> column_of = match_columns(table, layout);
  for (std::size_t place = 0; place < layout.columns.size(); ++place) {
    const std::size_t variable = layout.columns[place].product[0].variable;
    const std::size_t column = column_of[layout.plan->inputs[variable][0]];
    if (!is_plain(layout.columns[place]) || scan.types[column].text ||
        !scan.types[column].word_values.empty() ||
        layout.plan->variables[variable].kind != Variable::Kind::kColumn ||
        table.blocks[0].columns[column].values != table.mapped_tiles.get() + place * kTileRows) {
      return false;
    }
  }
  return true;
}

std::shared_ptr<const double> build_tiles(RawTable& table, const RowScan& scan,
                                          const Layout& layout, const GroupOrder& order,
                                          const ReadOptions& options) {
  if (order.destination.empty() && is_stored_as_design(table, scan, layout)) {
    return table.mapped_tiles;
  }
  const std::size_t columns = layout.columns.size();
  const std::size_t cells = tiles_of(scan.rows) * kTileRows * columns;
  const auto tiles = table.mapped_tiles ? allocate_zeros_on_disk(cells) : allocate_zeros(cells);
  const TileFiller filler(table, scan, layout);
  table.for_each_block(options, [&](std::size_t index) {
    filler.fill_block(index, tiles.get());
    table.blocks[index] = {};
  });
  std::vector<double> sorted(order.destination.size());  // One column, not a second matrix.
  for (std::size_t column = 0; column < columns && !sorted.empty(); ++column) {
    if (options.poll) {
      options.poll();
    }
    const auto cell = [&](std::size_t row) -> double& {
      return tiles.get()[(row / kTileRows * columns + column) * kTileRows + row % kTileRows];
    };
    for (std::size_t row = 0; row < sorted.size(); ++row) {
      sorted[order.destination[row]] = cell(row);
    }
    for (std::size_t row = 0; row < sorted.size(); ++row) {
      cell(row) = sorted[row];
    }
  }
  return tiles;
}

[[noreturn]] void refuse_varying(const std::string& need, const RowScan& scan, std::size_t group) {
  const std::string before = need + " to be constant within a group, but it varies within ";
  if (scan.groups.labels.empty()) {
    throw InputError(before + "this site");
  }
  throw CellError(before + "group ", quote(scan.groups.labels[group]), "");
}

void require_constant_covariates(const Design& design, const Layout& layout, const RowScan& scan,
                                 const std::string& site) {
  const std::vector<std::size_t>& starts = design.group_starts;
  const Terms& terms = layout.terms;
  std::vector<std::size_t> columns(terms.class_covariates.size());
  std::iota(columns.begin(), columns.end(), terms.predictors.size());
  const std::size_t known_classes = Dimensions::of(terms).first_extra();
  if (terms.known_classes > 0) {
    columns.push_back(known_classes);
  }
  for (const std::size_t column : columns) {
    for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
      for (std::size_t row = starts[group] + 1; row < starts[group + 1]; ++row) {
        if (design.at(row, column) == design.at(row - 1, column)) {
          continue;
        }
        const std::vector<Multiplicand>& product = layout.columns[column].product;
        refuse_varying(site +
                           (column == known_classes ? ": [[--start-classes]] needs "
                                                    : ": [[--class-formula]] needs ") +
                           quote(layout.plan->variables[product[0].variable].name +
                                 (product.size() > 1 ? ":..." : "")),
                       scan, group);
      }
    }
  }
}

// No regression can give a response at the edge of its family, and a group has one class.
void require_whole_groups_at_point(const Design& design, const Layout& layout, const RowScan& scan,
                                   const std::string& site) {
  const Specification& specification = layout.plan->specification;
  const std::optional<double> point = specification.point_mass;
  if (!point || layout.terms.response.empty() || !family_of(specification).is_at_edge(*point)) {
    return;
  }
  const std::vector<std::size_t>& starts = design.group_starts;
  for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
    bool at_point = false;
    bool elsewhere = false;
    for (std::size_t row = starts[group]; row < starts[group + 1]; ++row) {
      const double y = design.at(row, Dimensions::of(layout.terms).column(Outcome::kResponse));
      (y == *point ? at_point : elsewhere) |= !std::isnan(y);
    }
    if (at_point && elsewhere) {
      refuse_varying(
          fmt::format("{}: [[--point-mass]] is a class of whole groups, so it needs '{} == {}'",
                      site, layout.terms.response, *point),
          scan, group);
    }
  }
}

}  // namespace

GroupOrder::GroupOrder(const std::vector<std::uint32_t>& group_of) {
  starts.resize(group_of.empty() ? 0 : std::size_t{std::ranges::max(group_of)} + 2);
  for (const std::uint32_t group : group_of) {
    ++starts[group + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (!std::ranges::is_sorted(group_of)) {
    std::vector<std::size_t> next = starts;
    destination.resize(group_of.size());
    std::ranges::transform(group_of, destination.begin(), [&](auto g) { return next[g]++; });
  }
}

Design build_design(RawTable& table, const RowScan& scan, const Layout& layout,
                    const GroupOrder& order, const ReadOptions& options) {
  const auto weights_in = [&](std::optional<std::size_t> planned) -> std::vector<double> {
    const std::size_t column = planned ? match_columns(table, layout)[*planned] : 0;
    if (!planned || !table.columns[column].place) {
      return {};
    }
    return values_by_design_row(table, scan, order, [&](const RawBlock& block, std::size_t row) {
      return std::isnan(block.cell(row, column)) ? 1.0 : block.cell(row, column);
    });
  };
  std::vector<double> weights = weights_in(layout.plan->weights);
  const std::vector<double> group_weights = weights_in(layout.plan->group_weights);
  Design design(scan.rows, layout.columns.size(), build_tiles(table, scan, layout, order, options));
  design.weights = std::move(weights);
  design.group_starts = order.starts;
  if (layout.plan->specification.group_scope == GroupScope::kWholeSite && scan.rows > 0) {
    design.group_starts = {0, scan.rows};
  }
  require_constant_covariates(design, layout, scan, table.name);
  require_whole_groups_at_point(design, layout, scan, table.name);
  for (std::size_t group = 0; group + 1 < design.group_starts.size() && !group_weights.empty();
       ++group) {
    const auto [least, most] =
        std::minmax_element(&group_weights[design.group_starts[group]],
                            group_weights.data() + design.group_starts[group + 1]);
    if (*least != *most) {
      refuse_varying(table.name + ": a group has one weight, which needs " +
                         quote(layout.plan->columns[*layout.plan->group_weights].name),
                     scan, group);
    }
    design.group_weights.push_back(*least);
  }
  return design;
}

}  // namespace wmlr

#include "data/table/joint_design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/cell_error.hpp"
#include "base/text.hpp"
#include "model/formula/responses.hpp"

namespace wmlr {
namespace {

Design blank_like(const Design& rows, std::size_t columns) {
  Design design(rows.rows(), columns);
  design.weights = rows.weights;
  design.group_starts = rows.group_starts;
  design.group_weights = rows.group_weights;
  return design;
}

bool has_response(const Design& design, std::size_t row) {
  return !std::isnan(design.at(row, design.columns() - 1));
}

void remove_response(Design& design, std::size_t row, const Terms& terms) {
  for (const Outcome which : {Outcome::kWorking, Outcome::kResponse}) {
    design.set(row, Dimensions::of(terms).column(which), NAN);
  }
}

// Calls visit(group, its first row with the response, a later one) for each such later row.
void for_each_repeat(const Design& design, const auto& visit) {
  const std::vector<std::size_t>& starts = design.group_starts;
  for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
    std::optional<std::size_t> first;
    for (std::size_t row = starts[group]; row < starts[group + 1]; ++row) {
      if (has_response(design, row) && first) {
        visit(group, *first, row);
      } else if (has_response(design, row)) {
        first = row;
      }
    }
  }
}

Design once_per_group(const Design& design, const Layout& layout, const RowScan& scan,
                      const std::string& site) {
  Design once = blank_like(design, design.columns());
  std::copy_n(design.tile(0), design.tiles() * design.columns() * kTileRows, once.writable_tile(0));
  for_each_repeat(design, [&](std::size_t group, std::size_t first, std::size_t row) {
    for (std::size_t column = 0; column < design.columns(); ++column) {
      if (design.at(row, column) != design.at(first, column)) {
        throw CellError(
            fmt::format("{}: the response {} belongs to the group, but {} varies within group ",
                        site, quote(layout.terms.response), quote(layout.columns[column].name)),
            scan.groups.labels.empty() ? "1" : quote(scan.groups.labels[group]), "");
      }
    }
    remove_response(once, row, layout.terms);
  });
  return once;
}

}  // namespace

std::vector<Design> build_response_designs(const RawTable& table, const RowScan& scan,
                                           const Layout& layout, const GroupOrder& order,
                                           const ReadOptions& options) {
  std::vector<Design> designs;
  for (const auto& response : layout.responses) {
    RawTable views = table;
    Design design = build_design(views, scan, *response, order, options);
    designs.push_back(layout.plan->responses[designs.size()].per_group
                          ? once_per_group(design, *response, scan, table.name)
                          : std::move(design));
  }
  return designs;
}

// A rare event, or a few groups, can be constant by chance.
void refuse_repeated_responses(std::span<const Design> responses, const Layout& layout,
                               const std::string& site) {
  constexpr std::size_t kTellingRepeats = 10;
  for (std::size_t index = 0; index < responses.size(); ++index) {
    const Design& design = responses[index];
    const Layout& own = *layout.responses[index];
    const std::size_t y = Dimensions::of(own.terms).column(Outcome::kResponse);
    bool varies = false;
    std::vector<double> repeated;
    for_each_repeat(design, [&](std::size_t /*group*/, std::size_t first, std::size_t row) {
      varies |= design.at(row, y) != design.at(first, y);
      repeated.push_back(design.at(row, y));
    });
    std::ranges::sort(repeated);
    if (!varies && repeated.size() > 2 * kTellingRepeats &&
        repeated[kTellingRepeats] < repeated[repeated.size() - 1 - kTellingRepeats]) {
      throw InputError(fmt::format(
          "{}: the response {} is the same in all the rows of each group, and each row would count "
          "it again; to count it once, pass [[--per-group {}]]",
          site, quote(own.terms.response), own.plan->variables[0].columns[0]));
    }
  }
}

Design side_by_side(std::span<const Design> responses, const Layout& layout) {
  const Design& first = responses[0];
  const Dimensions of_first = Dimensions::of(layout.terms);
  const PartColumns classes = columns_of_parts(layout)[0];
  Design joint = blank_like(first, joint_dimensions(layout).columns());
  for (std::size_t row = 0; row < joint.rows(); ++row) {
    for (std::size_t column = 0; column < of_first.covariates; ++column) {
      joint.set(row, column, first.at(row, of_first.predictors + column));
    }
    if (layout.terms.known_classes > 0) {
      joint.set(row, classes.first, first.at(row, of_first.first_extra()));
    }
    joint.set(row, classes.presence(), 1);
  }
  for (std::size_t index = 0; const Design& response : responses) {
    const PartColumns part = columns_of_response(layout, index++);
    for (std::size_t row = 0; row < joint.rows(); ++row) {
      if (!has_response(response, row)) {
        continue;
      }
      for (std::size_t column = 0; column < response.columns(); ++column) {
        joint.set(row, part.place_of(column), response.at(row, column));
      }
      joint.set(row, part.presence(), 1);
    }
  }
  return joint;
}

std::vector<Design> taken_apart(const Design& joint, const Layout& layout) {
  std::vector<Design> designs;
  for (const auto& response : layout.responses) {
    const PartColumns part = columns_of_response(layout, designs.size());
    Design& design = designs.emplace_back(blank_like(joint, response->columns.size()));
    for (std::size_t row = 0; row < joint.rows(); ++row) {
      for (std::size_t column = 0; column < design.columns(); ++column) {
        design.set(row, column, joint.at(row, part.place_of(column)));
      }
      if (joint.at(row, part.presence()) == 0) {
        remove_response(design, row, response->terms);
      }
    }
  }
  return designs;
}

}  // namespace wmlr

#include "engine/passes/joint.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/kernels/linear.hpp"
#include "base/kernels/mixture.hpp"
#include "engine/passes/diagnostics.hpp"
#include "engine/passes/joint_information.hpp"
#include "engine/passes/links.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {
namespace {

bool draws_first_part(const Query& query) {
  return query.kind == QueryKind::kMisfit || query.kind == QueryKind::kSlices;
}

bool sums_all_parts(const Query& query) {
  return query.kind == QueryKind::kGradient || query.kind == QueryKind::kStatistics ||
         query.kind == QueryKind::kDiagnostics;
}

bool sums_classes_alone(const Query& query) {
  return query.kind == QueryKind::kEntropy || query.kind == QueryKind::kAssignments;
}

bool is_of_fit(const Query& query) {
  return sums_all_parts(query) || sums_classes_alone(query) || query.multiplies_gradients();
}

void gather_part(const Block& whole, Workspace& workspace, PartRows& part) {
  const Design& from = *whole.design;
  const PartColumns& columns = part.query.columns;
  const bool grouped = !whole.group_starts.empty();
  std::vector<std::size_t> starts;
  part.rows.reserve(whole.end - whole.begin);
  for (std::size_t row = whole.begin, group = 0; row < whole.end; ++row) {
    group += grouped && row == whole.group_starts[group + 1] ? 1 : 0;
    if (from.at(row, columns.presence()) == 0) {
      continue;
    }
    if (!grouped) {
      part.units.push_back(row - whole.begin);
    } else if (part.units.empty() || part.units.back() != group) {
      part.units.push_back(group);
      starts.push_back(part.rows.size());
    }
    part.rows.push_back(row);
  }

  const std::size_t count = part.rows.size();
  const std::size_t width = columns.dimensions.columns();
  part.cells = workspace.zeros(tiles_of(count) * width * kTileRows);
  Design& design = part.design = Design(count, width, {std::shared_ptr<void>(), part.cells});
  for (std::size_t column = 0; column < width; ++column) {
    const std::size_t source = columns.place_of(column);
    part.centre.push_back(whole.centre[source]);
    for (std::size_t place = 0; place < count; ++place) {
      *part.cell(place, column) = from.at(part.rows[place], source);
    }
  }
  for (std::size_t place = 0; !from.weights.empty() && place < count; ++place) {
    design.weights.push_back(from.weights[part.rows[place]]);
  }
  if (whole.keys != nullptr && draws_first_part(part.query)) {
    part.keys.resize(tiles_of(count) * kTileRows);
    std::ranges::transform(part.rows, part.keys.begin(),
                           [&whole](std::size_t row) { return whole.keys[row]; });
  }
  for (std::size_t unit = 0; whole.group_weights != nullptr && unit < part.units.size(); ++unit) {
    design.group_weights.push_back(whole.group_weights[part.units[unit]]);
  }
  if (grouped) {
    starts.push_back(count);
    design.group_starts = std::move(starts);
  }
  part.block = {
      .design = &design,
      .dimensions = columns.dimensions,
      .centre = part.centre.data(),
      .keys = part.keys.data(),
      .end = count,
      .group_starts = design.group_starts,
      .group_weights = design.group_weights.empty() ? nullptr : design.group_weights.data()};
}

Sheet zeros_by_class(std::size_t k, std::size_t units, Workspace& workspace) {
  const Sheet sheet = workspace.sheet(k, units);
  std::fill_n(sheet.cells, sheet.lines * sheet.stride, 0.0);
  return sheet;
}

// From a sheet over all the units of the block.
Sheet at_units_of(const PartRows& part, Sheet all, Workspace& workspace) {
  const Sheet own = zeros_by_class(all.lines, part.units.size(), workspace);
  for (std::size_t j = 0; j < own.lines; ++j) {
    std::ranges::transform(part.units, own[j], [&](std::size_t unit) { return all[j][unit]; });
  }
  return own;
}

// Adds each unit's log density, and its log prior if asked, to its place in the total.
void add_by_class(const PartRows& part, bool with_prior, Sheet total, Workspace& workspace) {
  for_each_chunk_of(part, workspace, [&](const Chunk& /*chunk*/, Classifier& classes, auto units) {
    const Sheet joints = classes.find_log_joints();
    for (std::size_t j = 0; j < total.lines; ++j) {
      const double* priors = classes.log_prior()[j];
      for (std::size_t unit = 0; unit < units.size(); ++unit) {
        total[j][units[unit]] += joints[j][unit] - (with_prior ? 0 : priors[unit]);
      }
    }
  });
}

void sum_joint(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const std::vector<PartRows> parts = split_into_parts(query, block, workspace);
  if (query.multiplies_gradients()) {
    return add_joint_information(query, parts, workspace, sums);
  }
  for (std::size_t index = 0; const Entries& entries : entries_of_parts(query)) {
    if (const PartRows& part = parts[index++]; !part.rows.empty()) {
      pass_of(part.query).add_sums(part.query, part.block, workspace, sums + entries.first);
    }
  }
}

// The weights that each part's disclosure gives to the rows of one chunk, and 0 in those that lack
// its response. A site asks for the lines in order, so they are all found with the first.
class PartWeights {
 public:
  // Returns what weighs the whole chunk's rows in the same way.
  static WeighRows of(const std::shared_ptr<PartWeights>& all, std::size_t part, WeighRows weigh,
                      bool classifies) {
    all->lines_.push_back({part, std::move(weigh)});
    all->classifies_ |= classifies;
    return [all, line = all->lines_.size() - 1](const RowFacts& rows, double* weights) {
      if (line == 0) {
        all->find(rows);
      }
      std::ranges::copy(all->lines_[line].weights, weights);
    };
  }

 private:
  struct Line {
    std::size_t part;
    WeighRows weigh;
    std::vector<double> weights = {};
  };

  void find(const RowFacts& whole) {
    const std::size_t first = whole.chunk.first_row();
    const Block block = rows_in(whole.chunk);
    for (Line& line : lines_) {
      line.weights.assign(whole.chunk.rows().count, 0);
    }
    workspace_.reset();
    const std::vector<PartRows> parts = split_into_parts(whole.query, block, workspace_);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const PartRows& part = parts[index];
      if (part.rows.empty()) {
        continue;
      }
      Chunk chunk(part.block, Chunk::Length::kLong, workspace_);
      Classifier classes(part.query, chunk, workspace_);
      RowDerivatives derivatives(part.query, chunk, workspace_);
      double* weights = workspace_.take(chunk.capacity());
      while (chunk.advance()) {
        if (classifies_) {
          classes.classify();
          derivatives.find(classes);
        }
        const std::size_t end = std::min(part.rows.size(), chunk.first_row() + chunk.rows().count);
        for (Line& line : lines_) {
          if (line.part != index) {
            continue;
          }
          line.weigh({part.query, chunk, workspace_, &classes, &derivatives}, weights);
          for (std::size_t row = chunk.first_row(); row < end; ++row) {
            line.weights[part.rows[row] - first] = weights[row - chunk.first_row()];
          }
        }
      }
    }
  }

  std::vector<Line> lines_;
  bool classifies_ = false;
  Workspace workspace_;
};

// The check asks this for one response's outliers. Its other sums would differ from those of
// another response by the people of a class who lack one, so the count alone leaves.
bool counts_outliers(const Query& query) {
  return query.kind == QueryKind::kDiagnostics && query.parts.size() == 1;
}

Disclosure disclosure_of_joint(const Query& query, const Dimensions& dimensions) {
  if (counts_outliers(query)) {
    return {.tallies = {{DiagnosticsLayout::kOutliers}},
            .blur = [](std::span<const double> /*exact*/, bool /*hid*/, std::span<double> sums) {
              const double count = sums[DiagnosticsLayout::kOutliers];
              std::ranges::fill(sums, 0);
              sums[DiagnosticsLayout::kOutliers] = count;
            }};
  }
  Disclosure joint = disclosure_of_parts(query);
  if (query.multiplies_gradients()) {
    add_products_of_responses(query, dimensions, joint);
  }
  return joint;
}

}  // namespace

// Every part's sums meet their own limits, in their own places of the reply.
Disclosure disclosure_of_parts(const Query& query) {
  const std::vector<Entries> entries = entries_of_parts(query);
  const auto weights = std::make_shared<PartWeights>();
  Disclosure joint;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const Query& part = query.parts[index];
    Disclosure own = pass_of(part).disclosure(part, part.columns.dimensions);
    const Entries place = entries[index];
    for (Weighting& weighting : own.weightings) {
      if (weighting.weigh) {
        weighting.weigh = PartWeights::of(weights, index, weighting.weigh, own.classifies);
      }
      if (weighting.erase) {
        weighting.erase = [place, erase = weighting.erase](std::span<double> sums) {
          erase(sums.subspan(place.first, place.size));
        };
      }
      weighting.line.reset();  // A joint sandwich is withheld whole.
      weighting.part = part.columns.first;
      joint.weightings.push_back(std::move(weighting));
    }
    for (const Entries& tally : own.tallies) {
      joint.tallies.push_back({place.first + tally.first, tally.size});
    }
    for (const Entries& sums : own.sums_of_terms) {
      joint.sums_of_terms.push_back({place.first + sums.first, sums.size});
    }
    joint.blur = own.blur;  // Only the sums of set-up have one, and those are of one part.
  }
  return joint;
}

// The classes are given Σ log f over the responses. Each response has equal priors, and is given
// that sum plus the log prior, so that it finds the same posterior.
void share_evidence(std::span<PartRows> parts, const Block& block, Workspace& workspace) {
  const std::size_t k = parts[0].query.k;
  const std::size_t units =
      block.group_starts.empty() ? block.end - block.begin : block.group_starts.size() - 1;
  const std::span responses = parts.subspan(1);
  const Sheet densities = zeros_by_class(k, units, workspace);
  for (PartRows& response : responses) {
    response.block.evidence = {};
    add_by_class(response, false, densities, workspace);
  }
  if (draws_first_part(parts[0].query)) {
    parts[0].block.prior_shift = at_units_of(parts[0], densities, workspace);
    return;
  }
  parts[0].block.evidence = densities;
  const Sheet joints = zeros_by_class(k, units, workspace);
  add_by_class(parts[0], true, joints, workspace);
  for (PartRows& response : responses) {
    response.block.evidence = at_units_of(response, joints, workspace);
  }
}

std::vector<PartRows> split_into_parts(const Query& query, const Block& block,
                                       Workspace& workspace) {
  std::vector<PartRows> parts(query.parts.size());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    parts[index].query = query.parts[index];
    gather_part(block, workspace, parts[index]);
  }
  if (parts.size() > 1) {
    parts[0].query.labelled = query.labelled;
    share_evidence(parts, block, workspace);
  }
  return parts;
}

Block rows_in(const Chunk& chunk) {
  Block block = chunk.block();
  block.begin = std::max(block.begin, chunk.first_row());
  block.end = std::min(block.end, chunk.first_row() + chunk.rows().count);
  return block;
}

Query joint_query(std::vector<Query> parts) {
  Query query{.kind = parts[0].kind, .k = parts[0].k};
  query.parts = std::move(parts);
  return query;
}

std::vector<Entries> entries_of_parts(const Query& query) {
  const bool all = sums_all_parts(query) || query.multiplies_gradients();
  std::vector<Entries> entries;
  for (const Query& part : std::span(query.parts).first(all ? query.parts.size() : 1)) {
    entries.push_back({entries.empty() ? 0 : entries.back().first + entries.back().size,
                       reply_size(part, part.columns.dimensions)});
  }
  return entries;
}

bool well_formed_parts(const Query& query, const Dimensions& dimensions) {
  const auto is_sound = [&](const Query& part) {
    const bool only_informs =
        query.kind == QueryKind::kLinks || (draws_first_part(query) && &part != query.parts.data());
    return part.kind == (only_informs ? QueryKind::kGradient : query.kind) && part.k == query.k &&
           part.kind != QueryKind::kLeverageSandwich && part.parts.empty() && !part.mirrored &&
           !part.point_mass && !part.labelled &&
           part.columns.dimensions.covariates <= part.columns.first &&
           part.columns.end() <= dimensions.columns() && well_formed(part, part.columns.dimensions);
  };
  const bool needs_several = query.multiplies_gradients() || query.kind == QueryKind::kLinks;
  const bool may_have_several = needs_several || is_of_fit(query) || draws_first_part(query);
  return (query.parts.size() > 1 ? may_have_several : !query.parts.empty() && !needs_several) &&
         std::ranges::all_of(query.parts, is_sound) && query.fraction > 0 && query.fraction <= 1 &&
         (!query.labelled || query.parts[0].columns.dimensions.extras > 0);
}

bool is_asked_by_studies(const Query& query, std::span<const PartColumns> parts) {
  if (!query.parts.empty() && (query.kind == QueryKind::kMisfit || counts_outliers(query))) {
    return !parts.empty() && !query.labelled &&
           std::ranges::all_of(query.parts, [responses = parts.subspan(1)](const Query& part) {
             return std::ranges::count(responses, part.columns) > 0;
           });
  }
  const bool links = query.kind == QueryKind::kLinks;
  if (query.parts.size() != 1) {
    return (links ? LinksLayout(query).guarded && !query.labelled
                  : parts.empty() || is_of_fit(query)) &&
           std::ranges::equal(query.parts, parts, {}, &Query::columns);
  }
  const Query& part = query.parts[0];
  const auto disclose = pass_of(part).disclosure;
  return std::ranges::count(parts, part.columns) > 0 && disclose != nullptr &&
         !disclose(part, part.columns.dimensions).classifies;
}

const Pass kJointPass = {
    [](const Query&, const Dimensions&) { return ListSizes{}; },
    [](const Query& query, const Dimensions&) {
      if (query.multiplies_gradients()) {
        return triangle(query.k * joint_gradient_width(query));
      }
      const Entries last = entries_of_parts(query).back();
      return last.first + last.size;
    },
    sum_joint, disclosure_of_joint,
    [](const Query& query, bool /*grouped*/) { return draws_first_part(query); }};

}  // namespace wmlr

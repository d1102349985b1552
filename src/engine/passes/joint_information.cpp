#include "engine/passes/joint_information.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "base/kernels/gram.hpp"
#include "engine/passes/unit_gradients.hpp"

namespace wmlr {
namespace {

// The numbers that a part adds to u_j, and the first of them in that part's own u_j.
Entries share_of_gradient(const Query& query, std::size_t index) {
  const Query& part = query.parts[index];
  const std::size_t width = gradient_width(part, part.columns.dimensions);
  const std::size_t classes = part.columns.dimensions.class_width();
  return index == 0 ? Entries{width - classes, classes} : Entries{0, width - classes};
}

// Each part's information without any overlap is that were the classes known.
void add_known_information(const Query& query, std::span<const PartRows> parts,
                           Workspace& workspace, double* sums) {
  const std::size_t width = joint_gradient_width(query);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (parts[index].rows.empty()) {
      continue;
    }
    Query part = parts[index].query;
    part.without_any_overlap = true;
    double* own = workspace.zeros(reply_size(part, part.columns.dimensions));
    kInformationPass.add_sums(part, parts[index].block, workspace, own);

    const Entries share = share_of_gradient(query, index);
    const std::size_t start = start_in_gradient(query, index);
    const std::size_t own_width = gradient_width(part, part.columns.dimensions);
    const auto from = [&](std::size_t a) {
      return a / share.size * own_width + share.first + a % share.size;
    };
    const auto to = [&](std::size_t a) { return a / share.size * width + start + a % share.size; };
    for (std::size_t a = 0; a < query.k * share.size; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        sums[triangle(to(a)) + to(b)] += own[triangle(from(a)) + from(b)];
      }
    }
  }
}

std::vector<std::size_t> places_of_classes(const std::vector<std::size_t>& classes,
                                           std::size_t width) {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < classes.size() * width; ++place) {
    places.push_back(classes[place / width] * width + place % width);
  }
  return places;
}

}  // namespace

JointUnits::JointUnits(const Query& query, std::span<const PartRows> parts, Workspace& workspace)
    : count(parts[0].units.size()),
      width(joint_gradient_width(query)),
      gradients(workspace.sheet(query.k * width, count)),
      posterior(workspace.sheet(query.k, count)),
      prior(workspace.sheet(query.k, count)),
      weights(workspace.take(count)) {
  std::fill_n(gradients.cells, gradients.lines * gradients.stride, 0.0);
  add_classes(parts[0], workspace);
  starts_ = {start_in_gradient(query, 0)};
  for (std::size_t index = 1; index < parts.size(); ++index) {
    starts_.push_back(start_in_gradient(query, index));
    add_response(parts[index], starts_.back(), workspace);
  }
}

void JointUnits::add_classes(const PartRows& part, Workspace& workspace) const {
  for_each_chunk_of(part, workspace, [&](const Chunk& chunk, Classifier& classes, auto units) {
    classes.classify();
    const Rows& c = chunk.covariates();
    std::copy_n(chunk.unit_weights(), units.size(), weights + units[0]);
    for (std::size_t j = 0; j < posterior.lines; ++j) {
      std::copy_n(classes.posterior()[j], units.size(), posterior[j] + units[0]);
      std::copy_n(classes.prior()[j], units.size(), prior[j] + units[0]);
      const Sheet u = gradients.part((j + 1) * width - c.width(), c.width());
      for (std::size_t unit = 0; unit < units.size(); ++unit) {
        for (std::size_t line = 0; line < u.lines; ++line) {
          u[line][units[unit]] = line == 0 ? 1 : c.centred(unit, line - 1);
        }
      }
    }
  });
}

void JointUnits::add_response(const PartRows& part, std::size_t start, Workspace& workspace) const {
  for_each_chunk_of(part, workspace, [&](const Chunk& chunk, Classifier& classes, auto units) {
    classes.classify();
    const RowDerivatives derivatives(part.query, chunk, workspace);
    derivatives.find(classes);
    const Rows& x = chunk.terms();
    for (std::size_t j = 0; j < posterior.lines; ++j) {
      const Sheet of_rows = derivatives.gradients(j);
      const Sheet u = gradients.part(j * width + start, x.columns + of_rows.lines);
      for (std::size_t unit = 0; unit < units.size(); ++unit) {
        const auto [begin, end] = chunk.rows_of(unit);
        for (std::size_t row = begin; row < end; ++row) {
          const double weight = chunk.grouped() ? chunk.weights_in_group()[row] : 1;
          for (std::size_t line = 0; line < u.lines; ++line) {
            u[line][units[unit]] +=
                weight * (line > x.columns ? of_rows[line - x.columns][row]
                          : line == 0      ? of_rows[0][row]
                                           : of_rows[0][row] * x.centred(row, line - 1));
          }
        }
      }
    }
  });
}

void JointUnits::add_squares(const std::vector<std::size_t>& places,
                             const std::function<double(std::size_t)>& share,
                             const std::function<double(std::size_t, std::size_t)>& value,
                             double sign, Workspace& workspace, double* sums) const {
  GramPanel panel(places.size(), workspace);
  double* part = workspace.zeros(triangle(places.size()));
  std::size_t waiting = 0;
  for (std::size_t unit = 0; unit < count; ++unit) {
    if (const double root = std::sqrt(weights[unit] * share(unit)); root > 0) {
      for (std::size_t line = 0; line < places.size(); ++line) {
        panel.line(line)[waiting] = root * value(places[line], unit);
      }
      ++waiting;
    }
    if (waiting == panel.capacity() || (unit + 1 == count && waiting > 0)) {
      panel.add_vectors(std::exchange(waiting, 0), part);
    }
  }
  for (std::size_t a = 0; a < places.size(); ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      sums[triangle(places[a]) + places[b]] += sign * part[triangle(a) + b];
    }
  }
}

std::size_t start_in_gradient(const Query& query, std::size_t index) {
  std::size_t start = 0;
  for (std::size_t earlier = 1; earlier < (index == 0 ? query.parts.size() : index); ++earlier) {
    start += share_of_gradient(query, earlier).size;
  }
  return start;
}

std::size_t joint_gradient_width(const Query& query) {
  return start_in_gradient(query, 0) + share_of_gradient(query, 0).size;
}

void add_joint_information(const Query& query, std::span<const PartRows> parts,
                           Workspace& workspace, double* sums) {
  const JointUnits units(query, parts, workspace);
  const std::size_t width = units.width;
  const bool sandwich = query.kind != QueryKind::kInformation;
  const auto share = [&](std::size_t unit) {
    return query.kind == QueryKind::kSurveySandwich ? units.weights[unit] : 1;
  };
  if (sandwich) {
    std::vector<std::size_t> places(query.k * width);
    std::iota(places.begin(), places.end(), 0);
    const auto gradient = [&](std::size_t place, std::size_t unit) {
      return units.score(place, unit);
    };
    units.add_squares(places, share, gradient, 1, workspace, sums);
  } else {
    add_known_information(query, parts, workspace, sums);
  }
  // The information loses each overlap that it keeps, and the sandwich regains each that it leaves.
  const PartRows& whole = parts[0];
  const std::span<const std::size_t> starts = whole.block.group_starts;
  for (std::size_t j = 0; j < query.k; ++j) {
    for (std::size_t l = 0; l < j; ++l) {
      const auto doubt = [&](std::size_t unit) {
        const std::size_t row = whole.rows[starts.empty() ? unit : starts[unit]];
        return query.leaves_out_overlap(pair_index(j, l), row) == sandwich
                   ? share(unit) * units.posterior[j][unit] * units.posterior[l][unit]
                   : 0;
      };
      const auto difference = [&](std::size_t place, std::size_t unit) {
        return (place < j * width ? -1 : 1) * units.gradients[place][unit];
      };
      units.add_squares(places_of_classes({l, j}, width), doubt, difference, sandwich ? 1 : -1,
                        workspace, sums);
    }
  }
}

// A sandwich weighs a unit by w_j times two responses' gradients in η. An overlap weighs it by
// w_j w_l times such a product, of one class's gradient and the other's.
void add_products_of_responses(const Query& query, const Dimensions& dimensions,
                               Disclosure& disclosure) {
  disclosure.sums_of_terms.clear();
  if (query.kind == QueryKind::kInformation) {
    disclosure.sums_of_terms = {{0, reply_size(query, dimensions)}};
  }
  // A site asks for the weights in order, so the units are found with the first.
  struct Found {
    Workspace workspace;
    std::optional<JointUnits> units;
  };
  const auto found = std::make_shared<Found>();
  const std::size_t earlier = disclosure.weightings.size();
  const auto add = [&](std::function<double(const JointUnits&, std::size_t)> of_unit,
                       std::optional<std::size_t> overlap) {
    const auto weigh = [found, of_unit, first = disclosure.weightings.size() == earlier](
                           const RowFacts& rows, double* weights) {
      const Block block = rows_in(rows.chunk);
      if (first) {
        found->workspace.reset();
        found->units.emplace(rows.query, split_into_parts(rows.query, block, found->workspace),
                             found->workspace);
      }
      std::fill_n(weights, rows.chunk.rows().count, 0.0);
      for (std::size_t unit = 0; unit < found->units->count; ++unit) {
        const double weight = found->units->weights[unit];
        const auto [begin, end] = rows.chunk.rows_of(unit);
        std::fill(weights + begin, weights + end,
                  of_unit(*found->units, unit) * weight / static_cast<double>(end - begin) *
                      (rows.query.kind == QueryKind::kSurveySandwich ? weight : 1));
      }
    };
    disclosure.weightings.push_back(
        {.reach = Weighting::Reach::kTerms, .weigh = weigh, .overlap = overlap});
  };
  for (std::size_t a = 2; a < query.parts.size(); ++a) {
    for (std::size_t b = 1; b < a; ++b) {
      const auto product = [a, b](const JointUnits& units, std::size_t j, std::size_t l,
                                  std::size_t unit) {
        return units.in_eta(a, j, unit) * units.in_eta(b, l, unit);
      };
      for (std::size_t j = 0; j < query.k; ++j) {
        if (query.kind != QueryKind::kInformation) {
          add(
              [=](const JointUnits& units, std::size_t unit) {
                return units.posterior[j][unit] * product(units, j, j, unit);
              },
              {});
        }
        for (std::size_t l = 0; l < j; ++l) {
          add(
              [=](const JointUnits& units, std::size_t unit) {
                return units.posterior[j][unit] * units.posterior[l][unit] *
                       (std::abs(product(units, j, l, unit)) +
                        std::abs(product(units, l, j, unit)));
              },
              pair_index(j, l));
        }
      }
    }
  }
}

}  // namespace wmlr

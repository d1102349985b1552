#include "engine/passes/replica.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace wmlr {

DrawSettings::DrawSettings(const Query& query, const Shape& shape) {
  const auto own = std::span(query.settings).subspan(family_settings(query, shape));
  draws = static_cast<std::size_t>(std::clamp(own[0], 2.0, kMostDraws));
  by_place = own[1] != 0;
  rest = own.subspan(kSize);
}

Replica::Replica(const Query& query, const Block& block, Workspace& workspace)
    : query_(query),
      by_place_(DrawSettings(query, block.shape).by_place),
      origin_(block.begin / kTileRows * kTileRows),
      design_(block.end - origin_, block.shape.columns()),
      block_(copy_of(block)),
      chunk_(block_, Chunk::Length::kLong, workspace),
      classes_(query, chunk_, workspace),
      randoms_(chunk_.capacity()),
      drawn_(chunk_.capacity()) {}

Block Replica::copy_of(const Block& block) {
  std::copy_n(block.design->tile(origin_ / kTileRows),
              design_.tiles() * design_.columns() * kTileRows, design_.writable_tile(0));
  if (const std::vector<double>& weights = block.design->weights; !weights.empty()) {
    design_.weights.assign(&weights[origin_], weights.data() + block.end);
  }
  for (const std::size_t start : block.group_starts) {
    group_starts_.push_back(start - origin_);
  }
  Block copy = block;
  copy.design = &design_;
  copy.keys += origin_;
  copy.begin -= origin_;
  copy.end -= origin_;
  copy.group_starts = group_starts_;
  return copy;
}

bool Replica::advance() {
  if (!chunk_.advance()) {
    return false;
  }
  classes_.classify();
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    if (chunk_.unit_weights()[unit] > 0) {
      const std::size_t place = origin_ + chunk_.first_row() + chunk_.rows_of(unit).first;
      randoms_[unit] = Random(chunk_.key_of(unit), by_place_ ? place : 0);
    }
  }
  return true;
}

double* Replica::cell(Outcome which, std::size_t row) {
  row += chunk_.first_row();
  const std::size_t column = design_.columns() - 1 - static_cast<std::size_t>(which);
  return design_.writable_tile(row / kTileRows) + column * kTileRows + row % kTileRows;
}

double Replica::response(std::size_t row) const {
  return *classes_.rows_of(0).outcome(
      query_.family().traits.has_scale ? Outcome::kWorking : Outcome::kResponse, row);
}

double Replica::residual(std::size_t j, std::size_t row) const {
  const Family& family = query_.family();
  const ClassRows rows = classes_.rows_of(j);
  if (j == query_.regressions()) {
    return *rows.outcome(Outcome::kResponse, row) - query_.point_mass.value_or(0);
  }
  return family.traits.has_scale
             ? std::exp(rows.parameters[0]) * rows.index[row]
             : response(row) - family.mean(standard_conditional(family, rows, row));
}

void Replica::draw_unit(std::size_t unit, std::size_t j) {
  const Family& family = query_.family();
  const ClassRows rows = classes_.rows_of(j);
  const bool at_point = j == query_.regressions();
  const double point = query_.point_mass.value_or(0);
  Random& random = randoms_[unit];
  std::array<double, GroupEffects::kMost> effects{};  // Λ times standard normals.
  for (std::size_t b = 0; b < query_.effects; ++b) {
    const double normal = random.normal();
    for (std::size_t a = b; a < query_.effects; ++a) {
      effects[a] += rows.parameters[1 + triangle(a) + b] * normal;
    }
  }
  const auto [begin, end] = chunk_.rows_of(unit);
  for (std::size_t row = begin; row < end; ++row) {
    const Conditional at = standard_conditional(family, rows, row);
    double drawn = at_point ? point : family.draw(at, random);
    if (!family.traits.has_scale) {
      constexpr double kImpossible = -1e100;  // As is a point mass above the row's trials.
      *cell(Outcome::kResponse, row) = drawn;
      *cell(Outcome::kLogConstant, row) = family.fault(drawn, at.trials).empty()
                                              ? family.log_constant(drawn, at.trials)
                                              : kImpossible;
      continue;
    }
    for (std::size_t a = 0; a < query_.effects; ++a) {
      drawn += rows.effects.terms[a][row] * effects[a];
    }
    const double shift = (at_point ? 0 : std::exp(rows.parameters[0]) * drawn) - residual(j, row);
    *cell(Outcome::kWorking, row) += shift;
    if (query_.point_mass) {
      double& raw = *cell(Outcome::kResponse, row);
      raw = at_point ? point : raw + shift;
    }
  }
}

void Replica::redraw() {
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    if (chunk_.unit_weights()[unit] > 0) {
      std::size_t j = 0;
      for (double left = randoms_[unit].uniform();
           j + 1 < query_.k && left >= classes_.prior()[j][unit]; ++j) {
        left -= classes_.prior()[j][unit];
      }
      drawn_[unit] = j;
      draw_unit(unit, j);
    }
  }
  classes_.classify();
}

}  // namespace wmlr

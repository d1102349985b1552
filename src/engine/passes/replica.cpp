#include "engine/passes/replica.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wmlr {

DrawSettings::DrawSettings(const Query& query, const Dimensions& dimensions) {
  const auto own = std::span(query.settings).subspan(family_settings(query, dimensions));
  draws = static_cast<std::size_t>(std::clamp(own[0], 2.0, kMostDraws));
  rest = own.subspan(kSize);
}

Replica::Replica(const Query& query, const Block& block, Workspace& workspace)
    : query_(query),
      origin_(block.begin / kTileRows * kTileRows),
      design_(block.end - origin_, block.dimensions.columns()),
      block_(copy_of(block)),
      chunk_(block_, Chunk::Length::kLong, workspace),
      classes_(query, chunk_, workspace),
      randoms_(chunk_.capacity()),
      drawn_(chunk_.capacity()),
      indices_(workspace.sheet(query.family().has_events() ? query.k : 0, chunk_.capacity())) {}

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
      randoms_[unit] = Random(chunk_.key_of(unit));
    }
  }
  if (query_.family().has_events()) {
    complete_censored_times();
  }
  return true;
}

std::size_t Replica::draw_class(Sheet probabilities, std::size_t unit) {
  std::size_t j = 0;
  for (double left = randoms_[unit].uniform(); j + 1 < query_.k && left >= probabilities[j][unit];
       ++j) {
    left -= probabilities[j][unit];
  }
  return j;
}

void Replica::complete_again() {
  for (const auto& [row, time] : censored_) {
    *cell(Outcome::kTrials, row) = 0;
    set_response(row, time);
  }
  classes_.classify();
  complete_censored_times();
}

void Replica::complete_censored_times() {
  const Family& family = query_.family();
  std::vector<double> uniforms(query_.effects > 0 ? chunk_.units() : 0);
  for (std::size_t unit = 0; unit < uniforms.size(); ++unit) {
    uniforms[unit] = randoms_[unit].uniform();
  }
  std::vector<ClassRows> of_class;
  for (std::size_t j = 0; j < query_.k; ++j) {
    of_class.push_back(classes_.rows_given_group(j, indices_[j], uniforms.data()));
  }
  censored_.clear();
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    if (!(chunk_.unit_weights()[unit] > 0)) {
      continue;
    }
    const ClassRows& rows = of_class[draw_class(classes_.posterior(), unit)];
    const auto [begin, end] = chunk_.rows_of(unit);
    for (std::size_t row = begin; row < end; ++row) {
      if (const Conditional at = law_at(family, rows, row); at.censored) {
        const double time = *cell(Outcome::kResponse, row);
        const double tail = randoms_[unit].uniform() * classes_.law().mass_at(time, at);
        censored_.emplace_back(row, time);
        *cell(Outcome::kTrials, row) = 1;
        set_response(row, std::max(time, family.quantile(Tail::kUpper, tail, at)));
      }
    }
  }
  classes_.classify();
}

double* Replica::cell(Outcome which, std::size_t row) {
  row += chunk_.first_row();
  const std::size_t column = block_.dimensions.column(which);
  return design_.writable_tile(row / kTileRows) + column * kTileRows + row % kTileRows;
}

double Replica::response(std::size_t row) const {
  const bool additive = query_.family().traits.link == Link::kIdentity;
  return *classes_.rows_of(0).outcome(additive ? Outcome::kWorking : Outcome::kResponse, row);
}

double Replica::residual(std::size_t j, std::size_t row) const {
  const ClassRows rows = classes_.rows_of(j);
  return *rows.outcome(Outcome::kResponse, row) -
         (j == query_.regressions() ? query_.point_mass.value_or(0)
                                    : classes_.law().mean(law_at(query_.family(), rows, row)));
}

// Only a family with a scale reads the working response again.
void put_response(const Family& family, const Dimensions& dimensions, double y,
                  const std::function<double*(Outcome)>& cell) {
  constexpr double kImpossible = -1e100;  // As is a point mass above the row's trials.
  if (dimensions.extras == 0) {
    *cell(Outcome::kWorking) = y;
    return;
  }
  const double earlier = std::exchange(*cell(Outcome::kResponse), y);
  if (family.traits.has_sigma) {
    *cell(Outcome::kWorking) += family.working_response(y, 1) - family.working_response(earlier, 1);
  }
  if (family.traits.first_outcome >= Outcome::kLogConstant) {
    const double trials = family.has_trials() ? *cell(Outcome::kTrials) : 1;
    *cell(Outcome::kLogConstant) =
        family.fault(y, trials).empty() ? family.log_constant(y, trials) : kImpossible;
  }
}

void Replica::set_response(std::size_t row, double y) {
  put_response(query_.family(), block_.dimensions, y,
               [this, row](Outcome which) { return cell(which, row); });
}

void Replica::redraw() {
  for (std::size_t unit = 0; unit < chunk_.units(); ++unit) {
    if (chunk_.unit_weights()[unit] > 0) {
      drawn_[unit] = draw_class(classes_.prior(), unit);
      classes_.draw(drawn_[unit], unit, randoms_[unit],
                    [this](std::size_t row, double y) { set_response(row, y); });
    }
  }
  classes_.classify();
}

}  // namespace wmlr

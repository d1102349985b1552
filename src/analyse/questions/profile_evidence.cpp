#include "analyse/questions/profile_evidence.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/sites/jitter.hpp"

namespace wmlr {

// A person counts as far as they belong to the class. The largest amount is taken to be 1, so that
// a cell which passes still does so when another is merged with it.
void ProfileEvidence::add_count(std::size_t flag, std::size_t j, const auto& chosen) {
  std::vector<double> of_person(rows_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (chosen(row)) {
      double& amount = of_person[person_of_[row]];
      amount = std::max(amount, rows_.probabilities(row)[j]);
    }
  }
  const double total = std::reduce(of_person.begin(), of_person.end());
  supports_.push_back({flag, {total, total > 0 ? 1.0 : 0.0}});
}

void ProfileEvidence::add_sum(std::size_t flag, std::size_t j, const auto& factor) {
  static const Weighting kPlainSum;
  std::vector<double> of_person(rows_.size());
  for (const std::size_t row : by_value_) {
    of_person[person_of_[row]] += weights_[j][row] * factor(row);
  }
  Support support{.weighting = &kPlainSum};
  for (const std::size_t row : by_value_) {
    support.add(std::abs(std::exchange(of_person[person_of_[row]], 0)), row);
  }
  supports_.push_back({flag, support});
}

ProfileEvidence::ProfileEvidence(const ProfiledColumn& asked, const PlainColumn& column,
                                 const PlainColumn& ranking, const ClassedRows& rows,
                                 std::span<const std::uint32_t> person_of)
    : asked_(asked),
      column_(column),
      rows_(rows),
      person_of_(person_of),
      own_weights_(rows.weights_for(column.values)),
      lost_weights_(rows.weights_for(std::vector<double>(rows.size()))),
      weights_(class_weights(column, rows)),
      filled_(rows.classes()) {
  std::vector<bool> has_value(rows.units());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (own_weights_[row] > 0) {
      has_value[rows.unit(row)] = true;
      by_value_.push_back(row);
    }
  }
  if (!by_value_.empty() && asked.categorical != column.categorical) {
    refuse_mixed_types(column.name);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    lost_weights_[row] = has_value[rows.unit(row)] ? 0 : lost_weights_[row];
  }
  std::vector<std::size_t> donors = by_value_;
  std::ranges::stable_sort(donors, {}, [&ranking](std::size_t row) { return ranking.values[row]; });
  std::ranges::stable_sort(by_value_, {}, [this](std::size_t row) { return value(row); });
  for (const std::string& level : column.levels) {
    cell_of_level_.push_back(std::ranges::find(asked.levels, level) - asked.levels.begin());
  }
  for (std::size_t j = 0; j < rows.classes(); ++j) {
    if (asked.fills) {
      fill_missing(j, donors);
    }
    // The analyst knows each class's whole mass from the fit, so the mass that is missing shows.
    add_count(ProfileLayout::kFewMissing, j,
              [&](std::size_t row) { return !filled_[j] && lost_weights_[row] > 0; });
    asked.categorical ? weigh_cells(j) : weigh_numbers(j);
  }
}

// The weights of the rows without a value go to evenly spaced quantiles of the class: that of one
// row goes to the median. Counts stay whole, so they do not show how many were filled. Where most
// of the class has no value, a few people would stand for many, so none is filled.
void ProfileEvidence::fill_missing(std::size_t j, std::span<const std::size_t> donors) {
  const auto lost = [&](std::size_t row) {
    return lost_weights_[row] * rows_.probabilities(row)[j];
  };
  std::vector<double> below{0};
  for (const std::size_t row : donors) {
    below.push_back(below.back() + weights_[j][row]);
  }
  double missing = 0;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    missing += lost(row);
  }
  filled_[j] = missing <= below.back();
  double dealt = 0;
  for (std::size_t row = 0; filled_[j] && row < rows_.size(); ++row) {
    if (lost(row) > 0) {
      const double quantile = (dealt + lost(row) / 2) / missing * below.back();
      const auto end = std::lower_bound(below.begin() + 1, below.end() - 1, quantile);
      weights_[j][donors[end - below.begin() - 1]] += lost(row);
      dealt += lost(row);
    }
  }
}

void ProfileEvidence::weigh_cells(std::size_t j) {
  for (std::size_t cell = 0; cell < asked_.cells(); ++cell) {
    const auto is_in_cell = [&](std::size_t row) {
      return own_weights_[row] > 0 && cell_of_level_[static_cast<std::size_t>(value(row))] == cell;
    };
    add_count(ProfileLayout::kCells + cell, j, is_in_cell);
    add_sum(ProfileLayout::kCells + cell, j, is_in_cell);
  }
}

// The two commonest in the class, or as many as it has.
std::vector<double> ProfileEvidence::commonest_values(std::size_t j) const {
  std::vector<std::pair<double, double>> masses;  // Each with its value.
  for (const std::size_t row : by_value_) {
    if (masses.empty() || masses.back().second != value(row)) {
      masses.emplace_back(0, value(row));
    }
    masses.back().first += weights_[j][row];
  }
  std::ranges::sort(masses, std::greater());
  std::vector<double> values(2, NAN);
  for (std::size_t rank = 0; rank < std::min(values.size(), masses.size()); ++rank) {
    values[rank] = masses[rank].second;
  }
  return values;
}

// A mass, a mean and a variance can be solved for the people who lie away from one or two usual
// values, so those are counted too. Sizes are taken both from the origin and from the class's mean.
void ProfileEvidence::weigh_numbers(std::size_t j) {
  using At = ProfileLayout;
  const std::vector<double> usual = commonest_values(j);
  for (std::size_t left_out = 0; left_out <= usual.size(); ++left_out) {
    add_count(At::kFewPeople, j, [&](std::size_t row) {
      return own_weights_[row] > 0 &&
             std::ranges::count(std::span(usual).first(left_out), value(row)) == 0;
    });
  }
  // Sites may differ in their usual values, and a value of one site's own would show its people.
  add_count(At::kFewPeople, j, [&](std::size_t row) {
    return own_weights_[row] > 0 && value(row) != 0 && value(row) != 1;
  });
  const bool constant = std::ranges::all_of(
      by_value_, [&](std::size_t row) { return weights_[j][row] == 0 || value(row) == usual[0]; });
  add_count(At::kFewPeople, j, [&](std::size_t row) { return constant && own_weights_[row] > 0; });
  supports_.back().stands_alone = true;

  add_sum(At::kMeanIsOnePersons, j, [](std::size_t /*row*/) { return 1.0; });
  const double mass = supports_.back().support.total;
  const double origin = asked_.origin.value_or(0);
  double mean = usual[0];
  for (const std::size_t row : by_value_) {
    mean += mass > 0 ? weights_[j][row] * (value(row) - usual[0]) / mass : 0;
  }
  for (const double centre : {origin, mean}) {
    add_sum(At::kMeanIsOnePersons, j, [&](std::size_t row) { return value(row) - centre; });
    if (asked_.origin) {
      add_sum(At::kSpreadIsOnePersons, j,
              [&](std::size_t row) { return std::pow(value(row) - centre, 2); });
    }
  }
}

void ProfileEvidence::compare_with(const ProfileEvidence& other) {
  for (std::size_t j = 0; j < rows_.classes(); ++j) {
    add_count(ProfileLayout::kFewMissing, j, [&](std::size_t row) {
      return (!filled_[j] && lost_weights_[row] > 0) !=
             (!other.filled_[j] && other.lost_weights_[row] > 0);
    });
  }
}

void ProfileEvidence::compare_with_fit() {
  std::vector<double> sizes(rows_.units());
  for (const std::size_t row : by_value_) {
    sizes[rows_.unit(row)] += rows_.weight_in_unit(row);
  }
  std::map<double, std::size_t> of_size{{0, 0}};
  for (const double size : sizes) {
    of_size[size] += size > 0 ? 1 : 0;
  }
  const double usual =
      std::ranges::max_element(of_size, {}, [](const auto& entry) { return entry.second; })->first;
  for (std::size_t j = 0; j < rows_.classes(); ++j) {
    add_count(ProfileLayout::kFewIrregular, j, [&](std::size_t row) {
      return own_weights_[row] > 0 && (sizes[rows_.unit(row)] != usual || !rows_.has_response(row));
    });
  }
}

// If one person makes up most of this site's doubt about the classes: see engine/sites/jitter.hpp.
ClassWeights ProfileEvidence::jittered_weights() const {
  std::vector<double> doubts(rows_.size());
  std::uint64_t secret = 0;
  for (const std::size_t row : by_value_) {
    const std::span<const double> probabilities = rows_.probabilities(row);
    doubts[person_of_[row]] = 1 - std::ranges::max(probabilities);
    secret = scramble(secret + std::bit_cast<std::uint64_t>(probabilities[0] + value(row)));
  }
  ClassWeights weights = weights_;
  const double largest = doubts.empty() ? 0 : std::ranges::max(doubts);
  if (2 * largest > std::reduce(doubts.begin(), doubts.end())) {
    const std::vector<double> factors = jitter_factors(rows_.units(), largest, secret);
    for (const std::size_t row : by_value_) {
      for (auto& of_class : weights) {
        of_class[row] *= factors[rows_.unit(row)];
      }
    }
  }
  return weights;
}

std::vector<double> ProfileEvidence::sums() const {
  const std::size_t k = rows_.classes();
  ProfileSums found(k);
  found.origin = asked_.origin.value_or(0);
  found.add(column_, jittered_weights());
  std::vector<double> sums(ProfileLayout(asked_, k).sums);
  const auto add = [&](std::size_t part, const std::vector<double>& of_classes) {
    std::ranges::transform(of_classes, std::span(sums).subspan(part * k), &sums[part * k],
                           std::plus());
  };
  for (const auto& [level, of_classes] : found.levels) {
    add(std::ranges::find(asked_.levels, level) - asked_.levels.begin(), of_classes);
  }
  if (!asked_.categorical) {
    add(0, found.mass);
    add(1, found.first);
    add(2, asked_.origin ? found.second : std::vector<double>(k));
  }
  return sums;
}

}  // namespace wmlr

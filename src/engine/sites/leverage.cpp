#include "engine/sites/leverage.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "wmlr/error.hpp"

namespace wmlr {
namespace {

using Square = Eigen::MatrixXd;

constexpr double kMostLeverage = 0.9;

// A combination with less than this share of its columns' squares is taken to be exactly 0.
constexpr double kRounding = 1e-11;
constexpr std::size_t kRowsAtOnce = 1024;  // One long running sum would be rounded by more.

Eigen::Map<const Square> as_square(const std::vector<double>& entries) {
  const auto width = std::lround(std::sqrt(entries.size()));
  return {entries.data(), width, width};
}

// 0.9 G, raised so that collinear columns and columns of zeros leave it positive definite.
Square allowance(Square gram, double least_square) {
  gram.diagonal() += kRounding * gram.diagonal().cwiseMax(least_square);
  return kMostLeverage * gram;
}

// Σ weight × (1, x, x²) over the rows that `counts`, and whether x varies among them.
std::pair<std::array<double, 3>, bool> power_sums(const Portion& portion, std::size_t column,
                                                  const auto& counts) {
  std::array<double, 3> sums{};
  bool varies = false;
  double last = NAN;
  for (std::size_t row = 0; row < portion.design().rows(); ++row) {
    if (counts(row)) {
      const double x = portion.design().at(row, column);
      const double weight = portion.weight_of(row);
      sums = {sums[0] + weight, sums[1] + weight * x, sums[2] + weight * x * x};
      varies |= std::abs(x - std::exchange(last, x)) > 0;
    }
  }
  return {sums, varies};
}

}  // namespace

Leverage::Leverage(const Portion& portion, const Census& census) {
  const std::vector<std::size_t>& columns = census.multiplied;
  std::vector<std::array<double, 3>> sums;
  for (const std::size_t column : columns) {
    sums.push_back(power_sums(portion, column, [](std::size_t) { return true; }).first);
    centre_.push_back(sums.back()[1] / sums.back()[0]);
  }
  const std::size_t rows = portion.design().rows();
  const auto width = std::ssize(columns) + 1;
  Eigen::VectorXd a(width);
  const auto read = [&](std::size_t row) -> const Eigen::VectorXd& {
    a[0] = 1;
    for (std::size_t place = 0; place < columns.size(); ++place) {
      a[static_cast<Eigen::Index>(place) + 1] =
          portion.design().at(row, columns[place]) - centre_[place];
    }
    return a *= std::sqrt(portion.weight_of(row));
  };
  const auto add = [&](std::size_t row, Square& gram) {
    gram.noalias() += read(row).lazyProduct(a.transpose());
  };
  Square everyone = Square::Zero(width, width);
  for (std::size_t first = 0; first < rows; first += kRowsAtOnce) {
    Square part = Square::Zero(width, width);
    for (std::size_t row = first; row < std::min(rows, first + kRowsAtOnce); ++row) {
      add(row, part);
    }
    everyone += part;
  }

  // A person's margin can fail only if Σ aᵀ (0.9 G)⁻¹ a over their rows is above 1, as for few.
  const Square allowed = allowance(everyone, std::numeric_limits<double>::min());
  const Eigen::LLT<Square> factor(allowed);
  std::vector<double> bounds(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    bounds[census.person_of[row]] += factor.matrixL().solve(read(row)).squaredNorm();
  }
  std::map<std::uint32_t, std::vector<std::size_t>> suspects;
  for (std::size_t row = 0; row < rows; ++row) {
    if (bounds[census.person_of[row]] > 1) {
      suspects[census.person_of[row]].push_back(row);
    }
  }
  Square lone = Square::Zero(width, width);
  std::vector<bool> is_lone(rows);
  for (const auto& [person, own_rows] : suspects) {
    Square own = Square::Zero(width, width);
    std::ranges::for_each(own_rows, [&](std::size_t row) { add(row, own); });
    if (Eigen::LLT<Square>(allowed - own).info() != Eigen::Success) {
      lone += own;
      is_lone[person] = true;
      lone_rows_.push_back(own_rows[0]);
    }
  }
  of_everyone_.assign(everyone.data(), everyone.data() + everyone.size());
  of_lone_.assign(lone.data(), lone.data() + lone.size());

  for (std::size_t place = 0; place < columns.size(); ++place) {
    const auto [of_others, varies] = power_sums(
        portion, columns[place], [&](std::size_t row) { return !is_lone[census.person_of[row]]; });
    std::ranges::copy(varies ? of_others : sums[place], std::back_inserter(outline_));
  }
}

std::vector<double> Leverage::own_diagonal() const {
  const Eigen::VectorXd diagonal =
      kMostLeverage * as_square(of_everyone_).diagonal() - as_square(of_lone_).diagonal();
  return {diagonal.begin() + 1, diagonal.end()};
}

std::vector<double> Leverage::margins(std::span<const double> outline, const Pool& pool) const {
  if (outline.size() != outline_.size()) {
    throw InputError("the message is malformed");
  }
  // It takes a row from this site's centre to the common centre and scale. Every site must get the
  // same scale from a variance that may be mostly rounding, so no compiler may choose its steps.
  Square change = Square::Identity(std::ssize(centre_) + 1, std::ssize(centre_) + 1);
  for (Eigen::Index line = 1; const double own_centre : centre_) {
    const double mean = outline[1] / outline[0];
    const double variance =
        std::max(std::fma(-mean, mean, outline[2] / outline[0]), 1e-15 * mean * mean);
    change(line, line) = variance > 0 ? 1 / std::sqrt(variance) : 1;
    change(line, 0) = (own_centre - mean) * change(line, line);
    outline = outline.subspan(3);
    ++line;
  }
  const auto changed = [&change](const std::vector<double>& gram) -> Square {
    return Square(change.lazyProduct(as_square(gram))).lazyProduct(change.transpose());
  };
  const Square allowed = allowance(changed(of_everyone_), of_everyone_[0]);
  const Square own = allowed - changed(of_lone_);
  std::vector<double> margins;
  for (std::size_t slot = 0; slot < pool.slots(); ++slot) {
    const Square& margin = slot == pool.own_slot() ? own : allowed;
    margins.insert(margins.end(), margin.data(), margin.data() + margin.size());
  }
  return margins;
}

}  // namespace wmlr

#include "engine/sites/leverage.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "engine/sites/site_policy.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

using Square = Eigen::MatrixXd;

constexpr double kMostLeverage = 0.9;

// A level has few people and products have long tails, so there 0.9 would be reached by chance.
constexpr double kMostNarrowLeverage = 0.99;

// Any w − 1 people lie on some plane in w columns, but no analyst can know which. So a scope is
// judged only if the others outnumber its columns, by as many again or by this many.
constexpr std::size_t kSparePeople = 4;

// The pairs cost the square of this number.
constexpr std::size_t kMostPairedColumns = 32;

// A site's lone people are dealt among so many margins. Where it has few people in a level they are
// all lone, and together they may well be all that a direction has, as that of a site effect.
constexpr std::size_t kHands = 2;

// A combination with less than this share of its columns' squares is taken to be exactly 0.
constexpr double kRounding = 1e-11;
constexpr std::size_t kRowsAtOnce = 1024;  // One long running sum would be rounded by more.

}  // namespace

struct LeverageScope {
  const Division* division = nullptr;  // Null for everyone.
  std::size_t cell = 0;
  double people = 0;
  std::vector<std::size_t> columns = {};  // Of the design.
  bool products = false;                  // Of its two columns.
  std::string subject = {};               // Those columns, unless they are all.

  std::size_t width() const { return products ? 6 : 1 + columns.size(); }
  bool is_narrow() const { return division != nullptr || products; }

  bool has_enough_beside(std::size_t lone) const {
    return !is_narrow() ||
           people >= static_cast<double>(lone + width() + std::min(width(), kSparePeople));
  }

  std::string reason() const {
    return (subject.empty() ? "one person is all but alone in some combination of the columns"
                            : "one person makes up most of a sum of " + subject) +
           (division != nullptr ? in_cell_of(division->variables) : "");
  }
};

namespace {

struct Hand {
  Square gram;
  std::vector<std::size_t> rows = {};  // One of each person's.
};

struct LonePeople {
  Square allowed;  // h G, raised so that collinear columns leave it positive definite.
  std::array<Hand, kHands> hands;

  std::vector<std::size_t> rows() const {
    std::vector<std::size_t> all;
    for (const Hand& hand : hands) {
      all.insert(all.end(), hand.rows.begin(), hand.rows.end());
    }
    return all;
  }
};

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

bool is_level_of(const Ingredient& part, const Division& division) {
  return part.level && std::ranges::count(division.variables, part.variable) > 0;
}

// The columns of one spline or polynomial are functions of each other, which is nobody's secret.
bool share_a_number(std::span<const Ingredient> first, std::span<const Ingredient> second) {
  return std::ranges::any_of(first, [&](const Ingredient& part) {
    return std::ranges::count(second, part.variable, &Ingredient::variable) > 0;
  });
}

}  // namespace

// The scopes that an outline gives, on its centre and scale.
class Leverage::Scopes {
 public:
  Scopes(const Leverage& site, std::span<const double> outline)
      : site_(site), census_(site.census_), frames_(site.portion_.design().columns()) {
    if (outline.size() != site.own_outline_.size()) {
      throw InputError("the message is malformed");
    }
    // Every site must get the same scale from a variance that may be mostly rounding, so no
    // compiler may choose the steps.
    for (const std::size_t column : census_.multiplied) {
      const double mean = outline[1] / outline[0];
      const double variance =
          std::max(std::fma(-mean, mean, outline[2] / outline[0]), 1e-15 * mean * mean);
      frames_[column] = {mean, variance > 0 ? 1 / std::sqrt(variance) : 1};
      outline = outline.subspan(3);
    }
    add_scopes({.people = HUGE_VAL});
    for (const Division& division : census_.divisions) {
      if (division.terms > 0) {
        add_cells(division, outline.first(division.cells));
        outline = outline.subspan(division.cells);
      }
    }
  }

  const std::vector<LeverageScope>& all() const { return scopes_; }

  LonePeople lone_in(const LeverageScope& scope) const {
    std::vector<std::uint32_t> rows;
    std::ranges::copy_if(site_.rows_, std::back_inserter(rows), [&scope](std::uint32_t row) {
      return scope.division == nullptr || scope.division->cell_of[row] == scope.cell;
    });
    const auto width = static_cast<Eigen::Index>(scope.width());
    LonePeople found{gram_of(scope, rows), {}};
    found.hands.fill({Square::Zero(width, width)});
    found.allowed.diagonal() += kRounding * found.allowed.diagonal().cwiseMax(+found.allowed(0, 0));
    found.allowed *= scope.is_narrow() ? kMostNarrowLeverage : kMostLeverage;

    // A person's margin can fail only if Σ aᵀ (h G)⁻¹ a over their rows is above 1, as for few.
    const Square whitening = found.allowed.llt().matrixL().solve(Square::Identity(width, width));
    std::vector<double> bounds;
    for_each_batch(scope, rows, [&](const Square& batch) {
      const Square whitened = batch.lazyProduct(whitening.transpose());
      const Eigen::VectorXd lengths = whitened.rowwise().squaredNorm();
      bounds.insert(bounds.end(), lengths.begin(), lengths.end());
    });
    for (std::size_t first = 0, end = 0, lone = 0; first < rows.size(); first = end) {
      double bound = 0;
      while (end < rows.size() && census_.person_of[rows[end]] == census_.person_of[rows[first]]) {
        bound += bounds[end++];
      }
      if (bound > 1) {
        const Square own = gram_of(scope, std::span(rows).subspan(first, end - first));
        if (Square(found.allowed - own).llt().info() != Eigen::Success) {
          Hand& hand = found.hands[lone++ % kHands];
          hand.gram += own;
          hand.rows.push_back(rows[first]);
        }
      }
    }
    return found;
  }

 private:
  struct Frame {
    double centre = 0;
    double factor = 1;
  };

  void add_cells(const Division& division, std::span<const double> counts) {
    std::vector<bool> occupied;
    std::ranges::transform(counts, std::back_inserter(occupied),
                           [](double count) { return count > 0.5; });
    const std::vector<bool> known =
        division.terms == 1 ? occupied : division.cells_given_by_levels(occupied);
    for (std::size_t cell = 0; cell < division.cells; ++cell) {
      if (known[cell]) {
        add_scopes({&division, cell, std::round(counts[cell])});
      }
    }
  }

  // Those that name their columns come first, since they make the better message.
  void add_scopes(const LeverageScope& of_rows) {
    const auto add = [&](std::vector<std::size_t> columns, bool products, std::string subject) {
      LeverageScope scope{of_rows.division,   of_rows.cell, of_rows.people,
                          std::move(columns), products,     std::move(subject)};
      if (scope.has_enough_beside(1)) {
        scopes_.push_back(std::move(scope));
      }
    };
    const auto is_of_division = [&of_rows](const Ingredient& part) {
      return of_rows.division != nullptr && is_level_of(part, *of_rows.division);
    };
    std::vector<const NumericColumn*> numbers;
    bool has_products = of_rows.division == nullptr;  // A level has them through an interaction.
    for (const NumericColumn& number : census_.numbers) {
      if (std::ranges::count(census_.multiplied, number.column) > 0) {
        numbers.push_back(&number);
        add({number.column}, false, quote(number.variable));
        has_products |= std::ranges::any_of(census_.ingredients[number.column], is_of_division);
      }
    }
    std::vector<std::size_t> columns = census_.multiplied;
    std::erase_if(columns, [&](std::size_t column) {  // The level's own indicators are constant.
      const std::vector<Ingredient>& parts = census_.ingredients[column];
      return !parts.empty() && std::ranges::all_of(parts, is_of_division);
    });
    add(std::move(columns), false, "");
    for (std::size_t a = 0; has_products && a < std::min(numbers.size(), kMostPairedColumns); ++a) {
      for (const NumericColumn* other : std::span(numbers).first(a)) {
        if (!share_a_number(census_.ingredients[numbers[a]->column],
                            census_.ingredients[other->column])) {
          add({other->column, numbers[a]->column}, true,
              "the products of " + quote(other->variable) + " and " + quote(numbers[a]->variable));
        }
      }
    }
  }

  // Calls use(batch), where each line of a batch is a row's √weight × a.
  void for_each_batch(const LeverageScope& scope, std::span<const std::uint32_t> rows,
                      const auto& use) const {
    for (std::size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
      const std::span some = rows.subspan(first, std::min(kRowsAtOnce, rows.size() - first));
      Square batch(some.size(), scope.width());
      for (Eigen::Index line = 0; const std::uint32_t row : some) {
        auto a = batch.row(line++);
        a[0] = 1;
        for (Eigen::Index place = 1; const std::size_t column : scope.columns) {
          const auto [centre, factor] = frames_[column];
          a[place++] = (site_.portion_.design().at(row, column) - centre) * factor;
        }
        if (scope.products) {
          a.tail(3) << a[1] * a[1], a[1] * a[2], a[2] * a[2];
        }
        a *= std::sqrt(site_.portion_.weight_of(row));
      }
      use(batch);
    }
  }

  Square gram_of(const LeverageScope& scope, std::span<const std::uint32_t> rows) const {
    const auto width = static_cast<Eigen::Index>(scope.width());
    Square gram = Square::Zero(width, width);
    for_each_batch(scope, rows,
                   [&gram](const Square& batch) { gram += batch.transpose().lazyProduct(batch); });
    return gram;
  }

  const Leverage& site_;
  const Census& census_;
  std::vector<Frame> frames_;  // By column of the design.
  std::vector<LeverageScope> scopes_;
};

Leverage::Leverage(const Portion& portion, const Census& census, std::span<const Support> cells)
    : portion_(portion), census_(census), rows_(portion.design().rows()) {
  std::iota(rows_.begin(), rows_.end(), 0U);
  std::ranges::stable_sort(rows_, {}, [&](std::uint32_t row) { return census.person_of[row]; });
  for (const Support& cell : cells) {
    if (cell.division->terms > 0) {
      counts_.push_back(cell.total);
    }
  }
  for (const std::size_t column : census.multiplied) {
    std::ranges::copy(power_sums(portion, column, [](std::size_t) { return true; }).first,
                      std::back_inserter(own_outline_));
  }
  own_outline_.insert(own_outline_.end(), counts_.begin(), counts_.end());
}

const std::optional<Exposure>& Leverage::own_exposure() {
  if (own_exposure_) {
    return *own_exposure_;
  }
  const Scopes scopes(*this, own_outline_);
  for (const LeverageScope& scope : scopes.all()) {
    if (auto rows = scopes.lone_in(scope).rows();
        !rows.empty() && scope.has_enough_beside(rows.size())) {
      return own_exposure_.emplace(Exposure{scope.reason(), std::move(rows)});
    }
  }
  return own_exposure_.emplace();
}

std::vector<double> Leverage::moments() const {
  std::vector<bool> is_lone(rows_.size());
  for (const std::size_t row :
       Scopes(*this, own_outline_).lone_in({.columns = census_.multiplied}).rows()) {
    is_lone[census_.person_of[row]] = true;
  }
  std::vector<double> moments = own_outline_;
  moments.resize(3 * census_.multiplied.size());
  for (std::size_t place = 0; place < census_.multiplied.size(); ++place) {
    const auto [sums, varies] = power_sums(portion_, census_.multiplied[place], [&](auto row) {
      return !is_lone[census_.person_of[row]];
    });
    if (varies) {
      std::ranges::copy(sums, &moments[3 * place]);
    }
  }
  return moments;
}

std::vector<std::size_t> Leverage::widths(std::span<const double> outline, const Pool& pool) const {
  std::vector<std::size_t> widths;
  for (const Scopes scopes(*this, outline); const LeverageScope& scope : scopes.all()) {
    widths.insert(widths.end(), kHands * pool.slots(), scope.width());
  }
  return widths;
}

std::vector<double> Leverage::margins(std::span<const double> outline, const Pool& pool) const {
  std::vector<double> margins;
  for (const Scopes scopes(*this, outline); const LeverageScope& scope : scopes.all()) {
    const LonePeople lone = scopes.lone_in(scope);
    for (const Hand& hand : lone.hands) {
      const Square own = lone.allowed - hand.gram;
      for (std::size_t slot = 0; slot < pool.slots(); ++slot) {
        const bool judged = slot == pool.own_slot() && scope.has_enough_beside(hand.rows.size());
        const Square& margin = judged ? own : lone.allowed;
        margins.insert(margins.end(), margin.data(), margin.data() + margin.size());
      }
    }
  }
  return margins;
}

std::optional<Exposure> Leverage::judge(std::span<const double> outline, const Pool& pool,
                                        std::span<const double> signs) const {
  for (const Scopes scopes(*this, outline); const LeverageScope& scope : scopes.all()) {
    std::optional<Exposure> exposure;
    for (std::size_t hand = 0; hand < kHands; ++hand) {
      const Judgement judgement = pool.judge(signs);
      if (judgement == Judgement::kFailsHere) {
        exposure = {scope.reason(), scopes.lone_in(scope).hands[hand].rows};
      } else if (fails(judgement) && !exposure) {
        exposure = {scope.reason(), {}};
      }
    }
    if (exposure) {
      return exposure;
    }
  }
  return std::nullopt;
}

}  // namespace wmlr

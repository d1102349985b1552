#include "engine/sites/support.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "engine/passes/pass.hpp"
#include "engine/sites/limits.hpp"

namespace wmlr {
namespace {

using Kind = Weighting::Kind;
using Reach = Weighting::Reach;

bool reaches(const Weighting& weighting, const Division& division) {
  return weighting.reach >= Reach::kTerms &&
         (division.terms == 1 || (division.terms == 2 && weighting.reach == Reach::kProducts));
}

bool reaches(const Weighting& weighting, const NumericColumn& number) {
  using enum HeldColumn::Role;
  if (weighting.kind == Kind::kMembership || weighting.reach == Reach::kAlone ||
      weighting.part.value_or(number.part) != number.part) {
    return false;
  }
  return number.role == kTerm || weighting.reach == Reach::kAllColumns ||
         (weighting.reach == Reach::kResponse && number.role == kWorking);
}

// The heaviest of a unit's rows, and how many people the unit holds.
struct UnitSize {
  double evidence_weight = 0;
  double people = 0;
};

}  // namespace

People::People(const Portion& portion, const Census& census) : portion_(portion), census_(census) {
  for (std::size_t row = 0; row < portion.design().rows(); ++row) {
    members_.push_back({static_cast<std::uint32_t>(row), portion.origin_of(row), true});
  }
  const auto person = [&census](const Member& member) { return census.person_of[member.origin]; };
  std::ranges::stable_sort(members_, {}, person);
  for (std::size_t place = 1; place < members_.size(); ++place) {
    members_[place - 1].last = person(members_[place - 1]) != person(members_[place]);
  }
}

std::vector<Support> People::in_cells() const {
  const std::vector<double> ones(members_.size(), 1);
  std::vector<Support> supports;
  for (const Division& division : census_.divisions) {
    add_sums({.division = &division}, ones, supports);
  }
  return supports;
}

std::vector<Support> People::behind(const Query& query, const Disclosure& disclosure,
                                    const Request& request, Workspace& workspace) const {
  const std::vector<std::vector<double>> lines = weigh_rows(query, disclosure, request, workspace);
  std::vector<Support> supports;
  for (std::size_t line = 0; const Weighting& weighting : disclosure.weightings) {
    line += weighting.weigh ? 1 : 0;
    add_weighting(weighting, lines[line - 1], request, supports);
  }
  if (!disclosure.tallies.empty()) {
    add_counts(query, disclosure, request, workspace, supports);
  }
  return supports;
}

// Each turn leaves out the largest part of every sum that fails. Doubts can be so unequal that this
// goes on and on, but they are then slight, and all are left out.
std::vector<std::vector<bool>> People::few_in_doubt(std::span<const Weighting* const> failed,
                                                    Limit limit, const Query& query,
                                                    const Disclosure& disclosure,
                                                    const Request& request,
                                                    Workspace& workspace) const {
  constexpr int kMostTurns = 12;
  std::vector<std::vector<double>> lines = weigh_rows(query, disclosure, request, workspace);
  std::vector<std::vector<bool>> left_out(pair_count(query.k));
  for (std::size_t pair = 0; pair < left_out.size(); ++pair) {
    if (std::ranges::count(failed, std::optional(pair), &Weighting::overlap) == 0) {
      continue;
    }
    std::vector<bool>& rows = left_out[pair];
    rows.resize(members_.size());
    std::vector<bool> units(portion_.units());
    for (int turn = 1;; ++turn) {
      std::vector<Support> supports;
      for (std::size_t line = 0; const Weighting& weighting : disclosure.weightings) {
        line += weighting.weigh ? 1 : 0;
        if (weighting.overlap == pair) {
          std::ranges::transform(lines[line - 1], rows, lines[line - 1].begin(),
                                 [](double weight, bool out) { return out ? 0 : weight; });
          add_weighting(weighting, lines[line - 1], request, supports);
        }
      }
      std::set<std::uint32_t> people;
      for (const Support& support : supports) {
        if (fails(limit.judge(support)) &&
            (!support.counts_people() || std::ranges::count(failed, support.weighting) > 0)) {
          people.insert(census_.person_of[support.row]);
        }
      }
      for (const Member& member : members_) {
        if (people.contains(census_.person_of[member.origin])) {
          units[portion_.unit_of(member.row)] = true;
        }
      }
      for (std::size_t row = 0; row < rows.size() && !people.empty(); ++row) {
        rows[row] = turn == kMostTurns || units[portion_.unit_of(row)];
      }
      if (people.empty() || turn == kMostTurns) {
        break;
      }
    }
  }
  return left_out;
}

// A line for each weighting that has weights of its own.
std::vector<std::vector<double>> People::weigh_rows(const Query& query,
                                                    const Disclosure& disclosure,
                                                    const Request& request,
                                                    Workspace& workspace) const {
  std::vector<const WeighRows*> sources;
  for (const Weighting& weighting : disclosure.weightings) {
    if (weighting.weigh) {
      sources.push_back(&weighting.weigh);
    }
  }
  std::vector lines(sources.size(), std::vector<double>(members_.size()));
  for (std::size_t index = 0; index < portion_.blocks() && !lines.empty(); ++index) {
    workspace.reset();
    const Block block = portion_.block(index, request);
    Chunk chunk(block, Chunk::Length::kLong, workspace);
    std::optional<Classifier> classes;
    std::optional<RowDerivatives> derivatives;
    RowFacts facts{query, chunk, workspace};
    if (disclosure.classifies) {
      facts.classes = &classes.emplace(query, chunk, workspace);
      facts.derivatives = &derivatives.emplace(query, chunk, workspace);
    }
    double* weights = workspace.take(chunk.capacity());
    while (chunk.advance()) {
      if (classes && derivatives) {
        classes->classify();
        derivatives->find(*classes);
      }
      const std::size_t first = std::max(block.begin, chunk.first_row());
      const std::size_t end = std::min(block.end, chunk.first_row() + chunk.rows().count);
      for (std::size_t line = 0; line < lines.size(); ++line) {
        (*sources[line])(facts, weights);
        std::copy_n(weights + (first - chunk.first_row()), end - first, &lines[line][first]);
      }
    }
  }
  return lines;
}

void People::add_weighting(const Weighting& weighting, std::span<const double> weights,
                           const Request& request, std::vector<Support>& supports) const {
  add_sums({.weighting = &weighting}, weights, supports);
  for (const Division& division : census_.divisions) {
    if (reaches(weighting, division) &&
        (!division.by_presence || weighting.part == census_.parts[0].first)) {
      add_sums({.weighting = &weighting, .division = &division}, weights, supports);
    }
  }
  std::vector<double> products(weights.size());
  for (const NumericColumn& number : census_.numbers) {
    if (!reaches(weighting, number)) {
      continue;
    }
    const auto multiply = [&](const auto& power_of) {
      for (std::size_t row = 0; row < products.size(); ++row) {
        const double x = portion_.design().at(row, number.column) - request.centre[number.column];
        products[row] = weights[row] * power_of(x);
      }
    };
    multiply([&](double x) { return weighting.power == 2 ? x * x : x; });
    add_sums({.weighting = &weighting, .column = &number}, products, supports);

    // In a level, a square of gradients multiplies a number once.
    const bool squares = weighting.kind == Kind::kSquare && weighting.reach == Reach::kProducts;
    if ((weighting.reach < Reach::kResponse && !squares) ||
        number.role == HeldColumn::Role::kExtra) {
      continue;
    }
    multiply([&](double x) { return squares ? std::sqrt(std::abs(x)) : x; });
    for (const Division& division : census_.divisions) {
      if (division.terms == 1 && !division.by_presence) {
        add_sums({.weighting = &weighting, .division = &division, .column = &number}, products,
                 supports);
      }
    }
  }
}

// One Support for each cell of `of`'s division, or else one for all the rows.
void People::add_sums(const Support& of, std::span<const double> weights,
                      std::vector<Support>& supports) const {
  const std::size_t cells = of.division != nullptr ? of.division->cells : 1;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    supports.emplace_back(of).cell = cell;
  }
  const std::span found = std::span(supports).last(cells);

  // Without groups each row is a unit, so it is squared before a person's rows are added.
  const bool squares = !of.counts_people() && of.weighting->kind == Kind::kSquare;
  const bool squares_rows = squares && !portion_.grouped();
  const bool counts = of.counts_people();
  std::vector<double> of_person(cells);
  std::vector<Member> touched;  // For each of this person's cells, a row in it.
  const auto cell_of = [&of](const Member& member) {
    return of.division != nullptr ? of.division->cell_of[member.origin] : 0;
  };
  for (const Member& member : members_) {
    const double weight = weights[member.row];
    if (const std::uint32_t cell = cell_of(member); cell != Division::kInNoCell) {
      if (member.last && touched.empty()) {
        found[cell].add(squares ? weight * weight : std::abs(weight), member.origin);
        continue;
      }
      double& amount = of_person[cell];
      if (amount == 0) {
        touched.push_back(member);
      }
      amount =
          counts ? std::max(amount, weight) : amount + (squares_rows ? weight * weight : weight);
    }
    if (member.last) {
      for (const Member& first : touched) {
        const double amount = std::exchange(of_person[cell_of(first)], 0);
        found[cell_of(first)].add(squares && !squares_rows ? amount * amount : std::abs(amount),
                                  first.origin);
      }
      touched.clear();
    }
  }
}

// The pass is run on each unit alone. A person counts for a bin as far as one of their rows would
// fill it, and at most once. A unit of many people, such as a whole site, counts at most for them.
void People::add_counts(const Query& query, const Disclosure& disclosure, const Request& request,
                        Workspace& workspace, std::vector<Support>& supports) const {
  std::vector<std::size_t> entries;
  for (const Entries& tally : disclosure.tallies) {
    for (std::size_t entry = tally.first; entry < tally.first + tally.size; ++entry) {
      entries.push_back(entry);
    }
  }
  supports.resize(supports.size() + entries.size());
  const std::span found = std::span(supports).last(entries.size());

  std::vector<UnitSize> sizes(portion_.units());
  std::vector<std::size_t> last_counted(portion_.units());  // The person, numbered from 1.
  for (std::size_t person = 1; const Member& member : members_) {
    const std::size_t unit = portion_.unit_of(member.row);
    sizes[unit].evidence_weight =
        std::max(sizes[unit].evidence_weight, portion_.weight_of(member.row));
    sizes[unit].people += std::exchange(last_counted[unit], person) != person ? 1 : 0;
    person += member.last ? 1 : 0;
  }

  std::vector<double> sums(reply_size(query, request.dimensions));
  std::vector<double> rows_in(entries.size());
  double people = 0;
  for (const Member& member : members_) {
    if (UnitSize& size = sizes[portion_.unit_of(member.row)]; size.people > 0) {
      std::ranges::fill(sums, 0);
      workspace.reset();
      pass_of(query).add_sums(query, portion_.unit_block(portion_.unit_of(member.row), request),
                              workspace, sums.data());
      for (std::size_t place = 0; place < entries.size(); ++place) {
        rows_in[place] += sums[entries[place]] / size.evidence_weight;
      }
      people = std::max(people, std::exchange(size.people, 0));
    }
    for (std::size_t place = 0; member.last && place < entries.size(); ++place) {
      const double rows = std::exchange(rows_in[place], 0);
      found[place].total += std::min(rows, people);
      found[place].largest = std::max(found[place].largest, rows > 0 ? 1.0 : 0.0);
    }
    people = member.last ? 0 : people;
  }
}

}  // namespace wmlr

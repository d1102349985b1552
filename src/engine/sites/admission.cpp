#include "engine/sites/admission.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/cells.hpp"
#include "base/text.hpp"
#include "model/formula/responses.hpp"

namespace wmlr {
namespace {

// The terms as they would be if this were the only site. Null if the formulas are at fault, which
// the coordinator finds for itself.
std::shared_ptr<const Layout> own_layout(const Plan& plan, const Description& description) {
  Schema schema{description.dot_columns, {}};
  for (std::size_t place = 0; place < plan.used.size(); ++place) {
    const VariableDescription& variable = description.variables[place];
    std::set<std::string> levels(variable.levels.begin(), variable.levels.end());
    if (const std::optional<std::string>& base = plan.variables[plan.used[place]].base;
        base && std::ranges::none_of(levels, [&](auto& level) {
          return find_level(*base, {&level, 1}).has_value();
        })) {
      levels.insert(*base);
    }
    if (levels.size() == 1) {  // A factor needs two.
      levels.insert(*levels.begin() + " ");
    }
    if (variable.categorical) {
      schema.factors.push_back({variable.name, {levels.begin(), levels.end()}});
    }
  }
  try {
    return make_layout(plan.specification, schema);
  } catch (const InputError&) {
    return nullptr;
  }
}

std::size_t people_in(const Census& census) {
  return census.person_of.empty() ? 0 : std::ranges::max(census.person_of) + std::size_t{1};
}

void object_to_many_terms(const SitePolicy& policy, const Layout& layout, const Census& census,
                          Objections& objections) {
  const auto terms_in = [](const Layout& of) {
    return of.columns.size() - (of.terms.intercept ? 0 : 1);
  };
  std::size_t terms = layout.responses.empty() ? terms_in(layout) : 0;
  for (const auto& response : layout.responses) {
    terms += terms_in(*response);
  }
  if (static_cast<double>(terms) / static_cast<double>(people_in(census)) >
      policy.max_terms_per_person) {
    objections.add(
        fmt::format("{} terms are more than {} per person", terms, policy.max_terms_per_person));
  }
}

// The levels are counted apart from the cells, which need formulas that are sound.
void describe_levels(const SitePolicy& policy, const std::string& column,
                     std::span<const std::size_t> people, VariableDescription& variable,
                     Objections& objections) {
  for (std::size_t level = 0; level < people.size(); ++level) {
    if (people[level] < policy.min_cell_people) {
      objections.add(small_cell_objection({variable.name}, policy.min_cell_people),
                     fmt::format("{} has {}", quote(variable.levels[level]), people[level]));
    }
  }
  if (policy.pool) {
    variable.levels = levels_to_name(policy, column, variable.levels, people,
                                     policy.min_pooled_people(), objections);
    variable.level_rows.assign(variable.levels.size(), 0);
  }
  std::erase_if(variable.order, [&variable](const std::string& level) {
    return !std::ranges::binary_search(variable.levels, level);
  });
  if (!policy.declared_levels.empty() && variable.order.size() != variable.levels.size()) {
    variable.order.clear();  // It would tell which of them are here.
  }
}

// Under masks the counts are judged on the totals, and the description only names their columns.
void describe_counts(const SitePolicy& policy, const MissingCounts& missing,
                     Description& description) {
  std::vector<double> counts(1 + missing.columns().size());
  if (std::span<const double> no_signs; !policy.pool) {
    counts = missing.shown(policy.judge(missing.supports(), {policy.min_cell_people}, no_signs));
  }
  description.rows = policy.pool ? 0 : description.rows;
  description.rows_dropped = static_cast<std::size_t>(counts[0]);
  description.missing.clear();
  for (std::size_t place = 1; place < counts.size(); ++place) {
    if (policy.pool || counts[place] > 0) {
      description.missing.push_back(
          {missing.columns()[place - 1].column, static_cast<std::size_t>(counts[place])});
    }
  }
}

}  // namespace

MissingCounts::MissingCounts(const SiteTable& table, const Plan& plan)
    : dropped_(table.description().rows_dropped) {
  const std::vector<MissingCells>& missing = table.description().missing;
  for (const PlannedColumn& column : plan.columns) {
    const auto found = std::ranges::find(missing, column.name, &MissingCells::column);
    columns_.push_back({column.name, found == missing.end() ? 0 : found->rows});
  }
  std::ranges::sort(columns_, {}, &MissingCells::column);
  for (const std::size_t people : table.people_in_dropped_rows()) {
    supports_.push_back({static_cast<double>(people), people > 0 ? 1.0 : 0.0});
  }
}

std::vector<double> MissingCounts::shown(std::span<const Judgement> judgements) const {
  std::vector<double> counts{fails(judgements[0]) ? 0 : static_cast<double>(dropped_)};
  const bool hidden = std::ranges::any_of(judgements, fails);
  for (const MissingCells& cells : columns_) {
    counts.push_back(hidden ? 0 : static_cast<double>(cells.rows));
  }
  return counts;
}

Introduction introduce(const SitePolicy& policy, const SiteTable& table, const Plan& plan,
                       const Census& census, const MissingCounts& missing) {
  Introduction introduction{table.description(), table.fingerprint(), table.description().rows, {}};
  Objections objections;
  if (people_in(census) < policy.min_people) {
    objections.add(fmt::format("it has fewer than {} people in complete rows", policy.min_people));
  }
  if (const auto layout = own_layout(plan, table.description()); layout && people_in(census) > 0) {
    object_to_many_terms(policy, *layout, census, objections);
    const Portion values(touching_rows([&] {
      return table.variable_values({plan.dot_columns, layout->factors, layout->learned});
    }));
    introduction.usual_values = usual_values(values.design(), *layout);
    if (policy.min_cell_people > 1) {
      const Census own{census.person_of,
                       divisions_of(values.design(), *layout, {&introduction.usual_values, 1})};
      object_to_own_cells(policy, People(values, own), table.places(), objections);
    }
  }
  for (std::size_t place = 0; place < plan.used.size(); ++place) {
    if (VariableDescription& variable = introduction.description.variables[place];
        variable.categorical) {
      describe_levels(policy, plan.columns[plan.inputs[plan.used[place]][0]].name,
                      table.people_in_levels(place, census.person_of), variable, objections);
    }
  }
  objections.refuse_if_any();
  describe_counts(policy, missing, introduction.description);
  return introduction;
}

Objections objections_to_terms(const SitePolicy& policy, const Description& description,
                               const Layout& layout, const Census& census) {
  Objections objections = objections_to_plan(policy, *layout.plan, policy.columns);
  object_to_many_terms(policy, layout, census, objections);
  // Under masks the site has not named its rare levels, so the terms may lack them.
  for (const VariableDescription& own : description.variables) {
    const auto factor = std::ranges::find(layout.factors, own.name, &Factor::variable);
    if (!policy.pool || factor == layout.factors.end()) {
      continue;
    }
    const auto stray = std::ranges::find_if(
        own.levels, [&](const std::string& level) { return !find_level(level, factor->levels); });
    if (stray != own.levels.end()) {
      objections.add(
          fmt::format(
              "{} has a level that the model lacks; a new fit lacks one that fewer than {} "
              "people have at each site, so merge it with another, or declare it in the roster",
              quote(own.name), policy.min_pooled_people()),
          quote(*stray));
    }
  }
  return objections;
}

// With the intercept and the slope, a bend of d columns spans every function of d + 2 values.
void object_to_bends(const SitePolicy& policy, const Design& values, const Plan& plan,
                     const Census& census, Objections& objections) {
  const std::size_t least = std::max(policy.min_cell_people, policy.min_pooled_people());
  for (const std::size_t bend : bends_in(plan)) {
    const Expansion& expansion = *plan.variables[bend].expansion;
    const auto column =
        static_cast<std::size_t>(std::ranges::find(plan.used, bend) - plan.used.begin()) - 1;
    std::map<double, std::set<std::uint32_t>> people;
    const auto spans_them = [&] { return people.size() <= expansion.degree + 2; };
    for (std::size_t row = 0; row < values.rows() && spans_them(); ++row) {
      people[values.at(row, column)].insert(census.person_of[row]);
    }
    const auto is_rare = [least](const auto& value) { return value.second.size() < least; };
    if (spans_them() && std::ranges::any_of(people, is_rare)) {
      objections.add(
          fmt::format("a bend would single out a value of {} that fewer than {} people have",
                      quote(expansion.argument), least));
    }
  }
}

void object_to_cells(std::span<const Support> cells, std::span<const Judgement> judgements,
                     std::size_t people, const RowPlaces& places, Objections& objections) {
  std::vector<const Division*> failed;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const std::vector<std::string>& variables = cells[cell].division->variables;
    const auto is_part = [&](const Division* other) {
      return std::ranges::all_of(other->variables, [&](const std::string& name) {
        return std::ranges::count(variables, name) > 0;
      });
    };
    if (fails(judgements[cell]) && std::ranges::none_of(failed, is_part)) {
      failed.push_back(cells[cell].division);
      objections.add(
          small_cell_objection(variables, people),
          cells[cell].total > 0 ? "that of " + places.describe({&cells[cell].row, 1}) : "");
    }
  }
}

void object_to_own_cells(const SitePolicy& policy, const People& people, const RowPlaces& places,
                         Objections& objections) {
  const std::vector<Support> cells = people.in_cells();
  std::vector<Judgement> judgements(cells.size());
  std::ranges::transform(cells, judgements.begin(), [&policy](const Support& cell) {
    return Limit{policy.min_cell_people}.judge(cell);
  });
  object_to_cells(cells, judgements, policy.min_cell_people, places, objections);
}

}  // namespace wmlr

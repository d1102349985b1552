#include "report/effects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "design/terms.hpp"

namespace wmlr::report {
namespace {

using TermIndex = std::map<std::string, std::size_t>;

constexpr int kHighestPower = 9;

// Names are matched against other terms and never parsed, since a column's name may hold anything.
std::vector<std::vector<Follower>> followers_by_term(const Model& model, const TermIndex& index) {
  std::vector<std::vector<Follower>> followers(model.terms.size());
  for (const auto& [name, term] : index) {
    for (int power = 2; power <= kHighestPower; ++power) {
      const auto found = index.find(fmt::format("I({}^{})", name, power));
      if (found == index.end()) continue;
      followers[term].push_back({found->second, static_cast<double>(power)});
    }
    for (auto at = name.find(':'); at != std::string::npos; at = name.find(':', at + 1)) {
      const auto first = index.find(name.substr(0, at));
      const auto second = index.find(name.substr(at + 1));
      if (first == index.end() || second == index.end()) continue;
      followers[first->second].push_back({term, 1, second->second});
      followers[second->second].push_back({term, 1, first->second});
      break;
    }
  }
  return followers;
}

}  // namespace

double Effect::position(const std::vector<double>& terms) const {
  if (axis) return axis->position(terms);
  if (levels.empty()) return terms[drivers[0].term];
  for (std::size_t i = 0; i < drivers.size(); ++i) {
    if (terms[drivers[i].term] > 0.5)
      return static_cast<double>(levels.size() - drivers.size() + i);
  }
  return 0;
}

std::vector<double> Effect::terms_at(double position, const std::vector<double>& means) const {
  if (axis) return axis->terms_at(position, means);
  std::vector<double> terms = means;
  for (std::size_t i = 0; i < drivers.size(); ++i) {
    double value = position;
    if (!levels.empty()) {
      value = position == static_cast<double>(levels.size() - drivers.size() + i) ? 1 : 0;
    }
    terms[drivers[i].term] = value;
    for (const Follower& follower : drivers[i].followers) {
      terms[follower.term] =
          follower.partner ? value * means[*follower.partner] : std::pow(value, follower.power);
    }
  }
  return terms;
}

std::array<double, 2> Effect::span(const Diagnostics& sums) const {
  if (axis) return axis->span(sums.term_means, sums.term_deviations);
  const double mean = sums.term_means[drivers[0].term];
  const double reach = 2 * sums.term_deviations[drivers[0].term];
  return {mean - reach, mean + reach};
}

double influence(const Model& model, std::size_t term) {
  const std::vector<double>& deviations = model.diagnostics.term_deviations;
  double slope = 0;
  for (const Component& component : model.components) {
    slope += component.weight * std::abs(component.coefficients[term]);
  }
  return deviations.empty() || !std::isfinite(slope) ? 0 : slope * deviations[term];
}

std::vector<Effect> effects(const Model& model) {
  TermIndex index;
  for (std::size_t term = 0; term < model.terms.size(); ++term) index[model.terms[term]] = term;
  const auto followers = followers_by_term(model, index);

  std::vector<bool> covered(model.terms.size());
  for (const auto& list : followers) {
    for (const Follower& follower : list) covered[follower.term] = true;
  }
  std::vector<Effect> found;
  if (needs_version_2(model.specification)) {
    for (TermAxis& axis : TermAxis::all_of(make_layout(model.specification, model.schema))) {
      for (const std::size_t term : axis.moved()) covered[term] = true;
      found.push_back({axis.name(), {}, {}, std::move(axis)});
    }
  }
  for (const Factor& factor : model.schema.factors) {
    Effect effect{factor.variable, factor.levels, {}};
    for (const std::string& level : factor.levels) {
      const auto term = index.find(fmt::format("{}[{}]", factor.variable, level));
      if (term == index.end()) {  // The base level goes first.
        std::stable_partition(effect.levels.begin(), effect.levels.end(),
                              [&](auto& other) { return other == level; });
        continue;
      }
      effect.drivers.push_back({term->second, followers[term->second]});
      covered[term->second] = true;
    }
    if (!effect.drivers.empty()) found.push_back(std::move(effect));
  }
  for (std::size_t term = 0; term < model.terms.size(); ++term) {
    if (covered[term] || model.terms[term] == kInterceptTerm) continue;
    found.push_back({model.terms[term], {}, {Driver{term, followers[term]}}});
  }

  std::ranges::stable_sort(found, std::greater<>(), [&](const Effect& effect) {
    double squares = 0;
    for (const Driver& driver : effect.drivers)
      squares += std::pow(influence(model, driver.term), 2);
    for (const std::size_t term : effect.axis ? effect.axis->moved() : std::vector<std::size_t>())
      squares += std::pow(influence(model, term), 2);
    return squares;
  });
  return found;
}

}  // namespace wmlr::report

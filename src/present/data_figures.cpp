// The pictures that show rows.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "analyse/questions/class_means.hpp"
#include "analyse/questions/effects.hpp"
#include "analyse/questions/trajectories.hpp"
#include "base/random.hpp"
#include "model/families/recorded.hpp"
#include "model/formula/arithmetic.hpp"
#include "present/classes.hpp"
#include "present/figures.hpp"

namespace wmlr::report {
namespace {

constexpr std::size_t kMostEffects = 6;
constexpr std::size_t kCurvePoints = 41;
constexpr std::size_t kMostTraces = 200;
constexpr std::size_t kMostObservedMeans = 12;

std::size_t likeliest_class(const SampledRow& row) {
  return static_cast<std::size_t>(std::ranges::max_element(row.probabilities) -
                                  row.probabilities.begin());
}

std::vector<Layer> empty_dots(const Model& model) {
  std::vector<Layer> layers;
  for (std::size_t j = 0; j < model.components.size(); ++j) {
    layers.push_back({Mark::kDots, series_colour(j), {}});
  }
  return layers;
}

// Where a component's line is evaluated. It ends where the rows that are likeliest of it end.
std::vector<double> effect_positions(const Model& model, const Effect& effect, std::size_t j,
                                     const std::vector<SampledRow>& sample) {
  if (const std::size_t levels = effect.levels().size(); levels > 0) {
    return evenly_spaced(0, static_cast<double>(levels - 1), levels);
  }
  if (sample.empty()) {
    const auto [from, to] = effect.span(model.diagnostics);
    return evenly_spaced(from, to, kCurvePoints);
  }
  std::vector<double> all;
  std::vector<double> own;
  for (const SampledRow& row : sample) {
    all.push_back(effect.position(row.terms));
    if (likeliest_class(row) == j) own.push_back(all.back());
  }
  const auto [least, most] = std::ranges::minmax(own.size() > 1 ? own : all);
  return evenly_spaced(least, most, kCurvePoints);
}

// A partial-residual plot: each row keeps its residual from its likeliest component, on the scale
// of η, and is drawn that far from the component's line. With one predictor and no offset, that is
// the row as it was observed. Levels have no place on that scale, so they move as their mean does.
double adjusted_level(const Model& model, const ClassLaws& laws, const Effect& effect,
                      const SampledRow& row) {
  const std::size_t j = likeliest_class(row);
  const Family& family = laws.family();
  const double level = family.has_trials() ? row.response / row.trials : row.response;
  if (j == regressions(model)) return level;
  const Conditional from = laws.at(j, row);
  const Conditional to = laws.at(
      j, {effect.terms_at(effect.position(row.terms), model.diagnostics.term_means), 0, {}});
  if (const std::vector<double>& levels = family.traits.variant.levels; !levels.empty()) {
    return std::clamp(level + family.mean(to) - family.mean(from), levels.front(), levels.back());
  }
  return Measurement::of(model.specification)
      .within_limits(family.mean_at(to.eta + (family.link_of(level) - from.eta)));
}

// A steep exponential curve would squash the rows, so it stops a little above them.
double curve_ceiling(Link link, const std::vector<Layer>& dots) {
  double highest = 0;
  for (const Layer& layer : dots) {
    for (const Point& dot : layer.points) highest = std::max(highest, dot.y);
  }
  return link == Link::kLog && highest > 0 ? 1.25 * highest : HUGE_VAL;
}

// A line through each subject's rows, where they lie at distinct places, as the visits of a study
// do.
void add_traces(const std::vector<SampledRow>& sample, const std::vector<Point>& dots,
                Panel& panel) {
  std::map<std::size_t, Layer> by_group;
  for (std::size_t row = 0; row < sample.size(); ++row) {
    if (const std::optional<std::size_t> group = sample[row].group) {
      const Layer empty{Mark::kTrace, series_colour(likeliest_class(sample[row])), {}};
      by_group.try_emplace(*group, empty).first->second.points.push_back(dots[row]);
    }
  }
  std::vector<Layer> traces;
  for (auto& [group, trace] : by_group) {
    std::ranges::sort(trace.points, {}, &Point::x);
    if (trace.points.size() > 1 &&
        std::ranges::adjacent_find(trace.points, {}, &Point::x) == trace.points.end()) {
      traces.push_back(std::move(trace));
    }
  }
  for (const std::size_t index : thinned_indices(traces.size(), kMostTraces)) {
    panel.layers.push_back(std::move(traces[index]));
  }
}

Layer observed_means(const std::vector<SampledRow>& sample, const std::vector<Point>& dots,
                     std::size_t j) {
  std::vector<ClassVisit> visits;
  for (std::size_t row = 0; row < sample.size(); ++row) {
    visits.push_back({dots[row].x, sample[row].probabilities[j], dots[row].y});
  }
  Layer means{Mark::kMarkers, series_colour(j), {}};
  for (const ClassVisit& run : means_in_runs(std::move(visits), kMostObservedMeans)) {
    means.points.push_back({run.at, run.observed});
  }
  return means;
}

// Around a regression's curve: an area along a number, or a box in its slot at each level.
void add_band(const Model& model, const ClassMeans& means, std::size_t j, const Effect& effect,
              const std::vector<double>& positions, double shift, double slot, double ceiling,
              Panel& panel) {
  if (!Covariances::of(model)) return;
  std::vector<Point> below;
  std::vector<Point> above;
  for (const double position : positions) {
    const std::pair ends =
        means.band(j, effect.terms_at(position, model.diagnostics.term_means), model.level);
    const auto edge = [&](double sign, double side) {
      const double y = sign < 0 ? ends.first : ends.second;
      return Point{position + shift + side * slot / 2, y > ceiling ? ceiling : y};
    };
    if (slot > 0) {
      panel.layers.push_back(
          band(series_colour(j), {edge(-1, -1), edge(-1, 1)}, {edge(1, -1), edge(1, 1)}));
    } else {
      below.push_back(edge(-1, 0));
      above.push_back(edge(1, 0));
    }
  }
  if (!below.empty()) panel.layers.push_back(band(series_colour(j), below, above));
}

Panel effect_panel(const Model& model, const Effect& effect,
                   const std::vector<SampledRow>& sample) {
  const ClassLaws laws(model);
  const Link link = link_of(model);
  const Measurement measurement = Measurement::of(model.specification);
  const ClassMeans means(model, RecordedLaw(model.specification));
  const bool categorical = !effect.levels().empty();
  // Within a level the components stand side by side, each in a slot this wide.
  const double slot = categorical ? 0.8 / static_cast<double>(model.components.size()) : 0;
  const auto shift = [&](std::size_t j) {
    return categorical ? (static_cast<double>(j) + 0.5) * slot - 0.4 : 0;
  };

  const Spacing spacing = is_date_call(effect.name) ? Spacing::kDates : Spacing::kLinear;
  Panel panel{"", {effect.name, spacing, effect.levels()}, {level_name(model)}, empty_dots(model)};
  Random jitter(1);
  std::vector<Point> dots;
  for (const SampledRow& row : sample) {
    const std::size_t j = likeliest_class(row);
    panel.layers[j].points.push_back(
        {effect.position(row.terms) + shift(j) + 0.7 * slot * (jitter.uniform() - 0.5),
         adjusted_level(model, laws, effect, row)});
    dots.push_back(panel.layers[j].points.back());
  }

  const double ceiling = categorical ? HUGE_VAL : curve_ceiling(link, panel.layers);
  if (!categorical) add_traces(sample, dots, panel);
  const bool has_traces = panel.layers.back().mark == Mark::kTrace;
  for (std::size_t j = 0; j < regressions(model); ++j) {
    const std::vector<double> positions = effect_positions(model, effect, j, sample);
    Layer line{
        categorical ? Mark::kSegments : Mark::kLine, series_colour(j), {}, legend_label(model, j)};
    std::vector<Point> whiskers;
    std::vector<Point> below;
    std::vector<Point> above;
    for (const double position : positions) {
      const std::vector<double> terms = effect.terms_at(position, model.diagnostics.term_means);
      const Conditional law = laws.at(j, {terms, 0, {}});
      const double x = position + shift(j);
      const double y = means.at(j, terms);
      line.points.push_back({x - slot / 2, y > ceiling ? std::nan("") : y});
      if (categorical) line.points.push_back({x + slot / 2, y});
      below.push_back({x, measurement.within_limits(law.eta - law.sigma)});
      above.push_back({x, measurement.within_limits(law.eta + law.sigma)});
      whiskers.insert(whiskers.end(), {below.back(), above.back(), {NAN, NAN}});
    }
    add_band(model, means, j, effect, positions, shift(j), slot, ceiling, panel);
    if (sample.empty() && link == Link::kIdentity) {
      above.push_back({NAN, NAN});
      above.insert(above.end(), below.begin(), below.end());
      panel.layers.push_back({Mark::kDashed, series_colour(j), categorical ? whiskers : above});
    }
    panel.layers.push_back(std::move(line));
    if (has_traces) panel.layers.push_back(observed_means(sample, dots, j));
  }
  // A point mass has no line, so a layer without points puts it last in the legend.
  if (const std::size_t j = regressions(model); j < model.components.size() && !sample.empty()) {
    panel.layers.push_back({Mark::kMarkers, series_colour(j), {}, legend_label(model, j)});
  }
  return panel;
}

std::string data_caption(const Model& model, bool rows, bool several) {
  const Link link = link_of(model);
  const bool classes = model.components.size() > 1;
  std::string text =
      rows ? (classes ? "Each row has the colour of its likeliest class." : "Each dot is a row.")
           : "Drawn from sums alone, so no rows appear. A number runs between a "
             "spline's boundaries, or over its mean ±2 standard deviations.";
  if (link != Link::kIdentity) {
    text += family_of(model.specification).has_trials()
                ? " Each curve is a component's chance of a success."
                : " Each curve is a component's mean.";
    text += model.random_terms.empty() ? "" : " It is that of a group whose random effects are 0.";
  } else if (!model.random_terms.empty()) {
    text += " Each line is a class's mean, around which its groups have lines of their own.";
  }
  if (!Measurement::of(model.specification).exact()) {
    text += " The curves are of the response as it is recorded, so they keep to its limits.";
  }
  if (rows && family_of(model.specification).has_events()) {
    text += " A censored row is drawn at the time up to which it was followed.";
  }
  if (!rows && link == Link::kIdentity) {
    text += !model.random_terms.empty() && ClassLaws(model).has_whole_spread()
                ? " The dashes are at ±1 standard deviation of noise and effects together."
                : " The dashes are at ±1 noise level.";
  }
  if (Covariances::of(model)) {
    text +=
        fmt::format(" The bands are {:g}% confidence intervals for the means.", 100 * model.level);
  }
  if (several) {
    text += " In each panel the other predictors are held at their means";
    text += !rows      ? "."
            : !classes ? ", and a row is moved there along the line."
                       : ", and a row is moved there along its class's line. That can make classes "
                         "look better separated than they are: see how sure they are, below.";
  }
  return model.specification.point_mass ? text + " The point mass has no line." : text;
}

// Φ⁻¹ of the response's place in its law. A count or an interval covers a range of places, and one
// is drawn (Dunn and Smyth 1996).
double quantile_residual(const RecordedLaw& law, double y, const Conditional& at, Random& random) {
  if (&law.family() == &normal_family() && !law.has_mass_at(y)) return (y - at.eta) / at.sigma;
  const double mass = law.mass_at(y, at);
  const double part = mass > 0 ? random.uniform() * mass : 0;
  const double below = law.beyond(Tail::kLower, y, at) + (mass - part);
  const double above = law.beyond(Tail::kUpper, y, at) + part;
  if (std::isnan(below + above)) return std::nan("");
  return normal_family().quantile(below < above ? Tail::kLower : Tail::kUpper,
                                  std::max(std::min(below, above), 1e-16), {});
}

}  // namespace

Figure data_figure(const Model& model, const std::vector<SampledRow>& sample) {
  const std::vector<Effect> predictors = effects(model);
  if (predictors.empty()) return density_figure(model, sample);
  if (model.diagnostics.term_means.empty()) return {};

  Figure figure{data_caption(model, !sample.empty(), predictors.size() > 1)};
  const std::size_t shown = std::min(predictors.size(), kMostEffects);
  if (shown < predictors.size()) {
    figure.description +=
        fmt::format(" These are the {} of {} predictors that move the response most.", shown,
                    predictors.size());
  }
  for (std::size_t i = 0; i < shown; ++i) {
    figure.panels.push_back(effect_panel(model, predictors[i], sample));
    if (shown > 1 && !sample.empty()) figure.panels.back().y.label += ", adjusted";
  }
  if (std::ranges::any_of(figure.panels, [](const Panel& panel) {
        return std::ranges::count(panel.layers, Mark::kTrace, &Layer::mark) > 0;
      })) {
    figure.description += fmt::format(
        " A faint line joins the rows of one group, for up to {} groups. The large dots are each "
        "class's observed means.",
        kMostTraces);
  }
  if (shown == 1) figure.panel_height = 440;
  if (shown == 3) figure.columns = 3;
  return figure;
}

Figure residual_scatter(const Model& model, const std::vector<SampledRow>& sample) {
  const ClassLaws laws(model);
  if (effects(model).empty() || !laws.has_whole_spread()) return {};
  const Link link = link_of(model);
  const RecordedLaw recorded(model.specification);
  const bool normal = &laws.family() == &normal_family() && recorded.measurement().exact();
  const bool plain = normal && model.random_terms.empty();
  Panel panel{
      "",
      {laws.family().has_trials() ? "Fitted chance of a success" : "Fitted " + model.response,
       link == Link::kLog ? Spacing::kLog : Spacing::kLinear},
      {plain ? "Residual / noise level" : "Quantile residual"},
      empty_dots(model)};
  Layer zero{Mark::kDashed, kInk, {}};
  Random random(1);
  for (const SampledRow& row : sample) {
    const std::size_t j = likeliest_class(row);
    if (j == regressions(model)) continue;
    const Conditional law = laws.at(j, row);
    const double fitted = recorded.mean(law) / law.trials;
    panel.layers[j].points.push_back(
        {fitted, quantile_residual(recorded, row.response, law, random)});
    panel.layers[j].label = legend_label(model, j);
    zero.points.push_back({fitted, 0});
  }
  if (zero.points.empty()) return {};
  const auto [least, most] = std::ranges::minmax(zero.points, {}, &Point::x);
  zero.points = {least, most};
  panel.layers.push_back(std::move(zero));
  std::string caption =
      "Each row against its likeliest component. A bend suggests a missing term, and a funnel ";
  caption += plain ? "suggests noise that is not constant."
                   : "suggests a spread that the model does not describe.";
  if (const Family& family = laws.family();
      family.is_discrete() || family.has_events() || !recorded.measurement().exact()) {
    caption += family.is_ordinal()    ? " A level"
               : family.is_discrete() ? " A count"
               : family.has_events()  ? " A censored time"
                                      : " A rounded or limited response";
    caption += " stands for a range of residuals, of which one is drawn at random.";
  } else if (!model.random_terms.empty()) {
    caption += " These residuals include the group's effects, so a group's rows lie together.";
  }
  if (model.specification.point_mass) {
    caption += " Rows that are likeliest of the point mass are left out.";
  }
  return {caption, {panel}};
}

}  // namespace wmlr::report

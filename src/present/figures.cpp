// The pictures that need only the model.
#include "present/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <utility>

#include "analyse/questions/effects.hpp"
#include "estimate/inference/criteria.hpp"
#include "model/terms.hpp"
#include "present/classes.hpp"

namespace wmlr::report {
namespace {

constexpr std::size_t kMostCoefficients = 12;
constexpr std::size_t kMostRounds = 400;

// Three columns would leave the fourth of four panels alone in its row.
std::size_t tidy_columns(std::size_t panels) { return panels == 4 ? 2 : 3; }

// In the formula's order: all terms, or the intercept and the most influential.
std::vector<std::size_t> plotted_terms(const Model& model) {
  std::vector<std::size_t> terms(model.terms.size());
  std::iota(terms.begin(), terms.end(), 0);
  std::ranges::stable_sort(terms, std::greater<>(), [&](std::size_t term) {
    return std::pair(model.terms[term] == kInterceptTerm, influence(model, term));
  });
  terms.resize(std::min(terms.size(), kMostCoefficients));
  std::ranges::sort(terms);
  return terms;
}

Panel coefficient_panel(const Model& model, std::size_t term,
                        const std::vector<std::vector<bool>>& absent) {
  Panel panel{model.terms[term], {"Component"}, {""}};
  if (model.terms[term] != kInterceptTerm) {
    const double end = static_cast<double>(regressions(model)) - 0.5;
    panel.layers.push_back({Mark::kDashed, kInk, {{-0.5, 0}, {end, 0}}});
  }
  for (std::size_t j = 0; j < regressions(model); ++j) {
    const Component& component = model.components[j];
    const auto x = static_cast<double>(j);
    panel.x.categories.push_back(std::to_string(j + 1));
    if (absent[j][term]) continue;
    if (component.uncertainty) {
      const ErrorInterval& interval = component.uncertainty->coefficients[term];
      panel.layers.push_back(
          {Mark::kSegments, series_colour(j), {{x, interval.lower}, {x, interval.upper}}});
    }
    panel.layers.push_back({Mark::kMarkers, series_colour(j), {{x, component.coefficients[term]}}});
  }
  return panel;
}

Layer history_line(const Model& model, double Iteration::*field, std::string colour,
                   std::string label = {}) {
  Layer line{Mark::kLine, std::move(colour), {}, std::move(label)};
  for (const std::size_t round : thinned_indices(model.history.size(), kMostRounds)) {
    line.points.push_back({static_cast<double>(round + 1), model.history[round].*field});
  }
  if (line.points.size() == 1) line.mark = Mark::kMarkers;
  return line;
}

}  // namespace

std::vector<double> evenly_spaced(double first, double last, std::size_t count) {
  std::vector<double> values(count, first);
  for (std::size_t i = 1; i < count; ++i) {
    values[i] += (last - first) * static_cast<double>(i) / static_cast<double>(count - 1);
  }
  return values;
}

std::vector<std::size_t> thinned_indices(std::size_t size, std::size_t most) {
  std::vector<std::size_t> indices(std::min(size, most));
  for (std::size_t i = 1; i < indices.size(); ++i)
    indices[i] = i * (size - 1) / (indices.size() - 1);
  return indices;
}

Layer histogram_bars(const Histogram& histogram, double area, std::string colour) {
  const std::vector<double>& counts = histogram.counts;
  const std::vector<double> edges =
      evenly_spaced(histogram.lower, histogram.upper, counts.size() + 1);
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  Layer bars{Mark::kArea, std::move(colour), {{histogram.lower, 0}}};
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const double height = area * counts[bin] / (total * (edges[bin + 1] - edges[bin]));
    bars.points.insert(bars.points.end(), {{edges[bin], height}, {edges[bin + 1], height}});
  }
  bars.points.push_back({histogram.upper, 0});
  return bars;
}

std::vector<Point> normal_curve(double mean, double sigma, double area) {
  const double peak = area / (sigma * std::sqrt(2 * std::numbers::pi));
  std::vector<Point> curve;
  for (const double z : evenly_spaced(-4, 4, 65)) {
    curve.push_back({mean + sigma * z, peak * std::exp(-z * z / 2)});
  }
  return curve;
}

Figure coefficient_figure(const Model& model) {
  Figure figure{model.components[0].uncertainty
                    ? fmt::format("Estimates with {:g}% intervals, each term in its own units.",
                                  100 * model.level)
                    : "Estimates, each term in its own units."};
  if (const Link link = link_of(model); link != Link::kIdentity) {
    figure.description +=
        fmt::format(" One unit more of a term multiplies the {} by exp(β).",
                    link == Link::kLog                     ? "mean"
                    : model.specification.family == "beta" ? "odds of the mean share"
                                                           : "odds of a success");
  }
  const auto absent = absent_terms(model);
  for (const std::size_t term : plotted_terms(model)) {
    figure.panels.push_back(coefficient_panel(model, term, absent));
  }
  if (figure.panels.size() < model.terms.size()) {
    figure.description += fmt::format(
        " {} of the {} terms are drawn: any intercept, and those that move the response most.",
        figure.panels.size(), model.terms.size());
  }
  figure.columns = tidy_columns(figure.panels.size());
  figure.panel_height = 220;
  return figure;
}

Figure residual_histograms(const Model& model) {
  const bool normal = &family_named(model.specification.family) == &normal_family() &&
                      Measurement::of(model.specification).exact();
  Figure figure{
      normal ? "Residuals of all rows, weighted by class probability. Where the noise is normal "
               "the bars follow the curve."
             : "Quantile residuals of all rows, weighted by class probability: each response's "
               "place in its class's law, as a normal score. Where the family fits, the bars "
               "follow the curve."};
  if (!model.random_terms.empty()) {
    figure.description +=
        " They are measured from each group's own curve, so they are narrower than the curve here "
        "if groups have few rows.";
  }
  if (!model.specification.serial.empty()) {
    figure.description += " Each is given the earlier rows of its group.";
  }
  figure.description +=
      " The end bars also hold everything beyond them, so tall ones mean outliers.";
  for (std::size_t j = 0; j < std::min(model.diagnostics.residuals.size(), regressions(model));
       ++j) {
    figure.panels.push_back({legend_label(model, j),
                             {normal ? "Residual / noise level" : "Quantile residual"},
                             {"Density", Spacing::kFromZero},
                             {histogram_bars(model.diagnostics.residuals[j], 1, series_colour(j)),
                              {Mark::kLine, series_colour(j), normal_curve(0, 1, 1)}}});
  }
  figure.columns = tidy_columns(figure.panels.size());
  figure.panel_height = 220;
  return figure;
}

Figure certainty_figure(const Model& model) {
  const Histogram& certainty = model.diagnostics.certainty;
  if (certainty.counts.empty()) return {};
  const double width =
      (certainty.upper - certainty.lower) / static_cast<double>(certainty.counts.size());
  const Layer bars = histogram_bars(certainty, 100 * width, kInk);
  return {"Bars near 1 are clear assignments. Lower ones lie where components overlap.",
          {{"",
            {"Probability of the likeliest class"},
            {"Share, %", Spacing::kFromZero},
            {bars, {Mark::kLine, kInk, bars.points}}}},
          1,
          240};
}

// ICL lies far from the others where classes overlap, and k = 1 far above the rest. So only the
// second panel has ICL, and there each criterion is measured from its own least.
Figure criteria_figure(const Model& model) {
  if (model.selection.size() < 2) return {};
  const Axis components{"Components, k", Spacing::kWhole};
  Panel values{"Values", components, {""}};
  Panel gaps{"1 + the distance above each one's least", components, {"", Spacing::kLog}};
  std::size_t series = 0;
  const auto add_line = [&](std::string name, auto value_of) {
    Layer line{Mark::kLine, series_colour(series++), {}, name};
    double least = HUGE_VAL;
    for (const Criteria& criteria : model.selection) {
      line.points.push_back({static_cast<double>(criteria.k),
                             criteria.degenerate ? std::nan("") : std::invoke(value_of, criteria)});
      least = std::fmin(least, line.points.back().y);
    }
    const auto draw = [&line](Panel& panel) {
      panel.layers.insert(panel.layers.end(), {{Mark::kMarkers, line.colour, line.points}, line});
    };
    if (name != "ICL") draw(values);
    for (Point& point : line.points) point.y = 1 + (point.y - least);
    draw(gaps);
  };
  add_line("BIC", &Criteria::bic);
  add_line("AIC", &Criteria::aic);
  add_line("ICL", &Criteria::icl);
  const bool scored = model.criteria.score.has_value();
  if (scored)
    add_line("Score", [](const Criteria& row) { return row.score.value_or(std::nan("")); });
  return {
      fmt::format(
          "Lower is better, and {} decides. {}AIC charges less for parameters; ICL also "
          "charges for overlap between classes, and is drawn only on the right. Degenerate "
          "fits are not drawn.",
          scored || model.criterion != Criterion::kScore ? chooser_name(model.criterion) : "BIC",
          scored ? "The score is a bounded form of BIC. " : ""),
      {values, gaps}};
}

Figure convergence_figure(const Model& model) {
  if (model.history.empty()) return {};
  const Axis rounds{"Round", Spacing::kWhole};
  Panel likelihood{"Log-likelihood", rounds, {""}};
  likelihood.layers.push_back(history_line(model, &Iteration::log_likelihood, kInk));
  Figure figure{"The rounds of the start that won.", {likelihood}, 2, 260};

  const bool chose_a_critic = model.method != Method::kAuto || model.distance;
  Panel sizes{"Steps and gradients", rounds, {"", Spacing::kLog}};
  for (const auto& [name, field] : {std::pair("Change in parameters", &Iteration::step),
                                    std::pair("Model's gradient", &Iteration::model_gradient),
                                    std::pair("Critic's gradient", &Iteration::critic_gradient)}) {
    Layer line = history_line(model, field, series_colour(sizes.layers.size()), name);
    if ((field != &Iteration::critic_gradient || chose_a_critic) &&
        std::ranges::any_of(line.points, [](const Point& point) { return point.y > 0; })) {
      sizes.layers.push_back(std::move(line));
    }
  }
  if (!sizes.layers.empty()) figure.panels.push_back(std::move(sizes));
  return figure;
}

}  // namespace wmlr::report

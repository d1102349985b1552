#include "present/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "analyse/fit_check/findings.hpp"
#include "base/printable.hpp"
#include "base/wording.hpp"
#include "model/file/json.hpp"
#include "present/markup.hpp"
#include "present/page.hpp"
#include "present/svg.hpp"

namespace wmlr {
namespace {

// Of the noise within a class.
constexpr double kSlightMisfit = 0.1;

std::string p_text(double p_value) {
  return p_value < 1e-4 ? "p < 0.0001" : fmt::format("p = {:.2g}", p_value);
}

// That of outliers is a bound. Fewer classes are found by the score, and not by the test.
std::string p_text(const Finding& finding) {
  if (finding.kind == kFewerClassesKind) {
    return "by the score";
  }
  return finding.kind == kOutliersKind ? fmt::format("p < {:g}", finding.p_value)
                                       : p_text(finding.p_value);
}

std::string of_the_noise(double share) {
  return share < 2 ? fmt::format("{:.{}f}% of the noise", 100 * share, share < 0.01 ? 1 : 0)
                   : fmt::format("{:.{}f} times the noise", share, share < 10 ? 1 : 0);
}

// Enough rows reject any model, so the size of a misfit comes before its significance. The distance
// is a lower bound: it says nothing where chance could give it, and the test may see more.
std::string verdict_of(const Check& check) {
  if (check.p_value >= kCheckLevel) {
    return check.findings.empty() ? fmt::format("No misfit was found ({}).", p_text(check.p_value))
                                  : fmt::format("{} No other misfit was found ({}).",
                                                check.findings[0].text, p_text(check.p_value));
  }
  const double distance = check.distance > check.chance_distance ? check.distance.value_or(0) : 0;
  const double share = distance / check.noise.value_or(1);
  const bool fewer = !check.findings.empty() && check.findings[0].kind == kFewerClassesKind;
  std::string size = fewer ? "Fewer classes fit better. " : "";
  if (distance > 0) {
    size += fmt::format(
        "The data lies {:.3g} from the model in the units of {}, which is {} within a class. ",
        distance, check.response, of_the_noise(share));
  }
  if (check.misfit >= share) {
    size += fmt::format("{} is as large as a shift of every row by {}. ",
                        distance > 0 ? "By the test, the misfit" : "The misfit",
                        of_the_noise(check.misfit));
  }
  return fmt::format("{}That is {}not chance ({}).", size,
                     std::max(share, check.misfit) < kSlightMisfit ? "slight, but it is " : "",
                     p_text(check.p_value));
}

std::vector<report::Row> facts_of(const Check& check) {
  std::vector<report::Row> facts = {
      {{"Model"}, {check.formula}},
      {{"Data"},
       {report::counted(check.rows, "row") +
        (check.fitting_data ? ", to which the model was fitted" : ", new to the model")}}};
  if (check.distance && check.noise && check.chance_distance) {
    const std::string seen =
        *check.distance > *check.chance_distance
            ? fmt::format("{:.3g}; chance alone moves {:.3g}", *check.distance,
                          *check.chance_distance)
            : fmt::format("not measurable: its lower bound is within the {:.3g} that chance moves",
                          *check.chance_distance);
    facts.push_back(
        {{"Distance"}, {fmt::format("{}, and the noise is {:.3g}", seen, *check.noise)}});
  }
  facts.push_back({{"Test"},
                   {fmt::format("chi-square {:.1f} on {} df, {}", check.statistic, check.df,
                                p_text(check.p_value))}});
  return facts;
}

constexpr const char* kNoSingleFault = "No single fault stands out.";

bool lacks_findings(const Check& check) {
  return check.p_value < kCheckLevel && check.findings.empty();
}

// The quantiles that the picture shows, in one slice of the rows.
struct SliceRange {
  double at = 0;
  std::array<double, 3> data = {};  // At 10%, 50% and 90%.
  std::array<double, 3> model = {};
};

std::vector<SliceRange> slice_ranges(const Check& check) {
  constexpr std::array kLevels{0.1, 0.5, 0.9};
  std::vector<SliceRange> slices;
  for (const MassMove& move : check.moves) {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(kLevels, move.level) - kLevels.begin());
    slices.insert(slices.end(), place == 0 ? 1 : 0, {move.at});
    if (place < kLevels.size() && !slices.empty()) {
      slices.back().data.at(place) = move.from;
      slices.back().model.at(place) = move.to;
    }
  }
  return slices;
}

// The data's whiskers in front of the model's band. Where the slices are those of a 0/1 term, or
// there is only one, each is a category with a box of its own.
report::Figure comparison_figure(const Check& check) {
  using report::Mark;
  const std::vector<SliceRange> slices = slice_ranges(check);
  const bool boxes = slices.size() == 1 || std::ranges::all_of(slices, [](const SliceRange& slice) {
                       return std::min(std::abs(slice.at), std::abs(slice.at - 1)) < 1e-6;
                     });
  const std::string colour = report::series_colour(0);
  report::Panel panel{"", {check.sliced_by}, {check.response}};
  report::Layer middle{boxes ? Mark::kSegments : Mark::kLine, colour, {}, "Model: median"};
  report::Layer whiskers{Mark::kSegments, report::kInk, {}, "Data: middle 80%"};
  report::Layer medians{Mark::kMarkers, report::kInk, {}, "Data: median"};
  std::vector<report::Point> below;
  std::vector<report::Point> above;
  for (const SliceRange& slice : slices) {
    const double x = boxes ? static_cast<double>(medians.points.size()) : slice.at;
    for (const double side : boxes ? std::vector{-0.25, 0.25} : std::vector{0.0}) {
      below.push_back({x + side, slice.model[0]});
      middle.points.push_back({x + side, slice.model[1]});
      above.push_back({x + side, slice.model[2]});
    }
    whiskers.points.insert(whiskers.points.end(), {{x, slice.data[0]}, {x, slice.data[2]}});
    medians.points.push_back({x, slice.data[1]});
    if (boxes || &slice == &slices.back()) {
      panel.layers.push_back(
          report::band(colour, std::exchange(below, {}), std::exchange(above, {})));
      panel.layers.back().label = "Model: middle 80%";
    }
    if (boxes) {
      const bool level = check.sliced_by.ends_with(']');
      panel.x.categories.emplace_back(slices.size() == 1 ? "All rows"
                                      : slice.at > 0.5   ? (level ? "yes" : "1")
                                                         : (level ? "no" : "0"));
    }
  }
  panel.layers.insert(panel.layers.end(), {middle, whiskers, medians});
  return {.description = fmt::format(
              "The median and the middle 80% of {}, in the data and in the model.", check.response),
          .panels = {panel},
          .panel_height = 380};
}

}  // namespace

std::string to_json(const Check& check) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const std::optional<double>& value) {
    return value ? Json(*value) : Json();
  };
  const auto if_named = [](const std::string& term) { return term.empty() ? Json() : Json(term); };
  Json findings = Json::array();
  for (const Finding& finding : check.findings) {
    findings.push_back({{"kind", finding.kind},
                        {"component", finding.component > 0 ? Json(finding.component) : Json()},
                        {"term", if_named(finding.term)},
                        {"p_value", finding.p_value},
                        {"text", finding.text},
                        {"remedy", to_string(finding.remedy)}});
  }
  Json moves = Json::array();
  for (const MassMove& move : check.moves) {
    moves.push_back({{"at", move.at}, {"level", move.level}, {"from", move.from}, {"to", move.to}});
  }
  const Json whole = {{"verdict", verdict_of(check)},
                      {"distance", or_null(check.distance)},
                      {"chance_distance", or_null(check.chance_distance)},
                      {"noise", or_null(check.noise)},
                      {"misfit", check.misfit},
                      {"p_value", check.p_value},
                      {"statistic", check.statistic},
                      {"df", check.df},
                      {"rows", check.rows},
                      {"fitting_data", check.fitting_data},
                      {"findings", findings},
                      {"warnings", sentences(check.warnings)},
                      {"warning_details", json::Writer::encode(check.warnings)},
                      {"sliced_by", if_named(check.sliced_by)},
                      {"moves", moves}};
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string summary(const Check& check, const OptionStyle& style) {
  std::string text = printable(verdict_of(check)) + "\n\n";
  for (const report::Row& fact : facts_of(check)) {
    text += fmt::format("{:10}{}\n", fact[0].text, printable(fact[1].text));
  }
  for (std::size_t number = 1; const Finding& finding : check.findings) {
    text += fmt::format("\n{}. {} ({})\n   {}\n", number++, printable(finding.text),
                        p_text(finding), printable(to_string(finding.remedy, style)));
  }
  return lacks_findings(check) ? fmt::format("{}\n{}\n", text, kNoSingleFault) : text;
}

std::string html_section(const Check& check, const OptionStyle& style) {
  using report::element;
  std::string findings;
  for (const Finding& finding : check.findings) {
    findings += fmt::format("<li>{} ({})<br>{}</li>", element("strong", finding.text),
                            report::escape(p_text(finding)),
                            report::escape(to_string(finding.remedy, style)));
  }
  std::string html = "<p>" + element("strong", verdict_of(check)) + "</p>";
  html += findings.empty() ? "" : "<ol>" + findings + "</ol>";
  html += lacks_findings(check) ? element("p", kNoSingleFault) : "";
  html += report::table({}, facts_of(check));
  for (const Message& warning : check.warnings) {
    html += element("p", "Warning: " + to_string(warning, style) + ".");
  }
  if (!check.moves.empty()) {
    html += element("h3", "The data beside the model");
    html += report::captioned(comparison_figure(check));
  }
  return report::section("check", "Does the model describe the data?", html);
}

std::string html_report(const Check& check) {
  return report::page_start("A check of " + check.formula) + html_section(check) +
         "</body></html>\n";
}

std::string html_report(const Model& model, const std::vector<SampledRow>& sample,
                        const Check& check) {
  return report::page_with(model, sample, html_section(check));
}

}  // namespace wmlr

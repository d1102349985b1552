#include "present/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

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

// That of outliers is a bound.
std::string p_text(const Finding& finding) {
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
  std::string size;
  if (distance > 0) {
    size = fmt::format(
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

// A slice's quantiles stand side by side, so that their strokes do not overlap.
report::Figure moves_figure(const Check& check) {
  using report::Mark;
  const bool sliced = !check.sliced_by.empty();
  double step = HUGE_VAL;
  for (std::size_t i = 1; i < check.moves.size(); ++i) {
    const double gap = check.moves[i].at - check.moves[i - 1].at;
    step = gap > 0 ? std::min(step, gap) : step;
  }
  step = std::isfinite(step) ? 0.6 * step : 1;
  report::Layer up{Mark::kSegments, report::series_colour(1), {}, "Mass moves up"};
  report::Layer down{Mark::kSegments, report::series_colour(0), {}, "Mass moves down"};
  report::Layer data{Mark::kDots, report::kInk, {}, "Where the data has it"};
  for (const MassMove& move : check.moves) {
    const double x = sliced ? move.at + step * (move.level - 0.5) : move.level;
    data.points.push_back({x, move.from});
    std::vector<report::Point>& strokes = (move.to > move.from ? up : down).points;
    strokes.insert(strokes.end(), {{x, move.from}, {x, move.to}});
  }
  return {
      .description = fmt::format(
          "Each stroke runs from a quantile of the data, at the dot, to the same quantile of "
          "the model.{} Strokes that agree with their neighbours show a misfit. A lone long "
          "one between two classes is often chance.",
          sliced ? fmt::format(" The rows are in slices of {}, and each slice shows its "
                               "quantiles from 2% to 98%, left to right.",
                               check.sliced_by)
                 : ""),
      .panels = {{"", {sliced ? check.sliced_by : "Quantile"}, {check.response}, {up, down, data}}},
      .panel_height = 460};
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

std::string html_section(const Check& check) {
  using report::element;
  std::string findings;
  for (const Finding& finding : check.findings) {
    findings +=
        fmt::format("<li>{} ({})<br>{}</li>", element("strong", finding.text),
                    report::escape(p_text(finding)), report::escape(to_string(finding.remedy)));
  }
  std::string html = "<p>" + element("strong", verdict_of(check)) + "</p>";
  html += findings.empty() ? "" : "<ol>" + findings + "</ol>";
  html += lacks_findings(check) ? element("p", kNoSingleFault) : "";
  html += report::table({}, facts_of(check));
  for (const Message& warning : check.warnings) {
    html += element("p", "Warning: " + to_string(warning) + ".");
  }
  if (!check.moves.empty()) {
    html += element("h3", "Where the data's mass would have to move");
    html += report::captioned(moves_figure(check));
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

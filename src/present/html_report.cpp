// The page: its sections, their words and their tables.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "analyse/questions/wald.hpp"
#include "base/phrases.hpp"
#include "estimate/inference/criteria.hpp"
#include "model/formula/responses.hpp"
#include "present/classes.hpp"
#include "present/figures.hpp"
#include "present/markup.hpp"
#include "present/page.hpp"
#include "present/summary.hpp"
#include "present/tables.hpp"
#include "wmlr/error.hpp"
#include "wmlr/report.hpp"

namespace wmlr::report {
namespace {

constexpr std::size_t kMostPlottedRows = 2000;
constexpr std::size_t kComponentsPerTable = 4;
constexpr std::size_t kLongestOpenTable = 40;
constexpr std::size_t kMostNamedDifferences = 3;

// The policy forbids scripts and every request, should markup ever get past escape().
constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body{font:15px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:920px;margin:2em auto;padding:0 1em;overflow-wrap:anywhere}
h1{font-size:1.6em;line-height:1.25}
h2{font-size:1.2em;margin:2em 0 .6em;border-bottom:1px solid #ccc;break-after:avoid}
figure{margin:1em 0;break-inside:avoid}
figcaption,small{color:#595959;font-size:.87em;font-weight:400}
small{display:block}
svg{display:block;width:100%;height:auto;min-width:640px}
.scroll{overflow-x:auto}
table{border-collapse:collapse;margin:.6em 0;font-variant-numeric:tabular-nums}
th,td{padding:.25em .8em;border-bottom:1px solid #e4e4e4;text-align:right;vertical-align:top;overflow-wrap:normal}
tbody th{overflow-wrap:break-word;max-width:13em}
th:first-child,#shapes tr>:last-child,#overview td,#check td,#convergence td{text-align:left;min-width:7em}
#criteria table{font-size:.9em}
#criteria th,#criteria td{padding:.25em .4em}
#criteria th:first-child{min-width:4em}
#finding>p:first-child{font-size:1.25em;line-height:1.4}
thead th{border-bottom-color:#888}
summary{cursor:pointer;color:#0072b2}
#warnings{background:#fff6e5;border-left:4px solid #e69f00;padding:.1em 1em;margin-top:1.5em}
#warnings h2{margin-top:.6em;border:0}
</style>
)";

void require_matching_sizes(const Model& model, const std::vector<SampledRow>& sample) {
  const std::size_t terms = model.terms.size();
  const Diagnostics& diagnostics = model.diagnostics;
  const std::vector<ParameterTerms> formulas = parameter_formulas_of(model);
  const auto matches = [&](const Component& c) {
    const std::size_t effects =
        &c == &model.components.back() && c.point_mass ? 0 : model.random_terms.size();
    const auto is_square = [effects](const auto& rows) {
      return rows.size() == effects && std::ranges::all_of(rows, [effects](const auto& row) {
               return row.size() == effects;
             });
    };
    const auto has_coefficients = [&c](const ParameterTerms& formula) {
      const std::size_t count = c.point_mass ? 0 : 1 + formula.columns.size();
      return coefficients_for(formula.name, c).size() == count &&
             (!c.uncertainty || coefficients_for(formula.name, *c.uncertainty).size() == count);
    };
    return c.coefficients.size() == terms && is_square(c.random_covariance) &&
           c.class_coefficients.size() == model.class_terms.size() &&
           std::ranges::all_of(formulas, has_coefficients) &&
           (!c.uncertainty ||
            (c.uncertainty->coefficients.size() == terms &&
             is_square(c.uncertainty->random_covariance) &&
             c.uncertainty->class_coefficients.size() == model.class_terms.size()));
  };
  if (regressions(model) == 0 || !std::ranges::all_of(model.components, matches) ||
      diagnostics.term_means.size() != diagnostics.term_deviations.size() ||
      (!diagnostics.term_means.empty() && diagnostics.term_means.size() != terms)) {
    throw InputError("report: the model has no components, or its numbers do not match its terms");
  }
  for (const SampledRow& row : sample) {
    const auto has_other_terms = [&row](const ParameterTerms& formula) {
      const std::size_t count = terms_for(formula.name, row).size();
      return count > 0 && count != 1 + formula.columns.size();
    };
    if (row.terms.size() != terms || std::ranges::any_of(formulas, has_other_terms) ||
        row.probabilities.size() != model.components.size()) {
      throw InputError(fmt::format(
          "report: a sampled row has {} terms and {} classes, but the model has {} and {}",
          row.terms.size(), row.probabilities.size(), terms, model.components.size()));
    }
  }
}

Cell estimate_cell(const Estimate& estimate) {
  const EstimateText text = estimate.text();
  if (text.lower.empty()) {
    return {text.value,
            text.error.empty() || text.error == "fixed" ? text.error : "no standard error"};
  }
  // A narrow column may break the line, but not within the p-value.
  std::string p_value = p_clause(estimate.p_value());
  for (std::size_t space = 0; (space = p_value.find(' ')) != std::string::npos;) {
    p_value.replace(space, 1, "\u00a0");
  }
  return {fmt::format("{} ({})", text.value, text.error),
          text.lower + " to " + text.upper + (text.p_value.empty() ? "" : ", " + p_value)};
}

std::string fact_table(const std::vector<Fact>& facts) {
  std::vector<Row> rows;
  for (const Fact& fact : facts) rows.push_back({{fact.name}, {fact.text}});
  return table({}, rows);
}

std::string warning_list(const Model& model, const OptionStyle& style) {
  std::string items;
  for (const Message& warning : model.warnings) items += element("li", to_string(warning, style));
  if (!model.converged) {
    items += element("li", "The numbers on this page could still change with more rounds.");
  }
  if (model.criteria.degenerate) {
    items +=
        element("li",
                "A component rests on very few rows or fits them almost exactly. Such a fit can "
                "score well by accident, so compare it with one of fewer components.");
  }
  return items.empty() ? "" : "<ul>" + items + "</ul>";
}

std::string key_to_estimates(const Model& model) {
  if (!model.components[0].uncertainty) {
    return element("p", "This fit has no standard errors, so the page shows no intervals.");
  }
  return element("p", fmt::format("Each estimate has its standard error in brackets and its {:g}% "
                                  "interval below, with any p-value against 0. They take the "
                                  "number of components as given.",
                                  100 * model.level));
}

// The section of the page that shows an estimate.
std::string_view section_of(const Estimate& estimate) {
  if (estimate.kind == "coefficient") return "coefficients";
  return estimate.kind == "class" ? "class-weights" : "components";
}

// A few components to a table, so that any k fits a printed page. Long tables start folded.
std::string estimate_tables(const Summary& summary, std::string_view id) {
  const std::size_t k = summary.components.size();
  std::string html;
  std::size_t length = 0;
  std::size_t terms = 0;
  for (std::size_t j = 0; j < k;) {
    Row header{{id == "components" ? "" : "Term"}};
    std::vector<Row> rows;
    std::map<std::string, std::size_t> row_of;
    for (; j < k && header.size() <= kComponentsPerTable; ++j) {
      bool shown = false;
      for (const Estimate& estimate : summary.components[j]) {
        if (section_of(estimate) != id) continue;
        const auto [place, is_new] = row_of.emplace(estimate.title, rows.size());
        if (is_new) rows.push_back({{estimate.title, estimate.shared ? "shared" : ""}});
        rows[place->second].resize(header.size());  // An earlier component may lack this row.
        rows[place->second].push_back(estimate_cell(estimate));
        shown = true;
      }
      if (shown) header.push_back({summary.component_names[j]});
    }
    for (Row& row : rows) row.resize(header.size());
    if (!rows.empty()) html += table(header, rows);
    length += rows.size();
    terms = std::max(terms, rows.size());
  }
  if (length <= kLongestOpenTable) return html;
  return "<details>" + element("summary", "Show all " + counted(terms, "term")) + html +
         "</details>\n";
}

// Long tables start folded.
std::string result_table(const ResultTable& table) {
  if (rows_of(table) == 0) return {};
  const std::string html = format_table(table, "html");
  if (rows_of(table) <= kLongestOpenTable) return html;
  return "<details>" + element("summary", "Show " + counted(rows_of(table), "more row")) + html +
         "</details>\n";
}

std::string class_members(const Model& model) {
  return model.components.size() == 1
             ? ""
             : result_table(classes_table(model)) + result_table(means_table(model));
}

std::string class_weights(const Summary& summary) {
  const std::string tables = estimate_tables(summary, "class-weights");
  return tables.empty() ? ""
                        : element("p", "The log odds of each class against component 1.") + tables;
}

std::string certainty(const Model& model) {
  const std::optional<double> relative = relative_entropy(model, model.criteria);
  if (!relative) return {};
  return element("p", fmt::format("The relative entropy is {:.2f}, where 1 means that every class "
                                  "is certain and 0 that all classes are always equally likely.",
                                  *relative)) +
         captioned(certainty_figure(model));
}

// The last column's mark, such as "chosen", follows the k, where a narrow page still shows it.
std::string rows_by_k(const ResultTable& by_k) {
  std::vector<Row> rows;
  for (const std::vector<std::string>& line : lines_of(by_k)) {
    Row& row = rows.emplace_back();
    for (std::size_t column = 0; column + 1 < line.size(); ++column) row.push_back({line[column]});
    if (!line.back().empty()) row[0].text += ", " + line.back();
  }
  return table(rows[0], {rows.begin() + 1, rows.end()});
}

std::string shape_rows(const Summary& summary) {
  if (summary.finding.empty()) return {};
  std::string html = rows_by_k(summary.shapes);
  for (const std::string& note : summary.shapes.notes) html += element("p", note);
  return html;
}

std::string convergence(const Model& model, const Summary& summary) {
  std::string html = fact_table(summary.course);
  if (!model.search.rivals.empty()) {
    html +=
        element("p", fmt::format("Rivals are the optima at which other starts ended. One close to "
                                 "this fit's log-likelihood, {}, explains the data about as well.",
                                 two_decimals(model.criteria.log_likelihood)));
  }
  return html + captioned(convergence_figure(model));
}

// Of several responses, it is enough to say which.
std::string difference_in(const std::string& term, const Model& model) {
  for (const std::string& response : response_names(model)) {
    if (!model.other_responses.empty() && term.starts_with(response + "~")) return response;
  }
  if (term == kInterceptTerm) return "their intercepts";
  return term == "(sigma)" ? "their noise" : "the effect of " + term;
}

// What a reader should take away: what was found, how large and how clear the classes are, and in
// what they differ.
std::string opening(const Model& model, const Summary& summary) {
  const std::size_t k = model.components.size();
  const bool groups = model.components[0].effective_groups.has_value();
  const std::string units =
      fmt::format("the {:.0f} {}", model.observations, groups ? "groups" : "rows");
  std::vector<std::string> shares;
  for (const Component& component : model.components) {
    const std::string name = component.point_mass && component.name.empty()
                                 ? fmt::format("always {}", *component.point_mass)
                                 : component.name;
    shares.push_back(percent(component.weight) + (name.empty() ? "" : " (" + name + ")"));
  }
  std::vector<std::string> sentences;
  if (!summary.finding.empty()) sentences.push_back(summary.finding);
  // A finding counts a point mass as part of the shape, and not as a class.
  const bool several = (summary.finding.empty() ? k : model.criteria.k) > 1;
  if (several) {
    sentences.push_back(fmt::format("{} classes hold {} of {}.",
                                    summary.finding.empty() ? in_words(k) : "The",
                                    joined_by_and(shares), units));
  } else if (sentences.empty()) {
    sentences.push_back(fmt::format("One regression was fitted to {}.", units));
  }
  std::vector<std::string> differing;
  std::vector<HypothesisTest> tests = class_differences(model);
  std::ranges::stable_sort(tests, {}, &HypothesisTest::p_value);
  for (const HypothesisTest& test : tests) {
    const std::string difference = difference_in(test.hypothesis, model);
    if (is_significant(test.p_value, model.level) && differing.size() < kMostNamedDifferences &&
        std::ranges::count(differing, difference) == 0) {
      differing.push_back(difference);
    }
  }
  if (!differing.empty()) {
    sentences.push_back("They differ most clearly in " + joined_by_and(differing) + ".");
  }
  if (const auto relative = relative_entropy(model, model.criteria); relative && several) {
    const double hundredths = std::round(100 * *relative);
    sentences.push_back(fmt::format("A {}'s class is {} (relative entropy {:.2f}).",
                                    groups ? "group" : "row",
                                    hundredths >= 80   ? "usually clear"
                                    : hundredths >= 50 ? "often in doubt"
                                                       : "mostly in doubt",
                                    *relative));
  }
  if (model.criteria.k > 1 && model.selection.size() < 2 && summary.finding.empty()) {
    sentences.emplace_back(
        "The number of classes was given, so this fit does not show that they exist.");
  }
  return element("p", sentences[0]) +
         (sentences.size() > 1
              ? element("p", fmt::format("{}", fmt::join(std::span(sentences).subspan(1), " ")))
              : "");
}

// Each of several responses has its name above its figures.
std::string figures_of(const std::vector<Fit>& responses, std::string (*draw)(const Fit&)) {
  std::string html;
  for (const Fit& fit : responses) {
    const std::string figures = draw(fit);
    if (responses.size() > 1 && !figures.empty()) html += element("h3", fit.model.response);
    html += figures;
  }
  return html;
}

std::string data_figures(const Fit& fit) { return captioned(data_figure(fit.model, fit.sample)); }

std::string coefficient_figures(const Fit& fit) { return captioned(coefficient_figure(fit.model)); }

std::string residual_figures(const Fit& fit) {
  return captioned(residual_histograms(fit.model)) +
         captioned(residual_scatter(fit.model, fit.sample));
}

std::string page(const Model& model, const std::vector<Fit>& responses,
                 std::string_view more_sections, const OptionStyle& style) {
  const std::string title = counted(regressions(model), "component") +
                            (model.specification.point_mass ? " and a point mass" : "") + " for " +
                            formulas_of(model.specification);
  std::string data =
      result_table(response_means_table(model)) + figures_of(responses, data_figures);
  std::size_t shown = 0;
  for (const Fit& fit : responses) shown = std::max(shown, fit.sample.size());
  if (shown > 0) {
    data += element("p", fmt::format("The plots show {} of the {} rows, so share this page as you "
                                     "would share the data.",
                                     shown, std::max(model.rows, shown)));
  }
  const Summary summary = summarize(model, style);
  std::string html = page_start(title);
  html += "<section id=\"finding\">" + opening(model, summary) + "</section>\n";
  html += section("warnings", "Warnings", warning_list(model, style));
  html += section("data", "The fit", data);
  html += more_sections;
  html += section("shapes", summary.shapes.title, shape_rows(summary));
  html += section("components", "Components",
                  key_to_estimates(model) + estimate_tables(summary, "components"));
  html += section("coefficients", "Coefficients",
                  figures_of(responses, coefficient_figures) +
                      estimate_tables(summary, "coefficients") +
                      result_table(differences_table(model)));
  html += section("members", "Who is in each class", class_members(model));
  html += section("class-weights", "What the class weights depend on", class_weights(summary));
  html += section("residuals", "Residuals", figures_of(responses, residual_figures));
  html += section("certainty", "How sure the classes are", certainty(model));
  html += section("criteria", "Number of components",
                  captioned(criteria_figure(model)) + rows_by_k(criteria_table(model)));
  html += section("overview", "What was fitted", fact_table(summary.setting));
  html += section("convergence", "Convergence", convergence(model, summary));
  return html + "</body></html>\n";
}

}  // namespace

std::string page_start(const std::string& title) {
  return std::string(kPageHead) + element("title", title) + "</head>\n<body>" +
         element("h1", title);
}

std::string section(std::string_view id, std::string_view heading, const std::string& body) {
  if (body.empty()) return {};
  return fmt::format("<section id=\"{}\">{}\n{}</section>\n", id, element("h2", heading), body);
}

std::string captioned(const Figure& figure) {
  if (figure.panels.empty()) return {};
  return fmt::format("<figure><div class=\"scroll\">{}</div>{}</figure>\n", to_svg(figure),
                     element("figcaption", figure.description));
}

std::string summary_html(const Model& model, const OptionStyle& style) {
  const Summary summary = summarize(model, style);
  return "<style>.wmlr small{display:block}</style><div class=\"wmlr\">" +
         (summary.finding.empty() ? "" : element("p", summary.finding)) + shape_rows(summary) +
         fact_table(summary.setting) + key_to_estimates(model) +
         estimate_tables(summary, "components") + estimate_tables(summary, "coefficients") +
         class_weights(summary) + result_table(response_means_table(model)) +
         result_table(differences_table(model)) + class_members(model) +
         rows_by_k(criteria_table(model)) + fact_table(summary.course) + "</div>";
}

std::string page_with(const Model& model, const std::vector<SampledRow>& sample,
                      std::string_view more_sections, const OptionStyle& style) {
  if (model.privacy || model.participation) {
    throw InputError(
        "a report needs the likelihood and the residuals, which a private or sampled fit lacks");
  }
  std::vector<Fit> responses;
  for (std::size_t index = 0; index <= model.other_responses.size(); ++index) {
    Fit& fit = responses.emplace_back(response_fit(model, sample, index));
    require_matching_sizes(fit.model, fit.sample);
    const std::vector<SampledRow> all = std::exchange(fit.sample, {});
    for (const std::size_t row : thinned_indices(all.size(), kMostPlottedRows)) {
      fit.sample.push_back(all[row]);
    }
  }
  return page(model, responses, more_sections, style);
}

}  // namespace wmlr::report

namespace wmlr {

std::string html_report(const Model& model, const std::vector<SampledRow>& sample) {
  return report::page_with(model, sample, {});
}

}  // namespace wmlr

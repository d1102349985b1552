#include "present/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "analyse/questions/covariances.hpp"
#include "analyse/questions/effects.hpp"
#include "analyse/questions/result_table.hpp"
#include "analyse/questions/wald.hpp"
#include "base/wording.hpp"
#include "estimate/inference/criteria.hpp"
#include "model/families/recorded.hpp"
#include "model/file/check.hpp"
#include "model/file/json.hpp"
#include "model/file/names.hpp"
#include "model/formula/plan.hpp"
#include "present/classes.hpp"
#include "present/summary.hpp"

namespace wmlr::report {
namespace {

constexpr EnumNames<std::size_t, 9> kTableNames{
    "the table",
    {"estimates", "coefficients", "differences", "classes", "means", "criteria", "covariance",
     "ratios", "responses"}};

double as_cell(std::size_t count) { return static_cast<double>(count); }

bool has_shape(const std::vector<std::vector<double>>& rows, std::size_t height,
               std::size_t width) {
  return rows.size() == height &&
         std::ranges::all_of(rows, [width](const auto& row) { return row.size() == width; });
}

std::vector<ResultColumn> test_columns(const char* name, const char* heading) {
  return {text_column(name, heading), number_column("statistic", "Wald", Digits::kTwoDecimals),
          number_column("df", "df", Digits::kAll),
          number_column("p_value", "p-value", Digits::kPValue)};
}

ResultTable estimates_table(const Model& model) {
  ResultTable table{
      "Estimates",
      {number_column("component", "Component", Digits::kAll), text_column("kind", "Kind"),
       text_column("term", "Term"), number_column("estimate", "Estimate"),
       number_column("std_error", "Std. error"), number_column("z", "z", Digits::kTwoDecimals),
       number_column("p_value", "p-value", Digits::kPValue),
       number_column("lower", fmt::format("{:.8g}%", 50 * (1 - model.level))),
       number_column("upper", fmt::format("{:.8g}%", 50 * (1 + model.level)))}};
  for (std::size_t j = 0; j < model.components.size(); ++j) {
    for (const Estimate& row : estimates_of(model, j)) {
      const ErrorInterval interval = row.interval.value_or(ErrorInterval{NAN, NAN, NAN});
      if (row.kind != "size") {
        add_row({as_cell(j + 1), row.kind, row.term, row.value, interval.std_error, row.z(),
                 row.p_value(), interval.lower, interval.upper},
                table);
      }
    }
  }
  return table;
}

// As a paper prints it, with the classes side by side.
ResultTable coefficients_table(const Model& model) {
  const std::size_t k = model.components.size();
  ResultTable table{"Estimates by class", {text_column("term", "Term")}};
  add_class_columns(k, text_column("component", "Component"), table);
  std::vector<std::vector<ResultCell>> rows;
  std::map<std::pair<std::string, std::string>, std::size_t> row_of;
  for (std::size_t j = 0; j < k; ++j) {
    for (const Estimate& estimate : estimates_of(model, j)) {
      const auto [place, is_new] =
          row_of.emplace(std::pair(estimate.kind, estimate.term), rows.size());
      if (is_new) {
        rows.emplace_back(k + 1, "")[0] =
            (estimate.kind == "class" ? "log odds: " : "") + estimate.term;
      }
      const EstimateText text = estimate.text();
      rows[place->second][j + 1] = text.value + (text.error.empty() ? "" : " (" + text.error + ")");
    }
  }
  for (const std::vector<ResultCell>& row : rows) add_row(row, table);
  if (model.components[0].uncertainty) table.notes.emplace_back("Standard errors are in brackets.");
  if (!model.class_terms.empty()) table.notes.emplace_back("Log odds are against component 1.");
  return table;
}

// What exp() of the estimate is a ratio of, if it is one.
std::string ratio_of(const Estimate& estimate, const Model& model) {
  if (estimate.kind == "class") return "odds against component 1";
  if (estimate.kind == "log_sigma") return "noise levels";
  if (estimate.kind == "logit_zero_share") return "odds of an extra zero";
  if (estimate.kind.starts_with("log_")) return "values of " + estimate.kind.substr(4);
  if (estimate.kind != "coefficient") return "";
  const std::string link = link_name(owner_of(estimate.response, model));
  return link == "log" ? "means" : link == "logit" ? "odds" : "";
}

// exp() of the slopes that are logs of ratios.
ResultTable ratios_table(const Model& model) {
  ResultTable table{"Ratios for one unit more of each term",
                    {number_column("component", "Component", Digits::kAll), text_column("of", "Of"),
                     text_column("term", "Term"), number_column("ratio", "Ratio"),
                     number_column("lower", "Lower"), number_column("upper", "Upper"),
                     number_column("p_value", "p-value", Digits::kPValue)},
                    {fmt::format("With {:g}% intervals.", 100 * model.level)}};
  for (std::size_t j = 0; j < model.components.size(); ++j) {
    for (const Estimate& row : estimates_of(model, j)) {
      const std::string of = ratio_of(row, model);
      const ErrorInterval interval = row.interval.value_or(ErrorInterval{NAN, NAN, NAN});
      if (!of.empty() && !row.absent && row.term.find(kInterceptTerm) == std::string::npos) {
        add_row({as_cell(j + 1), of, row.term, std::exp(row.value), std::exp(interval.lower),
                 std::exp(interval.upper), row.p_value()},
                table);
      }
    }
  }
  return table;
}

ResultTable covariance_table(const Model& model) {
  const Covariances covariances = Covariances::required(model);
  const std::vector<std::string>& names = model.covariance_matrix->parameters;
  ResultTable table{"Covariance of the estimates", {{"parameter", "Parameter", names}}};
  for (std::size_t a = 0; a < names.size(); ++a) {
    std::vector<double> cells(names.size());
    for (std::size_t b = 0; b < names.size(); ++b) cells[b] = covariances.at(a, b);
    table.columns.push_back({names[a], names[a], std::move(cells)});
  }
  return table;
}

std::string marks_of(const Model& model, const Criteria& criteria) {
  std::vector<std::string_view> marks;
  if (model.selection.size() > 1 && criteria.k == regressions(model)) marks.emplace_back("chosen");
  if (criteria.degenerate) marks.emplace_back("degenerate");
  if (criteria.gains_too_little) marks.emplace_back("gains too little");
  if (criteria.small_class) marks.emplace_back("small class");
  return fmt::format("{}", fmt::join(marks, ", "));
}

}  // namespace

ResultTable differences_table(const Model& model) {
  ResultTable table{
      "Do the classes differ?",
      test_columns("term", "Term"),
      {"Wald tests that a term is the same in all classes, given that the classes exist."}};
  for (const HypothesisTest& test : class_differences(model)) {
    add_row({test.hypothesis, test.statistic, as_cell(test.df), test.p_value}, table);
  }
  return table;
}

ResultTable classes_table(const Model& model) {
  const std::size_t k = model.components.size();
  const std::vector<std::vector<double>>& sums = model.diagnostics.assignments;
  ResultTable table{fmt::format("{} by likeliest class",
                                model.components[0].effective_groups ? "Groups" : "Rows"),
                    {number_column("component", "Class", Digits::kAll),
                     number_column("assigned", "Assigned", Digits::kAll),
                     number_column("share", "Share", Digits::kShare)},
                    {"Each line has the mean probabilities of those assigned to its class."}};
  add_class_columns(k, number_column("probability", "Probability", Digits::kShare), table);
  for (std::size_t j = 0; j < k && has_shape(sums, k, k); ++j) {
    const double total = std::reduce(sums[j].begin(), sums[j].end());
    const double assigned =
        std::round(100 * total) / 100;  // Probabilities sum to 1 but for rounding.
    std::vector<ResultCell> cells{as_cell(j + 1), assigned, total / model.observations};
    for (const double sum : sums[j]) cells.emplace_back(sum / total);
    add_row(cells, table);
  }
  return table;
}

ResultTable means_table(const Model& model) {
  const std::size_t k = model.components.size();
  const Diagnostics& known = model.diagnostics;
  ResultTable table{"The terms' means in each class",
                    {text_column("term", "Term"), number_column("all", "All")},
                    {"Over the rows, weighted by class probability."}};
  add_class_columns(k, number_column("component", "Component"), table);
  if (known.term_means.empty() || !has_shape(known.class_means, k, model.terms.size()))
    return table;
  const auto add_means = [&](const Effect& effect) {
    const auto [from, to] = effect.span(known);
    const auto cell = [&, width = to - from](const std::vector<double>& means) {
      const double mean = effect.position(means);  // A centred term's is 0 but for rounding.
      return std::abs(mean) < 1e-12 * width ? 0 : mean;
    };
    std::vector<ResultCell> cells{effect.name, cell(known.term_means)};
    for (const std::vector<double>& means : known.class_means) cells.emplace_back(cell(means));
    add_row(cells, table);
  };
  // The columns of poly(x, 3) say little, so x stands for them.
  std::vector<Effect> lines = effects(model);
  std::erase_if(lines,
                [](const Effect& effect) { return !effect.axis || !effect.axis->is_expanded(); });
  std::set<std::size_t> covered;
  for (const Effect& effect : lines) covered.insert(effect.moved.begin(), effect.moved.end());
  for (std::size_t term = 0; term < model.terms.size(); ++term) {
    if (!covered.contains(term) && model.terms[term] != "(Intercept)")
      lines.push_back({model.terms[term], {term}});
  }
  std::ranges::stable_sort(lines, {}, [](const Effect& effect) { return effect.moved[0]; });
  std::ranges::for_each(lines, add_means);
  return table;
}

// The table of a latent class or latent profile analysis.
ResultTable response_means_table(const Model& model) {
  ResultTable table{"The responses' means in each class",
                    {text_column("response", "Response")},
                    {"Of those that have no predictors. That of a binomial is a probability."}};
  add_class_columns(model.components.size(), number_column("component", "Component"), table);
  for (std::size_t index = 0;
       !model.other_responses.empty() && index <= model.other_responses.size(); ++index) {
    const Model own = response_model(model, index);
    if (own.terms != std::vector<std::string>{"(Intercept)"} || !own.random_terms.empty() ||
        !parameter_formulas_of(own).empty() || !offset_name(own.specification).empty()) {
      continue;
    }
    const RecordedLaw law(own.specification);
    std::vector<ResultCell> cells{level_name(own)};
    for (const Component& component : own.components) {
      const double mean = law.mean(law_of(law.family(), component, component.coefficients[0], 1));
      const bool at_edge = std::ranges::any_of(model.warnings, [&](const Message& warning) {
        return warning.code == "component-at-edge" && warning.response == own.response &&
               warning.component == cells.size();
      });
      cells.emplace_back(!at_edge ? mean : law.family().has_events() ? NAN : std::round(mean));
    }
    add_row(cells, table);
  }
  return table;
}

ResultTable criteria_table(const Model& model) {
  const auto decimals = [](const char* name, const char* heading) {
    return number_column(name, heading, Digits::kTwoDecimals);
  };
  ResultTable table{
      "Number of components",
      {number_column("k", "k", Digits::kAll),
       number_column("parameters", "Parameters", Digits::kAll),
       decimals("log_likelihood", "Log-likelihood"), decimals("aic", "AIC"), decimals("bic", "BIC"),
       decimals("icl", "ICL"), decimals("entropy", "Entropy"),
       number_column("relative_entropy", "Rel. entropy", Digits::kShare),
       decimals("score", "Score"), number_column("smallest_class", "Smallest", Digits::kShare),
       number_column("bootstrap_p_value", "Bootstrap p", Digits::kPValue),
       text_column("marks", "")}};
  for (const Criteria& row :
       model.selection.empty() ? std::vector{model.criteria} : model.selection) {
    add_row({as_cell(row.k), as_cell(row.parameters), row.log_likelihood, row.aic, row.bic, row.icl,
             row.entropy, relative_entropy(model, row).value_or(NAN), row.score.value_or(NAN),
             model.selection.empty() ? NAN : row.smallest_class.value_or(NAN),
             row.bootstrap_p_value.value_or(NAN), marks_of(model, row)},
            table);
  }
  std::erase_if(table.columns, [](const ResultColumn& column) {
    const auto* numbers = std::get_if<std::vector<double>>(&column.cells);
    return numbers != nullptr &&
           std::ranges::all_of(*numbers, [](double x) { return std::isnan(x); });
  });
  return table;
}

std::string p_clause(double p_value) {
  const std::string text = p_value_text(p_value);
  return text.starts_with('<') ? "p < " + text.substr(1) : "p = " + text;
}

std::string table_names() { return fmt::format("{}", fmt::join(kTableNames.names, ", ")); }

}  // namespace wmlr::report

namespace wmlr {

ResultTable table_of(const Model& model, std::string_view name) {
  using namespace report;
  check_model(model, "the model");
  constexpr std::array kTables{&estimates_table,  &coefficients_table, &differences_table,
                               &classes_table,    &means_table,        &criteria_table,
                               &covariance_table, &ratios_table,       &response_means_table};
  ResultTable table = kTables.at(kTableNames.parse(name))(model);
  if (rows_of(table) > 0) return with_class_names(std::move(table), class_names(model));
  if (name == "ratios") {
    throw InputError("the model has no predictor on a log or log-odds scale, so it has no ratios");
  }
  if (name == "differences") {
    Covariances::required(model);
    throw InputError("the model has no term in which its classes could differ");
  }
  if (name == "responses") {
    throw InputError("this table needs several responses, and one without predictors");
  }
  throw InputError(name == "means"
                       ? "the model has no predictors, or was saved without their means by class"
                       : "the model has one class, was saved without its assignments, or a site "
                         "withheld them as resting on too few rows");
}

ResultTable table_of(const HypothesisTest& test) {
  ResultTable table{"Wald test", report::test_columns("hypothesis", "Hypothesis")};
  std::vector<ResultCell> cells{test.hypothesis, test.statistic, report::as_cell(test.df),
                                test.p_value};
  if (test.estimate && test.interval) {
    table.columns.insert(
        table.columns.end(),
        {number_column("estimate", "Estimate"), number_column("std_error", "Std. error"),
         number_column("lower", "Lower"), number_column("upper", "Upper")});
    cells.insert(cells.end(), {*test.estimate, test.interval->std_error, test.interval->lower,
                               test.interval->upper});
    table.notes.emplace_back(
        test.is_ratio
            ? "The test is that this ratio is 1."
            : "The estimate is of the left side less any right side. The test is that it is 0.");
  }
  add_row(cells, table);
  return table;
}

std::string to_json(const HypothesisTest& test) {
  const ErrorInterval interval = test.interval.value_or(ErrorInterval{NAN, NAN, NAN});
  const nlohmann::ordered_json fields{{"hypothesis", test.hypothesis},
                                      {"statistic", test.statistic},
                                      {"df", test.df},
                                      {"p_value", test.p_value},
                                      {"estimate", test.estimate.value_or(NAN)},
                                      {"std_error", interval.std_error},
                                      {"lower", interval.lower},
                                      {"upper", interval.upper},
                                      {"warnings", sentences(test.warnings)},
                                      {"warning_details", json::Writer::encode(test.warnings)}};
  return fields.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace wmlr

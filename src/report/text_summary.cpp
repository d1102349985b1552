// The fit as plain text.
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "model/check.hpp"
#include "report/markup.hpp"
#include "report/summary.hpp"
#include "support/printable.hpp"
#include "wmlr/report.hpp"

namespace wmlr::plain_text {
namespace {

using Line = std::vector<std::string>;

// The first column is flush left and the others flush right. An empty line stays empty.
std::string aligned(std::vector<Line> lines) {
  for (Line& line : lines) {
    std::ranges::transform(line, line.begin(), printable);
  }
  const std::vector<std::size_t> widths = report::column_widths(lines);
  std::string text;
  for (const Line& line : lines) {
    std::string shown;
    for (std::size_t column = 0; column < line.size(); ++column) {
      shown += column == 0 ? fmt::format("{:<{}}", line[column], widths[column])
                           : fmt::format("  {:>{}}", line[column], widths[column]);
    }
    text += shown.substr(0, shown.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string listed(const std::vector<report::Fact>& facts) {
  std::string text;
  for (const report::Fact& fact : facts) {
    text += fmt::format("{:<15} {}\n", fact.name, printable(fact.text));
  }
  return text;
}

void add_component(const std::vector<report::Estimate>& estimates, const std::string& name,
                   double level, std::vector<Line>& lines) {
  lines.emplace_back();
  lines.push_back({name, "Estimate"});
  if (std::ranges::any_of(estimates, [](const auto& row) { return row.spread.has_value(); })) {
    lines.back().insert(lines.back().end(), {"Std. error", fmt::format("{:.8g}%", 50 * (1 - level)),
                                             fmt::format("{:.8g}%", 50 * (1 + level))});
  }
  bool log_odds = false;
  for (const report::Estimate& row : estimates) {
    if (row.kind == "class" && !std::exchange(log_odds, true)) {
      lines.push_back({"  Log odds against 1"});
    }
    const report::EstimateText text = row.text();
    lines.push_back({(log_odds ? "    " : "  ") + row.term + (row.shared ? " (shared)" : ""),
                     text.value, text.error, text.lower, text.upper});
  }
}

std::string laid_out(const report::Summary& summary, double level) {
  std::vector<Line> estimates;
  for (std::size_t index = 0; index < summary.components.size(); ++index) {
    add_component(summary.components[index], summary.component_names[index], level, estimates);
  }
  std::vector<Line> criteria{{}, summary.criteria_headings};
  for (const report::CriteriaRow& row : summary.criteria) {
    std::ranges::copy(row.marks, std::back_inserter(criteria.emplace_back(row.cells)));
  }
  return listed(summary.setting) + aligned(estimates) + aligned(criteria) + '\n' +
         listed(summary.course);
}

}  // namespace
}  // namespace wmlr::plain_text

namespace wmlr {

std::string summary(const Model& model) {
  check_model(model, "the model");
  return plain_text::laid_out(report::summarize(model), model.level);
}

}  // namespace wmlr

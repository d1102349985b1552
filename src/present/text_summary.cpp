// The fit as plain text.
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/printable.hpp"
#include "model/file/check.hpp"
#include "present/summary.hpp"
#include "present/tables.hpp"
#include "wmlr/report.hpp"

namespace wmlr::plain_text {
namespace {

using report::aligned;
using Line = std::vector<std::string>;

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
  if (std::ranges::any_of(estimates, [](const auto& row) { return row.interval.has_value(); })) {
    lines.back().insert(lines.back().end(), {"Std. error", fmt::format("{:.8g}%", 50 * (1 - level)),
                                             fmt::format("{:.8g}%", 50 * (1 + level)), "p-value"});
  }
  bool log_odds = false;
  for (const report::Estimate& row : estimates) {
    if (row.kind == "class" && !std::exchange(log_odds, true)) {
      lines.push_back({"  Log odds against 1"});
    }
    const report::EstimateText text = row.text();
    lines.push_back({(log_odds ? "    " : "  ") + row.term + (row.shared ? " (shared)" : ""),
                     text.value, text.error, text.lower, text.upper, text.p_value});
  }
}

std::string laid_out(const Model& model, const OptionStyle& style) {
  const report::Summary summary = report::summarize(model, style);
  std::vector<Line> estimates;
  for (std::size_t index = 0; index < summary.components.size(); ++index) {
    add_component(summary.components[index], summary.component_names[index], model.level,
                  estimates);
  }

  std::string tables;
  for (const ResultTable& table : summary.tables) {
    tables += '\n' + format_table(table);
  }
  const std::string opening = summary.finding.empty() ? ""
                                                      : printable(summary.finding) + "\n\n" +
                                                            format_table(summary.shapes) + '\n';
  if (!model.privacy && !model.participation) {
    tables += '\n' + aligned(report::lines_of(report::criteria_table(model)));
  }
  return opening + listed(summary.setting) + aligned(estimates) + tables + '\n' +
         listed(summary.course);
}

}  // namespace
}  // namespace wmlr::plain_text

namespace wmlr {

std::string summary(const Model& model, const OptionStyle& style) {
  check_model(model, "the model");
  return plain_text::laid_out(model, style);
}

}  // namespace wmlr

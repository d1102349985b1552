// A table in each format. Each has one function through which all text passes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "model/file/names.hpp"
#include "present/markup.hpp"
#include "present/tables.hpp"

namespace wmlr::report {
namespace {

using Lines = std::vector<std::vector<std::string>>;

constexpr EnumNames<std::size_t, 5> kFormatNames{"the format",
                                                 {"text", "csv", "markdown", "latex", "html"}};

bool holds_text(const ResultColumn& column) {
  return std::holds_alternative<std::vector<std::string>>(column.cells);
}

std::string number_text(double value, Digits digits) {
  if (std::isnan(value)) return {};
  switch (digits) {
    case Digits::kAll:
      return fmt::format("{:.10g}", value);
    case Digits::kTwoDecimals:
      return two_decimals(value);
    case Digits::kShare:
      return fmt::format("{:.3f}", value);
    case Digits::kPValue:
      return p_value_text(value);
    default:
      return significant(value);
  }
}

Lines cells_of(const ResultTable& table, std::string ResultColumn::*head, const auto& of_number) {
  Lines lines(1 + rows_of(table));
  for (const ResultColumn& column : table.columns) {
    lines[0].push_back(column.*head);
    for (std::size_t row = 1; row < lines.size(); ++row) {
      lines[row].push_back(holds_text(column)
                               ? std::get<1>(column.cells).at(row - 1)
                               : of_number(std::get<0>(column.cells).at(row - 1), column.digits));
    }
  }
  return lines;
}

std::string joined(std::vector<std::string> cells, std::string (*as_text)(std::string_view),
                   std::string_view between) {
  std::ranges::transform(cells, cells.begin(), as_text);
  return fmt::format("{}", fmt::join(cells, between));
}

// Names lead a row, and are flush left.
std::size_t name_columns(const ResultTable& table) {
  std::size_t count = 1;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const bool estimates = table.columns[column].name.starts_with("component_");
    count = holds_text(table.columns[column]) && !estimates && column <= count ? column + 1 : count;
  }
  return count;
}

std::string as_text(const ResultTable& table) {
  std::string text = printable(table.title) + '\n' + aligned(lines_of(table), name_columns(table));
  for (const std::string& note : table.notes) text += printable(note) + '\n';
  return text;
}

std::string as_csv(const ResultTable& table) {
  const auto exact = [](double value, Digits /*digits*/) {
    return std::isfinite(value) ? number_label(value) : "";
  };
  std::string text;
  for (const auto& line : cells_of(table, &ResultColumn::name, exact))
    text += joined(line, csv_cell, ",") + '\n';
  return text;
}

// The marks of emphasis, links, HTML, mathematics and cells, and what makes an address a link.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&$~^@#").find(c) != std::string_view::npos ||
        (c == '/' && escaped.ends_with(':')) || (c == '.' && escaped.ends_with("www"))) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

std::string as_markdown(const ResultTable& table) {
  std::string text = "**" + markdown_text(trim_blanks(table.title)) + "**\n\n";
  const Lines lines = lines_of(table);
  for (const auto& line : lines) {
    text += "| " + joined(line, markdown_text, " | ") + " |\n";
    for (std::size_t column = 0; column < line.size() && &line == lines.data(); ++column) {
      text += column < name_columns(table) ? "|:---" : "|---:";
    }
    text += &line == lines.data() ? "|\n" : "";
  }
  for (const std::string& note : table.notes) text += '\n' + markdown_text(note) + '\n';
  return text;
}

// Brackets and a star get braces, or the line break before them would take them as its own.
std::string latex_text(std::string_view text) {
  static const std::map<char, std::string_view> kCommands{{'\\', "\\textbackslash{}"},
                                                          {'~', "\\textasciitilde{}"},
                                                          {'^', "\\textasciicircum{}"},
                                                          {'<', "\\textless{}"},
                                                          {'>', "\\textgreater{}"},
                                                          {'|', "\\textbar{}"},
                                                          {'`', "\\textasciigrave{}"},
                                                          {'[', "{[}"},
                                                          {']', "{]}"},
                                                          {'*', "{*}"}};
  std::string escaped;
  for (const char c : printable(text)) {
    if (const auto command = kCommands.find(c); command != kCommands.end()) {
      escaped += command->second;
      continue;
    }
    if (std::string_view("#$%&_{}").find(c) != std::string_view::npos) escaped += '\\';
    if (c == '-' && escaped.ends_with('-')) escaped += "{}";
    escaped += c;
  }
  const bool negative =
      escaped.size() > 1 && escaped[0] == '-' && escaped[1] >= '0' && escaped[1] <= '9';
  return negative ? "$-$" + escaped.substr(1) : escaped;
}

std::string as_latex(const ResultTable& table) {
  const std::size_t left = name_columns(table);
  std::string text = fmt::format(
      "\\begin{{table}}\n\\centering\n\\caption{{{}}}\n\\begin{{tabular}}{{{}{}}}\n\\hline\n",
      latex_text(table.title), std::string(left, 'l'),
      std::string(std::max(table.columns.size(), left) - left, 'r'));
  const Lines lines = lines_of(table);
  for (const auto& line : lines) {
    text +=
        joined(line, latex_text, " & ") + " \\\\\n" + (&line == lines.data() ? "\\hline\n" : "");
  }
  text += "\\hline\n\\end{tabular}\n";
  for (const std::string& note : table.notes)
    text += "\\par{\\footnotesize " + latex_text(note) + "}\n";
  return text + "\\end{table}\n";
}

std::string as_html(const ResultTable& result) {
  std::vector<Row> rows;
  for (const auto& line : lines_of(result)) {
    Row& row = rows.emplace_back();
    for (const std::string& cell : line) row.push_back({cell});
  }
  std::string html = element("p", result.title) + table(rows[0], {rows.begin() + 1, rows.end()});
  for (const std::string& note : result.notes) html += element("small", note);
  return html;
}

}  // namespace

std::size_t rows_of(const ResultTable& table) {
  return table.columns.empty()
             ? 0
             : std::visit([](const auto& cells) { return cells.size(); }, table.columns[0].cells);
}

Lines lines_of(const ResultTable& table) {
  return cells_of(table, &ResultColumn::heading, number_text);
}

std::string p_value_text(double p_value) {
  if (std::isnan(p_value)) return {};
  return p_value < 0.001 ? "<0.001" : fmt::format("{:.3f}", p_value);
}

std::string aligned(Lines lines, std::size_t left) {
  for (auto& line : lines) std::ranges::transform(line, line.begin(), printable);
  const std::vector<std::size_t> widths = column_widths(lines);
  std::string text;
  for (const auto& line : lines) {
    std::string shown;
    for (std::size_t column = 0; column < line.size(); ++column) {
      shown += column == 0 ? "" : "  ";
      shown += column < left ? fmt::format("{:<{}}", line[column], widths[column])
                             : fmt::format("{:>{}}", line[column], widths[column]);
    }
    text += shown.substr(0, shown.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string format_names() { return fmt::format("{}", fmt::join(kFormatNames.names, ", ")); }

}  // namespace wmlr::report

namespace wmlr {

std::string format_table(const ResultTable& table, std::string_view format) {
  using namespace report;
  constexpr std::array kFormats{&as_text, &as_csv, &as_markdown, &as_latex, &as_html};
  return kFormats.at(kFormatNames.parse(format))(table);
}

}  // namespace wmlr

#include "present/markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace wmlr::report {
namespace {

std::string table_row(const Row& row, bool is_header) {
  std::string html = "<tr>";
  for (const Cell& cell : row) {
    html +=
        fmt::format("<{0}>{1}{2}</{0}>", is_header || &cell == row.data() ? "th" : "td",
                    escape(cell.text), cell.detail.empty() ? "" : element("small", cell.detail));
  }
  return html + "</tr>\n";
}

}  // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (std::string_view("&<>\"'").find(byte) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(byte));
    } else {
      escaped += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
    }
  }
  return escaped;
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escape(text));
}

std::string significant(double value, double error) {
  if (!std::isfinite(value)) return "–";
  if (value == 0) return "0";
  const double magnitude = std::floor(std::log10(std::abs(value)));
  double digits = magnitude < 7 ? std::max(4.0, magnitude + 2) : 4;  // 12345.6, not 1.235e+04.
  if (error > 0) digits = std::max(digits, magnitude - std::floor(std::log10(error)) + 2);
  return fmt::format("{:.{}g}", value, static_cast<int>(std::min(digits, 15.0)));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string two_decimals(double value) {
  return std::isfinite(value) ? fmt::format("{:.2f}", value) : significant(value);
}

std::vector<std::size_t> column_widths(const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t column = 0; column < line.size(); ++column) {
      const std::string& text = line[column];
      const std::size_t wide = 2 * text.size();
      const std::size_t padding = fmt::formatted_size("{:{}}", text, wide) - text.size();
      widths[column] = std::max(widths[column], wide - padding);
    }
  }
  return widths;
}

std::string table(const Row& header, const std::vector<Row>& rows) {
  std::string html = "<div class=\"scroll\"><table>";
  if (!header.empty()) html += "<thead>" + table_row(header, true) + "</thead>";
  html += "<tbody>";
  for (const Row& row : rows) html += table_row(row, false);
  return html + "</tbody></table></div>\n";
}

}  // namespace wmlr::report

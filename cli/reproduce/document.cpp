#include "cli/reproduce/document.hpp"

#include <fmt/format.h>

#include <cmath>

#include "present/markup.hpp"

namespace wmlr::reproduce {

void Document::add_text(std::string_view text) {
  markdown_ += fmt::format("{}{}\n", markdown_.empty() ? "" : "\n", text);
}

void Document::add_table(const std::vector<Row>& rows) {
  const std::vector<std::size_t> widths = report::column_widths(rows);
  for (const Row& row : rows) {
    std::string rule = "\n|";
    markdown_ += "\n|";
    for (std::size_t column = 0; column < widths.size(); ++column) {
      markdown_ += fmt::format(" {:{}} |", row.at(column), widths[column]);
      rule += std::string(widths[column] + 2, '-') + "|";
    }
    markdown_ += &row == rows.data() ? rule : "";
  }
  markdown_ += "\n";
}

void Document::add_figure(const std::string& name, const report::Figure& figure) {
  add_text(fmt::format("![{}]({}.svg)", figure.description, name));
  images_[name + ".svg"] = to_svg(figure);
}

std::string error_text(double error) {
  return std::isfinite(error) ? fmt::format("{:.3g}", error) : "diverged";
}

}  // namespace wmlr::reproduce

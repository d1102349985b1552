// Results as one page of Markdown, with the SVG images that it shows.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "present/svg.hpp"

namespace wmlr::reproduce {

class Document {
 public:
  using Row = std::vector<std::string>;

  // A heading or a paragraph.
  void add_text(std::string_view text);

  // The first row is the header. Cells are padded, so that the table also reads in a terminal.
  void add_table(const std::vector<Row>& rows);

  // `name` is that of the image's file, less ".svg".
  void add_figure(const std::string& name, const report::Figure& figure);

  const std::string& markdown() const { return markdown_; }
  const std::map<std::string, std::string>& images() const { return images_; }  // By file name.

 private:
  std::string markdown_;
  std::map<std::string, std::string> images_;
};

// Three digits, or "diverged" if it is not finite.
std::string error_text(double error);

}  // namespace wmlr::reproduce

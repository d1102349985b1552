// The parts of the HTML page that the test of fit also uses.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "present/svg.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::report {

// The start of every page, up to its first section.
std::string page_start(const std::string& title);

// Each is empty if it has nothing to show. The body is markup.
std::string section(std::string_view id, std::string_view heading, const std::string& body);
std::string captioned(const Figure& figure);

// The tables of the page without its plots, as a fragment for a notebook.
std::string summary_html(const Model& model, const OptionStyle& style);

// html_report(), with `more_sections` of markup after the picture of the fit.
std::string page_with(const Model& model, const std::vector<SampledRow>& sample,
                      std::string_view more_sections, const OptionStyle& style = as_flag);

}  // namespace wmlr::report

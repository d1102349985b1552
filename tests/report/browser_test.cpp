// The page as headless Chromium builds and lays it out.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "present/figures.hpp"
#include "report/example_fits.hpp"
#include "wmlr/report.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::report {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

// The lines that inspect.html writes. The page stays in the build folder, to look at.
std::vector<std::string> open_in_browser(const std::string& html) {
  namespace fs = std::filesystem;
  const fs::path folder =
      fs::path(WMLR_PAGES_DIR) / testing::UnitTest::GetInstance()->current_test_info()->name();
  fs::remove_all(folder);
  fs::create_directories(folder / "home");
  fs::copy_file(WMLR_SOURCE_DIR "/tests/report/inspect.html", folder / "inspect.html");
  std::ofstream(folder / "report.html") << html;
  // Chromium's sandbox does not start as root. No host name resolves, so the page is offline.
  // It keeps some files in the home folder whatever its profile, so each test has its own home.
  const std::string command = fmt::format(
      "cd {} && env -u XDG_CONFIG_HOME -u XDG_CACHE_HOME HOME=\"$PWD/home\" "
      "timeout 120 chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile "
      "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
      "--allow-file-access-from-files --dump-dom inspect.html >dom.html 2>chromium.log",
      folder.string());
  EXPECT_EQ(std::system(command.c_str()), 0) << "see " << fs::absolute(folder / "chromium.log");

  std::stringstream dom;
  dom << std::ifstream(folder / "dom.html").rdbuf();
  const std::string opening = "<pre id=\"findings\">";
  std::istringstream bytes(dom.str().substr(dom.str().find(opening) + opening.size()));
  std::vector<std::string> lines(1);
  for (int byte = 0; bytes >> byte;) {
    if (byte == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += static_cast<char>(byte);
    }
  }
  return lines;
}

std::vector<std::string> expect_sound_page(const Fit& fit) {
  const auto lines = open_in_browser(html_report(fit.model, fit.sample));
  for (const std::string& line : lines) EXPECT_THAT(line, Not(StartsWith("fault")));
  EXPECT_THAT(lines, IsSupersetOf({"drawn data", "drawn coefficients", "drawn residuals",
                                   "drawn criteria", "drawn convergence"}));
  return lines;
}

TEST(Browser, TheInspectionNoticesFaults) {
  EXPECT_THAT(open_in_browser(R"(<b onclick="">b</b><svg width="3000"><text y="20">one</text>)"
                              R"(<text y="22">two</text><text x="-50" y="80">out</text></svg>)"),
              IsSupersetOf({"fault foreign element b", "fault foreign attribute onclick",
                            "fault overlap: two", "fault cut off: out",
                            "fault the page scrolls sideways"}));
}

TEST(Browser, NamesAndLevelsStayText) {
  const std::string hostile = R"(</title></text></svg>"'><img src=x onerror=alert(1)>&amp;{})";
  const std::string script = "<script>document.title=1</script><!--";
  std::string wide;
  for (int i = 0; i < 150; ++i) wide += "Wé語";
  Fit fit = example_fit({2, {hostile, wide}, {{script, {"<b>", "<i>", "]]>"}}}});
  Model& model = fit.model;
  model.termination = model.response = model.specification.formula = hostile;
  model.specification.group = model.specification.row_weights = script;
  model.specification.class_formula = script;
  model.warnings = {hostile + script};
  model.rows_dropped = 3;
  model.missing = {{hostile, 3}};
  model.shared_terms = {hostile};
  model.class_terms = {"<u>"};
  for (Component& component : model.components) {
    component.class_coefficients = {1};
    component.uncertainty->class_coefficients = {spread_around(1, 0.1)};
  }
  EXPECT_THAT(expect_sound_page(fit),
              IsSupersetOf(std::vector<std::string>{
                  "text " + hostile, "text 2 components for " + hostile, "text " + wide,
                  "text " + script + "[<i>]", "text " + hostile + script, "text <u>"}));
}

TEST(Browser, OneComponentOverTimestamps) {
  Fit fit = example_fit({1, {"time"}});
  for (SampledRow& row : fit.sample) row.terms[1] += 1.7e9;
  fit.model.diagnostics.term_means[1] = 1.7e9;
  Component& line = fit.model.components[0];
  line.coefficients[0] -= 1.7e9 * line.coefficients[1];
  line.uncertainty->coefficients[0] = spread_around(line.coefficients[0], 1e8);
  EXPECT_THAT(expect_sound_page(fit), Not(Contains("drawn certainty")));
}

TEST(Browser, TwelveComponentsAndTwoHundredTerms) {
  const Fit fit =
      example_fit({12, numbered("x", 160), {{"school", numbered("school ", 40)}}, 2000});
  EXPECT_THAT(expect_sound_page(fit), IsSupersetOf({"text x160", "text Component 12"}));
}

TEST(Browser, SumsAlone) {
  const Model model = example_fit({3, {"age"}, {{"Sex", {"Female", "Male"}}}}).model;
  EXPECT_THAT(expect_sound_page({model, {}}), Contains("drawn certainty"));
}

TEST(Browser, InterceptOnly) { expect_sound_page(example_fit({3, {}})); }

TEST(Browser, SubjectsAndBands) {
  FitOptions options;
  options.k = 1;
  options.k_max = 3;
  options.shape = Shape::kPlain;
  options.starts = 4;
  const Fit result = fit({File{WMLR_SOURCE_DIR "/examples/data/gapminder.csv"}},
                         {.formula = "lifeExp ~ year", .group = "country"}, options);
  const std::vector<Layer> layers = data_figure(result.model, result.sample).panels.at(0).layers;
  EXPECT_EQ(std::ranges::count(layers, Mark::kTrace, &Layer::mark), 142);
  EXPECT_EQ(std::ranges::count(layers, Mark::kArea, &Layer::mark), 3);
  EXPECT_THAT(expect_sound_page(result), IsSupersetOf({"text Assigned", "text Wald"}));
}

TEST(Browser, CountsWithAPointMass) {
  const Simulation data = simulate({.n = 500,
                                    .norm = 2,
                                    .intercept = true,
                                    .family = "poisson",
                                    .offset = true,
                                    .point_mass = 0});
  FitOptions options;
  options.k = 1;
  options.k_max = 2;
  EXPECT_THAT(expect_sound_page(fit({data.table()}, data.truth.specification, options)),
              Contains("text Component 3 (always 0)"));
}

}  // namespace
}  // namespace wmlr::report

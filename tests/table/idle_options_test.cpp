#include "data/table/idle_options.hpp"

#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

TEST(IdleOptions, AreRefusedUnlessSomeFileCanUseThem) {
  using namespace std::string_literals;
  const auto verdict = [](const Names& paths, const CsvFormat& format) {
    std::vector<Source> sources;
    for (const std::string& path : paths) {
      sources.emplace_back(File{path, format});
    }
    return error_of([&] { refuse_idle_options(sources); });
  };
  const std::string text = file("y\n1\n").path;
  const std::string stata = file("<stata_dta>\0"s, "data.dta").path;
  const std::string book = file("PK\3\4\0"s, "data.xlsx").path;
  const std::string stored = scratch("idle.wmlr");
  convert(File{text}, stored, {"y ~ 1"});
  for (const CsvFormat& format : std::vector<CsvFormat>{{.delimiter = ';'},
                                                        {.decimal = ','},
                                                        {.encoding = "latin1"},
                                                        {.quotes = Quotes::kText},
                                                        {.thousands = ' '}}) {
    EXPECT_THAT(verdict({stata, book, stored}, format), HasSubstr("has no effect"));
    EXPECT_EQ(verdict({stata, text, stored}, format), "(accepted)");
  }
  EXPECT_EQ(verdict({stata, book}, {.skip = 1}), "(accepted)");
  EXPECT_THAT(error_of([&] {
                convert(File{stored, {.skip = 1}}, scratch("again.wmlr"), {});
              }),
              HasSubstr("is a converted file, on which --skip has no effect"));
}

}  // namespace
}  // namespace wmlr::tables

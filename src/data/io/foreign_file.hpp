// Files that are not text: their names, the way to use each, and a front end's reader for some.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "data/io/input_file.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

struct ForeignFormat {
  std::string_view name;
  std::string_view extra = {};    // Of the Python package, which reads it; or else,
  std::string_view way_out = {};  // what to do.
};

// What the file claims to be, by its magic number or else its name. Only the format's own library
// can judge that claim. Null if it may be text.
const ForeignFormat* foreign_format(InputFile& input);

[[noreturn]] void refuse_foreign(const InputFile& input, const ForeignFormat& format);

struct ForeignColumn {
  std::string use = "nothing";  // Or "numbers", "labels" or "either".
  // As in RawColumn. They may name a code, which the table no longer holds once it has its label.
  std::vector<std::string> missing = {};
  std::vector<std::string> real = {};
};

struct ForeignRequest {
  std::string path;
  std::string extra;
  std::vector<std::string> named;  // The columns that the model names, the response's first.
  // What is wanted of each column of a header.
  std::function<std::vector<ForeignColumn>(const std::vector<std::string>&)> uses;
  std::string sheet = {};  // Of a workbook. Empty if the user named none.
};

struct ForeignContent {
  std::variant<std::string, Table> cells;  // A sheet has no types, so it comes as CSV.
  std::shared_ptr<const void> owner = {};  // Of a table's numbers.
  std::vector<Message> warnings = {};      // They may quote a cell.
};

// Null, unless a front end has set it as it starts. It is called on the thread that reads a source.
using ForeignReader = ForeignContent (*)(const ForeignRequest&);
ForeignReader& foreign_reader();

}  // namespace wmlr

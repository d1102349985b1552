// Files that are not text: their names, the way to use each, and a front end's reader for some.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "io/input_file.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

struct ForeignFormat {
  std::string_view name;
  std::string_view extra = {};    // Of the Python package, which reads it; or else,
  std::string_view way_out = {};  // what to do.
};

// By the file's first bytes. Null if it may be text.
const ForeignFormat* foreign_format(InputFile& input);

[[noreturn]] void refuse_foreign(const InputFile& input, const ForeignFormat& format);

struct ForeignRequest {
  std::string path;
  std::string extra;
  std::vector<std::string> named;  // The columns that the model names.
  // For each column of a header: "numbers", "labels", "either" or "nothing".
  std::function<std::vector<std::string>(const std::vector<std::string>&)> uses;
  std::string sheet = {};  // Of a workbook. Empty if the user named none.
};

struct ForeignContent {
  std::variant<std::string, Table> cells;  // A sheet has no types, so it comes as CSV.
  std::shared_ptr<const void> owner = {};  // Of a table's numbers.
};

// Null, unless a front end has set it as it starts. It is called on the thread that reads a source.
using ForeignReader = ForeignContent (*)(const ForeignRequest&);
ForeignReader& foreign_reader();

}  // namespace wmlr

#include "data/io/foreign_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSaveAsCsv = "save the table as CSV";
constexpr std::string_view kExtract = "extract the CSV file from it";
constexpr std::string_view kFromR = "in R, save the table with write.csv";

constexpr ForeignFormat kWorkbook{"a workbook", "excel"};
constexpr ForeignFormat kStata{"a Stata file", "stata"};
constexpr ForeignFormat kSpss{"an SPSS file", "spss"};
constexpr ForeignFormat kSas{"a SAS file", {}, kSaveAsCsv};
constexpr ForeignFormat kRData{"a file of R's", {}, kFromR};

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  ForeignFormat format;
  std::string_view suffix = {};  // Of the file's name, where the bytes say too little.
};

constexpr std::string_view kZip = "PK\3\4";

constexpr std::array kSignatures = {
    Signature{0, kZip, kWorkbook, ".xlsx"},
    Signature{0, kZip, kWorkbook, ".xlsm"},
    Signature{0, kZip, {"a binary workbook", {}, "save it as .xlsx or CSV"}, ".xlsb"},
    Signature{0, kZip, kWorkbook, ".ods"},
    Signature{30, "[Content_Types].xml", kWorkbook},
    Signature{30, "docProps/", kWorkbook},
    Signature{0, "\xD0\xCF\x11\xE0", kWorkbook},
    Signature{0, "PAR1", {"a Parquet file", "parquet"}},
    Signature{0, "<stata_dta>", kStata},
    Signature{0, "$FL", kSpss},
    Signature{12, "\xC2\xEA\x81\x60\xB3\x14\x11\xCF", kSas},
    Signature{0, "HEADER RECORD*******LIB", kSas},
    Signature{0, "X\n\0\0"sv, kRData},
    Signature{4, "\nX\n\0\0"sv, kRData},
    Signature{0, "ARROW1\0"sv, {"an Arrow or Feather file", {}, "save it as CSV or Parquet"}},
    Signature{0, "SQLite format 3\0"sv, {"an SQLite database", {}, kSaveAsCsv}},
    Signature{0, "\x89HDF", {"an HDF5 file", {}, kSaveAsCsv}},
    Signature{0, "\x93NUMPY", {"a NumPy array", {}, "save it as CSV, with a header"}},
    Signature{0, kZip, {"a zip archive", {}, "extract the CSV file, or pipe it in by `unzip -p`"}},
    Signature{0, "7z\xBC\xAF", {"a 7-Zip archive", {}, kExtract}},
    Signature{257, "ustar\0"sv, {"a tar archive", {}, kExtract}},
    Signature{257, "ustar  \0"sv, {"a tar archive", {}, kExtract}},
    Signature{0, "\x28\xB5\x2F\xFD", {"a zstd file", {}, "pipe it in by `zstdcat`"}},
    Signature{0, "", kStata, ".dta"},  // Before Stata 13, its files had no magic number.
};

}  // namespace

const ForeignFormat* foreign_format(InputFile& input) {
  const std::string_view start = input.head(512);
  // Each format that a library reads has a NUL byte in its header, which no text has.
  const bool may_be_text = start.find('\0') == std::string_view::npos;
  const std::string name = lower_case(input.name());
  const auto* found = std::ranges::find_if(kSignatures, [&](const Signature& signature) {
    return start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes) &&
           name.ends_with(signature.suffix) && (signature.format.extra.empty() || !may_be_text);
  });
  return found == kSignatures.end() ? nullptr : &found->format;
}

void refuse_foreign(const InputFile& input, const ForeignFormat& format) {
  if (format.extra.empty()) {
    throw InputError(fmt::format("{} is {}, which wmlr does not read; {}", input.name(),
                                 format.name, format.way_out));
  }
  if (foreign_reader() != nullptr) {
    throw InputError(fmt::format("{} is {}, which is read only by its path, and uncompressed",
                                 input.name(), format.name));
  }
  throw InputError(
      fmt::format("{} is {}, which this build of wmlr does not read; save it as CSV, or use the "
                  "command of the Python package, installed with its extra [{}]",
                  input.name(), format.name, format.extra));
}

ForeignReader& foreign_reader() {
  static ForeignReader reader = nullptr;
  return reader;
}

}  // namespace wmlr

#include "data/table/idle_options.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "data/io/binary_file.hpp"
#include "data/io/foreign_file.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Nothing for text, for a file that is refused anyway, and for a pipe, which can be read only once.
std::optional<ForeignFormat> format_other_than_text(const File& file) {
  std::error_code unreadable;
  if (file.path == "-" || !std::filesystem::is_regular_file(file.path, unreadable)) {
    return std::nullopt;
  }
  InputFile input(file.path);
  if (const ForeignFormat* format = foreign_format(input)) {
    return format->extra.empty() ? std::nullopt : std::optional(*format);
  }
  return is_binary_file(input) ? std::optional(ForeignFormat{"a converted file"}) : std::nullopt;
}

struct TextOption {
  std::string_view flag;
  bool (*is_set)(const CsvFormat&);
};

constexpr std::array kTextOptions = {
    TextOption{"--skip", [](const CsvFormat& format) { return format.skip.has_value(); }},
    TextOption{"--delimiter", [](const CsvFormat& format) { return format.delimiter.has_value(); }},
    TextOption{"--decimal", [](const CsvFormat& format) { return format.decimal.has_value(); }},
    TextOption{"--thousands", [](const CsvFormat& format) { return format.thousands.has_value(); }},
    TextOption{"--quotes", [](const CsvFormat& format) { return format.quotes.has_value(); }},
    TextOption{"--encoding", [](const CsvFormat& format) { return !format.encoding.empty(); }}};

}  // namespace

void refuse_idle_options(std::span<const Source> sources) {
  for (const TextOption& option : kTextOptions) {
    std::string fault;
    for (const Source& source : sources) {
      const auto* file = std::get_if<File>(&source);
      if (file == nullptr || !option.is_set(file->format)) {
        continue;
      }
      const std::optional<ForeignFormat> format = format_other_than_text(*file);
      if (!format || (format->extra == "excel" && option.flag == "--skip")) {
        fault.clear();
        break;
      }
      fault = fmt::format("{} is {}, on which {} has no effect; leave it out", file->path,
                          format->name, fmt::format("[[{}]]", option.flag));
    }
    if (!fault.empty()) {
      throw InputError(fault);
    }
  }
}

bool is_coded_file(const Source& source) {
  const auto* file = std::get_if<File>(&source);
  const auto format = file != nullptr ? format_other_than_text(*file) : std::nullopt;
  return format && (format->extra == "stata" || format->extra == "spss");
}

}  // namespace wmlr

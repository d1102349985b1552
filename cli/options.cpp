#include "cli/options.hpp"

#include <fmt/core.h>

#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

using Texts = std::vector<std::string>;

template <typename Value>
void set_parsed(const Set<Value>& set, const Texts& values) {
  Value value{};
  assign(value, values.back());
  set(value);
}

void set_parsed(const Set<bool>& set, const Texts& /*values*/) { set(true); }
void set_parsed(const Set<Texts>& set, const Texts& values) { set(values); }
void set_parsed(const Set<Model>& set, const Texts& values) { set(load_model(values.back())); }

void set_parsed(const Set<char>& set, const Texts& values) {
  const std::string text = values.back() == "tab" || values.back() == "\\t" ? "\t" : values.back();
  if (text.size() != 1) {
    throw InputError(fmt::format("'{}' is not one ASCII character", text));
  }
  set(text[0]);
}

void set_parsed(const Set<ComponentRange>& set, const Texts& values) {
  const std::string& text = values.back();
  const std::size_t dots = text.find("..");
  ComponentRange range{whole_number(text.substr(0, dots))};
  if (dots != std::string::npos) {
    range.last = whole_number(text.substr(dots + 2));
  }
  set(range);
}

}  // namespace

void set_from_text(const Option& option, const Texts& values) {
  std::visit([&](const auto& set) { set_parsed(set, values); }, option.set);
}

void declare_option(Flags& flags, const Option& option) {
  if (!option.section.empty()) {
    flags.section(std::string(option.section));
  }
  if (const auto* set = std::get_if<Set<bool>>(&option.set)) {
    flags.toggle(option.flag, option.help, *set);
  } else if (const auto* set_all = std::get_if<Set<Texts>>(&option.set)) {
    flags.repeatable(option.flag, option.placeholder, option.help, *set_all);
  } else {
    flags.option(option.flag, option.placeholder, option.help,
                 [option](const std::string& text) { set_from_text(option, {text}); });
  }
}

void declare_csv_format(Flags& flags, CsvFormat& format) {
  for (const Option& option : options_of(format)) {
    declare_option(flags, option);
  }
}

}  // namespace wmlr::cli

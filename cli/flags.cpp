#include "cli/flags.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <sstream>
#include <utility>

#include "base/atomic_file.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

constexpr std::size_t kHelpColumn = 30;

// "wmlr fit", as far as it was understood.
std::string command_so_far(const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  return chosen.empty() ? "wmlr" : "wmlr " + chosen[0]->get_name();
}

void assign(Model& target, const std::string& path) { target = load_model(path); }

void assign(char& target, const std::string& given) {
  const std::string text = given == "tab" || given == "\\t" ? "\t" : given;
  if (text.size() != 1) {
    throw InputError(fmt::format("'{}' is not one ASCII character", text));
  }
  target = text[0];
}

void assign(ComponentRange& target, const std::string& text) {
  const std::size_t dots = text.find("..");
  target.first = whole_number(text.substr(0, dots));
  if (dots != std::string::npos) {
    target.last = whole_number(text.substr(dots + 2));
  }
}

}  // namespace

std::uint64_t whole_number(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw InputError(fmt::format("'{}' is not a whole number from 0 to 2^64 - 1", text));
  }
  return value;
}

void assign(double& target, const std::string& text) {
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), target);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(target)) {
    throw InputError(fmt::format("'{}' is not a finite number", text));
  }
}

void assign(std::vector<double>& target, const std::string& text) {
  target.clear();
  for (const std::string& part : CLI::detail::split(text, ',')) {
    assign(target.emplace_back(), CLI::detail::trim_copy(part));
  }
}

std::string Flags::name() const { return app_->get_name(); }

std::vector<std::string> Flags::flag_names() const {
  std::vector<std::string> names;
  for (const CLI::Option* flag : app_->get_options()) {
    for (const std::string& long_name : flag->get_lnames()) {
      names.push_back("--" + long_name);
    }
  }
  return names;
}

std::vector<Flags> Flags::subcommands() const {
  std::vector<Flags> all;
  for (CLI::App* each : app_->get_subcommands({})) {
    all.emplace_back(*each);
  }
  return all;
}

Flags Flags::subcommand(const std::string& name, const std::string& description) {
  return Flags(*app_->add_subcommand(name, description));
}

void Flags::section(const std::string& heading) { app_->option_defaults()->group(heading); }

namespace {

// Whether the message itself says which option is at fault.
bool names_option(const Message& message, const std::string& flag) {
  bool named = false;
  to_string(message, [&](const NamedOption& option) {
    named = named || as_flag({option.name}) == flag;
    return std::string();
  });
  return named;
}

void naming_flag(const std::string& flag, const std::function<void()>& set) {
  try {
    set();
  } catch (const InputError& error) {
    if (names_option(error.message(), flag)) {
      throw;
    }
    throw InputError(fmt::format("{}: {}", flag, error.what()));
  }
}

const std::string& required(const std::string& value) {
  if (value.empty()) {
    throw InputError("the value is empty");
  }
  return value;
}

}  // namespace

void Flags::option(const std::string& name, const std::string& placeholder, const std::string& help,
                   const Setter& setter) {
  const auto set = [=](const CLI::results_t& values) {
    naming_flag(name.substr(0, name.find(',')), [&] { setter(required(values.back())); });
    return true;
  };
  app_->add_option(name, CLI::callback_t(set), help)->type_name(placeholder);
}

void Flags::tuples(const std::string& name, const std::string& placeholder, const std::string& help,
                   std::size_t count,
                   const std::function<void(std::span<const std::string>)>& setter) {
  const auto set_each = [=](const std::vector<std::string>& values) {
    try {
      for (std::size_t first = 0; first + count <= values.size(); first += count) {
        setter(std::span(values).subspan(first, count));
      }
    } catch (const InputError& error) {
      throw InputError(name + ": " + error.marked());
    }
  };
  app_->add_option_function<std::vector<std::string>>(name, set_each, help)
      ->type_name(placeholder)
      ->type_size(static_cast<int>(count))
      ->allow_extra_args(false);
}

void Flags::repeatable(const std::string& name, const std::string& placeholder,
                       const std::string& help,
                       const std::function<void(const std::vector<std::string>&)>& setter) {
  // A flag takes one value each time, or it would swallow the files that follow it.
  app_->add_option_function(name, setter, help)
      ->type_name(placeholder)
      ->allow_extra_args(name[0] != '-');
}

void Flags::file(const std::string& name, const std::string& help, std::string& path) {
  option(name, "FILE", help, into(path));
  require(name);
}

void Flags::files(const std::string& name, const std::string& help,
                  std::vector<std::string>& paths) {
  repeatable(name, "FILE", help, [&paths](const auto& given) { paths = given; });
  require(name);
}

void Flags::toggle(const std::string& name, const std::string& help, bool& target) {
  app_->add_flag(name, target, help);
}

void Flags::toggle(const std::string& name, const std::string& help,
                   const std::function<void(const bool&)>& setter) {
  app_->add_flag_callback(
      name, [setter] { setter(true); }, help);
}

void Flags::toggles(const std::string& name, const std::string& help,
                    const std::function<void(const std::vector<bool>&)>& setter) {
  const auto set = [setter](const CLI::results_t& values) {
    std::vector<bool> switches;
    for (const std::string& value : values) {
      bool on = false;
      if (!CLI::detail::lexical_cast(value, on)) {
        return false;
      }
      switches.push_back(on);
    }
    setter(switches);
    return true;
  };
  app_->add_option(name, CLI::callback_t(set), help)->expected(0)->take_all();
}

void Flags::require(const std::string& name) { app_->get_option(name)->required(); }

void Flags::needs(const std::string& name, const std::string& other) {
  app_->get_option(name)->needs(other);
}

bool Flags::given(const std::string& name) const { return app_->count(name) > 0; }

void Flags::action(std::function<void()> run) { app_->callback(std::move(run)); }

void declare_option(Flags& flags, const Option& option) {
  if (!option.section.empty()) {
    flags.section(std::string(option.section));
  }
  const auto* set = std::get_if<Set<bool>>(&option.set);
  if (set != nullptr && option.set_each) {
    flags.toggles(option.flag, option.help, [option](const std::vector<bool>& switches) {
      const auto set_one = [&](std::size_t index, const Option& own) {
        std::get<Set<bool>>(own.set)(switches[index]);
      };
      switches.size() == 1 ? set_one(0, option) : option.set_each(switches.size(), set_one);
    });
  } else if (set != nullptr) {
    flags.toggle(option.flag, option.help, *set);
  } else if (const auto* set_all = std::get_if<Set<std::vector<std::string>>>(&option.set)) {
    flags.repeatable(option.flag, option.placeholder, option.help, *set_all);
  } else if (option.set_each) {
    flags.repeatable(option.flag, option.placeholder, option.help, [option](const auto& values) {
      naming_flag(option.flag, [&] {
        if (values.size() == 1) {
          return set_from_text(option, {required(values[0])});
        }
        option.set_each(values.size(), [&](std::size_t index, const Option& own) {
          if (!values[index].empty()) {
            set_from_text(own, {values[index]});
          }
        });
      });
    });
  } else {
    flags.option(option.flag, option.placeholder, option.help,
                 [option](const std::string& text) { set_from_text(option, {text}); });
  }
}

void set_from_text(const Option& option, const std::vector<std::string>& values) {
  const auto parse_and_set = [&]<typename Value>(const Set<Value>& set) {
    if constexpr (std::same_as<Value, bool>) {
      set(true);
    } else if constexpr (std::same_as<Value, std::vector<std::string>>) {
      set(values);
    } else {
      Value value{};
      assign(value, values.back());
      set(value);
    }
  };
  std::visit(parse_and_set, option.set);
}

void parse_and_run(int argc, const char* const* argv, const std::function<void(Flags&)>& declare) {
  CLI::App app("Mixtures of regressions, on one table or across sites.", "wmlr");
  app.set_version_flag("--version", "wmlr " WMLR_VERSION);
  app.get_formatter()->column_width(kHelpColumn);
  app.require_subcommand(0, 1);
  Flags program(app);
  declare(program);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) {
      throw CLI::RequiredError::Subcommand(1);
    }
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    write_file("-", text.str());
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see '{} --help'", error.what(), command_so_far(app)));
  }
}

}  // namespace wmlr::cli

// What the subcommands need of CLI11, which is slow to compile and so stays in one source file.
// Values are converted here, because CLI11 reads -1 as 2^64 − 1 and 010 as 8.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/options/options.hpp"

namespace CLI {
class App;
}

namespace wmlr::cli {

// Takes a flag's value. The flag's name is put before the message of any InputError.
using Setter = std::function<void(const std::string&)>;

std::uint64_t whole_number(std::string_view text);

inline void assign(std::string& target, const std::string& text) { target = text; }
void assign(double& target, const std::string& text);
void assign(std::unsigned_integral auto& target, const std::string& text) {
  target = whole_number(text);
}
void assign(std::vector<double>& target, const std::string& text);  // Separated by commas.

template <typename Value>
void assign(std::optional<Value>& target, const std::string& text) {
  assign(target.emplace(), text);
}

template <typename Value>
Setter into(Value& target) {
  return [&target](const std::string& text) { assign(target, text); };
}

// The flags of the program or of one subcommand. Targets must live as long as the action.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(&app) {}

  Flags subcommand(const std::string& name, const std::string& description);

  std::string name() const;
  std::vector<std::string> flag_names() const;  // The long ones, with their dashes.
  std::vector<Flags> subcommands() const;

  // The heading in --help of the flags that follow.
  void section(const std::string& heading);

  // Arguments by position that must be given: the path of one file, or of several.
  void file(const std::string& name, const std::string& help, std::string& path);
  void files(const std::string& name, const std::string& help, std::vector<std::string>& paths);

  // A name without a dash is an argument by position.
  void option(const std::string& name, const std::string& placeholder, const std::string& help,
              const Setter& setter);
  void repeatable(const std::string& name, const std::string& placeholder, const std::string& help,
                  const std::function<void(const std::vector<std::string>&)>& setter);
  // A flag that takes `count` values each time. The setter is called for each time.
  void tuples(const std::string& name, const std::string& placeholder, const std::string& help,
              std::size_t count, const std::function<void(std::span<const std::string>)>& setter);
  void toggle(const std::string& name, const std::string& help, bool& target);
  // It may be repeated, as --name=yes --name=no.
  void toggles(const std::string& name, const std::string& help,
               const std::function<void(const std::vector<bool>&)>& setter);
  void toggle(const std::string& name, const std::string& help,
              const std::function<void(const bool&)>& setter);

  void require(const std::string& name);
  void needs(const std::string& name, const std::string& other);
  bool given(const std::string& name) const;

  // What runs once the flags are set.
  void action(std::function<void()> run);

 private:
  CLI::App* app_;
};

// An entry of one of the library's tables of options, as a flag.
void declare_option(Flags& flags, const Option& option);

// The whole table of a struct such as CsvFormat.
void declare_options(Flags& flags, auto& target) {
  for (const Option& option : options_of(target)) {
    declare_option(flags, option);
  }
}

// Sets the option from the values that its flag was given. Only a list takes more than the last.
void set_from_text(const Option& option, const std::vector<std::string>& values);

// Prints the help or the version if asked, or else runs a subcommand. Bad usage is an InputError.
void parse_and_run(int argc, const char* const* argv, const std::function<void(Flags&)>& declare);

}  // namespace wmlr::cli

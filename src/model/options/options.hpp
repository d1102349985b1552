// The options that users give, declared once. A front end loops over a table, turns what its user
// gave into the type that an option's setter takes, and calls it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "wmlr/fit.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/questions.hpp"

namespace wmlr {

// One number of components, or a range of them.
struct ComponentRange {
  std::size_t first = 0;
  std::optional<std::size_t> last = {};
};

template <typename Value>
using Set = std::function<void(const Value&)>;

struct Option {
  std::string flag;         // "--max-iterations". A message marks it as [[--max-iterations]].
  std::string placeholder;  // For the value, in help.
  std::string help;         // It ends with any default, in brackets.
  std::variant<Set<bool>, Set<std::uint64_t>, Set<double>, Set<char>, Set<std::string>,
               Set<std::vector<std::string>>, Set<ComponentRange>, Set<Model>>
      set;
  std::function<void()> check = {};            // Throws InputError if the value is out of range.
  std::vector<std::string_view> choices = {};  // Of an option that takes one of a few names.
  std::string_view section = {};               // Its heading in help.

  // Of an option that describes a response. `set` then serves them all, and this takes a list of
  // `count` values: it calls back with each response's index and own option.
  using SetOne = std::function<void(std::size_t index, const Option& own)>;
  std::function<void(std::size_t count, const SetOne&)> set_each = {};

  // Its name as an argument of a function: "max_iterations".
  std::string keyword() const;
};

struct FitSettings {
  Specification specification;
  FitOptions options;
};

// Each table refers to its argument, and takes the defaults from it.
std::vector<Option> options_of(FitSettings& settings);
std::vector<Option> options_of(CsvFormat& format);
std::vector<Option> options_of(PredictOptions& options);
std::vector<Option> options_of(CurveOptions& options);

// Throws InputError unless `met`: "--level is 95, but must be between 0 and 1".
void require_option(bool met, std::string_view flag, double value, std::string_view rule);

}  // namespace wmlr

// What must hold of every fit, on random models and untidy data. `make property` runs many draws.
#include <fmt/format.h>
#include <fmt/os.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <type_traits>

#include "model/options/options.hpp"
#include "property/draw.hpp"
#include "wmlr/error.hpp"

namespace wmlr::trial {
namespace {

namespace fs = std::filesystem;

template <typename Value>
void set_option(const Set<Value>& set, const std::string& text) {
  if constexpr (std::is_same_v<Value, bool>) {
    set(true);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    set(text);
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    set({text});
  } else if constexpr (std::is_same_v<Value, ComponentRange>) {
    set({std::stoul(text), std::stoul(text.substr(text.rfind('.') + 1))});
  } else if constexpr (std::is_arithmetic_v<Value>) {
    set(static_cast<Value>(std::stod(text)));
  } else {
    FAIL() << "A draw cannot give an option of this type.";
  }
}

FitSettings settings_of(const Draw& draw) {
  FitSettings settings;
  const std::vector<Option> options = options_of(settings);
  for (const auto& flag : draw.flags) {
    const auto option = std::ranges::find(options, flag.first, &Option::flag);
    RC_ASSERT(option != options.end());
    std::visit([&flag](const auto& set) { set_option(set, flag.second); }, option->set);
  }
  for (const auto& [formula, family] : draw.other_responses) {
    settings.specification.other_responses.push_back({.formula = formula, .family = family});
  }
  settings.options.threads = 1;
  return settings;
}

// Writes each site's file, and beside them the command that makes the same fit.
std::vector<Source> write_sites(const Draw& draw, const fs::path& folder) {
  fs::create_directories(folder);
  std::vector<Source> sites;
  auto command = fmt::output_file((folder / "command").string());
  command.print("# {} rows; {}\nwmlr fit", draw.data.rows(), fmt::join(draw.ingredients, ", "));
  for (std::size_t site = 0; site < draw.sites; ++site) {
    const std::string path = folder / fmt::format("site-{}.csv", site + 1);
    auto file = fmt::output_file(path);
    std::vector<std::string> cells;
    for (const auto& column : draw.data.columns) {
      cells.push_back(column.first);
    }
    file.print("{}\n", fmt::join(cells, ","));
    for (std::size_t row = 0; row < draw.data.rows(); ++row) {
      if (row / draw.group_size % draw.sites == site) {
        std::ranges::transform(draw.data.columns, cells.begin(), [row](const auto& column) {
          return fmt::to_string(column.second[row]);
        });
        file.print("{}\n", fmt::join(cells, ","));
      }
    }
    sites.emplace_back(File{path, {.real = {"y=9", "y=99"}}});  // So that drawn codes are fitted.
    command.print(" {}", path);
  }
  for (const auto& [flag, value] : draw.flags) {
    command.print(" {}{}", flag, value.empty() ? "" : " '" + value + "'");
  }
  for (const auto& [formula, family] : draw.other_responses) {
    command.print(" --formula '{}' --family {}", formula, family);
  }
  command.print(" --real y=9 --real y=99\n");
  return sites;
}

void check_fit(const Model& model) {
  RC_LOG() << "k = " << model.criteria.k << " ended because " << model.termination << '\n';
  RC_ASSERT(model.converged);
  const double chosen = model.criteria.log_likelihood;
  RC_ASSERT(std::isfinite(chosen));
  for (const Criteria& other : model.selection) {
    // A degenerate fit's likelihood may have no bound, so it is no measure for the others.
    if (other.k < model.criteria.k && !other.degenerate) {
      RC_ASSERT(chosen >= other.log_likelihood - 1e-9 * std::abs(chosen));
    }
  }
  RC_ASSERT(model_from_json(to_json(model)).components.size() == model.components.size());
}

// A draw that fails, or that ends the program, leaves its files in the folder that is printed.
TEST(EveryDraw, EndsInAConvergedFitThatNoSmallerKBeatsOrInANamedError) {
  setenv("RC_PARAMS", "seed=1 max_success=20", /*overwrite=*/0);  // NOLINT(concurrency-mt-unsafe)
  const fs::path root = fs::temp_directory_path() / fmt::format("wmlr-draws-{}", getpid());
  fmt::print(stderr, "The draws are written to {}\n", root.string());
  std::size_t draws = 0;
  std::size_t refused = 0;
  ASSERT_TRUE(rc::check([&] {
    const Draw draw = draw_a_fit();
    const fs::path folder = root / std::to_string(++draws);
    const std::vector<Source> sites = write_sites(draw, folder);
    RC_LOG() << "To repeat it, run " << folder / "command" << '\n';
    const FitSettings settings = settings_of(draw);
    std::optional<Model> model;
    try {
      model = fit(sites, settings.specification, settings.options).model;
    } catch (const InputError& error) {
      RC_LOG() << error.what() << '\n';
    } catch (const FitError& error) {
      RC_TAG(error.what());
    }
    if (model) {
      check_fit(*model);
    } else {
      ++refused;
    }
    RC_TAG(model ? "fitted" : "refused");
    fs::remove_all(folder);
  }));
  fs::remove(root);
  EXPECT_LE(refused, 2 + draws / 5) << "A draw that is refused tests little.";
}

}  // namespace
}  // namespace wmlr::trial

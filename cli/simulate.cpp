// wmlr simulate
#include "wmlr/simulate.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/atomic_file.hpp"
#include "base/require.hpp"
#include "cli/commands.hpp"
#include "cli/csv_output.hpp"
#include "model/families/family.hpp"
#include "model/file/names.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

constexpr std::size_t kMaxSiteFiles = 250;
static_assert(kMaxSiteFiles < kMaxOpenOutputs);

constexpr EnumNames<PredictorLaw, 2> kPredictorLawNames{"the law", {"normal", "log-normal"}};
constexpr EnumNames<NoiseLaw, 3> kNoiseLawNames{"the law", {"normal", "heavy-tailed", "outliers"}};

struct SimulateArguments {
  SimulateOptions options;
  std::string output_path = "-";
  std::string truth_path;
  std::size_t sites = 1;
  bool classes = false;
};

// part.csv becomes part01.csv to part12.csv, which a shell lists in their order.
std::vector<std::string> site_paths(const std::string& path, std::size_t sites) {
  require_range("[[--sites]]", sites, 1, kMaxSiteFiles);
  if (sites == 1) {
    return {path};
  }
  if (path == "-") {
    throw InputError("--sites needs -o with a file name, to which it adds each site's number");
  }
  const std::string extension = std::filesystem::path(path).extension();
  std::vector<std::string> paths;
  for (std::size_t site = 1; site <= sites; ++site) {
    paths.push_back(fmt::format("{}{:0{}}{}", path.substr(0, path.size() - extension.size()), site,
                                std::to_string(sites).size(), extension));
  }
  return paths;
}

void run_simulate(const SimulateArguments& arguments) {
  const std::vector<std::string> paths = site_paths(arguments.output_path, arguments.sites);
  std::vector<std::string> outputs = paths;
  outputs.push_back(arguments.truth_path);
  check_outputs(outputs);

  Simulation data = simulate(arguments.options);
  std::vector<Source> sites = data.sites(arguments.sites);
  data.truth.sites = sites.size();
  OutputFiles files;
  if (!arguments.truth_path.empty()) {
    files.add(arguments.truth_path).write(to_json(data.truth));
  }
  auto next_class = data.classes.begin();
  for (std::size_t site = 0; site < sites.size(); ++site) {
    auto& table = std::get<Table>(sites[site]);
    if (arguments.classes) {
      const auto first = next_class;
      next_class += static_cast<std::ptrdiff_t>(table.rows);
      table.columns.push_back(
          {"class", numbered_from_one({first, next_class}, data.truth.components.size())});
    }
    write_csv(table, files.add(paths[site]));
  }
  files.commit();
}

void declare_truth(Flags& flags, SimulateOptions& options) {
  flags.section("Truth");
  flags.option("-n", "N", "Rows [1000]", into(options.n));
  flags.option("-d", "D", "Predictors [2]", into(options.d));
  flags.option("-k", "K", "Components [2]", into(options.k));
  flags.option("--weights", "W,W...", "Of the components [equal]", into(options.weights));
  flags.option("--norm", "B", "Of each component's coefficients [5; for counts, 1]",
               into(options.norm));
  flags.option("--sigma", "S[,S...]", "One noise level, or one each [1]", into(options.sigmas));
  flags.toggle("--symmetric", "Two components with opposite coefficients", options.symmetric);
  flags.toggle("--intercept", "Give each component an intercept", options.intercept);
  flags.option("--x", "LAW", "normal or log-normal [normal]",
               [&](const std::string& name) { options.x = kPredictorLawNames.parse(name); });
  flags.option("--class-shift", "C", "How far each class's x is moved from 0 [0]",
               into(options.class_shift));
  flags.option("--noise", "LAW", "normal, heavy-tailed or outliers [normal]",
               [&](const std::string& name) { options.noise = kNoiseLawNames.parse(name); });
  flags.option("--outlier-share", "P", "Of the rows, under --noise outliers [0.05]",
               into(options.outlier_share));
  flags.needs("--outlier-share", "--noise");
  flags.option("--group-size", "N", "Rows that share a class; adds the column group [1]",
               into(options.group_size));
  flags.option("--seed", "N", "Of the truth and the rows [1]", into(options.seed));
}

void declare_family(Flags& flags, SimulateOptions& options) {
  flags.section("Family");
  flags.option("--family", "NAME", "As in fit, but not skewed, flat or ordinal [normal]",
               into(options.family));
  flags.option("--df", "DF", "Degrees of freedom of t [4]", into(options.df));
  flags.option("--theta", "T", "Of the negative binomial or beta-binomial [2]",
               into(options.theta));
  flags.option("--trials", "N", "Of the binomial; more than one adds the column trials [1]",
               into(options.trials));
  flags.toggle("--offset", "Add the column offset to the linear predictor", options.offset);
  flags.option("--point-mass", "V", "One more class, whose response is exactly V",
               into(options.point_mass));
  flags.option("--point-mass-weight", "P", "Its share [0.2]", into(options.point_mass_weight));
  flags.needs("--point-mass-weight", "--point-mass");
  flags.option("--random", "S[,S...]",
               "Standard deviations of each group's intercept, and slopes of x1, x2 and x3",
               into(options.random));
}

// A flag that the family would ignore is refused.
void suit_family(const Flags& flags, SimulateOptions& options) {
  const Family& family = family_named(options.family);
  for (const auto& [flag, applies] :
       {std::pair("--sigma", family.traits.has_sigma), std::pair("--df", &family == &t_family()),
        std::pair("--theta", family.is_discrete() && !family.traits.shapes.empty())}) {
    if (flags.given(flag) && !applies) {
      throw InputError(fmt::format("{} has no meaning in the {} family", flag, options.family));
    }
  }
  if (family.traits.link != Link::kIdentity && !flags.given("--norm")) {
    options.norm = 1;
  }
}

}  // namespace

void declare_simulate(Flags& program) {
  Flags flags = program.subcommand("simulate", "Write data with a known truth, as CSV");
  const auto arguments = std::make_shared<SimulateArguments>();
  declare_truth(flags, arguments->options);
  declare_family(flags, arguments->options);
  flags.section("Output");
  flags.option("-o,--output", "FILE", "Write here [standard output]", into(arguments->output_path));
  flags.option("--sites", "N", "Split the rows: -o part.csv gives part1.csv, part2.csv... [1]",
               into(arguments->sites));
  flags.option("--truth", "FILE", "Save the truth as a model", into(arguments->truth_path));
  flags.toggle("--classes", "Add the column class, with each row's component", arguments->classes);
  flags.action([flags, arguments] {
    suit_family(flags, arguments->options);
    arguments->options.validate();
    run_simulate(*arguments);
  });
}

}  // namespace wmlr::cli

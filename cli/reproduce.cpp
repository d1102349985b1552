// wmlr reproduce
#include "cli/reproduce/reproduce.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "base/atomic_file.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "model/file/names.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

constexpr EnumNames<reproduce::Part, 5> kPartNames{
    "the part", {"centralised", "federated", "claims", "general", "agents"}};

struct ReproduceArguments {
  reproduce::Plan plan;
  bool full = false;
  std::string folder = "reproduction";
  bool quiet = false;
};

void run_reproduce(const ReproduceArguments& arguments) {
  const std::filesystem::path folder = arguments.folder;
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) {
    throw InputError(
        fmt::format("cannot make the folder '{}': {}", arguments.folder, failure.message()));
  }
  const std::string page = folder / "results.md";
  check_outputs({page, "-"});

  const reproduce::Document document =
      run_plan(arguments.plan, ProgressLine(arguments.quiet).observer());
  OutputFiles files;
  files.add(page).write(document.markdown());
  for (const auto& [name, image] : document.images()) {
    files.add(folder / name).write(image);
  }
  files.commit();
  write_file("-", document.markdown());
}

}  // namespace

void declare_reproduce(Flags& program) {
  Flags flags = program.subcommand("reproduce", "Run the paper's experiments and test its claims");
  const auto arguments = std::make_shared<ReproduceArguments>();
  reproduce::Plan& plan = arguments->plan;
  flags.section("Size");
  flags.option("--only", "PART", "centralised, federated, claims, general or agents [all]",
               [&plan](const std::string& name) { plan.only = kPartNames.parse(name); });
  flags.toggle("--full", "The paper's size: 50 data sets, and sweeps on all the rows",
               arguments->full);
  flags.option("--data-sets", "N", "Per setting [3; 50 under --full]", into(plan.effort.data_sets));
  flags.option("-n", "N", "Rows, of which each site has 10 [100000]", into(plan.n));
  flags.option("-d", "D", "Predictors [128]", into(plan.d));
  flags.option("--rounds", "N", "Per run [200]", into(plan.effort.rounds));
  flags.option("--seed", "N", "Of the data and the starts [1]", into(plan.effort.seed));
  flags.option("--threads", "N", "0 uses every core [0]", into(plan.effort.threads));
  flags.section("Output");
  flags.option("-o,--output", "FOLDER", "For results.md and its plots [reproduction]",
               into(arguments->folder));
  flags.toggle("-q,--quiet", "Show no progress", arguments->quiet);
  flags.action([flags, arguments] {
    if (arguments->full) {
      reproduce::Effort& effort = arguments->plan.effort;
      effort.data_sets = flags.given("--data-sets") ? effort.data_sets : reproduce::kPaperDataSets;
      effort.small_sweeps = false;
    }
    arguments->plan.validate();
    run_reproduce(*arguments);
  });
}

}  // namespace wmlr::cli

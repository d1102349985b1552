// wmlr fit
#include "wmlr/fit.hpp"

#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/fit_arguments.hpp"
#include "cli/terminal.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

Fit fit_files(const FitArguments& arguments) {
  std::vector<Source> sources;
  for (const std::string& path : arguments.files) {
    sources.emplace_back(File{path, arguments.format});
  }
  return fit(sources, arguments.specification, arguments.options,
             ProgressLine(arguments.quiet).observer());
}

}  // namespace

void declare_fit(Flags& program, ClusterFit fit_on_cluster) {
  Flags flags = program.subcommand("fit", "Fit a mixture to one or more tables");
  const auto arguments = std::make_shared<FitArguments>();
  flags.repeatable("DATA", "FILE", "CSV files, each one site; - is standard input",
                   [arguments](const auto& paths) { arguments->files = paths; });
  flags.require("DATA");
  flags.toggle("--mpi", "Under mpirun: the ranks share out the files", arguments->mpi);
  declare_fit_flags(flags, *arguments);
  declare_csv_format(flags, arguments->format);
  flags.action([arguments, fit_on_cluster] {
    if (!arguments->mpi) {
      prepare_fit(*arguments);
      deliver_fit(fit_files(*arguments), *arguments);
    } else if (fit_on_cluster != nullptr) {
      fit_on_cluster(*arguments);
    } else {
      throw InputError(
          "--mpi: this wmlr was built without MPI; install it, then build from source");
    }
  });
}

}  // namespace wmlr::cli

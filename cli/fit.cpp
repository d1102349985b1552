// wmlr fit
#include "wmlr/fit.hpp"

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "base/memory.hpp"
#include "cli/commands.hpp"
#include "cli/fit_arguments.hpp"
#include "cli/terminal.hpp"
#include "data/io/input_file.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

// --check reads the files again.
void require_files(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::error_code unknown;
    if (path == "-" || std::filesystem::is_other(path, unknown)) {
      throw InputError("--check reads the data twice, so it needs files and not a pipe");
    }
  }
}

void fit_files(FitArguments& arguments) try {
  prepare_fit(arguments);
  if (arguments.check) {
    require_files(arguments.files);
  }
  const std::vector<Source> sources = sources_of(arguments.files, arguments.format);
  if (arguments.privacy.wanted()) {
    const Model model =
        privacy::fit_privately(sources, arguments.specification, arguments.options,
                               arguments.privacy, ProgressLine(arguments.quiet).observer());
    return deliver_fit({model, {}}, arguments);
  }
  const Fit result = fit(sources, arguments.specification, arguments.options,
                         ProgressLine(arguments.quiet).observer());
  deliver_fit(result, arguments, [&] {
    return check(result.model, sources, {arguments.options.threads},
                 ProgressLine(arguments.quiet).observer());
  });
} catch (const OutOfMemory&) {
  throw;
} catch (const std::bad_alloc&) {
  throw OutOfMemory(InputFile::name_of(arguments.files.front()) +
                    (arguments.files.size() > 1 ? " and the other files" : ""));
}

}  // namespace

std::vector<Source> sources_of(const std::vector<std::string>& files, const CsvFormat& format) {
  std::vector<Source> sources;
  sources.reserve(files.size());
  for (const std::string& path : files) {
    sources.emplace_back(File{path, format});
  }
  return sources;
}

const Cluster& required(const Cluster* cluster) {
  if (cluster == nullptr) {
    throw InputError("--mpi: this wmlr was built without MPI; install it, then build from source");
  }
  return *cluster;
}

void declare_fit(Flags& program, const Cluster* cluster) {
  Flags flags = program.subcommand("fit", "Fit a mixture to one or more tables");
  const auto arguments = std::make_shared<FitArguments>();
  flags.files("DATA", "CSV files, each one site; - is standard input", arguments->files);
  flags.toggle("--mpi", "Under mpirun: the ranks share out the files", arguments->mpi);
  declare_fit_flags(flags, *arguments);
  flags.toggle("--check", "Also test the fit, as wmlr check does", arguments->check);
  declare_options(flags, arguments->format);
  flags.action([arguments, cluster] {
    arguments->mpi ? required(cluster).fit(*arguments) : fit_files(*arguments);
  });
}

}  // namespace wmlr::cli

// wmlr convert
#include <fmt/format.h>

#include <memory>
#include <string>

#include "base/atomic_file.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

struct ConvertArguments {
  File data;
  std::string output_path;
  Specification specification;
  std::size_t threads = 0;
  bool quiet = false;
};

void run_convert(const ConvertArguments& arguments) {
  if (arguments.output_path == "-" || arguments.output_path.empty()) {
    throw InputError("--output must name a file, such as data.wmlr");
  }
  check_outputs({arguments.output_path}, {arguments.data.path});
  check_output_is_no_data(arguments.output_path, {arguments.data.path}, "\x89WMLR");
  const Conversion done =
      convert(arguments.data, arguments.output_path, arguments.specification, arguments.threads);
  print_warnings(done.warnings, arguments.quiet);
  if (!arguments.quiet) {
    write_file("-", fmt::format("Stored {} rows of {} columns.\n", done.rows, done.columns.size()));
  }
}

}  // namespace

void declare_convert(Flags& program) {
  Flags flags = program.subcommand("convert", "Store a table in a binary file that fit maps");
  const auto arguments = std::make_shared<ConvertArguments>();
  Specification& specification = arguments->specification;
  flags.file("DATA", "A CSV file; - is standard input", arguments->data.path);
  flags.option("-o,--output", "FILE.wmlr", "Write here", into(arguments->output_path));
  flags.require("--output");
  flags.option("--formula", "TEXT", "Keep only the columns that it uses [all columns]",
               into(specification.formula));
  flags.option("--class-formula", "TEXT", "Keep its columns too",
               into(specification.class_formula));
  flags.needs("--class-formula", "--formula");
  flags.option("--sigma-formula", "TEXT", "Keep its columns too",
               into(specification.sigma_formula));
  flags.needs("--sigma-formula", "--formula");
  flags.option("--weights", "COLUMN", "Keep this column too", into(specification.row_weights));
  flags.needs("--weights", "--formula");
  flags.option("--group", "COLUMN", "Keep this column's labels as they are spelt",
               into(specification.group));
  flags.option("--threads", "N", "0 uses every core [0]", into(arguments->threads));
  flags.toggle("-q,--quiet", "Print nothing but errors", arguments->quiet);
  declare_options(flags, arguments->data.format);
  flags.action([arguments] { run_convert(*arguments); });
}

}  // namespace wmlr::cli

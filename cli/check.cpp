// wmlr check
#include "wmlr/check.hpp"

#include <memory>
#include <string>
#include <vector>

#include "base/atomic_file.hpp"
#include "cli/check_arguments.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace wmlr::cli {

Model prepare_check(const CheckArguments& arguments) {
  Model model = read_model(arguments.model_path);
  std::vector<std::string> inputs = arguments.files;
  inputs.push_back(arguments.model_path);
  check_outputs({arguments.report_path, arguments.report_path != "-" ? "-" : ""}, inputs);
  check_output_is_no_data(arguments.report_path, inputs, "<!");
  return model;
}

void deliver_check(const Check& result, const CheckArguments& arguments) {
  if (!arguments.report_path.empty()) {
    write_file(arguments.report_path, html_report(result));
  }
  if (arguments.report_path != "-") {
    write_file("-", arguments.json ? to_json(result) : summary(result));
  }
  print_warnings(result.warnings, arguments.quiet);
}

void declare_check(Flags& program, const Cluster* cluster) {
  Flags flags = program.subcommand("check", "Test whether a saved model describes some data");
  const auto arguments = std::make_shared<CheckArguments>();
  flags.file("MODEL", "Saved by wmlr fit -o", arguments->model_path);
  flags.files("DATA", "CSV files, each one site; - is standard input", arguments->files);
  flags.toggle("--mpi", "Under mpirun: the ranks share out the files", arguments->mpi);
  flags.toggle("--json", "Print the result as JSON", arguments->json);
  flags.option("--report", "FILE.html", "Write a page with the verdict and a picture",
               into(arguments->report_path));
  flags.option("--threads", "N", "0 uses every core [0]", into(arguments->options.threads));
  flags.toggle("-q,--quiet", "Show no progress and no warnings", arguments->quiet);
  declare_options(flags, arguments->format);
  flags.action([arguments, cluster] {
    if (arguments->mpi) {
      return required(cluster).check(*arguments);
    }
    const Model model = prepare_check(*arguments);
    const Check result = check(model, sources_of(arguments->files, arguments->format),
                               arguments->options, ProgressLine(arguments->quiet).observer());
    deliver_check(result, *arguments);
  });
}

}  // namespace wmlr::cli

#include "cli/fit_arguments.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <sstream>

#include "base/atomic_file.hpp"
#include "cli/terminal.hpp"
#include "estimate/privacy/session.hpp"
#include "wmlr/error.hpp"
#include "wmlr/report.hpp"

namespace wmlr::cli {
namespace {

// A file sent to standard output takes the place of the table.
bool prints_result(const FitArguments& arguments) {
  return arguments.model_path != "-" && arguments.report_path != "-";
}

// m.json becomes m.k3.json.
std::string path_for_k(const FitArguments& arguments, std::size_t k) {
  std::filesystem::path path = arguments.model_path;
  return path.replace_extension("k" + std::to_string(k) + path.extension().string());
}

void check_paths_for_each_k(const FitArguments& arguments) {
  if (arguments.model_path.empty() || arguments.model_path == "-") {
    throw InputError("--keep-all names its files after that of -o, so it needs one");
  }
  const FitOptions& options = arguments.options;
  for (std::size_t k = std::max<std::size_t>(options.k, 1);
       k <= options.k_max.value_or(kMaxComponents); ++k) {
    check_outputs({path_for_k(arguments, k), arguments.report_path}, arguments.files);
    check_output_is_no_data(path_for_k(arguments, k), arguments.files, "{");
  }
}

// A check that cannot be made must not lose the fit.
std::optional<Check> try_check(const std::function<Check()>& run_check,
                               std::vector<Message>& warnings) {
  try {
    Check result = run_check();
    std::erase_if(result.warnings, [&warnings](const Message& warning) {
      return std::ranges::count(warnings, warning) > 0;
    });
    warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
    return result;
  } catch (const InputError& error) {
    warnings.push_back({"not-checked", {.detail = error.marked()}});
    return std::nullopt;
  }
}

void declare_privacy(Flags& flags, privacy::PrivacyOptions& options) {
  flags.section("Differential privacy, in the Python package");
  flags.option("--epsilon", "E", "Fit privately, with this budget", into(options.epsilon));
  flags.option("--delta", "D", "The budget's delta [1e-9]", into(options.delta));
  flags.tuples("--bounds", "COLUMN LOW HIGH", "What a numeric column is cut to; repeat for each", 3,
               [&options](std::span<const std::string> words) {
                 auto& [low, high] = options.facts.bounds[words[0]];
                 assign(low, words[1]);
                 assign(high, words[2]);
               });
  flags.tuples("--public-levels", "COLUMN A,B", "A categorical column's levels; repeat for each", 2,
               [&options](std::span<const std::string> words) {
                 std::istringstream list(words[1]);
                 for (std::string level; std::getline(list, level, ',');) {
                   options.facts.levels[words[0]].push_back(level);
                 }
               });
}

}  // namespace

void declare_fit_flags(Flags& flags, FitArguments& arguments, bool bootstraps) {
  for (Option& option : options_of(arguments)) {
    constexpr std::string_view kBootstrap = ", bootstrap";
    if (const std::size_t at = option.help.find(kBootstrap);
        !bootstraps && at != std::string::npos) {
      option.help.erase(at, kBootstrap.size());
    }
    if (!bootstraps && option.flag == "--replicates") {
      continue;
    }
    if (std::holds_alternative<Set<Model>>(option.set)) {
      flags.option(option.flag, option.placeholder, option.help,
                   [&arguments, option](const std::string& path) {
                     arguments.saved_models.emplace_back(path, option);
                   });
    } else {
      declare_option(flags, option);
    }
  }
  flags.require("--formula");
  declare_privacy(flags, arguments.privacy);
  flags.section("Output");
  flags.option("-o,--output", "FILE", "Save the model as JSON", into(arguments.model_path));
  flags.toggle("--json", "Print the model in place of the table", arguments.json);
  flags.option("--report", "FILE.html", "Write a page of plots", into(arguments.report_path));
  flags.toggle("-q,--quiet", "Show no progress and no warnings", arguments.quiet);
}

void prepare_fit(FitArguments& arguments) {
  for (const auto& [path, option] : arguments.saved_models) {
    set_from_text(option, {path});
    check_outputs({arguments.report_path}, {path});
  }
  arguments.options.validate();
  if ((arguments.privacy.wanted() || arguments.options.participation) &&
      (arguments.check || arguments.mpi || !arguments.report_path.empty())) {
    throw InputError(
        "--check, --report and --mpi need exact sums from every site, so a sampled or a private "
        "fit "
        "takes none of them");
  }
  if (arguments.options.participation) {
    privacy::PublicTerms::require_covered(arguments.specification, arguments.privacy.wanted());
    privacy::PrivateSession::checked(arguments.options);
  }
  check_outputs({arguments.model_path, arguments.report_path, prints_result(arguments) ? "-" : ""},
                arguments.files);
  check_output_is_no_data(arguments.model_path, arguments.files, "{");
  check_output_is_no_data(arguments.report_path, arguments.files, "<!");
  if (arguments.options.keep_all) {
    check_paths_for_each_k(arguments);
  }
}

// The files come first, so that a reader who closes the pipe loses nothing.
void deliver_fit(const Fit& result, const FitArguments& arguments,
                 const std::function<Check()>& run_check) {
  const Model& model = result.model;
  std::vector<Message> warnings = model.warnings;
  const std::optional<Check> checked =
      arguments.check ? try_check(run_check, warnings) : std::nullopt;
  const std::string printed =
      arguments.json ? to_json(model) : summary(model) + (checked ? "\n" + summary(*checked) : "");
  OutputFiles files;
  if (!arguments.model_path.empty()) {
    files.add(arguments.model_path).write(to_json(model));
  }
  if (arguments.options.keep_all) {
    files.add(path_for_k(arguments, model.criteria.k)).write(to_json(model));
  }
  for (const Fit& other : result.others) {
    files.add(path_for_k(arguments, other.model.criteria.k)).write(to_json(other.model));
  }
  if (!arguments.report_path.empty()) {
    files.add(arguments.report_path)
        .write(checked ? html_report(model, result.sample, *checked)
                       : html_report(model, result.sample));
  }
  files.commit();
  if (prints_result(arguments)) {
    write_file("-", printed);
  }
  print_warnings(warnings, arguments.quiet);
}

}  // namespace wmlr::cli

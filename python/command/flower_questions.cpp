// Questions about a saved model that a study's sites answer together: its check, its profiles,
// its outcomes and its covariates.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "analyse/questions/guarded_profile.hpp"
#include "analyse/questions/outcomes.hpp"
#include "analyse/questions/profile_session.hpp"
#include "analyse/questions/result_table.hpp"
#include "base/atomic_file.hpp"
#include "cli/check_arguments.hpp"
#include "engine/sites/wire.hpp"
#include "present/tables.hpp"
#include "python/command/study.hpp"

namespace wmlr::python {
namespace {

using nb::literals::operator""_a;

struct FlowerCheck : FlowerCommand {
  static constexpr const char* kName = "check";
  static constexpr const char* kSummary =
      "Test whether a saved model describes the sites' rows. With --formula and the other flags of "
      "`wmlr flower fit` in place of MODEL, list what would stop that fit, at every site";

  cli::CheckArguments arguments;
  StudyModel model;

  void declare(cli::Flags& flags) {
    flags.option("MODEL", "FILE", "Saved by wmlr flower fit -o", cli::into(arguments.model_path));
    flags.toggle("--json", "Print the result as JSON", arguments.json);
    flags.option("--report", "FILE.html", "Write a page with the verdict",
                 cli::into(arguments.report_path));
    flags.option("--threads", "N", "As for wmlr check; each site sets its own [0]",
                 cli::into(arguments.options.threads));
  }

  void prepare() {
    if (arguments.model_path.empty()) {
      throw InputError("give a MODEL to test its fit, or --formula to rehearse a fit");
    }
    arguments.quiet = quiet;
    model = {cli::prepare_check(arguments)};
  }
};

struct FlowerProfile : FlowerCommand {
  static constexpr const char* kName = "profile";
  static constexpr const char* kSummary = "Describe each class by any columns that the sites offer";

  std::string model_path;
  std::vector<std::string> columns;
  std::string format = "text";
  std::string output_path = "-";
  bool uncorrected = false;
  bool json = false;
  ProfileSession::Goal goal = ProfileSession::Goal::kProfile;
  StudyModel model;

  void declare(cli::Flags& flags) {
    declare_columns(flags, "Or 'factor(NAME)' for numbers as levels; repeat for more");
    flags.toggle("--uncorrected", "Make no correction for errors of classification", uncorrected);
  }

  void declare_columns(cli::Flags& flags, const std::string& help) {
    flags.option("MODEL", "FILE", "Saved by wmlr flower fit -o", cli::into(model_path));
    flags.require("MODEL");
    flags.repeatable("--column", "NAME", help, [this](const auto& names) { columns = names; });
    flags.require("--column");
    flags.option("--format", "NAME", report::format_names() + " [text]", cli::into(format));
    flags.option("-o,--output", "FILE", "Write here [standard output]", cli::into(output_path));
  }

  // A bad flag need not wait for the sites.
  void prepare() {
    model = {cli::read_model(model_path)};
    columns_to_profile(columns);
    format_table({"", {text_column("column", "")}}, format);
    goal = uncorrected ? ProfileSession::Goal::kUncorrected : goal;
    check_outputs({output_path}, {model_path});
  }

  // CSV has no place for notes, and those after the first tell what the sites have hidden.
  void deliver(const ProfileSession& session) const {
    if (goal == ProfileSession::Goal::kOutcome) {
      const ClassOutcome outcome = session.outcome();
      return write_file(output_path,
                        json ? to_json(outcome) : format_table(table_of(outcome), format));
    }
    const ResultTable table = session.result();
    write_file(output_path, format_table(table, format));
    for (std::size_t note = 1; note < table.notes.size() && format == "csv" && !quiet; ++note) {
      cli::print_message("warning", table.notes[note]);
    }
  }
};

// To the sites it is a profile of that column and of any covariates.
struct FlowerOutcome : FlowerProfile {
  std::vector<std::string> adjust;

  static constexpr const char* kName = "outcome";
  static constexpr const char* kSummary = "Compare the classes on a column that the sites offer";

  void declare(cli::Flags& flags) {
    declare_columns(flags, "Or 'factor(NAME)' for numbers as levels");
    flags.repeatable("--adjust", "NAME", "A column with one effect in all classes; repeat for more",
                     [this](const auto& names) { adjust = names; });
    flags.toggle("--json", "Print the result as JSON", json);
    goal = ProfileSession::Goal::kOutcome;
  }

  void prepare() {
    if (columns.size() > 1 || (json && format != "text")) {
      throw InputError("an outcome is one --column, and --json excludes --format");
    }
    columns.insert(columns.end(), adjust.begin(), adjust.end());
    FlowerProfile::prepare();
    outside_columns(model.model, columns);
  }
};

// To the sites it is a profile of these columns.
struct FlowerCovariates : FlowerProfile {
  static constexpr const char* kName = "covariates";
  static constexpr const char* kSummary = "Find how columns that the sites offer predict the class";

  FlowerCovariates() { goal = ProfileSession::Goal::kCovariates; }

  void declare(cli::Flags& flags) {
    declare_columns(flags, "Or 'factor(NAME)' for numbers as levels; repeat for more");
  }

  void prepare() {
    FlowerProfile::prepare();
    covariate_columns(model.model, columns);
  }
};

std::unique_ptr<FlowerCovariates> covariates_for_python(const Model& model,
                                                        const std::filesystem::path& study,
                                                        const std::vector<std::string>& columns,
                                                        const std::vector<std::string>& sites,
                                                        double deadline, bool quiet) {
  covariate_columns(model, columns);
  auto command = std::make_unique<FlowerCovariates>();
  static_cast<FlowerCommand&>(*command) = {study, sites, deadline, quiet};
  command->model = {model};
  command->columns = columns;
  return command;
}

// Nothing if the words only ask for help.
template <typename Command>
std::optional<std::unique_ptr<Command>> parse_question(const std::vector<nb::bytes>& words) {
  auto command = std::make_unique<Command>();
  bool ready = false;
  parse_flower_words(words, Command::kName, Command::kSummary, [&](cli::Flags flags) {
    declare_study(flags, *command);
    command->declare(flags);
    flags.toggle("-q,--quiet", "Show no progress and no warnings", command->quiet);
    flags.action([&] {
      command->prepare();
      ready = true;
    });
  });
  return ready ? std::optional(std::move(command)) : std::nullopt;
}

void bind_study_model(nb::module_& module) {
  bind_session<StudyCheck>(module, "StudyCheck");

  nb::class_<StudyModel>(module, "StudyModel")
      .def_static("from_json",
                  [](const std::string& text) { return StudyModel{model_from_json(text)}; })
      .def("to_json", [](const StudyModel& self) { return to_json(self.model); })
      .def_prop_ro("specification",
                   [](const StudyModel& self) { return to_wire(self.model.specification); })
      .def_prop_ro("schema", [](const StudyModel& self) { return to_wire(self.model.schema); })
      .def(
          "schema_for",
          [](const StudyModel& self, const NamedSites& sites) {
            agreed_schema(self.model.specification, sites);  // It refuses unsound descriptions.
            return to_wire(self.model.schema);
          },
          "sites"_a)
      .def(
          "start_check",
          [](const StudyModel& self, const NamedSites& sites) {
            return without_digests([&] {
              return StudyCheck{
                  {self.model, descriptions_of(self.model.specification, sites, Sites::kRemote)}};
            });
          },
          "sites"_a);
}

void bind_analysts_questions(nb::module_& module) {
  nb::class_<FlowerCommand>(module, "FlowerCommand")
      .def_ro("study", &FlowerCommand::study)
      .def_ro("sites", &FlowerCommand::sites)
      .def_ro("deadline", &FlowerCommand::deadline)
      .def_ro("quiet", &FlowerCommand::quiet);

  nb::class_<FlowerCheck, FlowerCommand>(module, "FlowerCheck")
      .def_static("parse", &parse_question<FlowerCheck>, "words"_a)
      .def_ro("model", &FlowerCheck::model)
      .def("deliver", [](const FlowerCheck& self, const StudyCheck& study) {
        cli::deliver_check(study.session.result(), self.arguments);
      });

  nb::class_<ProfileSession>(module, "ProfileSession")
      .def_prop_ro("done", &ProfileSession::done)
      .def_prop_ro("reply_size", &ProfileSession::reply_size)
      .def("request", &ProfileSession::request)
      .def("result", &ProfileSession::result)
      .def("accept", [](ProfileSession& self, const View<double>& totals) {
        self.accept(to_vector(totals));
      });

  nb::class_<FlowerProfile, FlowerCommand>(module, "FlowerProfile")
      .def_static("parse", &parse_question<FlowerProfile>, "words"_a)
      .def_ro("model", &FlowerProfile::model)
      .def_ro("columns", &FlowerProfile::columns)
      .def(
          "start",
          [](const FlowerProfile& self, const std::vector<std::string>& descriptions) {
            std::vector<std::vector<ProfiledColumn>> sites;
            std::ranges::transform(descriptions, std::back_inserter(sites), profiled_from_text);
            return ProfileSession(self.model.model, self.columns, sites, self.goal);
          },
          "descriptions"_a)
      .def("deliver", &FlowerProfile::deliver);

  nb::class_<FlowerOutcome, FlowerProfile>(module, "FlowerOutcome")
      .def_static("parse", &parse_question<FlowerOutcome>, "words"_a);

  nb::class_<FlowerCovariates, FlowerProfile>(module, "FlowerCovariates")
      .def_static("parse", &parse_question<FlowerCovariates>, "words"_a)
      .def_static("for_python", &covariates_for_python, "model"_a, "study"_a, "columns"_a,
                  "sites"_a, "deadline"_a, "quiet"_a);
}

void bind_sites_profile(nb::module_& module) {
  nb::class_<GuardedProfile>(module, "GuardedProfile")
      .def(
          "__init__",
          [](GuardedProfile* self, const SitePolicy& policy, std::size_t threads,
             const HeldSource& held, const std::string& specification,
             const std::vector<std::string>& names) {
            withholding_cells([&] {
              new (self) GuardedProfile(policy, threads, held.source,
                                        from_wire<Specification>(specification), names);
            });
          },
          "policy"_a, "threads"_a, "source"_a, "specification"_a, "names"_a, nb::keep_alive<1, 4>())
      .def_prop_ro("description",
                   [](const GuardedProfile& self) {
                     return profiled_to_text(withholding_cells([&] { return self.description(); }));
                   })
      .def("classify",
           [](GuardedProfile& self, const StudyModel& held) {
             withholding_cells([&] { self.classify(held.model); });
           })
      .def("margins",
           [](const GuardedProfile& self, const std::string& request) {
             return to_array(withholding_cells([&] { return self.margins(request); }));
           })
      .def("reply",
           [](const GuardedProfile& self, const std::string& request, const View<double>& signs) {
             return withholding_cells([&] { return self.reply(request, to_vector(signs)); });
           });
}

}  // namespace

void bind_flower_questions(nb::module_& module) {
  bind_study_model(module);
  bind_analysts_questions(module);
  bind_sites_profile(module);
}

}  // namespace wmlr::python

// What wmlr.flower needs of the library. Names travel as JSON text, and numbers as arrays.
#include "python/command/flower.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "cli/fit_arguments.hpp"
#include "cli/terminal.hpp"
#include "federation/guarded_site.hpp"
#include "federation/wire.hpp"
#include "fit/session.hpp"
#include "formula/plan.hpp"
#include "python/bindings/sources.hpp"
#include "support/cell_error.hpp"

namespace wmlr::python {
namespace {

using nb::literals::operator""_a;

// `wmlr flower fit`, which has the flags and outputs of `wmlr fit`.
struct FlowerFit {
  cli::FitArguments arguments;
  std::filesystem::path study;
  std::vector<std::string> sites;
  double deadline = 600;
  std::filesystem::path checkpoint;
  bool resume = false;
  std::optional<cli::ProgressLine> progress;
};

void declare_flower_fit(cli::Flags flags, FlowerFit& fit) {
  flags.option("STUDY", "FOLDER", "The folder that `wmlr flower init` made",
               [&fit](const std::string& path) { fit.study = path; });
  flags.require("STUDY");
  flags.repeatable("--site", "NAME", "Ask this site only; repeat for more [all]",
                   [&fit](const auto& names) { fit.sites = names; });
  flags.option("--deadline", "SECONDS", "The longest wait for a site in one round [600]",
               cli::into(fit.deadline));
  flags.option("--checkpoint", "FILE", "Where the rounds so far are kept [STUDY/checkpoint]",
               [&fit](const std::string& path) { fit.checkpoint = path; });
  flags.toggle("--resume", "Go on from the checkpoint", fit.resume);
  cli::declare_fit_flags(flags, fit.arguments);
  flags.action([&fit] {
    cli::FitArguments& arguments = fit.arguments;
    fit.checkpoint = fit.checkpoint.empty() ? fit.study / "checkpoint" : fit.checkpoint;
    arguments.files = {fit.checkpoint};  // So that no output replaces it.
    cli::prepare_fit(arguments);
    make_plan(arguments.specification, {});  // A bad formula need not wait for the sites.
    fit.progress.emplace(arguments.quiet);
  });
}

// Nothing if the words only ask for help.
std::optional<std::unique_ptr<FlowerFit>> parse_flower_fit(const std::vector<nb::bytes>& words) {
  std::vector<const char*> argv{"wmlr", "flower", "fit"};
  for (const nb::bytes& word : words) {
    argv.push_back(word.c_str());
  }
  auto fit = std::make_unique<FlowerFit>();
  cli::parse_and_run(static_cast<int>(argv.size()), argv.data(), [&fit](cli::Flags& program) {
    declare_flower_fit(
        program.subcommand("flower", "").subcommand("fit", "Fit a mixture across a study's sites"),
        *fit);
  });
  return fit->progress ? std::optional(std::move(fit)) : std::nullopt;
}

// Each site is its name and its description. No site chooses the name that messages give it.
FitSession start_session(const FlowerFit& fit,
                         const std::vector<std::pair<std::string, std::string>>& sites) {
  std::vector<Description> descriptions;
  for (const auto& [name, text] : sites) {
    const std::string site = "site " + name;
    try {
      descriptions.push_back(from_wire<Description>(text));
    } catch (const InputError& error) {
      throw InputError(site + ", round 1: " + error.what());
    }
    descriptions.back().site = site;
    for (std::string& warning : descriptions.back().warnings) {
      warning.insert(0, site + ": ");
    }
  }
  try {
    return {fit.arguments.specification, fit.arguments.options, descriptions, Sites::kRemote};
  } catch (const CellError& error) {
    throw InputError(error.without_values());  // The value is only a digest.
  }
}

void bind_coordinator(nb::module_& module) {
  nb::class_<FitSession>(module, "FitSession")
      .def_prop_ro("schema", [](const FitSession& self) { return to_wire(self.schema()); })
      .def_prop_ro("done", &FitSession::done)
      .def_prop_ro("reply_size", [](const FitSession& self) { return self.request().reply_size(); })
      .def("request", [](const FitSession& self) { return to_array(encode(self.request())); })
      .def("accept", [](FitSession& self, const View<double>& view) {
        const std::vector<double> sums = to_vector(view);
        const nb::gil_scoped_release released;
        self.accept(sums);
      });

  nb::class_<FlowerFit>(module, "FlowerFit")
      .def_static("parse", &parse_flower_fit, "words"_a)
      .def_ro("study", &FlowerFit::study)
      .def_ro("sites", &FlowerFit::sites)
      .def_ro("deadline", &FlowerFit::deadline)
      .def_ro("checkpoint", &FlowerFit::checkpoint)
      .def_ro("resume", &FlowerFit::resume)
      .def_prop_ro("quiet", [](const FlowerFit& self) { return self.arguments.quiet; })
      .def_prop_ro("specification",
                   [](const FlowerFit& self) { return to_wire(self.arguments.specification); })
      .def("start", &start_session, "sites"_a)
      .def("show_progress",
           [](FlowerFit& self, const FitSession& session) {
             if (self.progress) {
               self.progress->observer()(session.progress());
             }
           })
      .def("deliver", [](FlowerFit& self, const FitSession& session) {
        self.progress.reset();
        cli::deliver_fit({session.model(), {}}, self.arguments);
      });
  module.def("print_message", [](const std::string& kind, const nb::bytes& text) {
    cli::print_message(kind, {text.c_str(), text.size()});
  });
}

// Runs without the GIL, so that the node's heartbeat goes on. A message that quotes cells goes to
// the site's own terminal, and the caller gets it without them.
auto withholding_cells(const auto& step) {
  const nb::gil_scoped_release released;
  try {
    return step();
  } catch (const CellError& error) {
    cli::print_message("not sent", error.what());
    throw InputError(error.without_values());
  }
}

// Each flag of a CSV file's format, with its placeholder and help.
std::vector<std::tuple<std::string, std::string, std::string>> csv_flags() {
  CsvFormat format;
  std::vector<std::tuple<std::string, std::string, std::string>> flags;
  for (const Option& option : options_of(format)) {
    flags.emplace_back(option.flag, option.placeholder, option.help);
  }
  return flags;
}

CsvFormat parse_csv_format(const std::vector<std::pair<std::string, nb::bytes>>& given) {
  CsvFormat format;
  for (const Option& option : options_of(format)) {
    std::vector<std::string> values;
    for (const auto& [flag, value] : given) {
      if (flag == option.flag) {
        values.emplace_back(value.c_str());
      }
    }
    try {
      if (!values.empty()) {
        cli::set_from_text(option, values);
      }
    } catch (const InputError& error) {
      throw InputError(option.flag + ": " + error.what());
    }
  }
  return format;
}

void bind_site(nb::module_& module) {
  module.def("csv_flags", &csv_flags);
  module.def("parse_csv_format", &parse_csv_format, "given"_a);
  nb::class_<SitePolicy>(module, "SitePolicy")
      .def(nb::init<std::vector<std::string>, std::size_t, std::size_t, double, bool>(),
           "columns"_a, "min_rows"_a, "min_level_rows"_a, "max_terms_per_row"_a, "group_digests"_a);

  nb::class_<GuardedSite>(module, "GuardedSite")
      .def(nb::init<SitePolicy, std::size_t>(), "policy"_a, "threads"_a)
      .def("read",
           [](GuardedSite& self, const HeldSource& held, const std::string& specification) {
             return withholding_cells([&] {
               const auto& table = self.read(held.source, from_wire<Specification>(specification));
               return std::pair(to_wire(table.description()), table.fingerprint());
             });
           })
      .def("build",
           [](GuardedSite& self, const std::string& schema, const std::filesystem::path& scratch) {
             withholding_cells([&] { self.build(from_wire<Schema>(schema), scratch); });
           })
      .def("reply", [](GuardedSite& self, const View<double>& request) {
        return to_array(withholding_cells([&] { return self.reply(to_vector(request)); }));
      });
}

}  // namespace

void bind_flower(nb::module_& module) {
  bind_coordinator(module);
  bind_site(module);
}

}  // namespace wmlr::python

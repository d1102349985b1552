// What wmlr.flower needs of the library. Names travel as JSON text, and numbers as arrays.
#include "python/command/flower.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "cli/fit_arguments.hpp"
#include "cli/terminal.hpp"
#include "federation/fixed_point.hpp"
#include "federation/guarded_site.hpp"
#include "federation/wire.hpp"
#include "fit/session.hpp"
#include "formula/plan.hpp"
#include "model/check.hpp"
#include "python/bindings/observed.hpp"
#include "python/bindings/sources.hpp"
#include "support/cell_error.hpp"

namespace wmlr::python {
namespace {

using nb::literals::operator""_a;

// `wmlr flower fit` or `check`, which have the flags and outputs of `wmlr fit`.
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
    refuse_bootstrap(arguments.options, kNoRemoteBootstrap);
    cli::prepare_fit(arguments);
    // A bad formula need not wait for the sites.
    if (const auto fault = objection_to_learning(*make_plan(arguments.specification, {}));
        !fault.empty()) {
      throw InputError(fault);
    }
    fit.progress.emplace(arguments.quiet);
  });
}

// Nothing if the words only ask for help.
std::optional<std::unique_ptr<FlowerFit>> parse_flower_fit(const std::vector<nb::bytes>& words,
                                                           const std::string& command) {
  std::vector<const char*> argv{"wmlr", "flower", command.c_str()};
  for (const nb::bytes& word : words) {
    argv.push_back(word.c_str());
  }
  auto fit = std::make_unique<FlowerFit>();
  cli::parse_and_run(static_cast<int>(argv.size()), argv.data(), [&](cli::Flags& program) {
    const char* summary = command == "fit" ? "Fit a mixture across a study's sites"
                                           : "List what would stop this fit, at every site";
    declare_flower_fit(program.subcommand("flower", "").subcommand(command, summary), *fit);
  });
  return fit->progress ? std::optional(std::move(fit)) : std::nullopt;
}

// Each site's name and its description.
using NamedSites = std::vector<std::pair<std::string, std::string>>;

// No site chooses the name that messages give it.
std::vector<Description> descriptions_of(const NamedSites& sites) {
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
  return descriptions;
}

auto without_digests(const auto& step) {
  try {
    return step();
  } catch (const CellError& error) {
    throw InputError(error.without_values());  // A group's label is only a digest here.
  }
}

FitSession start_session(const FlowerFit& fit, const NamedSites& sites, bool masked) {
  return without_digests([&] {
    return FitSession(fit.arguments.specification, fit.arguments.options, descriptions_of(sites),
                      masked ? Sites::kMasked : Sites::kRemote);
  });
}

// As if every site had plenty of rows, since masks hide how many.
std::string schema_for(const FlowerFit& fit, const NamedSites& sites) {
  std::vector<Description> descriptions = descriptions_of(sites);
  for (Description& description : descriptions) {
    description.rows = 1'000'000;
  }
  return without_digests([&] { return to_wire(agree(fit.arguments.specification, descriptions)); });
}

void bind_coordinator(nb::module_& module) {
  nb::class_<FitSession>(module, "FitSession")
      .def_prop_ro("schema", [](const FitSession& self) { return to_wire(self.schema()); })
      .def_prop_ro("done", &FitSession::done)
      .def_prop_ro("reply_size", [](const FitSession& self) { return self.request().reply_size(); })
      .def("request", [](const FitSession& self) { return to_array(encode(self.request())); })
      .def("accept", [](FitSession& self, const View<double>& view) {
        const std::vector<double> sums = to_vector(view);
        const LongCall call;
        self.accept(sums);
        if (self.done()) {  // A site's nonsense must fail this round, and not the saving.
          check_model(self.model(), "the model");
        }
      });

  nb::class_<FlowerFit>(module, "FlowerFit")
      .def_static("parse", &parse_flower_fit, "words"_a, "command"_a = "fit")
      .def_ro("study", &FlowerFit::study)
      .def_ro("sites", &FlowerFit::sites)
      .def_ro("deadline", &FlowerFit::deadline)
      .def_ro("checkpoint", &FlowerFit::checkpoint)
      .def_ro("resume", &FlowerFit::resume)
      .def_prop_ro("quiet", [](const FlowerFit& self) { return self.arguments.quiet; })
      .def_prop_ro("specification",
                   [](const FlowerFit& self) { return to_wire(self.arguments.specification); })
      .def("start", &start_session, "sites"_a, "masked"_a)
      .def("schema_for", &schema_for, "sites"_a)
      .def("show_progress",
           [](FlowerFit& self, const FitSession& session) {
             if (self.progress) {
               self.progress->observer()(session.progress());
             }
           })
      .def("deliver", [](FlowerFit& self, const FitSession& session) {
        self.progress.reset();
        cli::deliver_fit(session.result(), self.arguments);
      });
  module.def("print_message", [](const std::string& kind, const nb::bytes& text) {
    cli::print_message(kind, {text.c_str(), text.size()});
  });
}

// Runs without the GIL, so that Flower's heartbeat goes on. A message about the data goes to the
// site's own terminal, and the caller gets it without its details.
auto withholding_cells(const auto& step) {
  const LongCall call;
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
      .def(nb::init<>())
      .def_rw("columns", &SitePolicy::columns)
      .def_rw("new_names", &SitePolicy::new_names)
      .def_rw("person", &SitePolicy::person)
      .def_rw("min_people", &SitePolicy::min_people)
      .def_rw("min_cell_people", &SitePolicy::min_cell_people)
      .def_rw("min_sum_people", &SitePolicy::min_sum_people)
      .def_rw("max_terms_per_person", &SitePolicy::max_terms_per_person)
      .def_rw("group_digests", &SitePolicy::group_digests)
      .def(
          "join_pool",
          [](SitePolicy& self, std::size_t people, std::size_t sites, std::size_t place) {
            self.pool.emplace(Limit{people}, sites, place);
          },
          "people"_a, "sites"_a, "place"_a);

  nb::class_<Introduction>(module, "Introduction")
      .def_prop_ro("description",
                   [](const Introduction& self) { return to_wire(self.description); })
      .def_ro("fingerprint", &Introduction::fingerprint)
      .def_ro("columns", &Introduction::columns)
      .def_ro("usual_values", &Introduction::usual_values)
      .def_ro("own_levels", &Introduction::own_levels);

  nb::class_<GuardedSite>(module, "GuardedSite")
      .def(nb::init<SitePolicy, std::size_t>(), "policy"_a, "threads"_a)
      .def("read",
           [](GuardedSite& self, const HeldSource& held, const std::string& specification) {
             return withholding_cells(
                 [&] { return self.read(held.source, from_wire<Specification>(specification)); });
           })
      .def("build",
           [](GuardedSite& self, const std::string& schema, const std::vector<UsualValues>& others,
              const std::filesystem::path& scratch) {
             withholding_cells([&] { self.build(from_wire<Schema>(schema), others, scratch); });
           })
      .def("cell_margins",
           [](const GuardedSite& self) {
             return to_array(withholding_cells([&] { return self.cell_margins(); }));
           })
      .def("judge_cells",
           [](const GuardedSite& self, const View<double>& signs) {
             const auto verdict =
                 withholding_cells([&] { return self.judge_cells(to_vector(signs)); });
             return std::tuple(to_wire(verdict.schema), verdict.objections, verdict.for_operator);
           })
      .def("margins",
           [](GuardedSite& self, const View<double>& request) {
             return to_array(withholding_cells([&] { return self.margins(to_vector(request)); }));
           })
      .def("reply", [](GuardedSite& self, const View<double>& request, const View<double>& signs) {
        GuardedReply reply =
            withholding_cells([&] { return self.reply(to_vector(request), to_vector(signs)); });
        return std::tuple(to_array(std::move(reply.sums)), reply.withheld, reply.for_operator,
                          reply.fewest_people);
      });
}

std::vector<fixed_point::Packed> views_of(const std::vector<nb::bytes>& lists) {
  std::vector<fixed_point::Packed> views;
  views.reserve(lists.size());
  for (const nb::bytes& numbers : lists) {
    views.emplace_back(numbers.c_str(), numbers.size());
  }
  return views;
}

void bind_masks(nb::module_& module) {
  module.attr("masked_number_bytes") = fixed_point::kNumberBytes;
  module.def(
      "masked",
      [](const View<double>& sums, const nb::bytes& noise, const std::vector<nb::bytes>& added,
         const std::vector<nb::bytes>& subtracted) {
        const std::string reply = fixed_point::masked(
            to_vector(sums), {noise.c_str(), noise.size()}, views_of(added), views_of(subtracted));
        return nb::bytes(reply.data(), reply.size());
      },
      "sums"_a, "noise"_a, "added"_a, "subtracted"_a);
  module.def(
      "unmasked_totals",
      [](const std::vector<nb::bytes>& replies) {
        return to_array(fixed_point::totals(views_of(replies)));
      },
      "replies"_a);
}

}  // namespace

void bind_flower(nb::module_& module) {
  bind_coordinator(module);
  bind_site(module);
  bind_masks(module);
}

}  // namespace wmlr::python

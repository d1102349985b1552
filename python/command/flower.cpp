// What wmlr.flower needs of the library. Names travel as JSON text, and numbers as arrays.
#include "python/command/flower.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "cli/fit_arguments.hpp"
#include "cli/terminal.hpp"
#include "engine/sites/fixed_point.hpp"
#include "engine/sites/guarded_site.hpp"
#include "engine/sites/wire.hpp"
#include "estimate/privacy/session.hpp"
#include "estimate/shapes/defaults.hpp"
#include "model/file/check.hpp"
#include "model/formula/plan.hpp"
#include "model/formula/random_term.hpp"
#include "model/formula/shape_options.hpp"
#include "python/bindings/sources.hpp"
#include "python/command/study.hpp"

namespace wmlr::python {
namespace {

using nb::literals::operator""_a;

// `wmlr flower fit` or `check`, which have the flags and outputs of `wmlr fit`.
struct FlowerFit : FlowerCommand {
  cli::FitArguments arguments;
  std::filesystem::path checkpoint;
  bool resume = false;
  std::optional<cli::ProgressLine> progress;
  bool for_python = false;  // Then nothing is printed or saved, and `result` gets the fit.
  std::optional<Fit> result;
};

// Fills in the defaults, and refuses all that need not wait for the sites.
void prepare_study_fit(FlowerFit& fit) {
  cli::FitArguments& arguments = fit.arguments;
  fit.checkpoint = fit.checkpoint.empty() ? fit.study / "checkpoint" : fit.checkpoint;
  arguments.files = {fit.checkpoint};  // So that no output replaces it.
  refuse_bootstrap(arguments.options, kNoRemoteBootstrap);
  cli::prepare_fit(arguments);
  if (const auto fault = objection_to_learning(*make_plan(arguments.specification, {}));
      !fault.empty()) {
    throw InputError(fault);
  }
  fit.quiet = arguments.quiet;
  fit.progress.emplace(fit.quiet);
}

std::unique_ptr<FlowerFit> fit_for_python(const FitSettings& settings,
                                          const privacy::PrivacyOptions& privacy,
                                          const std::filesystem::path& study,
                                          const std::vector<std::string>& sites, double deadline,
                                          const std::optional<std::filesystem::path>& checkpoint,
                                          bool resume, bool quiet) {
  auto fit = std::make_unique<FlowerFit>();
  static_cast<FlowerCommand&>(*fit) = {study, sites, deadline};
  static_cast<FitSettings&>(fit->arguments) = settings;
  fit->arguments.privacy = privacy;
  fit->arguments.quiet = quiet;
  fit->checkpoint = checkpoint.value_or("");
  fit->resume = resume;
  fit->for_python = true;
  prepare_study_fit(*fit);
  return fit;
}

void hand_over(FlowerFit& fit, Fit result, const std::function<Check()>& run_check = {}) {
  fit.progress.reset();
  if (fit.for_python) {
    fit.result = std::move(result);
  } else {
    cli::deliver_fit(result, fit.arguments, run_check);
  }
}

void declare_flower_fit(cli::Flags flags, FlowerFit& fit) {
  declare_study(flags, fit);
  flags.option("--checkpoint", "FILE", "Where the rounds so far are kept [STUDY/checkpoint]",
               [&fit](const std::string& path) { fit.checkpoint = path; });
  flags.toggle("--resume", "Go on from the checkpoint", fit.resume);
  cli::declare_fit_flags(flags, fit.arguments, false);
  if (flags.name() == "fit") {
    flags.toggle("--check", "Also test the fit, as wmlr flower check does", fit.arguments.check);
  }
  flags.action([&fit] { prepare_study_fit(fit); });
}

// Nothing if the words only ask for help.
std::optional<std::unique_ptr<FlowerFit>> parse_flower_fit(const std::vector<nb::bytes>& words,
                                                           const std::string& command) {
  auto fit = std::make_unique<FlowerFit>();
  const char* summary = command == "fit" ? "Fit a mixture across a study's sites"
                                         : "List what would stop this fit, at every site";
  parse_flower_words(words, command, summary,
                     [&fit](const cli::Flags& flags) { declare_flower_fit(flags, *fit); });
  return fit->progress ? std::optional(std::move(fit)) : std::nullopt;
}

bool has_errors(const Model& model) { return model.components[0].uncertainty.has_value(); }

Fit result_of(const StudyFit& study) {
  Fit result = study.session.result();
  if (study.estimated && has_errors(result.model)) {
    result.model.warnings.push_back({"approximate-errors", {}});
  }
  return result;
}

// Under --check it has the finished check, or else the reason why there is none.
void deliver(FlowerFit& fit, const StudyFit& study,
             const std::variant<std::string, const StudyCheck*>& check) {
  hand_over(fit, result_of(study), [&check] {
    if (const auto* reason = std::get_if<std::string>(&check)) {
      throw InputError(*reason);
    }
    return std::get<const StudyCheck*>(check)->session.result();
  });
}

bool tries_shapes(const FlowerFit& fit) {
  return !fit.arguments.privacy.wanted() && !fit.arguments.options.participation &&
         shapes::with_default_choices(with_random_term_as_options(fit.arguments.specification),
                                      fit.arguments.options)
                 .shape == Shape::kAuto;
}

StudyFit start_session(const FlowerFit& fit, const NamedSites& sites, bool masked) {
  const Specification& specification = fit.arguments.specification;
  const Sites kind = masked ? Sites::kMasked : Sites::kRemote;
  return without_digests([&] {
    return StudyFit{
        {specification, fit.arguments.options, descriptions_of(specification, sites, kind)}};
  });
}

// Of all the sites, those that have described their tables.
std::unique_ptr<privacy::PrivateSession> start_sampled(const FlowerFit& fit,
                                                       const NamedSites& described,
                                                       std::size_t sites) {
  const Specification& specification = fit.arguments.specification;
  const std::vector<Description> sources =
      descriptions_of(specification, described, Sites::kRemote)[0].contents->sources;
  return std::make_unique<privacy::PrivateSession>(
      privacy::PublicTerms(specification, agreed_schema(specification, described)),
      fit.arguments.options, sources, privacy::Agents{sites, sites});
}

void bind_coordinator(nb::module_& module) {
  // A site's nonsense is found here, and not when the model is saved.
  bind_session<StudyFit>(module, "StudyFit")
      .def("model",
           [](const StudyFit& self) {
             StudyModel held{self.session.result().model};
             check_model(held.model, "the model");
             return held;
           })
      .def_prop_ro("lacks_sandwich", [](const StudyFit& self) {
        const Model model = self.session.result().model;
        return (model.covariance == Covariance::kSandwich ||
                model.covariance == Covariance::kRobust) &&
               !has_errors(model);
      });

  nb::class_<FlowerFit, FlowerCommand>(module, "FlowerFit")
      .def_static("parse", &parse_flower_fit, "words"_a, "command"_a = "fit")
      .def_static("for_python", &fit_for_python, "settings"_a, "privacy"_a, "study"_a, "sites"_a,
                  "deadline"_a, "checkpoint"_a.none(), "resume"_a, "quiet"_a)
      .def_ro("result", &FlowerFit::result, nb::rv_policy::copy)
      .def_ro("checkpoint", &FlowerFit::checkpoint)
      .def_ro("resume", &FlowerFit::resume)
      .def_prop_ro("check", [](const FlowerFit& self) { return self.arguments.check; })
      .def_prop_ro("specification",
                   [](const FlowerFit& self) { return to_wire(self.arguments.specification); })
      .def_prop_ro(
          "names_shapes",
          [](const FlowerFit& self) { return self.arguments.options.shape == Shape::kAuto; })
      .def_prop_ro("tries_shapes", &tries_shapes)
      .def_prop_ro("private", [](const FlowerFit& self) { return self.arguments.privacy.wanted(); })
      .def_prop_ro(
          "sampled",
          [](const FlowerFit& self) { return self.arguments.options.participation.has_value(); })
      .def("start_sampled", &start_sampled, "described"_a, "sites"_a)
      .def(
          "start_privately",
          [](const FlowerFit& self, std::size_t sites, bool masked) {
            const cli::FitArguments& given = self.arguments;
            return std::make_unique<privacy::PrivateSession>(
                given.specification, given.options, given.privacy,
                privacy::Agents{sites, sites, !masked});
          },
          "sites"_a, "masked"_a)
      .def(
          "deliver_privately",
          [](FlowerFit& self, const privacy::PrivateSession& session) {
            hand_over(self, {session.model(), {}});
          },
          "session"_a)
      .def("start", &start_session, "sites"_a, "masked"_a)
      .def(
          "schema_for",
          [](const FlowerFit& self, const NamedSites& sites) {
            return to_wire(agreed_schema(self.arguments.specification, sites));
          },
          "sites"_a)
      .def("show_progress",
           [](FlowerFit& self, const StudyFit& study) {
             if (self.progress) {
               self.progress->observer()(study.session.progress());
             }
           })
      .def("deliver", &deliver, "session"_a, "check"_a = "");
  module.def("print_message", [](const std::string& kind, const nb::bytes& text) {
    cli::print_message(kind, {text.c_str(), text.size()});
  });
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
  module.attr("no_design") = kNoDesign;
  module.def(
      "without_shape",
      [](const std::string& shape, const std::string& approved,
         const std::vector<std::string>& columns) {
        const auto written = from_wire<Specification>(approved);
        return to_wire(without_shape(from_wire<Specification>(shape), written,
                                     dot_columns_of(*make_plan(written, {}), columns)));
      },
      "shape"_a, "approved"_a, "columns"_a);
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
      .def_rw("declared_levels", &SitePolicy::declared_levels)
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
      .def_ro("rows", &Introduction::rows)
      .def_ro("usual_values", &Introduction::usual_values);

  nb::class_<GuardedReply>(module, "GuardedReply")
      .def("sums", [](const GuardedReply& self) { return to_array(std::vector(self.sums)); })
      .def_ro("withheld", &GuardedReply::withheld)
      .def_ro("for_operator", &GuardedReply::for_operator)
      .def_ro("fewest_people", &GuardedReply::fewest_people);

  nb::class_<GuardedSite>(module, "GuardedSite")
      .def(nb::init<SitePolicy, std::size_t>(), "policy"_a, "threads"_a)
      .def("read",
           [](GuardedSite& self, const HeldSource& held, const std::string& specification) {
             return withholding_cells(
                 [&] { return self.read(held.source, from_wire<Specification>(specification)); });
           })
      .def("for_shape",
           [](GuardedSite& self, const std::string& shape) {
             return withholding_cells(
                 [&] { return self.for_shape(from_wire<Specification>(shape)); });
           })
      .def("suits",
           [](GuardedSite& self, const std::string& schema) {
             return withholding_cells([&] { return self.suits(from_wire<Schema>(schema)); });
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
             auto verdict = withholding_cells([&] { return self.judge_cells(to_vector(signs)); });
             return std::tuple(to_wire(verdict.schema), to_array(std::move(verdict.missing_counts)),
                               verdict.objections.causes, verdict.objections.details);
           })
      .def("outline",
           [](GuardedSite& self) {
             auto moments = withholding_cells([&] { return self.leverage().moments(); });
             return std::pair(to_array(std::move(moments)),
                              to_array(std::vector(self.leverage().counts())));
           })
      .def("leverage_widths",
           [](GuardedSite& self, const View<double>& outline) {
             return self.leverage().widths(to_vector(outline), self.pool());
           })
      .def("leverage_margins",
           [](GuardedSite& self, const View<double>& outline) {
             return to_array(withholding_cells(
                 [&] { return self.leverage().margins(to_vector(outline), self.pool()); }));
           })
      .def("judge_leverage",
           [](GuardedSite& self, const View<double>& outline, const View<double>& signs) {
             return withholding_cells(
                 [&] { return self.judge_leverage(to_vector(outline), to_vector(signs)); });
           })
      .def("margins",
           [](GuardedSite& self, const View<double>& request) {
             return to_array(withholding_cells([&] { return self.margins(to_vector(request)); }));
           })
      .def("reply", [](GuardedSite& self, const View<double>& request, const View<double>& signs) {
        return withholding_cells([&] { return self.reply(to_vector(request), to_vector(signs)); });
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
  bind_site(module);
  bind_flower_questions(module);
  bind_flower_privacy(module);
  bind_coordinator(module);
  bind_masks(module);
}

}  // namespace wmlr::python

// What the bindings of the `wmlr flower` commands share.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analyse/sessions/round.hpp"
#include "cli/flags.hpp"
#include "cli/terminal.hpp"
#include "engine/sites/guarded_site.hpp"
#include "engine/sites/wire.hpp"
#include "estimate/session/withheld_products.hpp"
#include "python/bindings/bindings.hpp"
#include "python/bindings/observed.hpp"
#include "python/bindings/sources.hpp"

namespace wmlr::python {

// A command that asks a study's sites.
struct FlowerCommand {
  std::filesystem::path study;
  std::vector<std::string> sites;
  double deadline = 600;
  bool quiet = false;
};

// A fitted model, about which the sites are asked.
struct StudyModel {
  Model model;
};

void declare_study(cli::Flags& flags, FlowerCommand& command);

// The words follow `wmlr flower COMMAND`.
void parse_flower_words(const std::vector<nb::bytes>& words, const std::string& command,
                        const std::string& summary,
                        const std::function<void(const cli::Flags&)>& declare);

// Each site's name and its description.
using NamedSites = std::vector<std::pair<std::string, std::string>>;
std::vector<engine::Description> descriptions_of(const Specification& specification,
                                                 const NamedSites& sites, Sites kind);
Schema agreed_schema(const Specification& specification, const NamedSites& sites);

auto without_digests(const auto& step) {
  try {
    return step();
  } catch (const CellError& error) {
    throw InputError(error.without_values());  // A group's label is only a digest here.
  }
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

// A session of wmlr/engine.hpp whose sites are guarded. They take each round's terms and sums
// apart, so that they can judge them, and may withhold some products of terms.
template <typename Session>
struct StudySession {
  Session session;
  std::map<std::string, WithheldProducts> products = {};  // By the design's terms.
  bool estimated = false;                                 // Whether the last round had any.

  // For each design of the round: its variant or nothing, its schema, a request, and its reply's
  // size.
  auto parts() const {
    std::vector<std::tuple<std::string, std::string, nb::bytes, std::size_t>> all;
    for (const auto round = session.request().contents; const Task& task : round->tasks) {
      const std::string request = pack_numbers(encode(task.requests[0]));
      all.emplace_back(task.terms->variant_text, task.terms->schema_text,
                       nb::bytes(request.data(), request.size()), task.requests[0].reply_size());
    }
    return all;
  }

  void accept(std::vector<double> sums) {
    estimated = false;
    if (const engine::Request round = session.request(); sums.size() == round.answer_size()) {
      for (std::span rest(sums); const Task& task : round.contents->tasks) {
        const Request& request = task.requests[0];
        estimated |= products[task.terms->variant_text + task.terms->schema_text].estimate(
            request, std::exchange(rest, rest.subspan(request.reply_size())));
      }
    }
    session.accept(sums);
  }
};
using StudyFit = StudySession<engine::FitSession>;
using StudyCheck = StudySession<engine::CheckSession>;

template <typename Study>
nb::class_<Study> bind_session(nb::module_& module, const char* name) {
  return nb::class_<Study>(module, name)
      .def_prop_ro("done", [](const Study& self) { return self.session.done(); })
      .def("parts", &Study::parts)
      .def("accept", [](Study& self, const View<double>& view) {
        std::vector<double> sums = to_vector(view);
        const LongCall call;
        self.accept(std::move(sums));
      });
}

// `wmlr flower check STUDY MODEL` and `wmlr flower profile`, on both sides.
void bind_flower_questions(nb::module_& module);

void bind_flower_privacy(nb::module_& module);

}  // namespace wmlr::python

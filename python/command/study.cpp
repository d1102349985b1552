#include "python/command/study.hpp"

#include "engine/sites/wire.hpp"

namespace wmlr::python {

void declare_study(cli::Flags& flags, FlowerCommand& command) {
  flags.option("STUDY", "FOLDER", "The folder that `wmlr flower init` made",
               [&command](const std::string& path) { command.study = path; });
  flags.require("STUDY");
  flags.repeatable("--site", "NAME", "Ask this site only; repeat for more [all]",
                   [&command](const auto& names) { command.sites = names; });
  flags.option("--deadline", "SECONDS", "The longest wait for a site in one round [600]",
               cli::into(command.deadline));
}

void parse_flower_words(const std::vector<nb::bytes>& words, const std::string& command,
                        const std::string& summary,
                        const std::function<void(const cli::Flags&)>& declare) {
  std::vector<const char*> argv{"wmlr", "flower", command.c_str()};
  for (const nb::bytes& word : words) {
    argv.push_back(word.c_str());
  }
  cli::parse_and_run(static_cast<int>(argv.size()), argv.data(), [&](cli::Flags& program) {
    declare(program.subcommand("flower", "").subcommand(command, summary));
  });
}

// No site chooses the name that messages give it.
std::vector<engine::Description> descriptions_of(const Specification& specification,
                                                 const NamedSites& sites, Sites kind) {
  std::vector<Description> descriptions;
  for (const auto& [name, text] : sites) {
    const std::string site = "site " + name;
    try {
      descriptions.push_back(from_wire<Description>(text));
    } catch (const InputError& error) {
      throw InputError(site + ", round 1: " + error.what());
    }
    descriptions.back().site = site;
    for (Message& warning : descriptions.back().warnings) {
      warning = site + ": " + to_string(warning);
    }
  }
  return {
      {std::make_shared<SiteDescription>(SiteDescription{descriptions, specification, 0, kind})}};
}

// As if every site had plenty of rows, since masks hide how many.
Schema agreed_schema(const Specification& specification, const NamedSites& sites) {
  std::vector<Description> descriptions =
      descriptions_of(specification, sites, Sites::kMasked)[0].contents->sources;
  for (Description& description : descriptions) {
    description.rows = 1'000'000;
  }
  return without_digests([&] { return agree(specification, descriptions); });
}

}  // namespace wmlr::python

// wmlr completion: a script that completes subcommands and flags in bash and zsh.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/atomic_file.hpp"
#include "cli/commands.hpp"

namespace wmlr::cli {
namespace {

// With no word to offer, the shell completes the name of a file.
constexpr const char* kCompletionScript = R"(_wmlr() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if [ "$COMP_CWORD" -eq 1 ]; then
    words='{} {}'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
if [ -n "${{ZSH_VERSION-}}" ]; then
  autoload -U +X bashcompinit && bashcompinit
fi
complete -o default -F _wmlr wmlr
)";

std::string completion_script(const Flags& program) {
  std::vector<std::string> names;
  std::string cases;
  for (const Flags& subcommand : program.subcommands()) {
    names.push_back(subcommand.name());
    cases += fmt::format("      {}) words='{}' ;;\n", names.back(),
                         fmt::join(subcommand.flag_names(), " "));
  }
  return fmt::format(kCompletionScript, fmt::join(names, " "), fmt::join(program.flag_names(), " "),
                     cases);
}

}  // namespace

void declare_completion(Flags& program) {
  program.subcommand("completion", "Print a script that completes commands in bash and zsh")
      .action([program] { write_file("-", completion_script(program)); });
}

}  // namespace wmlr::cli

#include <fmt/format.h>
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

// Each script hands the words so far to `mcphub __complete`, and offers files where that has nothing.
constexpr std::string_view bash_script = R"sh(_mcphub() {
  local name rest
  COMPREPLY=()
  while IFS=$'\t' read -r name rest; do
    COMPREPLY+=("$name")
  done < <(command mcphub __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _mcphub mcphub)sh";

constexpr std::string_view zsh_script = R"sh(#compdef mcphub
_mcphub() {
  local line
  local -a whole open
  for line in ${(f)"$(command mcphub __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    if [[ ${line%%$'\t'*} == *= ]]; then open+=("${line/$'\t'/:}"); else whole+=("${line/$'\t'/:}"); fi
  done
  if (( ${#whole} + ${#open} )); then _describe mcphub whole -- open -S ''; else _files; fi
}
if [[ ${funcstack[1]} == _mcphub ]]; then _mcphub "$@"; else compdef _mcphub mcphub; fi)sh";

constexpr std::string_view fish_script = R"sh(function __mcphub_complete
    set -l word (commandline -ct)
    set -l found (command mcphub __complete (commandline -opc)[2..] "$word" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c mcphub -f -a '(__mcphub_complete)')sh";

Result<> print_script(const Invocation& invocation) {
  const std::string shell = invocation.get("SHELL");
  if (shell != "bash" && shell != "zsh" && shell != "fish")
    return fail(ErrorCode::invalid, fmt::format("there is no completion for '{}'", excerpt(shell)), {},
                "write bash, zsh or fish");
  print(shell == "bash" ? bash_script : shell == "zsh" ? zsh_script : fish_script);
  return {};
}

}  // namespace

Command completion_command() {
  return {"completion",
          "Prints a script that has a shell complete commands, servers and tools",
          "mcphub completion bash >> ~/.bashrc",
          {{"SHELL", "bash, zsh or fish", "", Parameter::required}},
          print_script};
}

}  // namespace mcphub::cli

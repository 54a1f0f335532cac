#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "registry/fetch/npm.h"
#include "registry/fetch/pypi.h"
#include "registry/npm_spec.h"
#include "registry/plan/draft.h"

namespace mcphub::registry {
namespace {

/// Reads what a manifest would have passed to `npx` or `uvx`. The hub runs neither: it installs the package and starts
/// its command. So these arguments choose that command, or are dropped, or turn out to be the server's own.
class RunnerArguments {
 public:
  explicit RunnerArguments(Draft& draft) : draft_(draft), is_python_(draft.option.kind == "pypi") {}

  void read() {
    const std::vector<Input>& all = draft_.option.runtime_arguments;
    for (size_t at = 0; at < all.size() && !draft_.fault; ++at) {
      const Input& argument = all[at];
      const std::string& word = argument.value.empty() ? argument.default_value : argument.value;
      std::string flag = argument.name.empty() && word.starts_with('-') ? word : flag_of(argument);
      if (servers_turn_ || flag.empty()) {
        take_for_server(argument, word);
        continue;
      }
      std::string value = argument.name.empty() ? "" : word;
      if (const size_t equals = flag.find('='); equals != std::string::npos) {
        if (value.empty()) value = flag.substr(equals + 1);
        flag.erase(equals);
      }
      if (value.empty() && is_one_of(flag, {"-p", "--package", "--from", "--python", "-m"}) && at + 1 < all.size())
        value = all[++at].value;
      take_flag(argument, flag, value);
    }
  }

  /// Whether the word is the package itself, perhaps with extras and a version.
  bool names_package(std::string_view word) {
    const std::string_view name = word.substr(0, word.find_first_of("@=[", 1));
    if (is_python_ ? normal_project_name(name) != normal_project_name(draft_.option.identifier)
                   : name != draft_.option.identifier)
      return false;
    if (const size_t end = word.find(']'); is_python_ && end != std::string_view::npos && word[name.size()] == '[')
      draft_.plan.launch.extras = word.substr(name.size(), end + 1 - name.size());
    return true;
  }

 private:
  void take_flag(const Input& argument, const std::string& flag, const std::string& value) {
    Launch& launch = draft_.plan.launch;
    if (is_one_of(flag, {"-y", "--yes", "-q", "--quiet", "--silent", "--no-cache", "--isolated", "--refresh"})) return;
    if ((is_python_ ? flag == "--from" : flag == "-p" || flag == "--package") && names_package(value)) {
      wants_program_ = true;
    } else if (is_python_ && is_one_of(flag, {"-p", "--python"}) && is_made_of(value, ".") && value.starts_with('3')) {
      launch.python = value;
    } else if (is_python_ && flag == "-m" && is_made_of(value, "._")) {
      launch.is_module = servers_turn_ = true;
      draft_.add_word("-m");
      draft_.add_word(value);
    } else if (value.empty() && !argument.name.empty() && !belongs_to_a_runtime(flag)) {
      // Only the user fills it. Publishers often list such arguments of the server's here.
      draft_.add_argument(argument);
    } else {
      draft_.refuse(fmt::format("its runtime argument {} is not allowed", excerpt(flag, 60)));
    }
  }

  static bool belongs_to_a_runtime(std::string_view flag) {
    return flag.size() <= 2 ||
           std::ranges::any_of(
               std::array{"--call", "--package", "--registry", "--node-", "--shell", "--script-shell", "--userconfig",
                          "--from", "--with", "--index", "--extra-index", "--default-index", "--find-links",
                          "--privileged", "--rm", "--eval", "--require", "--import", "--inspect"},
               [&](const char* start) { return flag.starts_with(start); });
  }

  void take_for_server(const Input& argument, const std::string& word) {
    if (!servers_turn_ && !wants_program_ && names_package(word)) return;
    if (!servers_turn_ && word == "run")
      return draft_.refuse("its runtime arguments are for another runtime than its package");
    // `mcp` alone, or `start-mcp-server`, is a subcommand.
    const bool is_program =
        wants_program_ || (word.contains("mcp") && word.contains('-') && !word.starts_with("start"));
    if (!std::exchange(servers_turn_, true) && is_program && is_made_of(word, "._-")) {
      draft_.plan.launch.program = word;
    } else if (!argument.name.empty() && word.empty() && argument.format.empty() && argument.hint.empty() &&
               !argument.secret && !argument.required) {
      // Among a runtime's arguments, one that says nothing of a value is a switch.
      draft_.add_word(literal(flag_of(argument)));
    } else {
      draft_.add_argument(argument);
    }
  }

  Draft& draft_;
  bool is_python_;
  bool wants_program_ = false;
  bool servers_turn_ = false;
};

void plan_arguments(Draft& draft) {
  RunnerArguments runner(draft);
  runner.read();
  const std::vector<Input>& all = draft.option.arguments;
  size_t first = 0;
  // These are for `bun`, to run a script of the package's that starts the same command.
  if (all.size() >= 2 && all[0].value == "run" && all[1].value.starts_with("start") &&
      draft.option.runtime_hint == "bun") {
    first = 2;
    if (!draft.option.is_stdio) draft.refuse("it is started by a script of bun's");
  }
  while (first < all.size() && all[first].name.empty() &&
         (all[first].value == "-y" || runner.names_package(all[first].value)))
    ++first;
  for (; first < all.size(); ++first) draft.add_argument(all[first]);
}

}  // namespace

void plan_npm(Draft& draft) {
  store::v1::Package& package = *draft.plan.server.mutable_package();
  const bool has_version = package.name().find('@', 1) != std::string::npos;
  const auto spec =
      parse_npm_spec(package.name() + (has_version || package.version().empty() ? "" : "@" + package.version()));
  if (!spec) return draft.refuse(spec.error().message, spec.error().hint);
  package.set_name(spec->name);
  package.set_version(spec->version);
  plan_arguments(draft);
  draft.need({"npm"}, how_to_get_npm);
}

void plan_pypi(Draft& draft) {
  store::v1::Package& package = *draft.plan.server.mutable_package();
  if (const size_t bracket = package.name().find('['); bracket != std::string::npos) {
    draft.plan.launch.extras = package.name().substr(bracket);
    package.set_name(package.name().substr(0, bracket));
  }
  if (package.version().empty()) package.set_version("latest");
  plan_arguments(draft);
  if (auto line = requirement_for(package, draft.plan.launch); !line)
    draft.refuse(line.error().message, line.error().hint);
  draft.need({"uv"}, how_to_get_uv);
}

}  // namespace mcphub::registry

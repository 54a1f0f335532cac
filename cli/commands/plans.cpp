#include "cli/commands/plans.h"

#include <fmt/format.h>
#include "cli/commands/review.h"
#include "cli/commands/server_flags.h"
#include "cli/local_files.h"
#include "common/base/text.h"
#include "common/process/command.h"

namespace mcphub::cli {
namespace {

/// The hub may have been started from another shell, so package managers get their configuration from this one.
bool configures_a_fetch(const std::string& name) {
  const std::string lower = to_lower(name);
  return lower.starts_with("npm_") || lower.ends_with("_proxy") || name.starts_with("UV_") ||
         name.starts_with("DOCKER_") || name.starts_with("CONTAINER") || name.starts_with("SSL_CERT_") ||
         name == "NODE_EXTRA_CA_CERTS" || name == "NODE_AUTH_TOKEN";
}

Result<> ask_for(const Invocation& invocation, const v1::Input& input, v1::InstallChoices& choices) {
  if (!input.description().empty()) note(excerpt(input.description(), 400));
  const std::string among = input.choices().empty() ? "" : fmt::format(" ({})", fmt::join(input.choices(), ", "));
  auto answer =
      invocation.prompt(excerpt(input.name() + among) + (input.secret() ? " (not shown): " : ": "), input.secret());
  if (!answer) return fail(answer.error());
  auto& value = *choices.add_inputs();
  value.set_key(input.name());
  value.set_value(std::move(*answer));
  return {};
}

}  // namespace

std::vector<Parameter> with_plan_parameters(std::vector<Parameter> own) {
  own.insert(own.end(), {{"--set", "Fills an input of the manifest", "KEY=VALUE", Parameter::many},
                         {"--header", "A header for a server that is reached over HTTP", "'K: V'", Parameter::many},
                         {"--via", "npm, pypi, oci, mcpb or remote; by default the best that can run here", "KIND"},
                         {"--registry", "Where several registries have the name", "NAME"},
                         {"--allow-scripts", "Runs the install scripts and builds of the package and its dependencies"},
                         {"--dry-run", "Only shows the plan"}});
  return own;
}

google::protobuf::Map<std::string, std::string> installer_environment() {
  google::protobuf::Map<std::string, std::string> variables;
  for (const auto& [name, value] : process::own_environment()) {
    if (configures_a_fetch(name)) variables[name] = valid_utf8(value);
  }
  return variables;
}

Result<> read_choices(const Invocation& invocation, v1::InstallChoices& choices) {
  for (const std::string& text : invocation.all("--set")) {
    const size_t equals = text.find('=');
    // It may be a token without its key, so it is not shown.
    if (equals == 0 || equals == std::string::npos)
      return fail(ErrorCode::invalid, "a value of --set is not KEY=VALUE");
    auto& input = *choices.add_inputs();
    input.set_key(text.substr(0, equals));
    input.set_value(text.substr(equals + 1));
  }
  choices.set_via(invocation.get("--via"));
  choices.set_registry(invocation.get("--registry"));
  choices.set_caller_cwd(absolute_path("."));
  choices.set_caller_home(user_directory());
  choices.set_interactive(invocation.is_interactive() && !invocation.has("--json"));
  choices.set_yes(invocation.has("--yes"));

  return read_headers(invocation, *choices.mutable_headers());
}

std::vector<std::string> plan_lines(const v1::Plan& plan) {
  std::vector<std::string> lines;
  auto add = [&](std::string_view label, std::string_view value) {
    // A line break in a manifest's text must not pass for a line of the plan.
    if (!value.empty()) lines.push_back(fmt::format("  {:<11}{}", label, excerpt(value, SIZE_MAX)));
  };
  add("Publisher", plan.publisher());
  if (!plan.package().empty()) add("Package", fmt::format("{}:{} {}", plan.kind(), plan.package(), plan.version()));
  add("Pinned to", plan.integrity());
  add("Extras", plan.extras());
  add("Python", plan.python());
  std::vector<std::string> words;
  for (const std::string& word : plan.command()) words.push_back(shell_word(word));
  add("Runs", words.empty() && plan.kind() == "mcpb"
                  ? "what the bundle's own manifest says, shown once it is downloaded"
                  : fmt::format("{}", fmt::join(words, " ")));
  for (const auto& [name, value] :
       std::map<std::string, std::string>(plan.environment().begin(), plan.environment().end()))
    add("With", fmt::format("{}={}", name, value));
  add("Connects", plan.url());
  for (const auto& [name, value] : std::map<std::string, std::string>(plan.headers().begin(), plan.headers().end()))
    add("Header", fmt::format("{}: {}", name, value));
  for (const std::string& path : plan.grants().read()) add("May read", path);
  for (const std::string& path : plan.grants().write()) add("May write", path);
  add("Network", plan.grants().net());
  if (plan.kind() != "remote" && plan.kind() != "oci")
    add("Sandbox", plan.grants().sandbox() ? "on" : "none: it has all your rights");
  return lines;
}

Result<> carry_through(const Invocation& invocation, const google::protobuf::Message& request,
                       v1::InstallChoices& choices, const std::function<void(const v1::InstallServerResponse&)>& show) {
  for (;; choices.set_repeated(true)) {
    v1::InstallServerResponse last;
    std::string plan_id;
    auto answered = invocation.ask<v1::InstallServerResponse>(request, [&](const auto& response) {
      last = response;
      if (response.has_server()) show(response);
      if (!response.changes().empty())
        note("Its definitions differ from those that were pinned:\n" + changes_text(response.changes()));
      if (!response.progress().empty()) note(excerpt(response.progress(), 400), response.transient());
      if (!response.has_plan()) return;
      plan_id = response.plan().id();
      // In a dry run the plan is the result.
      const std::string text =
          fmt::format("Plan for {}:\n{}", response.plan().name(), fmt::join(plan_lines(response.plan()), "\n"));
      invocation.has("--dry-run") ? print(text) : note(text);
      warn_of(response.plan().warnings());
    });
    if (!answered || (last.needed().empty() && last.question().empty())) return answered;
    for (const v1::Input& input : last.needed()) {
      if (auto given = ask_for(invocation, input, choices); !given) return given;
    }
    if (last.question().empty()) continue;
    if (auto agreed = invocation.confirm(last.question()); !agreed) return agreed;
    choices.set_approved_plan(plan_id);
  }
}

}  // namespace mcphub::cli

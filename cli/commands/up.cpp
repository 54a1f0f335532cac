#include <fmt/format.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/hub_starter.h"
#include "common/base/start_hints.h"
#include "common/process/command.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::cli {
namespace {

std::string stored_listen(const Invocation& invocation) {
  v1::GetSettingsRequest request;
  v1::GetSettingsResponse response;
  request.set_key("listen");
  return invocation.client.call(request, response) ? response.settings(0).value() : "";
}

/// Whether a hub that was running already is what the flags ask for.
Result<> check_running_hub(const Invocation& invocation, const v1::GetStatusResponse& status) {
  std::string listen = invocation.get("--listen");
  if (listen.starts_with("localhost:")) listen.replace(0, listen.find(':'), "127.0.0.1");
  const bool same_address = listen.empty() || listen == "0" || listen.ends_with(":0") ||
                            status.endpoint().ends_with(listen + "/mcp") || listen == stored_listen(invocation);
  const bool is_for_a_start = invocation.has("--set") || invocation.has("--etcd") || invocation.has("--key-file") ||
                              invocation.has("--forget-secrets");
  if (same_address && !is_for_a_start && (status.no_auth() || !invocation.has("--no-auth"))) return {};
  return fail(ErrorCode::exists, "the hub is already running, with other options",
              fmt::format("it serves {} {} tokens", status.endpoint(), status.no_auth() ? "without" : "with"),
              fmt::format("run {} first", how_to_stop()));
}

Result<> up(const Invocation& invocation) {
  if (invocation.client.login())
    return fail(ErrorCode::invalid, "a hub is started on its own machine, so up takes no --hub");
  const auto settings = invocation.pairs("--set");
  if (!settings) return fail(settings.error());
  std::vector<std::string> arguments;
  if (invocation.has("--listen")) arguments = {"--listen", invocation.get("--listen")};
  for (const std::string& pair : invocation.all("--set")) arguments.insert(arguments.end(), {"--set", pair});
  if (invocation.has("--etcd")) arguments.insert(arguments.end(), {"--etcd", invocation.get("--etcd")});
  if (invocation.has("--no-auth")) arguments.emplace_back("--no-auth");
  if (invocation.has("--key-file"))
    arguments.insert(arguments.end(), {"--key-file", fs::absolute(invocation.get("--key-file"))});
  if (invocation.has("--forget-secrets")) arguments.emplace_back("--forget-secrets");
  if (invocation.has("--foreground")) {
    arguments.insert(arguments.begin(), installed_file("bin/mcphubd"));
    execv(arguments[0].c_str(), process::as_c_array(arguments).data());
    return fail_system("could not run " + arguments[0], errno);
  }
  auto started = ensure_hub(invocation.client, arguments);
  if (!started) return fail(started.error());
  v1::GetStatusResponse status;
  if (auto answered = invocation.client.call(v1::GetStatusRequest(), status); !answered) return answered;
  if (auto same = *started ? Result<>() : check_running_hub(invocation, status); !same) return same;
  if (status.no_auth()) warn("tokens are off: any program or user on this machine can call every tool");
  warn_of(status.node_warnings());
  if (invocation.has("--json")) {
    print_json(status);
  } else {
    print(fmt::format("The hub is {}running at {}", *started ? "" : "already ", status.endpoint()));
  }
  return {};
}

}  // namespace

Command up_command() {
  return {"up",
          "Starts the hub, and returns once it serves",
          "mcphub up --listen 127.0.0.1:7450",
          {{"--listen", "The endpoint's address, which is remembered; port 0 picks one", "ADDR"},
           {"--set", "A hub setting, stored before the start; an empty value unsets it", "SETTING", Parameter::many},
           {"--foreground", "Stays in the foreground, and logs to stderr too"},
           {"--no-auth", "Serves MCP without tokens, for this run"},
           {"--key-file", "The 32 bytes that encrypt secrets; the path is remembered", "FILE"},
           {"--etcd", "Makes it a node of the cluster in that etcd; this is remembered, and '' leaves it", "URL,..."},
           {"--forget-secrets", "Deletes the secrets whose key is lost"}},
          up};
}

}  // namespace mcphub::cli

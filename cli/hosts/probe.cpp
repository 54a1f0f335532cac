#include "cli/hosts/probe.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>
#include "cli/output.h"
#include "common/base/listeners.h"

#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/protocol.h"

#include "cli/fetching.h"
#include "common/process/launch.h"

namespace mcphub::cli {
namespace {

std::string list_request() {
  const json::Object meta{{mcp::meta::protocol_version, json::quote(mcp::name_of(mcp::modern))},
                          {mcp::meta::client_capabilities, "{}"}};
  return fmt::format(R"({{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{{"_meta":{}}}}})", meta.text()) + "\n";
}

Result<std::string> post_to(const HubEntry& entry, const std::string& ca) {
  auto url = net::parse_url(entry.url);
  if (!url) return fail(url.error());
  return fetch({.method = "POST",
                .url = *url,
                .headers = {{"Authorization", "Bearer " + entry.token},
                            {"Content-Type", "application/json"},
                            {"Accept", "application/json"},
                            {"MCP-Protocol-Version", std::string(mcp::name_of(mcp::modern))},
                            {"Mcp-Method", "tools/list"}},
                .body = std::make_shared<std::string>(list_request()),
                .path = {.ca = ca}},
               SIZE_MAX);
}

Result<std::string> ask_bridge(const HubEntry& entry) {
  auto input = process::make_pipe();
  auto output = process::make_pipe();
  if (!input || !output) return fail(input ? output.error() : input.error());
  const std::string request = list_request();
  if (write(std::exchange(input->write_end, Descriptor()).get(), request.data(), request.size()) < 0)
    return fail_system("could not write to the bridge", errno);
  process::Environment environment = process::own_environment();
  environment.erase("MCPHUB_TOKEN");
  environment[host_token_variable] = entry.token;
  const Descriptor nothing(open("/dev/null", O_WRONLY | O_CLOEXEC));
  const auto pid =
      process::launch(entry.command, environment, {input->read_end.get(), output->write_end.get(), nothing.get()});
  if (!pid) return fail(pid.error());
  output->write_end = Descriptor();
  Finally reap([&] { waitpid(*pid, nullptr, 0); });
  return read_to_end(output->read_end.get(), "the bridge's answer");
}

}  // namespace

std::string Listing::text(uint32_t budget) const {
  const std::string tools = count_of(usable, "tool");
  if (is_search && budget > 0 && std::cmp_greater(usable, budget))
    return fmt::format("{}, over its budget of {}, so it gets them through search mode", tools, budget);
  const std::string against =
      budget == 0 ? "with no budget" : fmt::format("{} its budget of {}", is_over(budget) ? "over" : "within", budget);
  return fmt::format("{}, {}{}", tools, against, is_search ? ", in search mode" : "");
}

Result<Listing> probe(const HubEntry& entry, const std::string& ca) {
  const Result<std::string> answer = entry.command.empty() ? post_to(entry, ca) : ask_bridge(entry);
  if (!answer) return fail(answer.error());
  const std::string_view message = json::check(*answer, {json::depth_ceiling}) ? "" : trim(*answer);
  const std::string_view tools = json::get_at(message, {"result", "tools"});
  if (tools.empty())
    return fail(ErrorCode::failed,
                json::as_string(json::get_at(message, {"error", "message"})).value_or("the hub did not answer"));
  const auto usable = json::as_integer(json::get_at(message, {"result", "_meta", mcp::meta::tool_count}));
  const auto listed = static_cast<int>(json::elements(tools).size());
  return Listing{listed, static_cast<int>(usable.value_or(listed)), usable.has_value()};
}

}  // namespace mcphub::cli

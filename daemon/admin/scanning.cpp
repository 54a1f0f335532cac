#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <set>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/process/net_grant.h"
#include "daemon/admin/method.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/trust.pb.h"

namespace mcphub::admin {
namespace {

/// An argument that takes any address.
bool takes_any_url(std::string_view definition) {
  return std::ranges::any_of(json::members(json::get_at(definition, {"inputSchema", "properties"})),
                             [](const json::MemberView& argument) {
                               const std::string name = to_lower(*json::as_string(argument.quoted_key));
                               const json::Object schema(argument.value);
                               return (name == "url" || name == "urls" || name == "uri" || name == "endpoint") &&
                                      !schema.has("enum") && !schema.has("const") && !schema.has("pattern");
                             });
}

/// Reviews one server. It may run on a worker.
class Scan {
 public:
  Scan(const gateway::Snapshot& snapshot, const gateway::Server& server, v1::ScanResponse& response)
      : snapshot_(snapshot), server_(server), response_(response) {}

  void run() {
    check_confinement();
    const gateway::Directory& directory = *server_.directory;
    const bool blocks = directory.screen == store::ServerSettings::Screen::block;
    const std::string block = fmt::format("mcphub config set --server {} screen=block", server_.name());
    if (!directory.suspicion.empty() && !blocks)
      add({}, "suspect-text", "its instructions may be a prompt injection: one of them " + directory.suspicion, block);
    if (std::ranges::any_of(directory.changes, &store::Change::is_held))
      add({}, "held", "definitions that are new or have changed wait for a review",
          fmt::format("mcphub review {} --accept --digest {}", server_.name(), directory.digest));
    for (const gateway::Items* items : {&directory.tools, &directory.prompts}) {
      for (const gateway::Item& item : items->all) {
        if (!item.suspicion.empty() && !blocks)
          add(item.public_name, "suspect-text", "it may be a prompt injection, for it " + item.suspicion, block);
        if (item.is_tool && directory.serves(item)) check_tool(item);
      }
    }
  }

 private:
  void add(const std::string& tool, const char* code, std::string message, std::string fix) {
    auto& finding = *response_.add_findings();
    finding.set_server(server_.name());
    finding.set_tool(tool);
    finding.set_code(code);
    finding.set_message(std::move(message));
    finding.set_fix(std::move(fix));
  }

  void check_confinement() {
    const store::v1::Server& record = server_.spec->record;
    const std::string& net = record.grants().net();
    if (record.has_remote()) return;
    if (record.has_container()) {
      if (net != "none")
        add({}, "open-network", "its container may connect anywhere, unless it is installed anew with --net none",
            "mcphub remove " + server_.name());
    } else if (!record.grants().sandbox()) {
      add({}, "no-sandbox", "it runs with all your rights, and can read your files and the hub's key",
          fmt::format("mcphub grant {} --sandbox", server_.name()));
    } else if (const auto grant = process::NetGrant::parse(net);
               grant &&
               (grant->is_host || std::ranges::count(grant->entries, "*", &process::NetGrant::Entry::host) > 0)) {
      add({}, "open-network",
          fmt::format(
              "it may connect to {}; without a network, status names each host that it wants",
              grant->is_host ? "anything, this machine and its private networks included" : "any host on the internet"),
          fmt::format("mcphub grant {} --net none", server_.name()));
    }
  }

  /// The mildest decision that any user gets for some arguments, through any client that they have.
  policy::Decision::Effect mildest(const gateway::Item& tool) const {
    std::set<std::pair<std::string, std::string>> callers;
    for (const auto& [name, user] : snapshot_.accounts.users)
      callers.insert({{name, "cli"}, {name, identity::console_client}});
    for (const auto& [hash, token] : snapshot_.accounts.tokens) callers.emplace(token.user(), token.client());
    auto effect = policy::Decision::deny;
    for (const auto& [user, client] : callers) {
      const identity::Caller caller{user, client};
      const policy::Attempt attempt = gateway::View(snapshot_, caller, {}).attempt({&server_, &tool});
      const policy::Decision decision = gateway::View::decide(server_, attempt);
      const bool may_pass = decision.effect == policy::Decision::ask && decision.rule == nullptr &&
                            !policy::rules_for(server_.rules->covering(attempt), policy::Rule::allow, attempt).empty();
      effect = std::min(effect, may_pass ? policy::Decision::allow : decision.effect);
      if (effect == policy::Decision::allow) break;
    }
    return effect;
  }

  void check_tool(const gateway::Item& tool) {
    const auto effect = mildest(tool);
    if (effect == policy::Decision::deny) return;
    const std::string& name = tool.public_name;
    const mcp::Risk risk = server_.risk_of(tool);
    const json::Object schema(json::get(tool.definition, "inputSchema"));
    const bool is_described = std::ranges::any_of(std::array{"properties", "$ref", "allOf", "anyOf", "oneOf"},
                                                  [&](const char* key) { return schema.has(key); });
    if (!is_described && schema.get("additionalProperties") != "false")
      add(name, "no-schema", "its schema names no arguments, so none can be checked", "mcphub deny " + name);
    if (trim(json::Object(tool.definition).string("description")).empty())
      add(name, "no-description", "it has no description, so a model has to guess what it does", "mcphub deny " + name);
    if (effect != policy::Decision::allow) return;
    if (risk == mcp::Risk::exec || takes_any_url(tool.definition)) {
      add(name, "catch-all",
          risk == mcp::Risk::exec ? "it runs any SQL, command or code, and nobody is asked"
                                  : "it takes any URL, in which data can leave, and nobody is asked",
          "mcphub ask " + name);
    }
    if (risk != mcp::Risk::read)
      add(name, "unapproved-write", fmt::format("it is of the class {}, and runs without approval", name_of(risk)),
          "mcphub ask " + name);
  }

  const gateway::Snapshot& snapshot_;
  const gateway::Server& server_;
  v1::ScanResponse& response_;
};

Task<Result<>> scan(Context& context, const v1::ScanRequest& request, v1::ScanResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  if (!request.server().empty() && !snapshot->servers.contains(request.server()))
    co_return fail(store::no_such_server(request.server()));
  co_await run_blocking([&] {
    for (const auto& [name, server] : snapshot->servers) {
      if (!request.server().empty() && name != request.server()) continue;
      const auto listings = server.listings();
      for (const gateway::Server* one : listings.empty() ? std::vector{&server} : listings)
        Scan(*snapshot, *one, response).run();
    }
    // Users' listings of one server are mostly alike.
    std::set<std::string> seen;
    auto& findings = *response.mutable_findings();
    findings.erase(
        std::remove_if(findings.begin(), findings.end(),
                       [&](const auto& finding) { return !seen.insert(finding.SerializeAsString()).second; }),
        findings.end());
  });
  co_return Result<>();
}

}  // namespace

void add_scanning(Methods& methods) {
  methods.add(scan);
}

}  // namespace mcphub::admin

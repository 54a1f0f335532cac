#include <fmt/format.h>
#include "cli/command.h"
#include "mcphub/v1/registries.pb.h"

namespace mcphub::cli {
namespace {

Result<> add_registry(const Invocation& invocation) {
  v1::AddRegistryRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_url(invocation.get("URL"));
  return invocation.ask<v1::AddRegistryResponse>(request, [](const auto& response) {
    print(fmt::format("Added the registry {} ({})", response.registry().name(), response.registry().url()));
  });
}

Result<> list_registries(const Invocation& invocation) {
  return invocation.ask<v1::ListRegistriesResponse>(v1::ListRegistriesRequest(), [](const auto& response) {
    if (response.registries().empty()) return note("There are no registries");
    std::vector<std::vector<std::string>> rows{{"REGISTRY", "SERVERS", "SYNCED", "URL"}};
    for (const v1::Registry& registry : response.registries())
      rows.push_back({registry.name(), std::to_string(registry.servers()),
                      registry.synced().empty() ? "never" : registry.synced(), registry.url()});
    print_table(rows);
    for (const v1::Registry& registry : response.registries()) {
      if (!registry.last_error().empty())
        warn(fmt::format("the last sync of {} failed: {}", registry.name(), registry.last_error()));
    }
  });
}

Result<> remove_registry(const Invocation& invocation) {
  v1::RemoveRegistryRequest request;
  request.set_name(invocation.get("NAME"));
  return invocation.ask<v1::RemoveRegistryResponse>(
      request, [&](const auto&) { print("Removed the registry " + request.name()); });
}

Result<> sync_registries(const Invocation& invocation) {
  v1::SyncRegistriesRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_full(invocation.has("--full"));
  return invocation.ask<v1::SyncRegistriesResponse>(request, [](const auto& response) {
    if (!response.has_registry()) return note(response.progress(), true);
    print(fmt::format("Synced {}, which has {}", response.registry().name(),
                      count_of(static_cast<int>(response.registry().servers()), "server")));
  });
}

Result<> publish(const Invocation& invocation) {
  auto text = read_file(invocation.get("FILE"), 1U << 20U);
  if (!text) return fail(text.error());
  v1::PublishRequest request;
  request.set_manifest(std::move(*text));
  return invocation.ask<v1::PublishResponse>(request, [](const auto& response) {
    print(fmt::format("Published {}@{}", response.server().name(), response.server().version()));
  });
}

Result<> withdraw(const Invocation& invocation) {
  const std::string named = invocation.get("NAME");
  const size_t at = std::min(named.find('@'), named.size());
  if (at + 1 == named.size()) return fail(ErrorCode::invalid, "the version after @ is missing");
  v1::WithdrawRequest request;
  request.set_name(named.substr(0, at));
  request.set_version(named.substr(std::min(at + 1, named.size())));
  request.set_reason(invocation.get("--reason"));
  return invocation.ask<v1::WithdrawResponse>(request, [](const auto& response) {
    for (const v1::Published& server : response.servers())
      print(fmt::format("Withdrew {}@{}", server.name(), server.version()));
  });
}

Result<> list_published(const Invocation& invocation) {
  return invocation.ask<v1::ListPublishedResponse>(v1::ListPublishedRequest(), [](const auto& response) {
    if (response.servers().empty()) return note("Nothing is published");
    std::vector<std::vector<std::string>> rows{{"NAME", "VERSION", "STATUS", "PUBLISHED"}};
    for (const v1::Published& server : response.servers())
      rows.push_back(
          {server.name(), server.version(), server.latest() ? "latest" : server.status(), server.published()});
    print_table(rows);
  });
}

}  // namespace

std::vector<Command> registry_commands() {
  const Parameter name{"NAME", "The registry's name", "", Parameter::required};
  return {
      {"registry", "Manages the registries that servers are found in"},
      {"registry add",
       "Adds a registry that has the official one's API",
       "mcphub registry add team https://registry.example.com",
       {name, {"URL", "Without /v0.1", "", Parameter::required}},
       add_registry},
      {"registry list", "Lists the registries", "mcphub registry list", {}, list_registries},
      {"registry remove",
       "Removes a registry and its copy; installed servers stay",
       "mcphub registry remove official",
       {name},
       remove_registry},
      {"registry sync",
       "Brings the copies up to date now",
       "mcphub registry sync",
       {{"NAME", "Only this one"}, {"--full", "Reads everything, and not only the changes"}},
       sync_registries},
      {"registry publish",
       "Puts a server into the hub's own registry",
       "mcphub registry publish server.json",
       {{"FILE", "Its server.json", "", Parameter::required}},
       publish},
      {"registry withdraw",
       "Withdraws a server from it; installed ones stay, with a warning",
       "mcphub registry withdraw com.example/weather@1.2.0 --reason 'use 1.2.1'",
       {{"NAME", "Its name; NAME@VERSION for one version", "", Parameter::required},
        {"--reason", "What to tell those who have it", "TEXT"}},
       withdraw},
      {"registry published", "Lists what the hub's own registry has", "mcphub registry published", {}, list_published}};
}

}  // namespace mcphub::cli

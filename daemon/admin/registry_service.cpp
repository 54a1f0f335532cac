#include <fmt/format.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/net/url.h"
#include "daemon/admin/server_status.h"
#include "daemon/config/present.h"
#include "daemon/install/releases.h"
#include "mcphub/v1/registries.pb.h"

namespace mcphub::admin {
namespace {

constexpr uint32_t default_hits = 20;
constexpr uint32_t max_hits = 500;
constexpr size_t max_ways = 32;

void describe_listing(const gateway::Snapshot& snapshot, const install::Found& found, std::string_view status,
                      v1::Listing& listing) {
  const registry::Manifest& manifest = found.manifest;
  const bool is_built_in = found.registry == registry::catalog_source;
  listing.set_name(is_built_in ? manifest.catalog.short_name : manifest.name);
  listing.set_title(manifest.title);
  listing.set_description(manifest.description);
  listing.set_version(manifest.version);
  listing.set_publisher(found.publisher());
  listing.set_registry(found.registry);
  listing.set_status(std::string(status == "deleted" ? "withdrawn" : status));
  for (const registry::Option& option : manifest.options) {
    if (std::ranges::count(listing.kinds(), option.kind) == 0) listing.add_kinds(option.kind);
  }
  for (const auto& [name, server] : snapshot.servers) {
    const store::v1::Origin& origin = server.spec->record.origin();
    if (origin.registry() == found.registry &&
        equal_ignoring_case(origin.source().substr(0, origin.source().find('@')), listing.name()))
      listing.add_installed_as(name);
  }
}

install::Found found_in(const registry::Hit& hit) {
  const auto built_in =
      hit.source == registry::catalog_source ? registry::find_in_catalog(hit.entry.name) : std::nullopt;
  return {built_in ? *built_in : registry::read_manifest(hit.entry.manifest), hit.source};
}

void describe_registry(const Context& context, const install::Registries::Source& source, v1::Registry& into) {
  const std::string url = config::as_spelled(source.state.url, *context.hub.snapshots.current());
  into.set_name(source.name);
  // Without a password that it may hold.
  into.set_url(url.contains('@') ? net::parse_url(url).value_or(net::Url()).origin : url);
  into.set_servers(source.state.servers);
  if (source.state.synced_ms != 0) into.set_synced(format_time(source.state.synced_ms));
  into.set_last_error(valid_utf8(source.state.error));
}

Task<Result<>> search(Context& context, const v1::SearchRequest& request, v1::SearchResponse& response) {
  install::Registries& registries = context.hub.registries;
  if (!request.offline() && !request.query().empty())
    co_await registries.prepare([](const std::string&, bool) {}, context.stop);
  const uint32_t unnamed_limit = request.query().empty() ? max_hits : default_hits;
  auto hits = co_await registries.search(request.query(),
                                         request.limit() == 0 ? unnamed_limit : std::min(request.limit(), max_hits));
  auto sources = co_await registries.list();
  if (!hits || !sources) co_return fail(hits ? sources.error() : hits.error());
  const auto snapshot = context.hub.snapshots.current();
  co_await run_blocking([&] {
    for (const registry::Hit& hit : *hits)
      describe_listing(*snapshot, found_in(hit), hit.entry.status, *response.add_servers());
  });
  for (const auto& source : *sources) {
    if (!source.warning().empty()) response.add_warnings(valid_utf8(source.warning()));
  }
  co_return Result<>();
}

void describe_ways(const registry::Manifest& manifest, const std::string& caller_path, v1::GetInfoResponse& response) {
  registry::Circumstances circumstances;
  circumstances.server.set_name(registry::server_name_for(manifest));
  circumstances.server.mutable_command()->set_search_path(caller_path);
  const auto best = registry::make_plan(manifest, circumstances);
  circumstances.only_looking = true;
  for (size_t index = 0; index < std::min(manifest.options.size(), max_ways); ++index) {
    const registry::Option& option = manifest.options[index];
    const auto plan = registry::plan_option(manifest, index, circumstances);
    auto& way = *response.add_ways();
    way.set_kind(option.kind);
    way.set_identifier(plan->server.remote().url().empty() ? option.identifier : shown(plan->server.remote().url()));
    way.set_version(option.version);
    way.set_obstacle(plan->obstacle);
    way.set_preferred(best && best->option == index);
    for (const registry::Input& input : plan->inputs) describe_input(input, *way.add_inputs());
  }
}

Task<Result<>> get_info(Context& context, const v1::GetInfoRequest& request, v1::GetInfoResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  std::string source = request.name();
  std::string registry_name = request.registry();
  if (auto server = snapshot->servers.find(source); server != snapshot->servers.end()) {
    const store::v1::Server& record = server->second.spec->record;
    if (auto described = describe_server(context, source, *response.mutable_installed()); !described)
      co_return described;
    if (record.has_origin()) describe_plan(record, {}, *response.mutable_runs());
    if (record.origin().registry().empty()) co_return Result<>();
    source = record.origin().source().substr(0, record.origin().source().find('@'));
    registry_name = record.origin().registry();
  }

  const std::string name = source.substr(0, source.find('@', 1));
  registry::Hit hit{registry::catalog_source, {.name = to_lower(name)}};
  if (!registry::find_in_catalog(hit.entry.name)) {
    auto listed =
        name.contains('/')
            ? co_await context.hub.registries.look_up(name, source.substr(std::min(name.size() + 1, source.size())),
                                                      registry_name, context.stop)
            : fail(ErrorCode::not_found, fmt::format("'{}' is neither installed nor in the catalog", excerpt(name)), {},
                   "look for its whole name with mcphub search WORDS");
    if (!listed && response.has_installed()) response.add_warnings(listed.error().text());
    if (!listed) co_return response.has_installed() ? Result<>() : fail(listed.error());
    hit = std::move(listed->hit);
    response.mutable_warnings()->Add(listed->warnings.begin(), listed->warnings.end());
    if (hit.entry.status != "active")
      response.add_warnings(Error{.message = hit.entry.is_withdrawn() ? "it was withdrawn" : "it is deprecated",
                                  .cause = hit.entry.status_message}
                                .text());
  }
  co_await run_blocking([&] {
    const install::Found found = found_in(hit);
    describe_listing(*snapshot, found, hit.entry.status, *response.mutable_server());
    response.set_website(found.manifest.website);
    describe_ways(found.manifest, request.caller_path(), response);
  });
  co_return Result<>();
}

Task<Result<>> add_registry(Context& context, const v1::AddRegistryRequest& request,
                            v1::AddRegistryResponse& response) {
  if (auto added = co_await context.hub.registries.add(request.name(), request.url()); !added) co_return added;
  auto sources = co_await context.hub.registries.list(request.name());
  if (!sources) co_return fail(sources.error());
  describe_registry(context, sources->front(), *response.mutable_registry());
  co_return Result<>();
}

Task<Result<>> list_registries(Context& context, const v1::ListRegistriesRequest& /*request*/,
                               v1::ListRegistriesResponse& response) {
  auto sources = co_await context.hub.registries.list();
  if (!sources) co_return fail(sources.error());
  for (const auto& source : *sources) describe_registry(context, source, *response.add_registries());
  co_return Result<>();
}

Task<Result<>> remove_registry(Context& context, const v1::RemoveRegistryRequest& request,
                               v1::RemoveRegistryResponse& /*response*/) {
  return context.hub.registries.remove(request.name());
}

Task<Result<>> sync_registries(Context& context, const v1::SyncRegistriesRequest& request) {
  install::Registries& registries = context.hub.registries;
  const registry::Progress progress = [&](const std::string& text, bool /*transient*/) {
    v1::SyncRegistriesResponse report;
    report.set_progress(text);
    if (context.responses.backlog() == 0) context.responses.write(report);
  };
  if (request.only_first()) {
    co_await registries.prepare(progress, context.stop);
    co_return Result<>();
  }
  auto sources = co_await registries.list(request.name());
  if (!sources) co_return fail(sources.error());
  std::vector<std::string> failures;
  for (const auto& source : *sources) {
    const auto synced = co_await registries.sync(source, request.full(), progress, context.stop);
    auto after = co_await registries.list(source.name);
    if (!after) co_return fail(after.error());
    if (!synced)
      failures.push_back(after->front().warning().empty() ? synced.error().text() : after->front().warning());
    v1::SyncRegistriesResponse report;
    describe_registry(context, after->front(), *report.mutable_registry());
    if (synced) context.responses.write(report);
  }
  if (failures.empty()) co_return Result<>();
  co_return fail(ErrorCode::failed, "the sync failed", fmt::format("{}", fmt::join(failures, "\n")),
                 "search and install go on with the copy");
}

}  // namespace

void add_registry_service(Methods& methods) {
  methods.add(search);
  methods.add(get_info);
  methods.add(add_registry);
  methods.add(list_registries);
  methods.add(remove_registry);
  methods.add(sync_registries);
}

}  // namespace mcphub::admin

#include "daemon/gateway/lists.h"

#include <deque>
#include <span>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/mcp/json_check.h"
#include "common/mcp/schema_shape.h"
#include "daemon/gateway/delivery.h"
#include "daemon/gateway/masking.h"
#include "daemon/gateway/own_tools.h"

namespace mcphub::gateway {
namespace {

Verdict bad_cursor() {
  return protocol_error(mcp::code::invalid_params, "Invalid cursor");
}

std::string published(const Server& server, std::string_view definition, Claims& claims) {
  json::Object body(definition);
  claims.publish(server, body);
  return body.text();
}

void add_element(std::string& array, std::string_view element) {
  array.append(array.size() > 1 ? "," : "").append(element);
}

mcp::Reply list_items(const View& view, Kind kind, Claims& claims) {
  std::string array = "[";
  bool portable = true;
  const bool searches = kind == Kind::tool && view.lists_search();
  const std::vector<Route> routes = view.items(kind);
  size_t size = 0;
  for (const Route& route : routes) size += route.item->definition.size() + 1;
  array.reserve(searches ? 0 : size + 2048);
  if (searches) array += search_tool_definitions(routes);
  for (const auto& [server, item] : searches ? std::span<const Route>() : routes) {
    portable = portable && server->directory->portable;
    const bool hides_schema = kind == Kind::tool && view.hides_output_schema({server, item});
    if (view.is_combined() && !item->names_resource && !hides_schema) {
      add_element(array, item->definition);
      continue;
    }
    json::Object definition(item->definition);
    if (hides_schema) definition.take("outputSchema");
    if (!view.is_combined()) definition.set("name", item->quoted_name);
    if (view.is_combined()) claims.publish(*server, definition);
    add_element(array, definition.text());
  }
  if (kind == Kind::tool && view.cuts_text()) add_element(array, read_more_definition());
  mcp::Reply reply = listing(kind == Kind::tool ? "tools" : "prompts", std::move(array += ']'));
  reply.portable = portable;
  if (searches) reply.body.set("_meta", json::Object{{mcp::meta::tool_count, std::to_string(routes.size())}}.text());
  return reply;
}

mcp::Reply list_templates(const View& view, Claims& claims) {
  std::string array = "[";
  for (const Server* server : view.servers()) {
    for (const std::string& definition : server->directory->templates) {
      if (view.shows({server}, json::as_string(json::get(definition, "uriTemplate")).value_or("")))
        add_element(array, view.is_combined() ? published(*server, definition, claims) : definition);
    }
  }
  return listing("resourceTemplates", std::move(array += ']'));
}

/// One server's part of a list of resources.
struct Page {
  Call call;
  Verdict verdict{Outcome::error};
};

Task<> fetch_page(supervisor::Supervisor& supervisor, Snapshots& snapshots, Page& page) {
  page.verdict = co_await send(supervisor, snapshots, page.call);
}

void keep_shown(const View& view, const Server& server, json::Object& page) {
  std::string shown = "[";
  for (const std::string_view resource : json::elements(page.get("resources"))) {
    if (view.shows({&server}, json::as_string(json::get(resource, "uri")).value_or(""))) add_element(shown, resource);
  }
  if (page.has("resources")) page.set("resources", shown += ']');
  redactor_for(view, server).message(page);
}

bool is_ready(const supervisor::Supervisor& supervisor, const Call& call) {
  auto runner = supervisor.find(call.route.server->name());
  return runner && runner->is_ready(instance_key(call));
}

/// Tells the caller's hosts to list again, once a server that was too slow to start is there.
Task<> announce_when_ready(supervisor::Supervisor& supervisor, Call call) {
  if (auto lease = co_await acquire(supervisor, call, {}))
    supervisor.note_resources_changed(call.route.server->name(), instance_key(call));
}

}  // namespace

std::optional<Verdict> list_stored(const Call& call, Claims& claims) {
  const std::string_view method = call.request.method;
  if (method != "tools/list" && method != "prompts/list" && method != "resources/templates/list") return std::nullopt;
  if (!call.request.params.string("cursor").empty()) return bad_cursor();
  if (method == "resources/templates/list") return Verdict{Outcome::ok, list_templates(call.view(), claims)};
  return Verdict{Outcome::ok, list_items(call.view(), method == "tools/list" ? Kind::tool : Kind::prompt, claims)};
}

Task<Verdict> list_resources(const Call& call, Snapshots& snapshots, supervisor::Supervisor& supervisor,
                             Claims& claims) {
  // The hub's cursor holds the cursor of each server that has more.
  const std::string given = call.request.params.string("cursor");
  const std::string cursors = decode_base64(given).value_or("");
  if (!given.empty() && (!json::is_object(cursors) || json::check(cursors, {.max_depth = 2}))) co_return bad_cursor();

  const View view = call.view();
  std::stop_source give_up;
  std::stop_callback on_cancel(call.channel.stop, [&] { give_up.request_stop(); });
  Timer deadline;
  if (view.is_combined())
    deadline.set(Clock::now() + call.snapshot->settings.list_timeout, [&] { give_up.request_stop(); });

  std::deque<Page> pages;
  std::vector<Task<>> fetches;
  for (const Server* server : view.servers()) {
    const std::string_view cursor = json::get(cursors, server->name());
    if (!server->directory->has_resources || !view.shows(Route{server}) || (!given.empty() && !json::is_string(cursor)))
      continue;
    Call& part = pages.emplace_back(call).call;
    part.route = {server};
    part.subject_key = "cursor";
    part.own_subject = cursor;
    part.request.progress_token.clear();
    part.channel.stop = give_up.get_token();
    guard_channel(part, snapshots);
    fetches.push_back(fetch_page(supervisor, snapshots, pages.back()));
  }
  co_await run_all(std::move(fetches));
  if (call.channel.stop.stop_requested()) co_return ended_by_hub(call, Outcome::cancelled, "The call was cancelled.");

  std::string array = "[";
  json::Object next;
  for (auto& [part, verdict] : pages) {
    const Server& server = *part.route.server;
    keep_shown(view, server, verdict.reply.body);
    if (verdict.reply.kind != mcp::Reply::complete) {
      if (!view.is_combined() && verdict.reply.kind == mcp::Reply::failed) co_return verdict;
      if (server.spec->record.stopped()) continue;
      log::warn("resources.left-out", {{"server", server.name()}, {"outcome", name_of(verdict.outcome)}});
      if (verdict.outcome == Outcome::cancelled && !is_ready(supervisor, part)) {
        part.channel = {};
        spawn(announce_when_ready(supervisor, std::move(part)));
      }
      continue;
    }
    json::Object& body = verdict.reply.body;
    if (view.is_combined()) claims.publish(server, body);
    for (std::string_view resource : json::elements(body.get("resources"))) {
      if (json::is_string(json::get(resource, "uri")) && !mcp::find_resource_defect(resource))
        add_element(array, resource);
    }
    if (!body.string("nextCursor").empty()) next.set(server.name(), body.take("nextCursor"));
  }
  mcp::Reply reply = listing("resources", std::move(array += ']'));
  if (!next.empty()) reply.body.set("nextCursor", json::quote(base64(next.text())));
  co_return Verdict{Outcome::ok, std::move(reply)};
}

}  // namespace mcphub::gateway

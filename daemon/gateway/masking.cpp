#include "daemon/gateway/masking.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/loop.h"
#include "common/mcp/json_edit.h"

namespace mcphub::gateway {
namespace {

/// More than this is redacted on a worker.
constexpr size_t most_masked_at_once = 128U << 10U;
constexpr size_t most_searched_at_once = 1U << 20U;

bool is_denied(const Call& call, std::string_view uri) {
  const policy::Decision decision = View::decide(*call.route.server, call.view().attempt({call.route.server}, uri));
  // What may be called may bring resources with it, unless a rule names them.
  return decision.effect == policy::Decision::deny && decision.rule != nullptr &&
         !decision.rule->said().resources().empty();
}

/// The URI that a suggestion would lead to.
std::string filled(const Call& call, std::string_view suggestion) {
  json::Object values(json::get(call.request.params.get("context"), "arguments"));
  values.set(json::Object(call.request.params.get("argument")).string("name"), std::string(suggestion));
  std::string uri = call.own_uri;
  for (size_t open = 0, close = 0; (close = uri.find('}', open = uri.find('{', open))) != std::string::npos;) {
    const size_t name = std::min(uri.find_first_not_of("+#/", open + 1), close);
    const std::string value = (uri[open + 1] == '/' ? "/" : "") +
                              values.string(uri.substr(name, std::min(uri.find('*', name), close) - name));
    uri.replace(open, close + 1 - open, value);
    open += value.size();
    if (uri.size() > 65536) break;
  }
  return uri;
}

json::Edit without(std::function<bool(std::string_view)> is_withheld, std::string stand_in = {}) {
  return [is_withheld = std::move(is_withheld),
          stand_in = std::move(stand_in)](std::string_view list) -> std::optional<std::string> {
    std::vector<std::string> kept;
    bool changed = false;
    for (const std::string_view element : json::elements(list)) {
      const bool withheld = is_withheld(element);
      changed = changed || withheld;
      if (!withheld || !stand_in.empty()) kept.emplace_back(withheld ? stand_in : element);
    }
    return changed ? std::optional(json::array(kept)) : std::nullopt;
  };
}

void withhold_resources(const Call& call, json::Object& body) {
  if (call.route.server->rules->for_resources.empty()) return;
  auto names_denied = [&](std::string_view holder) {
    const auto uri = json::as_string(json::get(holder, "uri"));
    return uri && !uri->empty() && is_denied(call, *uri);
  };
  auto holds_denied = [&](std::string_view block) {
    return names_denied(block) || names_denied(json::get(block, "resource"));
  };
  const std::string note = R"({"type":"text","text":"[mcphub] A resource that you may not read was left out."})";
  json::edit(body, {"contents"}, without(names_denied));
  json::edit(body, {"content"}, without(holds_denied, note));
  json::edit(body, {"result", "content"}, without(holds_denied, note));
  json::edit(body, {"messages", "*", "content"},
             [&](std::string_view block) { return holds_denied(block) ? std::optional(note) : std::nullopt; });
  if (call.own_uri.empty()) return;
  json::edit(body, {"completion"}, json::of_object([&](json::Object& completion) {
               const auto kept = without([&](std::string_view value) {
                 return !call.view().shows(call.route, filled(call, value));
               })(completion.get("values"));
               if (kept) completion = {{"values", *kept}};
               return kept.has_value();
             }));
}

}  // namespace

policy::Redactor secrets_redactor(const Call& call, policy::Redactor redactor) {
  redactor.add_secrets(call.route.server->spec->secrets);
  if (call.given && call.given != call.route.server->spec) redactor.add_secrets(call.given->secrets);
  return redactor;
}

policy::Redactor redactor_for(const Call& call, policy::Redactor redactor) {
  redactor = secrets_redactor(call, std::move(redactor));
  if (call.route.server->rules->redactions.empty()) return redactor;
  policy::Attempt attempt = call.attempt();
  // Suggestions and tasks may show anything that the thing they are about would.
  if (!call.is_a_use()) attempt.arguments.reset();
  for (const policy::Rule* rule : call.route.server->rules->redactions) {
    // Any reply may have other resources in it than it was asked for.
    const bool is_for_resources = !rule->said().resources().empty() && rule->excuses(attempt) == nullptr &&
                                  call.request.method != "resources/read";
    if (is_for_resources || rule->match(attempt).applies != policy::Truth::no) redactor.add(*rule);
  }
  return redactor;
}

policy::Redactor redactor_for(const View& view, const Server& server) {
  policy::Redactor redactor;
  redactor.add_secrets(server.spec->secrets);
  for (const policy::Rule* rule : server.rules->redactions) {
    if (rule->excuses(view.attempt({&server})) == nullptr) redactor.add(*rule);
  }
  return redactor;
}

Task<> mask_reply(const Call& call, mcp::Reply& reply) {
  withhold_resources(call, reply.body);
  return mask_body(redactor_for(call), reply.body);
}

Task<> mask_body(policy::Redactor redactor, json::Object& body) {
  if (redactor.empty()) co_return;
  if (body.size() <= (redactor.has_only_secrets() ? most_searched_at_once : most_masked_at_once))
    co_return redactor.message(body);
  co_await run_blocking([&] { redactor.message(body); });
}

void guard_channel(Call& call, const Snapshots& snapshots) {
  if (std::exchange(call.course.is_channel_guarded, true)) return;
  for (auto* notify : {&call.channel.notify, &call.channel.notify_later}) {
    if (!*notify) continue;
    *notify = [&snapshots, next = std::move(*notify), caller = call.caller, spec = call.route.server->spec,
               floor = call.course.progress](mcp::Message message) {
      if (floor > 0 && json::as_number(message.body.get("progress")).value_or(floor + 1) <= floor + 0.0005) return;
      const Snapshot& snapshot = *snapshots.current();
      const auto server = snapshot.servers.find(spec->record.name());
      if (server == snapshot.servers.end()) return;
      policy::Redactor redactor = redactor_for(View(snapshot, caller, {}), server->second.for_user(caller.user));
      redactor.add_secrets(spec->secrets);
      redactor.message(message.body);
      next(message);
    };
  }
}

}  // namespace mcphub::gateway

#include "daemon/gateway/tasks.h"

#include "common/base/crypto.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/questions.h"
#include "daemon/gateway/delivery.h"
#include "daemon/store/records.h"

namespace mcphub::gateway {
namespace {

/// A server may lengthen a task's life, so its record outlasts what the server first said.
constexpr Duration spare_life = 24h;
constexpr Duration longest_life = 24h * 30;

/// A server that gives an id out again thereby hands the one record to the new task's caller.
std::string public_task_id(const Call& call, std::string_view own_id) {
  supervisor::InstanceKey instance = instance_key(call);
  // Each node has an instance of its own then.
  if (!call.node.empty() && !call.route.server->spec->has_home()) instance.session += "@" + call.node;
  return hex(sha256(json::array({json::quote(call.route.server->spec->record.id()), json::quote(instance.user),
                                 json::quote(instance.session), json::quote(*json::as_string(own_id))})))
      .substr(0, 32);
}

std::string owner_prefix(const identity::Caller& caller) {
  const std::string owner = json::array({json::quote(caller.user), json::quote(caller.client)});
  return store::key::tasks_by_owner + hex(sha256(owner)).substr(0, 32) + "/";
}

bool speaks_extension(const Call& call) {
  return mcp::has_extension(call.request.capabilities, mcp::extension::tasks);
}

}  // namespace

bool Tasks::is_about_one(std::string_view method) {
  return method == "tasks/get" || method == "tasks/result" || method == "tasks/update" || method == "tasks/cancel";
}

Task<std::optional<Verdict>> Tasks::resolve(Call& call) {
  call.subject_key = "taskId";
  call.route = {};
  auto entry =
      co_await store::recall_or_get(store_, store::key::tasks + call.request.params.string("taskId").substr(0, 64));
  if (!entry) co_return ended_by_hub(call, Outcome::error, entry.error().text());
  const auto task = *entry ? store::decode<store::v1::TaskRecord>(**entry).value_or(store::v1::TaskRecord())
                           : store::v1::TaskRecord();
  const Server* server = call.view().server(task.server());
  if (server != nullptr && server->spec->record.id() == task.server_id() && task.user() == call.caller.user &&
      task.client() == call.caller.client && task.extension() == speaks_extension(call)) {
    call.route = {server, server->directory->tools.find(task.tool())};
    call.own_subject = task.own_id();
    call.task_session = task.session();
    call.node = task.node();
  }
  co_return std::nullopt;
}

Task<Result<>> Tasks::publish(const Call& call, mcp::Reply& reply) {
  json::Object& body = reply.body;
  const bool extension = body.get("resultType") == R"("task")";
  const std::string_view own_id = extension ? body.get("taskId") : json::get(body.get("task"), "taskId");
  const bool makes_task =
      call.request.method == "tools/call" && json::is_string(own_id) && (extension || call.request.params.has("task"));
  if (extension && (!makes_task || !speaks_extension(call)))
    co_return fail(ErrorCode::failed, "the server answered with a task, which this host cannot follow");

  if (makes_task) {
    store::v1::TaskRecord task;
    task.set_user(call.caller.user);
    task.set_client(call.caller.client);
    task.set_server(call.route.server->name());
    task.set_server_id(call.route.server->spec->record.id());
    task.set_tool(call.route.item->name);
    task.set_session(call.session);
    task.set_node(call.node);
    task.set_own_id(std::string(own_id));
    task.set_extension(extension);
    const auto ttl = json::as_integer(extension ? body.get("ttlMs") : json::get(body.get("task"), "ttl"));
    const Duration life = std::clamp<Duration>(ttl ? Duration(*ttl) : longest_life, 0ms, longest_life) + spare_life;
    const std::string id = public_task_id(call, own_id);
    store::Transaction transaction{.puts = {{store::key::tasks + id, task.SerializeAsString(), life}}};
    if (!extension) transaction.puts.push_back({owner_prefix(call.caller) + id, "", life});
    if (auto stored = co_await store_.commit(std::move(transaction)); !stored) co_return fail(stored.error());
  }

  const json::Edit rename = [&](std::string_view id) -> std::optional<std::string> {
    if (!json::is_string(id)) return std::nullopt;
    return json::quote(public_task_id(call, id));
  };
  if (makes_task || call.task_session) {
    json::edit(body, {"taskId"}, rename);
    json::edit(body, {"task", "taskId"}, rename);
  }
  json::edit(body, {"_meta", mcp::meta::related_task, "taskId"}, rename);
  json::edit(body, {"inputRequests", "*", "params", "_meta", mcp::meta::related_task, "taskId"}, rename);
  co_return Result<>();
}

Task<Result<std::vector<std::string>>> Tasks::ids_of(const identity::Caller& caller) {
  const std::string prefix = owner_prefix(caller);
  auto entries = co_await store_.recall_all(prefix);
  if (!entries) co_return fail(entries.error());
  std::vector<std::string> ids;
  ids.reserve(entries->size());
  for (const store::Entry& entry : *entries) ids.push_back(entry.key.substr(prefix.size()));
  co_return ids;
}

}  // namespace mcphub::gateway

#include "daemon/gateway/gateway.h"

#include <fmt/format.h>

#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/gateway/view.h"

namespace mcphub::gateway {
namespace {

/// A request that a dying instance never read goes to its successor, this many times in all.
constexpr int max_sends = 3;

Verdict list_tools(const Call& call) {
  if (!call.request.params.string("cursor").empty()) return protocol_error(mcp::code::invalid_params, "Invalid cursor");
  std::string items = "[";
  for (const Route& route : View(*call.snapshot).tools())
    items.append(items.size() > 1 ? "," : "").append(route.tool->definition);
  return {Outcome::ok, listing("tools", std::move(items += ']'))};
}

Verdict unknown_tool(const Call& call) {
  return protocol_error(mcp::code::invalid_params, "Unknown tool: " + excerpt(call.request.params.string("name")));
}

std::optional<Verdict> resolve(Call& call) {
  const mcp::Request& request = call.request;
  if (request.method != "tools/call")
    return protocol_error(mcp::code::method_not_found, "Method not found: " + excerpt(request.method));
  if (!json::is_string(request.params.get("name")))
    return protocol_error(mcp::code::invalid_params, "Invalid params: name must be a string");
  auto route = call.snapshot->tools.find(request.params.string("name"));
  if (route == call.snapshot->tools.end()) return unknown_tool(call);
  call.route = route->second;
  return std::nullopt;
}

std::optional<Verdict> authorize(const Call& call) {
  if (!View::allows(*call.route.server)) return unknown_tool(call);
  return std::nullopt;
}

std::optional<Verdict> validate(Call& call) {
  if (call.request.params.get("arguments") == "null") call.request.params.take("arguments");
  const std::string_view arguments = call.request.params.get("arguments");
  if (!arguments.empty() && !json::is_object(arguments)) {
    return protocol_error(mcp::code::invalid_params, "Invalid params: arguments must be an object");
  }
  if (auto lookalike = call.route.tool->keys().judge(arguments))
    return ended_by_hub(call, Outcome::refused, "The call was refused: " + *lookalike + ".");
  return std::nullopt;
}

supervisor::InstanceKey instance_key(const Call& call) {
  const bool per_session = call.route.server->spec->settings.instances == store::ServerSettings::Instances::per_session;
  if (!per_session || !call.session.empty()) return {call.caller.user, call.session};
  return {call.caller.user, "client" + hex(sha256(call.caller.client)).substr(0, 16)};
}

Verdict failed(const Call& call, const upstream::Failure& failure) {
  const std::string& server = call.route.server->name();
  const Error& error = failure.error;
  if (error.code == ErrorCode::cancelled) return ended_by_hub(call, Outcome::cancelled, "The call was cancelled.");
  const std::string hint = error.hint.empty() ? "see mcphub status " + server : error.hint;
  if (!failure.sent) {
    return ended_by_hub(
        call, Outcome::error,
        fmt::format("The call was not sent to the server '{}': {}. Hint: {}.", server, error.message, hint));
  }
  return ended_by_hub(call, Outcome::unknown,
                      fmt::format("The server '{}' gave no result: {}. The outcome is unknown: the call may have taken "
                                  "effect, so check before you repeat it. Hint: {}.",
                                  server, error.message, hint));
}

void record(const Call& call, const Verdict& verdict, TimePoint began) {
  log::debug("call", {{"user", call.caller.user},
                      {"client", call.caller.client},
                      {"method", std::string_view(call.request.method).substr(0, 64)},
                      {"tool", call.route.tool != nullptr ? std::string_view(call.route.tool->public_name) : ""},
                      {"outcome", name_of(verdict.outcome)},
                      {"ms", std::chrono::duration_cast<Duration>(Clock::now() - began).count()}});
}

}  // namespace

Task<Verdict> Gateway::serve(Call call) {
  const TimePoint began = Clock::now();
  auto client = in_flight_.try_emplace({call.caller.user, call.caller.client}).first;
  Finally leave([&] {
    if (--client->second == 0) in_flight_.erase(client);
    if (in_flight_.empty()) quiet_.notify();
  });
  Verdict verdict = co_await run(call, ++client->second);
  record(call, verdict, began);
  co_return verdict;
}

Task<Verdict> Gateway::run(Call& call, size_t client_calls) {
  if (call.request.method == "tools/list") co_return list_tools(call);
  if (auto refusal = resolve(call)) co_return *refusal;
  if (auto refusal = authorize(call)) co_return *refusal;
  if (auto refusal = validate(call)) co_return *refusal;
  if (auto refusal = admit(call, client_calls)) co_return *refusal;
  co_return co_await send(call);
}

std::optional<Verdict> Gateway::admit(const Call& call, size_t client_calls) const {
  if (draining_) return ended_by_hub(call, Outcome::error, "The call was not sent: the hub is shutting down.");
  if (client_calls <= call.snapshot->settings.max_calls) return std::nullopt;
  return ended_by_hub(
      call, Outcome::refused,
      fmt::format(
          "The call was refused: this client has too many calls in flight (max-calls is {}). Wait for one to end.",
          call.snapshot->settings.max_calls));
}

Task<Verdict> Gateway::send(Call& call) {
  call.request.params.set("name", call.route.tool->quoted_name);
  auto runner = supervisor_.find(call.route.server->name());
  if (!runner || runner->spec().record.id() != call.route.server->spec->record.id()) {
    co_return failed(call, {{ErrorCode::not_found, "it was removed"}, false});
  }
  for (int sends = 1;; ++sends) {
    auto lease = co_await runner->acquire(instance_key(call), call.channel.stop);
    if (!lease) co_return failed(call, {lease.error(), false});
    auto answer = co_await lease->call(call.request, call.channel);
    if (answer) {
      const bool is_error = answer->kind == mcp::Reply::failed || answer->body.get("isError") == "true";
      co_return Verdict{is_error ? Outcome::error : Outcome::ok, std::move(*answer)};
    }
    if (answer.error().sent || answer.error().error.code != ErrorCode::unavailable || sends == max_sends) {
      co_return failed(call, answer.error());
    }
  }
}

Task<> Gateway::drain(TimePoint deadline) {
  draining_ = true;
  while (!in_flight_.empty() && co_await quiet_.wait(deadline)) {
  }
}

}  // namespace mcphub::gateway

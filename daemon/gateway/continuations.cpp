#include "daemon/gateway/continuations.h"

#include "common/base/crypto.h"
#include "common/mcp/json_edit.h"
#include "daemon/store/records.h"

namespace mcphub::gateway {
namespace {

/// All that a retry must have in common with the call that it continues.
std::string binding_of(const Call& call) {
  return sha256(
      json::array({json::quote(call.caller.user), json::quote(call.caller.client), json::quote(call.request.method),
                   json::quote(call.route.server->spec->record.id()), call.own_subject, call.course.digest}));
}

Verdict bad_state(std::string_view why) {
  return protocol_error(mcp::code::invalid_params, std::string("Invalid params: the requestState ").append(why));
}

}  // namespace

Task<Result<>> Continuations::load() {
  for (;;) {
    auto entry = co_await store_.get(store::key::state_key);
    if (!entry) co_return fail(entry.error());
    if (*entry) {
      key_ = (*entry)->value;
      if (key_.size() == seal_key_size) co_return Result<>();
    }
    auto made =
        co_await store_.commit({.conditions = {{store::key::state_key, *entry ? (*entry)->version : store::absent}},
                                .puts = {{store::key::state_key, random_bytes(seal_key_size)}}});
    if (!made && made.error().code != ErrorCode::conflict) co_return fail(made.error());
  }
}

Task<std::optional<Verdict>> Continuations::resume(Call& call) {
  call.resumed.reset();
  call.approval_answers.reset();
  const std::string given = call.request.params.take("requestState");
  if (given.empty() || given == "null") co_return std::nullopt;
  co_await digest_arguments(call);
  const auto plain = unseal(key_, decode_base64(json::as_string(given).value_or("")).value_or(""), binding_of(call));
  store::v1::RequestState state;
  if (!plain || !state.ParseFromString(*plain)) co_return bad_state("is not one that this caller got for this request");
  const Duration left(state.expires_ms() - unix_millis());
  if (left <= 0ms) co_return bad_state("has expired");

  const std::string key = store::key::spent_states + hex(state.id());
  auto spent =
      co_await store_.commit({.conditions = {{key, store::absent}}, .puts = {{key, "", left + 1min}}, .synced = false});
  if (!spent && spent.error().code == ErrorCode::conflict) co_return bad_state("was used before");
  if (!spent) co_return ended_by_hub(call, Outcome::error, "The answers were not passed on: " + spent.error().text());
  Course& course = call.course;
  course.id = state.call();
  call.node = state.node();
  course.is_recorded = true;
  course.sent = state.sent();
  course.approver = state.approver();
  course.once_keys.assign(state.once_keys().begin(), state.once_keys().end());
  course.root_keys.assign(state.root_keys().begin(), state.root_keys().end());
  if (state.sent()) {
    call.request.params.set("requestState", state.server_state());
    call.resumed = std::move(state);
  } else {
    call.approval_answers = call.request.params.take("inputResponses");
  }
  co_return std::nullopt;
}

Task<> Continuations::suspend(Call& call, mcp::Reply& reply) const {
  co_await digest_arguments(call);
  const store::ServerSettings& settings = call.route.server->spec->settings;
  store::v1::RequestState state;
  state.set_id(random_bytes(16));
  state.set_began_ms(call.resumed ? call.resumed->began_ms() : unix_millis());
  state.set_expires_ms(
      std::min(unix_millis() + settings.input_timeout.count(), state.began_ms() + settings.max_time.count()));
  state.set_call(call.course.id);
  state.set_sent(call.course.sent);
  state.set_node(call.node);
  state.set_approver(call.course.approver);
  state.mutable_once_keys()->Assign(call.course.once_keys.begin(), call.course.once_keys.end());
  state.mutable_root_keys()->Assign(call.course.root_keys.begin(), call.course.root_keys.end());
  state.set_server_state(std::string(reply.body.get("requestState")));
  reply.body.set("requestState", json::quote(base64(seal(key_, state.SerializeAsString(), binding_of(call)))));
  reply.answer_within = Duration(state.expires_ms() - unix_millis());
}

}  // namespace mcphub::gateway

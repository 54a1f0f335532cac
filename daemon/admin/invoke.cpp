#include "daemon/admin/invoke.h"

#include <fmt/format.h>
#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/util/json_util.h>
#include <algorithm>
#include <set>
#include "common/base/crypto.h"
#include "common/base/key_formats.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "daemon/admin/authorization.h"
#include "daemon/install/sources.h"

namespace mcphub::admin {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// Only fields that are known to hold no credential are recorded.
std::string summary_of(const Message& request) {
  static const std::set<std::string> kept{
      "name",           "server",   "client",     "user",          "scope",   "expires",
      "role",           "groups",   "add_groups", "remove_groups", "id",      "reason",
      "rule",           "lifetime", "values",     "grants",        "version", "purge",
      "allow_scripts",  "no_check", "read",       "write",         "revoke",  "net",
      "sandbox",        "digest",   "profile",    "tool_budget",   "targets", "add_targets",
      "remove_targets", "mode",     "replace",    "mine",          "shared",  "subject",
      "prune",          "file_name"};
  const std::unique_ptr<Message> copy(request.New());
  const auto& values = *request.GetReflection();
  copy->CopyFrom(request);
  std::vector<const Field*> fields;
  google::protobuf::RepeatedPtrField<std::string> unset;
  values.ListFields(request, &fields);
  for (const Field* field : fields) {
    if (field->name() == "update_mask") {
      // The JSON form of a mask has no room for the name of a tool.
      unset = dynamic_cast<const google::protobuf::FieldMask&>(values.GetMessage(request, field)).paths();
      for (std::string& key : unset) {
        if (!key.contains('.')) std::ranges::replace(key, '_', '-');
      }
      values.ClearField(copy.get(), field);
    } else if (field->name() == "source" || field->name() == "url") {
      values.SetString(copy.get(), field, install::shown_source(values.GetString(request, field)));
    } else if (!kept.contains(field->name())) {
      values.ClearField(copy.get(), field);
    }
  }
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(*copy, &text).ok()) return {};
  if (json::Object all(text); !unset.empty()) {
    all.set("keys", json::quote(fmt::format("{}", fmt::join(unset, ","))));
    text = all.text();
  }
  // It is refused unless it names a secret, but is recorded first.
  text = json::edited(text, {"values", "*"}, [&](std::string_view value) -> std::optional<std::string> {
           for (const char* key :
                {"oauth-client-secret", "oauth_client_secret", "oidc-client-secret", "oidc_client_secret"}) {
             if (json::get_at(text, {"values", key}) == value && !value.starts_with(R"("${secret:)"))
               return json::quote(mask);
           }
           for (const char* key : {"otlp-headers", "otlp_headers"}) {
             if (json::get_at(text, {"values", key}) == value) return json::quote(mask);
           }
           for (const char* key : {"otlp-endpoint", "otlp_endpoint"}) {
             if (json::get_at(text, {"values", key}) == value)
               return json::quote(install::shown_source(*json::as_string(value)));
           }
           return std::nullopt;
         }).value_or(text);
  auto masked = json::edited_strings(
      text, [](std::string_view quoted, bool) { return json::quote(mask_keys(*json::as_string(quoted))); });
  return json::shortened(masked.value_or(text), 8U << 10U);
}

bool is_dry_run(const Message& request) {
  const Field* field = request.GetDescriptor()->FindFieldByName("dry_run");
  return field != nullptr && request.GetReflection()->GetBool(request, field);
}

std::string server_of(const google::protobuf::MethodDescriptor& rpc, const Message& request) {
  const Field* field =
      request.GetDescriptor()->FindFieldByName(rpc.service()->name() == "ServerService" ? "name" : "server");
  return field == nullptr ? "" : excerpt(request.GetReflection()->GetString(request, field), 64);
}

Task<Result<>> run(Context& context, const Methods::Method& method, const Message& request) {
  try {
    co_return co_await method.run(context, request);
  } catch (const std::exception& problem) {
    co_return fail(ErrorCode::failed, "the hub met a fault of its own", problem.what());
  }
}

/// The caller's next request may go to any node.
Task<Result<>> put_in_force(gateway::Snapshots& snapshots) {
  co_await snapshots.settled_everywhere();
  if (const auto& fault = snapshots.fault())
    co_return fail(fault->error.within("the change is stored, but is not in force yet"));
  co_return Result<>();
}

Task<Result<>> run_on_record(Context& context, const google::protobuf::MethodDescriptor& rpc,
                             const Methods::Method& method, const Message& request) {
  auto done = authorize(rpc.full_name(), context.caller);
  // The token may have been revoked meanwhile.
  if (done && !context.caller.credential.empty()) done = context.hub.gateway.check_fresh();
  const Effect effect = is_dry_run(request) ? Effect::none : effect_of(rpc.full_name());
  if (done && effect == Effect::none) co_return co_await run(context, method, request);

  const TimePoint began = Clock::now();
  audit::Record record;
  record.set_kind("admin");
  record.set_call(hex(random_bytes(6)));
  record.set_user(context.caller.user);
  record.set_client(context.caller.client);
  record.set_method(rpc.service()->name() + "." + rpc.name());
  record.set_server(mask_keys(server_of(rpc, request)));
  record.set_arguments(summary_of(request));
  record.set_decision(done ? "allow" : "deny");
  if (done) {
    record.set_intent(true);
    record.set_outcome("pending");
    const auto recorded = co_await context.hub.audit.append(record);
    if (!recorded && effect == Effect::changes) co_return fail(recorded.error().within("nothing was changed"));
    record.set_intent(false);
    record.set_continues(true);
    const Subscription turn = rpc.name() == "Apply" ? nullptr : co_await context.hub.turns.take();
    done = co_await run(context, method, request);
    if (done && context.hub.node != nullptr && rpc.name() != "Shutdown")
      done = co_await put_in_force(context.hub.snapshots);
  }
  const ErrorCode code = done ? ErrorCode::failed : done.error().code;
  record.set_outcome(done                           ? "ok"
                     : code == ErrorCode::denied    ? "refused"
                     : code == ErrorCode::cancelled ? "cancelled"
                                                    : "error");
  // The cause of a failure may quote a server or a command, and so a credential.
  record.set_result(valid_utf8(start_of(mask_keys(done ? context.note : done.error().message), 512)));
  record.set_duration_ms(std::chrono::duration_cast<Duration>(Clock::now() - began).count());
  std::ignore = co_await context.hub.audit.append(record);
  co_return done;
}

}  // namespace

Task<Result<>> invoke(Context context, const google::protobuf::MethodDescriptor& rpc, const Methods::Method& method,
                      const Message& request) {
  const std::stop_source stop;
  const std::stop_callback on_stop(std::exchange(context.stop, stop.get_token()), [&] { stop.request_stop(); });
  Result<> allowed;
  const Subscription on_change = context.hub.snapshots.on_change([&](const gateway::Snapshot&) {
    if (context.caller.credential.empty() || !allowed) return;
    allowed = context.refresh_caller();
    if (allowed) allowed = authorize(rpc.full_name(), context.caller);
    if (!allowed) post([stop] { stop.request_stop(); });
  });
  auto done = co_await run_on_record(context, rpc, method, request);
  // A change that was made is reported as made.
  co_return allowed || (done && effect_of(rpc.full_name()) != Effect::none) ? done : allowed;
}

}  // namespace mcphub::admin

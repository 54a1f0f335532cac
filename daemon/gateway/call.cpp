#include "daemon/gateway/call.h"

#include <fmt/format.h>
#include <array>
#include "common/base/crypto.h"
#include "common/base/run_blocking_if.h"
#include "common/mcp/json_edit.h"

namespace mcphub::gateway {

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 7> names{"ok",        "error",     "refused", "pending",
                                                  "duplicate", "cancelled", "unknown"};
  return names.at(std::to_underlying(outcome));
}

std::string text_block(std::string_view text) {
  return json::Object{{"type", R"("text")"}, {"text", json::quote(text)}}.text();
}

Verdict protocol_error(int code, std::string_view message, std::string_view data) {
  return {Outcome::refused, mcp::Reply::error(code, message, data)};
}

Verdict ended_by_hub(const Call& call, Outcome outcome, std::string_view explanation) {
  const std::string details = json::Object{{mcp::meta::outcome, json::quote(name_of(outcome))}}.text();
  if (call.request.method != "tools/call")
    return {outcome, mcp::Reply::error(mcp::code::internal_error, explanation, details)};

  return {outcome,
          {mcp::Reply::complete,
           {{"content", json::array({text_block(explanation)})}, {"isError", "true"}, {"_meta", details}}}};
}

Verdict refusal(const Call& call, std::string_view why) {
  return ended_by_hub(call, Outcome::refused, fmt::format("The call was refused: {}", why));
}

Verdict refusal(const Call& call, const Error& error) {
  return refusal(call, fmt::format("{}. It was not sent.", error.text()));
}

std::string have_user(const Call& call, std::string_view action) {
  return fmt::format("{} {}.", call.for_person ? "Please" : "Tell the user to", action);
}

std::string for_model(const Call& call, std::string_view sentence) {
  return call.for_person ? "" : fmt::format(" {}", sentence);
}

policy::Attempt Call::attempt() const {
  policy::Attempt attempt = View::attempt(*snapshot, caller, route, own_uri);
  // A task's arguments were judged when it was made, and are no longer known.
  if (!task_session) attempt.arguments = arguments();
  if (route.item != nullptr && route.item->built_arguments)
    attempt.named_arguments = &route.item->built_arguments->names;
  return attempt;
}

std::string_view Call::arguments() const {
  const std::string_view given = request.params.get("arguments");
  const std::string_view method = request.method;
  return json::is_object(given) && (method == "tools/call" || method == "prompts/get") ? given : "{}";
}

std::string Call::subject() const {
  return route.item != nullptr ? route.item->public_name : shown_uri;
}

bool Call::is_a_use() const {
  const std::string_view method = request.method;
  return method == "tools/call" || method == "prompts/get" || method == "resources/read";
}

Task<> work_on_arguments(const Call& call, std::function<void()> work) {
  return run_blocking_if(call.arguments().size() > 16U << 10U, std::move(work));
}

Task<> digest_arguments(Call& call) {
  if (call.course.digest.empty())
    co_await work_on_arguments(call, [&] { call.course.digest = hex(sha256(json::canonical(call.arguments()))); });
}

}  // namespace mcphub::gateway

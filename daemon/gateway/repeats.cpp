#include "daemon/gateway/repeats.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_edit.h"
#include "daemon/gateway/cluster.h"
#include "daemon/store/records.h"

namespace mcphub::gateway {
namespace {

using policy::OnceKey;
using policy::OnceRecord;

constexpr Duration idempotency_window = 24h;
constexpr size_t max_idempotency_key = 256;

/// By the server's name, so that installing it again forgets nothing.
std::string fingerprint_of(const Call& call, std::string_view arguments) {
  return sha256(json::array(
      {json::quote(call.route.server->name()), json::quote(call.route.item->name), std::string(arguments)}));
}

std::string keyed_arguments(const Call& call, const policy::Rule& rule) {
  if (rule.keys.empty()) return call.course.digest;
  std::vector<std::string> parts;
  for (const policy::ArgumentPath& path : rule.keys) {
    // A model may list the same things in another order, capitalize a name, or write 7 where it wrote "7".
    std::multiset<std::string> values;
    for (const std::string_view value : path.values_in(call.arguments())) {
      const std::string text = to_lower(trim(json::as_string(value).value_or("")));
      const bool is_number = json::as_integer(text) && std::to_string(*json::as_integer(text)) == text;
      values.insert(value.empty() ? "null"
                                  : json::canonical(is_number                ? text
                                                    : json::is_string(value) ? json::quote(text)
                                                                             : value));
    }
    parts.push_back(fmt::format("{},[{}]", json::quote(path.text()), fmt::join(values, ",")));
  }
  return json::array(parts);
}

std::vector<OnceKey> keys_of(const Call& call) {
  std::vector<OnceKey> keys;
  auto add = [&](const std::string& hash, OnceKey key) {
    key.key = fmt::format("{}{}/{}", store::key::once, call.caller.user, hex(hash));
    const auto same = std::ranges::find(keys, key.key, &OnceKey::key);
    if (same == keys.end()) return keys.push_back(std::move(key));
    same->window = std::max(same->window, key.window);
  };
  if (const auto given = json::as_string(call.request.meta.get(mcp::meta::idempotency_key)))
    add(sha256("key " + *given), {.window = idempotency_window, .is_hosts = true});
  const policy::Attempt attempt = call.attempt();
  const auto rules = policy::rules_for(call.route.server->rules->covering(attempt), policy::Rule::once, attempt);
  for (const policy::Rule* rule : rules)
    add(fingerprint_of(call, keyed_arguments(call, *rule)), {.window = rule->window});
  const auto& window = call.route.server->spec->settings.repeat_window;
  if (rules.empty() && window && (attempt.risk == mcp::Risk::message || attempt.risk == mcp::Risk::money))
    add(fingerprint_of(call, call.course.digest), {.window = *window, .counts_errors = false});
  return keys;
}

Verdict answer_repeat(const Call& call, const OnceRecord& first) {
  const std::string made =
      fmt::format("This call was not run again: it repeats one that was made at {}", format_time(first.first_ms()));
  if (!first.done()) {
    return ended_by_hub(call, Outcome::unknown,
                        fmt::format("{}. Outcome unknown: that call may have taken effect. A person can check, and "
                                    "then run `mcphub repeats clear {}`; otherwise this holds until {}.",
                                    made, first.id(), format_time(first.expires_ms())));
  }
  json::Object result(first.result());
  if (first.failed())
    return ended_by_hub(call, Outcome::duplicate, fmt::format("{}, which failed: {}", made, result.string("message")));

  const std::string note =
      fmt::format("[mcphub] {}. {}", made,
                  result.has("content") || result.has("structuredContent") ? "This is the result of that call."
                                                                           : "Its result was not kept.");
  std::vector<std::string> content;
  for (const std::string_view block : json::elements(result.get("content"))) content.emplace_back(block);
  content.push_back(json::Object{{"type", R"("text")"}, {"text", json::quote(note)}}.text());
  result.set("content", json::array(content));
  // Strict hosts throw away a success that lacks what the tool's output schema promises, and the note with it.
  if (!result.has("structuredContent") && !json::get(call.route.item->definition, "outputSchema").empty())
    result.set("isError", "true");
  json::Object meta(result.get("_meta"));
  meta.set(mcp::meta::outcome, json::quote(name_of(Outcome::duplicate)));
  result.set("_meta", meta.text());
  return {Outcome::duplicate, {mcp::Reply::complete, std::move(result)}};
}

/// These errors ask for something first, and then for the same call again.
bool invites_a_retry(const mcp::Reply& reply) {
  return reply.error_code() == mcp::code::url_elicitation_required ||
         reply.error_code() == mcp::code::missing_capability;
}

/// What the end of a round makes of the call's records. It does not refer to the call.
policy::OnceRecords::Change change_for(const Call& call, const Verdict& verdict) {
  const mcp::Reply& reply = verdict.reply;
  if (!call.course.sent || invites_a_retry(reply)) return [](OnceRecord&) { return false; };
  const bool goes_on = reply.kind == mcp::Reply::input_required;
  if (goes_on || (verdict.outcome != Outcome::ok && verdict.outcome != Outcome::error)) {
    const int64_t until = goes_on ? unix_millis() + call.route.server->spec->settings.input_timeout.count() : 0;
    return [until](OnceRecord& record) {
      record.set_asking_until_ms(until);
      return true;
    };
  }
  // A task is its maker's alone.
  const bool is_task = reply.body.has("task") || reply.body.has("taskId");
  std::string result = is_task ? "" : reply.body.text();
  if (result.size() > policy::OnceRecords::max_result)
    result = json::Object{{"isError", reply.body.get("isError")}}.text();
  return [result = std::move(result), has_failed = reply.kind == mcp::Reply::failed,
          is_ok = verdict.outcome == Outcome::ok](OnceRecord& record) {
    record.clear_asking_until_ms();
    record.set_done(true);
    record.set_failed(has_failed);
    record.set_result(result);
    return is_ok || record.counts_errors();
  };
}

}  // namespace

Task<std::optional<Verdict>> Repeats::notice(Call& call) {
  Course& course = call.course;
  if (call.request.method != "tools/call") co_return std::nullopt;
  if (course.sent) {
    if (!course.once_keys.empty()) course.running = records.mark_running(course.id);
    co_return std::nullopt;
  }
  const std::string_view given = call.request.meta.get(mcp::meta::idempotency_key);
  if (!given.empty() && json::as_string(given).value_or("").size() - 1 >= max_idempotency_key)
    co_return refusal(
        call, fmt::format("{} must be a string of 1 to {} bytes.", mcp::meta::idempotency_key, max_idempotency_key));

  std::vector<OnceKey> keys = keys_of(call);
  if (!keys.empty() && course.digest.empty()) {
    co_await digest_arguments(call);
    keys = keys_of(call);
  }
  const auto held = names_of(std::exchange(course.wanted_keys, std::move(keys)));
  if (held != names_of(course.wanted_keys)) course.turn.reset();
  if (course.wanted_keys.empty()) co_return std::nullopt;
  const TimePoint began = Clock::now();
  Finally count_wait([&] { call.round.for_others += Clock::now() - began; });
  if (!course.turn) course.turn = co_await records.take_turn(names_of(course.wanted_keys), call.channel.stop);

  const TimePoint patience = Clock::now() + call.route.server->spec->settings.timeout;
  for (std::string awaited; !call.channel.stop.stop_requested();) {
    const uint64_t ends = records.ends();
    const auto earlier = co_await records.find(course.wanted_keys);
    if (!earlier) co_return refusal(call, earlier.error());
    if (!*earlier) co_return std::nullopt;
    const auto& [first, key] = **earlier;
    if (key.is_hosts && first.fingerprint() != fingerprint_of(call, call.course.digest))
      co_return refusal(
          call,
          "its idempotency key was used before, with another tool or other arguments. Use a new key for a new call.");
    if (!first.done() && ends != records.ends()) continue;
    // Between its rounds, a modern host's call is with the host.
    const Duration asking(first.asking_until_ms() - unix_millis());
    const bool runs = records.is_running(first.id());
    if (!first.done() && !runs && asking <= 0ms && std::exchange(awaited, first.id()) != first.id()) {
      co_await records.await_late_update(first.id(), call.channel.stop);
      if (call.cluster != nullptr) co_await call.cluster->await_run(first.node(), first.id(), call.channel.stop);
      continue;
    }
    if (first.done() || (!runs && asking <= 0ms)) co_return answer_repeat(call, first);
    if (!runs && Clock::now() >= patience)
      co_return ended_by_hub(
          call, Outcome::pending,
          "This call was not run: it repeats one that still waits for the answer to its server's question.");
    // In a cluster the host may take its answer to any node.
    const Duration pause = call.cluster == nullptr ? asking : std::min<Duration>(asking, 200ms);
    co_await records.freed.wait(runs ? never : std::min(patience, Clock::now() + pause), call.channel.stop);
  }
  co_return ended_by_hub(call, Outcome::cancelled, "The call was cancelled.");
}

Task<Result<>> Repeats::begin(Call& call) {
  Course& course = call.course;
  if (course.sent || course.wanted_keys.empty()) co_return Result<>();
  OnceRecord record;
  if (call.cluster != nullptr) record.set_node(call.cluster->node());
  record.set_id(course.id);
  record.set_user(call.caller.user);
  record.set_tool(call.subject());
  record.set_fingerprint(fingerprint_of(call, call.course.digest));
  course.running = records.mark_running(course.id);
  auto stored = co_await records.begin(course.wanted_keys, std::move(record));
  if (stored) course.once_keys = names_of(course.wanted_keys);
  if (!stored) course.running.reset();
  co_return stored;
}

Task<> Repeats::settle(Call& call, const Verdict& verdict) {
  Course& course = call.course;
  const bool goes_on = verdict.reply.kind == mcp::Reply::input_required;
  if (!course.once_keys.empty()) {
    const auto change = change_for(call, verdict);
    if (auto stored = co_await records.update(course.once_keys, course.id, change); !stored) {
      log::error("once.unsettled", {{"call", course.id}, {"error", stored.error().text()}});
      // A call that goes on has another round, whose end a late update must not undo.
      if (!goes_on) records.update_later(course.once_keys, course.id, change);
    }
  }
  course.running.reset();
  if (goes_on) co_return;
  course.once_keys.clear();
  course.turn.reset();
}

}  // namespace mcphub::gateway

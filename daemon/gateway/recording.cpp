#include "daemon/gateway/recording.h"

#include "common/base/key_formats.h"
#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "daemon/gateway/masking.h"

namespace mcphub::gateway {
namespace {

constexpr size_t most_arguments = 8U << 10U;
constexpr size_t most_result = 512;
constexpr size_t most_name = 2048;

/// The log keeps less than a host may see: no key, no password, none of the hub's secrets, and not even a short one of
/// the server's.
policy::Redactor strict_redactor(const Call& call) {
  static const policy::Redactor credentials = [] {
    policy::Redactor always;
    always.add_kind("keys");
    for (const char* field : {"*password", "passphrase", "*secret", "token", "access*token", "refresh*token",
                              "auth*token", "*api*key", "private*key", "authorization", "cookie"})
      always.add_field(field);
    return always;
  }();
  policy::Redactor redactor = credentials;
  if (call.route.server != nullptr) {
    redactor = redactor_for(call, std::move(redactor));
    redactor.add_secrets(call.route.server->spec->secrets, 6);
  } else {
    // It may be a slip for any tool.
    for (const auto& [id, known] : call.snapshot->rules) redactor.add(*known.rule);
  }
  if (call.snapshot->any_secret) redactor.add_pattern(call.snapshot->any_secret);

  return redactor;
}

/// The first words of a reply, as far as it has any.
std::string words_of(const mcp::Reply& reply, size_t most) {
  if (reply.kind == mcp::Reply::input_required) return "The host was asked something.";
  std::string text = reply.body.string("message").substr(0, most);
  for (const std::string_view key : {"content", "contents"}) {
    const std::string_view blocks = reply.body.get(key);
    for (size_t next = 1; json::is_array(blocks) && text.size() < most;) {
      const std::string_view block = json::next_item(blocks, next);
      if (block.empty()) break;
      const std::string_view found = json::get(block, "text");
      if (!text.empty()) text += '\n';
      if (!json::is_string(found)) {
        text += "[not text]";
        continue;
      }

      const std::string_view quoted = found.substr(0, found.size() - 1);
      for (size_t at = 1; at < quoted.size() && text.size() < most;) {
        const std::string_view ahead = quoted.substr(at, most - text.size());
        const std::string_view plain = ahead.substr(0, ahead.find('\\'));
        text += plain;
        at += plain.empty() ? json::unescape(quoted.substr(at), text) : plain.size();
      }
    }
  }
  for (const auto& member : reply.body.members()) {
    if (text.empty() && member.value.size() > 2 && member.key != "_meta" &&
        (json::is_object(member.value) || json::is_array(member.value)))
      text = member.value.substr(0, most);
  }
  return text;
}

audit::Record& next_record(Call& call, bool is_intent) {
  Course& course = call.course;
  audit::Record& record = course.record;
  record.set_intent(is_intent);
  record.clear_result();
  record.clear_duration_ms();
  record.set_kind("call");
  record.set_call(course.id);
  record.set_continues(std::exchange(course.is_recorded, true));
  record.set_user(call.caller.user);
  record.set_client(call.caller.client);
  record.set_method(excerpt(call.request.method, 64));
  if (record.approver() != course.approver) record.set_approver(course.approver);
  if (record.screened() != course.screened) record.set_screened(course.screened);
  if (!course.refusing_guard.empty()) record.set_rule(course.refusing_guard);
  return record;
}

}  // namespace

Task<> draft_record(Call& call) {
  audit::Record& record = call.course.record;
  const auto& [server, item] = call.route;
  call.course.is_drafted = true;
  // A later round may find no server, and then has nothing to add.
  if (server == nullptr && !record.server().empty()) co_return;
  const policy::Redactor& redactor = call.course.redactor.emplace(strict_redactor(call));
  auto masked = [&](std::string_view text) {
    if (text.empty()) return std::string();
    return valid_utf8(start_of(
        redactor.text(text.substr(0, 4 * most_name)).value_or(std::string(text.substr(0, most_name + 4))), most_name));
  };
  record.set_tool(item != nullptr ? item->public_name : masked(call.request.params.string("name")));
  record.set_uri(masked(server != nullptr ? call.own_uri : call.shown_uri));
  if (server != nullptr) record.set_server(server->name());
  if (item != nullptr) record.set_name(std::string(start_of(item->name, most_name)));
  if (item != nullptr && item->is_tool) record.set_risk(std::string(name_of(server->risk_of(*item))));
  // The consent that an approval gave must not hide that it was asked for.
  if (call.decision && (call.course.consent.empty() || call.decision->effect == policy::Decision::deny)) {
    record.set_decision(std::string(call.decision->effect_name()));
    record.set_rule(call.decision->rule_id());
  } else if (call.decision) {
    record.set_decision("ask");
    record.set_rule("default");
  }
  record.set_consent(call.course.consent);

  const std::string_view arguments = call.request.params.has("arguments") ? call.arguments() : "";
  auto take_arguments = [&] {
    const auto hidden = redactor.data(arguments);
    record.set_arguments(json::shortened(hidden ? *hidden : arguments, most_arguments));
    record.set_arguments_altered(record.arguments() != arguments);
  };
  co_await work_on_arguments(call, take_arguments);
}

const audit::Record& intent_record(Call& call) {
  audit::Record& record = next_record(call, true);
  record.set_outcome(std::string(name_of(Outcome::pending)));
  return record;
}

const audit::Record& outcome_record(Call& call, const Verdict& verdict) {
  audit::Record& record = next_record(call, false);
  record.set_outcome(
      std::string(name_of(verdict.reply.kind == mcp::Reply::input_required ? Outcome::pending : verdict.outcome)));
  // More is read than is kept, so that a key which the cut would halve is still known for one.
  const std::string words = valid_utf8(words_of(verdict.reply, 4 * most_result));
  record.set_result(std::string(start_of(call.course.redactor->text(words).value_or(words), most_result)));
  record.set_duration_ms(std::chrono::duration_cast<Duration>(Clock::now() - call.course.began).count());
  return record;
}

}  // namespace mcphub::gateway

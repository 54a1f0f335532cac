#include "common/mcp/message.h"

#include <algorithm>
#include <charconv>

#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/lookalike.h"
#include "common/mcp/protocol.h"

namespace mcphub::mcp {
namespace {

std::optional<std::string> find_lookalike(const Message& message) {
  static const KnownKeys param_keys{"name", "arguments", "_meta",   "uri",  "cursor", "requestState", "inputResponses",
                                    "ref",  "argument",  "context", "task", "taskId", "requestId"};
  static const KnownKeys meta_keys{meta::progress_token, meta::protocol_version, meta::client_capabilities,
                                   meta::client_info, meta::log_level};
  static const KnownKeys reference_keys{"type", "name", "uri"};
  if (message.method.empty()) return std::nullopt;
  auto verdict = param_keys.judge(message.body);
  if (!verdict) verdict = meta_keys.judge_members(message.body.get("_meta"));
  if (!verdict) verdict = reference_keys.judge_members(message.body.get("ref"));
  return verdict;
}

struct Envelope {
  std::string_view version, id, method, params, result, error;

  std::optional<std::string> lookalike;

  Envelope(std::string_view text, Sender sender) {
    static const KnownKeys keys{"jsonrpc", "id", "method", "params", "result", "error"};
    std::string room;
    for (const auto& [quoted, value] : json::EachMember(text)) {
      const std::string_view key = json::unquoted(quoted, room);
      if (sender == Sender::host && !lookalike) lookalike = keys.judge_quoted(quoted);
      if (key == "jsonrpc") version = value;
      if (key == "id") id = value;
      if (key == "method") method = value;
      // Some encoders write null for a member that is absent.
      if (value == "null") continue;
      if (key == "params") params = value;
      if (key == "result") result = value;
      if (key == "error") error = value;
    }
  }
};

std::optional<int64_t> last_id_in(std::string_view text) {
  size_t key = text.rfind(R"("id")");
  size_t digits = key == std::string_view::npos ? key : text.find_first_not_of(": ", key + 4);
  int64_t id = 0;
  if (digits == std::string_view::npos || std::from_chars(&text[digits], text.end(), id).ec != std::errc{})
    return std::nullopt;
  return id;
}

}  // namespace

json::Object error_body(int code, std::string_view message, std::string_view data) {
  return {{"code", std::to_string(code)}, {"message", json::quote(message)}, {"data", data}};
}

std::expected<Message, Unreadable> read_message(std::string_view text, Sender sender, size_t max_depth) {
  if (auto flaw = json::check(text, {max_depth, sender == Sender::host})) {
    if (flaw->kind == json::Flaw::syntax)
      return std::unexpected(Unreadable{code::parse_error, "it is not JSON: " + flaw->message});
    std::string_view id =
        flaw->kind == json::Flaw::duplicate_key && !json::check(text, {max_depth}) ? json::get(trim(text), "id") : "";
    return std::unexpected(Unreadable{code::invalid_request, flaw->message,
                                      std::string(json::is_string(id) || json::is_number(id) ? id : "")});
  }
  const Envelope envelope(trim(text), sender);
  Message message;
  if (json::is_string(envelope.id) || json::is_number(envelope.id)) message.id = envelope.id;
  auto refuse = [&](std::string reason) {
    return std::unexpected(Unreadable{code::invalid_request, std::move(reason), message.id});
  };
  if (envelope.version != R"("2.0")") return refuse(R"(it is not an object with "jsonrpc":"2.0")");

  std::string_view body;
  if (!envelope.method.empty()) {
    message.method = json::as_string(envelope.method).value_or("");
    if (message.method.empty()) return refuse("its method is not a name");
    if (message.id != envelope.id) return refuse("its id is neither a string nor a number");
    message.kind = message.id.empty() ? Message::notification : Message::request;
    body = envelope.params.empty() ? "{}" : envelope.params;
  } else {
    if (envelope.result.empty() == envelope.error.empty()) return refuse("it needs one of method, result and error");
    message.kind = envelope.error.empty() ? Message::result : Message::error;
    body = envelope.error.empty() ? envelope.result : envelope.error;
  }
  if (!json::is_object(body)) return refuse("its params, result or error is not an object");
  message.body = json::Object(body);
  if (message.kind == Message::error &&
      (!json::as_integer(message.body.get("code")) || !json::is_string(message.body.get("message")))) {
    return refuse("its error lacks a code or a message");
  }
  if (sender == Sender::host) {
    if (auto verdict = envelope.lookalike ? envelope.lookalike : find_lookalike(message)) return refuse(*verdict);
  }
  return message;
}

std::string write_message(Message::Kind kind, std::string_view id, std::string_view method, const json::Object& body,
                          const json::Object& extra) {
  std::string text;
  text.reserve(64 + id.size() + method.size() + body.size() + extra.size());
  text += R"({"jsonrpc":"2.0")";
  if (!id.empty()) text.append(R"(,"id":)").append(id);
  if (kind == Message::result || kind == Message::error) {
    body.append_to(text.append(kind == Message::result ? R"(,"result":)" : R"(,"error":)"), extra);
  } else {
    json::append_quoted(text.append(R"(,"method":)"), method);
    if (!body.empty() || !extra.empty()) body.append_to(text.append(R"(,"params":)"), extra);
  }
  text += '}';
  // In JSON these can stand only between tokens.
  for (char line_break : {'\n', '\r'}) {
    for (size_t at = text.find(line_break); at != std::string::npos; at = text.find(line_break, at)) text[at] = ' ';
  }
  return text;
}

std::optional<int64_t> salvage_response_id(std::string_view text) {
  constexpr size_t window = 64;
  text = trim(text);
  std::string_view head = text.substr(0, window);
  size_t body = std::min(head.find(R"("result")"), head.find(R"("error")"));
  if (!text.starts_with('{') || body == std::string_view::npos || head.substr(0, body).contains(R"("method")"))
    return std::nullopt;
  if (auto id = last_id_in(head.substr(0, body))) return id;
  // Only what follows the body's closing brace, for the body may have ids of its own.
  std::string_view tail = text.substr(text.size() - std::min(window, text.size()));
  tail.remove_suffix(1);
  size_t body_end = tail.find_last_of("}]");
  return last_id_in(body_end == std::string_view::npos ? tail : tail.substr(body_end));
}

}  // namespace mcphub::mcp

#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include <vector>
#include "common/base/clock.h"
#include "common/mcp/json_text.h"
#include "common/mcp/message.h"
#include "common/mcp/protocol.h"

/// The call model. Inside the hub every request is a 2026-07-28 request, whatever its host and server speak.
namespace mcphub::mcp {

struct Request {
  std::string method;
  json::Object params;  ///< Without `_meta`.
  json::Object meta;    ///< What `_meta` holds beside the protocol's own keys, which are the fields below.
  std::string capabilities = "{}";
  std::string client_info;
  std::optional<LogLevel> log_level;
  std::string progress_token;  ///< The host's, as JSON text. Empty if it wants no progress.

  std::string user;  ///< Empty for the hub's own requests.
  /// Beside `inputResponses`: the JSON-RPC errors with which the host answered questions, by the same keys.
  json::Object input_errors;
  /// Changes when the host says that its roots have.
  uint64_t roots_version = 0;
  /// The `Mcp-Param-*` headers that mirror the arguments.
  std::vector<std::pair<std::string, std::string>> mirrored;
};

/// A call that its server keeps open while the host is asked. A host that is still listening can use this to learn of
/// it sooner than at its next retry, and to end it sooner than at its expiry.
struct OpenCall {
  /// Requested when a retry would bring something new, even without answers.
  std::stop_token news;
  std::function<void()> abandon;
};

struct Reply {
  enum Kind { complete, input_required, failed };

  Kind kind = complete;
  json::Object body;  ///< The result, without a `resultType` that `kind` implies; or the JSON-RPC error.
  /// Of a call that failed: what the server asked for in vain, as a capabilities object. It may be the reason.
  std::string missing_capabilities;
  /// Of `input_required`: how long its state is good for.
  Duration answer_within{};
  std::optional<OpenCall> open_call;
  /// Whether `body` is known to fit every revision as it is, so that a long list need not be read to find out.
  bool portable = false;

  static Reply error(int code, std::string_view message, std::string_view data = {}) {
    return {failed, error_body(code, message, data)};
  }

  /// The JSON-RPC code, or 0 if it has not failed.
  int64_t error_code() const { return kind == failed ? json::as_integer(body.get("code")).value_or(0) : 0; }

  /// A JSON-RPC error, or a tool's report of one.
  bool is_error() const { return kind == failed || body.get("isError") == "true"; }
};

/// A request's way back to its host while it runs.
struct Channel {
  /// Takes the request's progress and log notifications. May be empty.
  std::function<void(const Message&)> notify;
  /// Requested when the host cancels.
  std::stop_token stop;
  /// Takes what belongs to no request, such as resource updates. It may be kept and called at any later time, and may
  /// be empty.
  std::function<void(const Message&)> notify_later;
};

/// Takes the protocol's keys out of the message's `_meta`. The error is a reply for the host.
std::expected<Request, Reply> read_request(Message message);

/// The `_meta` for a server of that revision. `progress_token` is the hub's own, or empty.
std::string write_meta(const Request& request, Revision revision, std::string_view progress_token);

/// From a response of either era.
Reply read_reply(Message response);

/// The response for a host of that revision.
std::string write_reply(Reply reply, std::string_view id, Revision revision);

}  // namespace mcphub::mcp

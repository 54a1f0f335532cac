#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "common/mcp/json_text.h"

namespace mcphub::mcp {

/// One JSON-RPC message.
struct Message {
  enum Kind { request, notification, result, error };

  Kind kind = notification;
  std::string id;  ///< As JSON text, so that it goes back exactly as it came. Empty if there is none.
  std::string method;
  json::Object body;  ///< The params, the result or the error.
};

/// A JSON-RPC error object. `data` is JSON text.
json::Object error_body(int code, std::string_view message, std::string_view data = {});

/// Why a text is not a message.
struct Unreadable {
  int code;
  std::string reason;
  std::string id;  ///< If one could be read.
};

/// A host's text is held to more than a server's: no key may be duplicated or look like a key of the protocol.
enum class Sender { host, server };

std::expected<Message, Unreadable> read_message(std::string_view text, Sender sender, size_t max_depth);

/// The message in a new envelope, with `extra`'s members after those of `body`. It has no line breaks: on stdio, or
/// in an event stream, a line inside a value could pass for a message of its own.
std::string write_message(Message::Kind kind, std::string_view id, std::string_view method, const json::Object& body,
                          const json::Object& extra = {});

inline std::string write_message(const Message& message) {
  return write_message(message.kind, message.id, message.method, message.body);
}

/// The id of a response that could not be read, if it is a number and stands near the start or the end.
std::optional<int64_t> salvage_response_id(std::string_view text);

}  // namespace mcphub::mcp

#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/task.h"
#include "common/base/text.h"

namespace mcphub::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  std::string path;  ///< Without the query, and not decoded.
  std::string query;
  /// Names are in lower case. The values of a repeated header are joined with commas, so a check on one value
  /// cannot be passed with two.
  Headers headers;

  std::optional<std::string_view> header(std::string_view name) const {
    for (const auto& [key, value] : headers) {
      if (key == name) return value;
    }
    return std::nullopt;
  }

  bool has_json() const {
    const std::string_view type = header("content-type").value_or("");
    return equal_ignoring_case(trim(type.substr(0, type.find(';'))), "application/json");
  }
};

/// One request and its response. It is valid until its handler ends, which also ends a stream. Nothing here waits for
/// the peer to read, and after a disconnection what is written is dropped. Event-loop thread only.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const Request& request() const = 0;
  /// The address that it came from, without the port.
  virtual std::string peer() const = 0;

  enum class BodyError { too_large, broken };
  /// A body that is announced as too large is not read at all.
  virtual Task<std::expected<std::string, BodyError>> read_body(size_t limit) = 0;

  /// Header values must not come from a peer.
  virtual void respond(int status, const Headers& headers, std::string body) = 0;

  /// Responds with an event stream, unless it already has. A quiet stream gets a comment now and then.
  virtual void open_stream() = 0;

  /// Opens the stream by itself if there is no response for long, since clients and proxies give up on silence.
  virtual void stream_if_slow() = 0;

  virtual bool is_streaming() const = 0;

  /// Opens the stream if need be. `data` has no line breaks.
  virtual void send_event(std::string data) = 0;

  /// Whether the peer is so far behind that events which can be left out should be.
  virtual bool is_congested() const = 0;

  /// Requested when the peer disconnects.
  virtual std::stop_token disconnected() const = 0;
};

using Handler = std::function<Task<>(Exchange&)>;

}  // namespace mcphub::http

#pragma once

#include <functional>
#include <optional>
#include <string>
#include "common/base/clock.h"

namespace mcphub::mcp {

/// Cuts a `text/event-stream` into events. They are the same however the bytes are split.
class SseFramer {
 public:
  struct Event {
    std::string type;  ///< `message` if the stream names none.
    std::string data;
    bool too_long = false;  ///< Then `data` is empty.
  };

  explicit SseFramer(std::function<void(Event)> handler) : handler_(std::move(handler)) {}

  /// An event without data is not delivered, though its id counts.
  void feed(std::string_view bytes, size_t limit);

  /// Drops an unfinished event, for a new response that carries the same stream on.
  void restart();

  /// For `Last-Event-ID`. Empty if there is none that a header could hold.
  const std::string& last_id() const { return last_id_; }

  /// How long the server wants a client to wait before it connects again.
  std::optional<Duration> retry() const { return retry_; }

 private:
  void end_line(size_t limit);

  std::function<void(Event)> handler_;
  std::string line_;
  bool line_too_long_ = false;
  bool after_cr_ = false;
  bool first_line_ = true;
  Event event_;
  std::string id_;
  std::string last_id_;
  std::optional<Duration> retry_;
};

}  // namespace mcphub::mcp

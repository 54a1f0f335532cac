#pragma once

#include <algorithm>
#include <deque>
#include "common/base/loop.h"
#include "common/mcp/message.h"

namespace mcphub::endpoint {

/// What waits for a host's standing stream. When it is full, the oldest is dropped. Event-loop thread only.
class Mailbox {
 public:
  static constexpr size_t max_messages = 1024;
  static constexpr size_t max_bytes = 1U << 20U;

  void post(const mcp::Message& message) {
    std::string text = mcp::write_message(message);
    // That a resource or a list has changed needs saying only once.
    const bool is_change = message.method.starts_with("notifications/resources/");
    if (is_change && std::ranges::find(waiting_, text) != waiting_.end()) return;
    bytes_ += waiting_.emplace_back(std::move(text)).size();
    while (waiting_.size() > max_messages || (bytes_ > max_bytes && waiting_.size() > 1)) take();
    changed.notify();
  }

  bool empty() const { return waiting_.empty(); }

  std::string take() {
    std::string text = std::move(waiting_.front());
    waiting_.pop_front();
    bytes_ -= text.size();
    return text;
  }

  Signal changed;

 private:
  std::deque<std::string> waiting_;
  size_t bytes_ = 0;
};

}  // namespace mcphub::endpoint

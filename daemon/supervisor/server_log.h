#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "common/base/loop.h"

namespace mcphub::supervisor {

/// The newest lines of one server's instances, in memory. Event-loop thread only.
class ServerLog {
 public:
  static constexpr size_t max_bytes = 256U << 10U;

  struct Line {
    int64_t time_ms;
    std::string stream;
    std::string text;
  };

  void append(std::string_view stream, std::string_view text) {
    bytes_ += cost(lines_.emplace_back(unix_millis(), std::string(stream), std::string(text)));
    for (; bytes_ > max_bytes; ++first_) {
      bytes_ -= cost(lines_.front());
      lines_.pop_front();
    }
    grown.notify();
  }

  /// Lines are numbered from 0 for ever. Those in [first, end) are kept.
  uint64_t first() const { return first_; }
  uint64_t end() const { return first_ + lines_.size(); }
  const Line& at(uint64_t number) const { return lines_.at(number - first_); }

  Signal grown;

 private:
  static size_t cost(const Line& line) { return sizeof line + line.text.size(); }

  std::deque<Line> lines_;
  uint64_t first_ = 0;
  size_t bytes_ = 0;
};

}  // namespace mcphub::supervisor

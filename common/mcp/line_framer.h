#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace mcphub::mcp {

/// Cuts a byte stream into lines that end with LF or CRLF. The lines are the same however the bytes are split.
class LineFramer {
 public:
  /// Of a line longer than the limit only the start and the end are kept, `kept_edge` bytes of each.
  using Handler = std::function<void(std::string_view line, bool too_long)>;
  static constexpr size_t kept_edge = 256;

  explicit LineFramer(Handler handler) : handler_(std::move(handler)) {}

  void feed(std::string_view bytes, size_t limit);

  /// Delivers a last line that has no end.
  void finish();

 private:
  void keep(std::string_view part, size_t limit);
  void deliver(std::string_view line, bool too_long) const;

  Handler handler_;
  std::string partial_;
  bool too_long_ = false;
};

}  // namespace mcphub::mcp

#include "common/mcp/line_framer.h"

#include <utility>

namespace mcphub::mcp {

void LineFramer::feed(std::string_view bytes, size_t limit) {
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    if (partial_.empty() && end <= limit) {
      deliver(bytes.substr(0, end), false);
    } else {
      keep(bytes.substr(0, end), limit);
      finish();
    }
    bytes.remove_prefix(end + 1);
  }
  keep(bytes, limit);
}

void LineFramer::finish() {
  if (!partial_.empty()) deliver(std::exchange(partial_, {}), std::exchange(too_long_, false));
}

void LineFramer::keep(std::string_view part, size_t limit) {
  partial_ += part;
  too_long_ = too_long_ || partial_.size() > limit;
  if (too_long_ && partial_.size() > 2 * kept_edge) {
    partial_.erase(kept_edge, partial_.size() - 2 * kept_edge);
    partial_.shrink_to_fit();
  }
}

void LineFramer::deliver(std::string_view line, bool too_long) const {
  if (line.ends_with('\r')) line.remove_suffix(1);
  handler_(line, too_long);
}

}  // namespace mcphub::mcp

#include "common/mcp/sse_framer.h"

#include <algorithm>
#include <charconv>
#include <utility>
#include "common/base/text.h"

namespace mcphub::mcp {
namespace {

/// Room in a line for a byte order mark and the field's name.
constexpr size_t field_room = 16;
constexpr size_t max_event_id = 1024;

}  // namespace

void SseFramer::feed(std::string_view bytes, size_t limit) {
  while (!bytes.empty()) {
    if (std::exchange(after_cr_, false) && bytes[0] == '\n') bytes.remove_prefix(1);
    const size_t end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }) - bytes.begin();
    const size_t room = limit + field_room - std::min(line_.size(), limit + field_room);
    line_too_long_ = line_too_long_ || end > room;
    line_ += bytes.substr(0, std::min(end, room));
    if (end == bytes.size()) return;
    after_cr_ = bytes[end] == '\r';
    bytes.remove_prefix(end + 1);
    end_line(limit);
  }
}

void SseFramer::end_line(size_t limit) {
  const std::string whole = std::exchange(line_, {});
  const bool cut = std::exchange(line_too_long_, false);
  std::string_view line = whole;
  if (std::exchange(first_line_, false)) line = without_bom(line);
  if (line.empty()) {
    last_id_ = id_;
    Event event = std::exchange(event_, {});
    if (event.type.empty()) event.type = "message";
    if (!event.data.empty()) event.data.pop_back();
    if (event.too_long || !trim(event.data).empty()) handler_(std::move(event));
    return;
  }
  const std::string_view field = line.substr(0, line.find(':'));
  std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);

  if (field == "data") {
    event_.too_long = event_.too_long || cut || event_.data.size() + value.size() > limit;
    event_.too_long ? event_.data.clear() : event_.data.append(value).push_back('\n');
  } else if (field == "event") {
    event_.type = value;
  } else if (field == "id") {
    id_ = cut || value.size() > max_event_id || value.contains('\0') ? "" : value;
  } else if (uint32_t millis = 0; field == "retry") {
    auto [end, error] = std::from_chars(value.begin(), value.end(), millis);
    if (error == std::errc{} && end == value.end()) retry_ = Duration(millis);
  }
}

void SseFramer::restart() {
  line_.clear();
  line_too_long_ = after_cr_ = false;
  first_line_ = true;
  event_ = {};
  id_ = last_id_;
}

}  // namespace mcphub::mcp

#include "daemon/upstream/incoming.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"

namespace mcphub::upstream {

Result<mcp::Message> read_from_server(std::string_view text, const Limits& limits) {
  auto message = mcp::read_message(text, mcp::Sender::server, limits.max_depth);
  if (message) return std::move(*message);
  if (!json::is_utf8(text)) return read_from_server(valid_utf8(text), limits);
  return fail(ErrorCode::failed, "its reply could not be read (" + message.error().reason + ")");
}

Error too_large(const Limits& limits) {
  return {ErrorCode::failed,
          "its reply is larger than the limit of " + format_size(limits.max_message),
          {},
          "raise the limit with mcphub config set max-message=SIZE"};
}

}  // namespace mcphub::upstream

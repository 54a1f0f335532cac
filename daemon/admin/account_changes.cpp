#include "daemon/admin/account_changes.h"

#include <fmt/format.h>
#include "common/base/log.h"
#include "common/base/text.h"

namespace mcphub::admin {

Result<bool> one_of(std::string_view what, std::string_view value, std::string_view no, std::string_view yes) {
  if (value.empty() || value == no || value == yes) return value == yes;
  return fail(ErrorCode::invalid, fmt::format("'{}' is not a {}", excerpt(value), what), {},
              fmt::format("write {} or {}", no, yes));
}

Task<Result<>> conclude(Context& context, Result<> done, const char* event, std::string subject) {
  if (!done) co_return done;
  log::info(event, {{"subject", subject}, {"user", context.caller.user}});
  co_await context.hub.snapshots.settled();
  co_return done;
}

}  // namespace mcphub::admin

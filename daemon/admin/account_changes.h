#pragma once

#include "daemon/admin/method.h"

namespace mcphub::admin {

/// True for `yes`, and false for `no` or nothing.
Result<bool> one_of(std::string_view what, std::string_view value, std::string_view no, std::string_view yes);

/// Logs a change that succeeded, and waits until it is in force.
Task<Result<>> conclude(Context& context, Result<> done, const char* event, std::string subject);

}  // namespace mcphub::admin

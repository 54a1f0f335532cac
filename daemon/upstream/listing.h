#pragma once

#include "daemon/upstream/connection.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::upstream {

/// Asks the server for all that it lists, page by page, within `timeout` and the limits. A definition that hosts
/// would reject is left out, with a warning. The result is in the order of names.
Task<Result<store::v1::Directory>> read_directory(Connection& connection, Limits limits, Duration timeout);

}  // namespace mcphub::upstream

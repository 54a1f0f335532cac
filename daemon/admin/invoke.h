#pragma once

#include "daemon/admin/method.h"

namespace mcphub::admin {

/// Authorizes a call of the admin API and runs it. Every change, and every call that is refused, is recorded.
/// A method is stopped when its caller's right to it ends.
Task<Result<>> invoke(Context context, const google::protobuf::MethodDescriptor& rpc, const Methods::Method& method,
                      const google::protobuf::Message& request);

}  // namespace mcphub::admin

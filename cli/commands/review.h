#pragma once

#include <string>
#include "mcphub/v1/servers.pb.h"

namespace mcphub::cli {

/// A heading for each change, and its difference below it.
std::string changes_text(const google::protobuf::RepeatedPtrField<v1::Change>& changes);

}  // namespace mcphub::cli

#pragma once

#include "daemon/admin/method.h"

namespace mcphub::admin {

/// What every order to the installer begins with.
install::Order make_order(const Context& context, const std::string& name, const std::string& caller_path);

/// The hub's own environment, with the caller's settings for the package managers.
process::Environment installer_environment(const google::protobuf::Map<std::string, std::string>& given,
                                           const std::string& caller_path);

}  // namespace mcphub::admin

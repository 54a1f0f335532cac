#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include <map>
#include "common/base/home.h"
#include "common/base/task.h"
#include "daemon/identity/vault.h"

namespace mcphub {

struct HubOptions {
  std::map<std::string, std::string> settings;  ///< To be stored first. An empty value is the default.
  bool no_auth = false;
  identity::Vault::Opening vault;
  std::function<void(const std::string& endpoint)> on_ready;
};

/// Puts the hub together in a home that has been claimed, serves until `stop` is requested, and takes it apart.
Task<Result<>> run_hub(Home home, HubOptions options, std::stop_source stop);

}  // namespace mcphub

#pragma once

#include <optional>

#include "common/base/home.h"
#include "common/mcp/protocol.h"
#include "common/process/command.h"
#include "daemon/store/settings.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::supervisor {

/// All that is needed to run a server.
struct ServerSpec {
  store::v1::Server record;
  store::ServerSettings settings;
  /// What it spoke when it last listed. Absent until it has.
  std::optional<mcp::Revision> revision;
};

/// Whom an instance is for.
struct InstanceKey {
  std::string user;     ///< Empty if it is shared.
  std::string session;  ///< Letters and digits. Empty unless it is for one session.

  auto operator<=>(const InstanceKey&) const = default;
};

/// The instance's HOME.
fs::path data_directory(const Home& home, std::string_view server, const InstanceKey& key);

/// The command of an instance whose HOME is `data`. Of the hub's environment it gets only the locale, the time zone
/// and the account's name.
process::Command instance_command(const store::v1::Server& server, const Home& home, const fs::path& data);

}  // namespace mcphub::supervisor

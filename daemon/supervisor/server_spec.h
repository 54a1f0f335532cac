#pragma once

#include <optional>

#include "common/base/home.h"
#include "common/mcp/protocol.h"

#include "daemon/store/settings.h"

#include <tuple>
#include "common/base/placeholders.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::supervisor {

/// All that is needed to run a server.
struct ServerSpec {
  store::v1::Server record;
  store::ServerSettings settings;
  /// What it spoke when it last listed. Absent until it has.
  std::optional<mcp::Revision> revision;
  /// Whether that was with roots on offer.
  bool listed_with_roots = false;
  /// The values of those that it uses, as far as they are set.
  std::map<std::string, std::string> secrets;

  /// The text with each secret's placeholder in place of its value, and well-known keys masked.
  std::string scrub(std::string_view text) const;
  Error scrub(Error error) const;
  /// Masks the secrets in what the server lists.
  void scrub(store::v1::Directory& directory) const;

  /// Roots are one host's, and real servers replace their configured directories with them.
  bool offers_roots() const { return settings.instances == store::ServerSettings::Instances::per_session; }

  /// Then no two instances can run at once, not even of different releases.
  bool has_fixed_port() const { return record.has_listener() && !record.listener().url().contains(placeholder::port); }
  /// Whether the stored directory says what an instance would list now.
  bool is_listed() const { return revision && (revision == mcp::modern || listed_with_roots == offers_roots()); }
};

/// Whom an instance is for.
struct InstanceKey {
  std::string user;     ///< Empty if it is shared.
  std::string session;  ///< Letters and digits. Empty unless it is for one session.

  std::string project;  ///< The session's directory, if it has one.

  bool operator==(const InstanceKey& other) const { return user == other.user && session == other.session; }
  auto operator<=>(const InstanceKey& other) const {
    return std::tie(user, session) <=> std::tie(other.user, other.session);
  }
};

/// The instance's HOME.
fs::path data_directory(const Home& home, std::string_view server, const InstanceKey& key);

}  // namespace mcphub::supervisor

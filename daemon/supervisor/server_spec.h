#pragma once

#include <optional>

#include "common/base/home.h"
#include "common/mcp/protocol.h"

#include "daemon/store/settings.h"

#include <memory>
#include <set>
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
  /// The digest of that listing.
  std::string listed_digest;
  /// The values of those that it uses, as far as they are set.
  std::map<std::string, std::string> secrets;
  /// Those among the ones it uses of which each user has a value of their own.
  std::set<std::string> personal_secrets;
  /// If it is personal: the same for each user who has all those values, or else a login.
  std::map<std::string, std::shared_ptr<const ServerSpec>> of_users;
  /// In one of those: whose it is, and what changes with their credentials.
  std::string user;
  std::string credential_basis;

  /// Whether each user needs a login of their own.
  bool needs_logins() const {
    return record.uses_oauth() && settings.oauth.mode == store::OAuthSettings::Mode::automatic;
  }
  /// Then it is never shared, and lists for each user.
  bool is_personal() const { return needs_logins() || !personal_secrets.empty(); }
  store::ServerSettings::Instances instances() const {
    using enum store::ServerSettings::Instances;
    return settings.instances == shared && is_personal() ? per_user : settings.instances;
  }
  /// In a cluster: whether each instance stays on one node.
  bool has_home() const {
    using enum store::ServerSettings::Placement;
    return settings.placement == home || (settings.placement == automatic && !record.has_remote());
  }

  /// Changes with its version, though not with its grants or settings.
  std::string release_basis() const;
  /// What to do if the server rejects its secret. Empty if it has none.
  std::string how_to_renew() const;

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

/// That user's own, if there is one.
inline const std::shared_ptr<const ServerSpec>& spec_for(const std::shared_ptr<const ServerSpec>& spec,
                                                         const std::string& user) {
  const auto own = spec->of_users.find(user);
  return own == spec->of_users.end() ? spec : own->second;
}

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

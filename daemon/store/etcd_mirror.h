#pragma once

#include <map>

#include "common/base/background.h"
#include "daemon/store/etcd_client.h"

namespace mcphub::store {

/// Follows all changes in etcd, and keeps a copy of the keys that calls read. Event-loop thread only.
class EtcdMirror {
 public:
  /// Every commit writes this too, so its version tells how far a mirror has to get to be up to date.
  static constexpr std::string_view version_key = "!version";

  explicit EtcdMirror(EtcdClient& client) : client_(client) {}

  /// Whatever comes of it, `stop` must follow.
  Task<Result<>> start();
  Task<> stop();

  /// Whether it keeps that key, or all that begin so.
  static bool covers(std::string_view key);
  /// Null if it is absent or has expired.
  const Entry* find(std::string_view key) const;
  std::vector<Entry> under(std::string_view prefix) const;

  /// Ends when it has every commit that was made before this began.
  Task<Result<>> sync();
  /// Waits some seconds at most for that commit.
  Task<bool> reach(Version version);
  /// Whether it has that commit within the moment by which nodes usually differ.
  Task<bool> has_soon(Version version);

  [[nodiscard]] Subscription watch(std::string prefix, std::function<void(const std::string&)> changed);

  /// Why the last check failed, if it did. There is one every second.
  const std::optional<Error>& fault() const { return fault_; }
  /// How long ago it was last known to be up to date.
  Duration age() const { return uptime() - last_contact_; }

  /// The newest commit that it knows to have changed the configuration.
  Version configuration_version() const { return configuration_version_; }

 private:
  Task<Result<>> load();
  Task<> keep_following();
  Task<> follow(std::stop_token stop);
  bool take(std::string_view line);
  Task<> keep_checking();

  EtcdClient& client_;
  std::map<std::string, Entry, std::less<>> entries_;
  Version seen_ = absent;
  Version configuration_version_ = absent;
  bool must_load_ = false;
  /// What etcd holds is no longer this cluster's.
  bool is_foreign_ = false;
  Signal advanced_;
  /// An empty key stands for all.
  Listeners<const std::string&> watchers_;
  std::stop_source stream_;
  std::optional<Error> fault_;
  Duration last_contact_{};
  Background background_;
};

/// etcd has another cluster at the prefix, or none.
Error state_is_gone();

}  // namespace mcphub::store

#pragma once

#include <map>
#include <memory>

#include "daemon/store/etcd_mirror.h"

namespace mcphub::store {

/// The store of a cluster. While etcd is known to be out of reach, all but `recall` fails at once. A commit that fails
/// with `unavailable` may have been made. A condition on a key's version still holds for a while after it has expired.
class EtcdStore final : public Store {
 public:
  /// One of a newer format is refused before anything is written.
  static Task<Result<std::unique_ptr<EtcdStore>>> open(HubSettings settings);
  explicit EtcdStore(EtcdClient client) : client_(std::move(client)) {}

  Task<Result<std::optional<Entry>>> get(std::string key) override;
  Task<Result<std::vector<Entry>>> scan(std::string prefix) override;
  Task<Result<std::optional<Entry>>> recall(std::string key) override;
  Task<Result<std::vector<Entry>>> recall_all(std::string prefix) override;
  bool is_shared() const override { return true; }
  Task<Result<Version>> commit(Transaction transaction) override;
  Subscription watch(std::string prefix, std::function<void(const std::string&)> changed) override {
    return mirror_.watch(std::move(prefix), std::move(changed));
  }
  Task<Result<>> copy_to(fs::path directory) override;
  Task<> close() override;

  EtcdMirror& mirror() { return mirror_; }

  using Lease = int64_t;
  Task<Result<Lease>> grant(std::chrono::seconds life, std::stop_token stop = {});
  /// False if it has ended.
  Task<Result<bool>> renew(Lease lease, std::stop_token stop);
  Task<> revoke(Lease lease);
  /// How long ago it was renewed, rounded up. Nothing if it is in its last second, or has ended.
  Task<Result<std::optional<std::chrono::seconds>>> age_of(Lease lease);
  /// The put of `held_key` lasts as long as the lease.
  Task<Result<Version>> commit(Transaction transaction, std::string held_key, Lease lease);

 private:
  /// One that ends soon after that time. Entries expire by their own time; the lease only clears them away.
  Task<Result<Lease>> lease_until(int64_t expires_ms);
  Task<Result<std::string>> encode_writes(const Transaction& transaction, const std::string& held_key, Lease lease);
  Task<Result<Version>> commit_if(std::vector<Transaction::Condition> conditions, std::string writes);
  Task<Result<>> check_format();
  Result<Subscription> begin_work();

  EtcdClient client_;
  EtcdMirror mirror_{client_};
  struct SharedLease {
    Lease id = 0;
    int uses = 0;
  };
  std::map<int64_t, SharedLease> leases_;  ///< By the time of their end.
  int working_ = 0;
  Signal worked_;
};

}  // namespace mcphub::store

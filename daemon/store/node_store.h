#pragma once

#include <memory>

#include "daemon/store/etcd_store.h"
#include "daemon/store/records.h"

namespace mcphub::store {

/// A cluster's store as one node sees it. What is the node's own stays in the store of its home: the keys below
/// `engine/` and `node/`, and of the hub's record the key file and the node's settings. No transaction mixes those
/// keys with others.
class NodeStore final : public Store {
 public:
  /// `own` has a hub's record, and outlives the result.
  static Task<Result<std::unique_ptr<NodeStore>>> open(Store& own, HubSettings settings);
  NodeStore(Store& own, std::unique_ptr<EtcdStore> shared, std::string id, v1::Hub own_hub)
      : own_(own), shared_(std::move(shared)), id_(std::move(id)), own_hub_(std::move(own_hub)) {}

  Task<Result<std::optional<Entry>>> get(std::string key) override;
  Task<Result<std::vector<Entry>>> scan(std::string prefix) override;
  Task<Result<std::optional<Entry>>> recall(std::string key) override;
  Task<Result<std::vector<Entry>>> recall_all(std::string prefix) override;
  bool is_shared() const override { return true; }
  Task<Result<Version>> commit(Transaction transaction) override;
  Subscription watch(std::string prefix, std::function<void(const std::string&)> changed) override;
  /// The copy is a single hub's.
  Task<Result<>> copy_to(fs::path directory) override;
  Task<> close() override { return shared_->close(); }

  const std::string& id() const { return id_; }
  Store& own() { return own_; }
  EtcdStore& shared() { return *shared_; }

  /// From now on this home starts in no other cluster, where it would lose its packages and its users' data.
  Task<Result<>> stay_in_cluster();
  /// Undoes that.
  static Task<Result<>> leave_cluster(Store& own);

  /// Whether a key is one that single hubs and clusters both have, and share among nodes.
  static bool is_portable(std::string_view key);

 private:
  Store& store_of(std::string_view key);
  void add_own_part(Entry& entry) const;
  Task<Result<std::optional<Entry>>> with_own_part(Task<Result<std::optional<Entry>>> read) const;
  Task<Result<std::vector<Entry>>> with_own_part(Task<Result<std::vector<Entry>>> read) const;

  Store& own_;
  std::unique_ptr<EtcdStore> shared_;
  std::string id_;
  std::string key_file_;
  v1::Hub own_hub_;  ///< With all that the home had as a single hub.
};

}  // namespace mcphub::store

#pragma once

#include <map>
#include <memory>

#include "common/base/home.h"
#include "daemon/store/node_store.h"

namespace mcphub {

/// The stored settings with those of this start over them. An empty value is the default.
Result<store::HubSettings> settings_at_start(const store::v1::Hub& hub,
                                             const std::map<std::string, std::string>& given);

/// Where a hub keeps its state: in its home, or as a node of a cluster mostly in etcd.
struct State {
  /// The result has an owner, and `close` must follow.
  static Task<Result<State>> open(Home home, std::map<std::string, std::string> given);
  Task<> close() const;

  store::Store& store() const { return node ? *node : *own; }

  std::unique_ptr<store::Store> own;
  std::unique_ptr<store::NodeStore> node;  ///< Null on a single hub.
};

}  // namespace mcphub

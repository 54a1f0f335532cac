#pragma once

#include <map>
#include <memory>
#include "common/base/loop.h"
#include "daemon/gateway/call.h"
#include "daemon/ranking/index.h"

namespace mcphub::gateway {

/// Finds tools by words, among those that a caller may see. The index is built on a worker when it is first needed.
/// Event-loop thread only.
class Finder {
 public:
  static constexpr size_t max_request = 1000;

  /// The best first, in the call's snapshot. With a `server`, only its tools; and then without words, all in order.
  Task<std::vector<Route>> find(const Call& call, std::string request, std::string server, size_t most);

 private:
  Task<> prepare(std::shared_ptr<const Snapshot> snapshot);
  const std::vector<uint8_t>& shown_to(const Call& call);

  std::weak_ptr<const Snapshot> snapshot_;             ///< What the rest is for.
  std::vector<Route> routes_;                          ///< By the index's numbers.
  std::map<std::string, std::vector<uint8_t>> shown_;  ///< By caller.
  std::map<std::weak_ptr<const Directory>, std::shared_ptr<const ranking::Shelf>, std::owner_less<>> shelves_;
  std::vector<std::shared_ptr<const ranking::Shelf>> indexed_;
  std::optional<ranking::Index> index_;
  bool is_building_ = false;
  Signal built_;
};

}  // namespace mcphub::gateway

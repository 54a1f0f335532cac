#pragma once

#include <memory>

#include "daemon/ranking/shelf.h"

namespace mcphub::ranking {

/// Ranks the tools of several servers for a request in everyday words. It never changes, so any thread may use it.
class Index {
 public:
  /// Tools are numbered through all the shelves, in this order.
  explicit Index(std::vector<std::shared_ptr<const Shelf>> shelves);

  size_t size() const { return size_; }

  /// The best of the tools that are `shown`, best first. No other tool has any bearing on it.
  std::vector<uint32_t> search(std::string_view request, const std::vector<uint8_t>& shown, size_t most) const;

 private:
  class Tally;

  std::vector<std::shared_ptr<const Shelf>> shelves_;
  std::unordered_map<std::string_view, std::vector<Shelf::Mention>> mentions_;  ///< By stem.
  std::vector<std::string_view> stems_;                                         ///< In order.
  std::vector<uint32_t> shelf_of_;                                              ///< These two by tool.
  std::vector<bool> reads_;
  uint32_t size_ = 0;
};

}  // namespace mcphub::ranking

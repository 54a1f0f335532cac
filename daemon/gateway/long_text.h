#pragma once

#include <list>
#include "common/base/loop.h"
#include "daemon/gateway/call.h"

namespace mcphub::gateway {

/// Cuts results at their server's `max-text`, and keeps the rest in memory for their callers. Event-loop thread only.
class LongTexts {
 public:
  /// For a reply that has been redacted and screened.
  Task<> cut(const Call& call, Verdict& verdict);

  /// Answers a call of `mcphub_read_more`.
  Verdict read_more(const Call& call) const;
  /// The node of a cluster that has the text which it asks for. Empty if the id names none.
  static std::string node_of(const Call& call);

 private:
  struct Rest {
    std::string id;
    identity::Caller caller;
    std::string server;
    std::string server_id;
    std::string tool;  ///< Empty for a resource.
    std::string uri;
    std::string label;  ///< Of a suspect result, for each page.
    std::string text;
    std::vector<size_t> page_starts;
    TimePoint expires;

    size_t bytes() const { return sizeof(Rest) + 512 + uri.size() + text.size() + page_starts.size() * sizeof(size_t); }
  };

  void keep(Rest rest);
  void drop(std::list<Rest>::iterator rest);
  void expire();

  std::list<Rest> rests_;  ///< The oldest first.
  std::map<std::string, std::list<Rest>::iterator> by_id_;
  std::map<std::string, size_t> bytes_by_user_;
  size_t bytes_ = 0;
  Timer expiry_;
};

}  // namespace mcphub::gateway

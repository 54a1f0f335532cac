#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/net/transfer.h"
#include "daemon/store/settings.h"
#include "daemon/store/store.h"

namespace mcphub::store {

/// Speaks to whichever member of etcd answers, through the JSON gateway. Keys here are without the cluster's prefix.
/// Event-loop thread only.
class EtcdClient {
 public:
  /// Reads the files that the settings name.
  static Result<EtcdClient> of(const HubSettings& settings);

  /// Whether a request may be sent again if it is not known to have failed.
  enum class Repeat { safe, unsafe };
  /// Tries the members in turn, for some seconds, and gives the response's JSON. The error is `unavailable` unless
  /// etcd refuses the request.
  Task<Result<std::string>> ask(std::string method, std::string body, Repeat repeat, std::stop_token stop = {});
  /// Begins a request whose response is a stream, at the member that answered last.
  std::unique_ptr<net::Transfer> begin(std::string_view method, std::string body) const;

  struct Page {
    std::vector<Entry> entries;  ///< The expired ones too.
    Version revision = absent;
  };
  Task<Result<Page>> get(std::string key, std::stop_token stop = {});
  /// As of that revision, or else the newest.
  Task<Result<Page>> scan(std::string prefix, Version revision = absent, std::stop_token stop = {});

  /// These give JSON strings.
  std::string encode_key(std::string_view key) const;
  std::string encode_end_of(std::string_view prefix) const;
  static std::string encode_value(std::string_view value, int64_t expires_ms);
  Entry decode_entry(std::string_view pair) const;

 private:
  struct Refusal;
  Task<std::expected<std::string, Refusal>> attempt(std::string_view method, std::string body, Repeat repeat,
                                                    std::stop_token stop);
  Task<Result<bool>> read_page(std::string request, Page& into, std::stop_token stop);

  std::vector<std::string> urls_;
  size_t member_ = 0;
  net::Path path_;
  std::string prefix_;
  std::string login_;  ///< The request for a token. Empty without a user.
  std::string token_;
};

/// A 64-bit number, which the gateway writes as a string, and leaves out if it is 0.
int64_t etcd_number(std::string_view value);

}  // namespace mcphub::store

#pragma once

#include <netinet/in.h>
#include <string>
#include <vector>
#include "common/base/result.h"

namespace mcphub::process {

/// Where a sandboxed server may connect: `none`, `host`, or a list of `public` and `HOST[:PORT]`.
struct NetGrant {
  struct Entry {
    std::string host;   ///< A name, `*.SUFFIX`, `*` for `public`, or an IPv4 address.
    uint16_t port = 0;  ///< 0 for any.
  };

  /// Empty text is `public`.
  static Result<NetGrant> parse(std::string_view text);

  enum class Reach { nowhere, public_addresses, any_address };
  /// Of a name or an address. With port 0, the furthest that any port has.
  Reach reach(std::string_view host, uint16_t port) const;

  bool is_host = false;
  std::vector<Entry> entries;
};

/// False for loopback, link-local, private and other addresses that do not lead to the internet, and for this
/// machine's.
bool is_public(const sockaddr& address);

/// The grant that also has that destination.
std::string widened(std::string_view grant, std::string_view destination);

}  // namespace mcphub::process

#pragma once

#include <netdb.h>
#include <memory>
#include <optional>
#include <string>
#include "common/base/result.h"

namespace mcphub::net {

/// An absolute http or https URL.
struct Url {
  std::string text;
  std::string host;    ///< In lower case.
  std::string origin;  ///< Scheme, host and port: all that may be shown, since the rest can hold a credential.

  bool is_secure() const { return origin.starts_with("https:"); }
  bool is_loopback() const;
  /// Whether it names this machine, or is a numeric address that does not lead to the internet.
  bool is_plainly_private() const;
  /// From its first slash, without the query.
  std::string path() const;
};

/// The error never quotes the text.
Result<Url> parse_url(const std::string& text);

/// `reference` as seen from `base`, as for a `Location` header.
Result<Url> resolve_url(const Url& base, const std::string& reference);

/// For one step of a path, or one value of a query.
std::string percent_encode(std::string_view text);

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;
/// `getaddrinfo` for its host, with those flags. Null if that fails.
Addresses addresses_of(const Url& url, int flags);

}  // namespace mcphub::net

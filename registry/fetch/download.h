#pragma once

#include "common/net/transfer.h"
#include "registry/fetch/tool.h"

namespace mcphub::registry {

struct Response {
  std::unique_ptr<net::Transfer> transfer;
  int status = 0;
};

/// A GET that follows redirects, though never from https down to http, or from elsewhere to this machine.
Task<Result<Response>> http_get(net::Url url, std::stop_token stop, Duration patience = 30s);

/// Copies a URL's or an absolute path's bytes into a new file, and gives their SHA-256 in hex. Past `limit` the error
/// is `invalid`.
Task<Result<std::string>> download(std::string source, fs::path file, size_t limit, FetchOptions options);

/// For a share from 0 to 1.
std::string progress_bar(double share);

}  // namespace mcphub::registry

#pragma once

#include "common/net/transfer.h"
#include "daemon/upstream/transport.h"

namespace mcphub::upstream {

/// Gives one instance its OAuth tokens.
class Bearer {
 public:
  virtual ~Bearer() = default;
  /// Empty if there is none.
  virtual Task<Result<std::string>> token(std::stop_token stop) = 0;

  struct Refusal {
    int status = 0;
    std::string challenge;
    std::string token;       ///< What was sent.
    bool is_second = false;  ///< Of the same request, which is not sent again.
  };
  /// True if there is another token to try, and false if OAuth has nothing to do with it.
  virtual Task<Result<bool>> refused(Refusal refusal, std::stop_token stop) = 0;
};

/// Where a remote server is.
struct Remote {
  net::Url url;
  net::Headers headers;  ///< The user's own, for every request.
  net::Path path;
  std::shared_ptr<Bearer> bearer;  ///< May be null.
};

/// Streamable HTTP, of either era. `limits` is read anew for each message.
std::shared_ptr<Transport> make_streamable_transport(Remote remote, std::shared_ptr<const Limits> limits);

/// The HTTP+SSE transport of 2024-11-05.
std::shared_ptr<Transport> make_sse_transport(Remote remote, std::shared_ptr<const Limits> limits);

}  // namespace mcphub::upstream

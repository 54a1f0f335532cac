#pragma once

#include <stop_token>
#include "common/base/task.h"
#include "common/net/transfer.h"

namespace mcphub::oauth {

/// Requests to addresses that a server or a provider has named.

/// Which addresses may be asked, and by what path.
struct Reach {
  net::Path path;
  /// Otherwise all but `own_origin`, which an admin gave, must be https and public.
  bool is_private = false;
  std::string own_origin;
};

/// As far as can be told without looking its name up.
Result<net::Url> checked_address(const std::string& text, const Reach& reach);

struct Reply {
  int status = 0;
  std::string body;  ///< Empty unless it is a JSON object.

  bool is_success() const { return status / 100 == 2 && !body.empty(); }
  /// OAuth's `error` with its description, or else the status.
  std::string complaint() const;
};

/// A GET, or with a body a POST. Redirects are not followed. An address that is out of reach is `denied`.
Task<Result<Reply>> ask(Reach reach, std::string address, std::stop_token stop, net::Headers headers = {},
                        std::string body = {});

/// The strings of a JSON array, or one string alone.
std::vector<std::string> strings_of(std::string_view value);

}  // namespace mcphub::oauth

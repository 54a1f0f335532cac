#pragma once

#include <functional>
#include "common/mcp/json_text.h"

namespace mcphub::mcp {

/// Resource URIs and URI templates, where several servers share one endpoint.

/// What a server must own for the URI to stay as it is: `scheme://authority`, or `scheme:` if it has no authority.
/// A template with a variable in its authority gives `wildcard_of` that. Nothing for what nobody can own: text
/// without a scheme, and what looks qualified.
std::optional<std::string> origin_of(std::string_view uri);

/// `scheme://*`: every authority of the scheme that is not owned by name.
std::string wildcard_of(std::string_view origin);

/// `mcphub://SERVER/URI`; or for `ui://REST`, which hosts know by its scheme, `ui://SERVER.mcphub/REST`.
std::string qualify(std::string_view server, std::string_view uri);

struct Qualified {
  std::string server;
  std::string uri;
};
std::optional<Qualified> unqualify(std::string_view uri);

/// Whether an update of `updated` is news to a subscriber of `subscribed`: it is the same, or lies below it.
bool concerns(std::string_view subscribed, std::string_view updated);

/// A `%` that begins no escape is itself.
std::string percent_decoded(std::string_view text);

/// Gives a URI's replacement, or nothing to keep it.
using UriEdit = std::function<std::optional<std::string>(const std::string& uri)>;

/// Applies `change` wherever the protocol has a resource's URI in a result or in a tool's definition.
void edit_uris(json::Object& body, const UriEdit& change);

}  // namespace mcphub::mcp

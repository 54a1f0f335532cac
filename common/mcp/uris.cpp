#include "common/mcp/uris.h"

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::mcp {
namespace {

constexpr std::string_view hub_scheme = "mcphub://";
constexpr std::string_view app_scheme = "ui://";
constexpr std::string_view app_suffix = ".mcphub";
constexpr size_t max_origin = 256;

bool is_scheme(std::string_view text) {
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.'; });
}

}  // namespace

std::optional<std::string> origin_of(std::string_view uri) {
  const size_t colon = uri.find(':');
  if (colon == std::string_view::npos || !is_scheme(uri.substr(0, colon))) return std::nullopt;
  std::string origin = to_lower(uri.substr(0, colon + 1));
  if (uri.substr(colon + 1).starts_with("//")) {
    std::string_view authority = uri.substr(colon + 3);
    authority = authority.substr(0, authority.find_first_of("/?#"));
    // What is left of `{/path}` and `{?query}`, which follow the authority.
    if (authority.ends_with('{')) authority.remove_suffix(1);
    origin += "//" + (authority.contains('{') ? "*" : to_lower(authority));
  }
  const bool reserved =
      origin.starts_with(hub_scheme) || (origin.starts_with(app_scheme) && origin.ends_with(app_suffix));
  if (reserved || origin.size() > max_origin) return std::nullopt;
  return origin;
}

std::string wildcard_of(std::string_view origin) {
  return fmt::format("{}://*", origin.substr(0, origin.find(':')));
}

std::string qualify(std::string_view server, std::string_view uri) {
  if (uri.starts_with(app_scheme))
    return fmt::format("{}{}{}/{}", app_scheme, server, app_suffix, uri.substr(app_scheme.size()));
  return fmt::format("{}{}/{}", hub_scheme, server, uri);
}

std::optional<Qualified> unqualify(std::string_view uri) {
  const bool is_app = uri.starts_with(app_scheme);
  if (!is_app && !uri.starts_with(hub_scheme)) return std::nullopt;
  uri.remove_prefix((is_app ? app_scheme : hub_scheme).size());
  const size_t slash = uri.find('/');
  std::string_view server = uri.substr(0, slash);
  if (slash == std::string_view::npos || is_app != server.ends_with(app_suffix)) return std::nullopt;
  if (is_app) server.remove_suffix(app_suffix.size());
  return Qualified{std::string(server), fmt::format("{}{}", is_app ? app_scheme : "", uri.substr(slash + 1))};
}

bool concerns(std::string_view subscribed, std::string_view updated) {
  return updated.starts_with(subscribed) && (updated.size() == subscribed.size() || subscribed.ends_with('/') ||
                                             std::string_view("/?#").contains(updated[subscribed.size()]));
}

void edit_uris(json::Object& body, const UriEdit& change) {
  const json::Edit uri = [&](std::string_view value) -> std::optional<std::string> {
    auto replacement = json::is_string(value) ? change(*json::as_string(value)) : std::nullopt;
    if (!replacement) return std::nullopt;
    return json::quote(*replacement);
  };
  const json::Edit block = [&](std::string_view value) {
    return json::get(value, "type") == R"("resource_link")" ? json::edited(value, {"uri"}, uri)
                                                            : json::edited(value, {"resource", "uri"}, uri);
  };
  // A search for the key is much quicker than a walk through a large result.
  if (body.get("content").contains(R"("uri")")) json::edit(body, {"content", "*"}, block);
  json::edit(body, {"messages", "*", "content"}, block);
  json::edit(body, {"contents", "*", "uri"}, uri);
  json::edit(body, {"resources", "*", "uri"}, uri);
  json::edit(body, {"uriTemplate"}, uri);
  json::edit(body, {"_meta", "ui", "resourceUri"}, uri);
  json::edit(body, {"_meta", "ui/resourceUri"}, uri);
  json::edit(body, {"_meta", "openai/outputTemplate"}, uri);
}

std::string percent_decoded(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, text[at] == '%' ? 2 : 0);
    unsigned char byte = 0;
    const bool is_escape =
        digits.size() == 2 && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    out += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return out;
}

}  // namespace mcphub::mcp

#include "daemon/oauth/discovery.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <set>
#include "common/base/text.h"

namespace mcphub::oauth {
namespace {

std::string without_last_slash(std::string text) {
  if (text.ends_with('/')) text.pop_back();
  return text;
}

/// The first of the documents that there is.
Task<Result<json::Object>> first_document(Reach reach, std::vector<std::string> addresses, std::string key,
                                          std::stop_token stop) {
  Error missing{ErrorCode::not_found, "it has no OAuth metadata"};
  for (const std::string& address : addresses) {
    const auto reply = co_await ask(reach, address, stop);
    if (!reply) co_return fail(reply.error());
    if (reply->is_success() && !json::get(reply->body, key).empty()) co_return json::Object(reply->body);
    if (reply->status >= 500)
      missing = {ErrorCode::unavailable, "its OAuth metadata could not be read: " + reply->complaint()};
  }
  co_return fail(missing);
}

/// Otherwise the server could have the hub fetch a token that is good for another.
bool covers(const std::string& resource, const net::Url& server) {
  const auto url = net::parse_url(resource);
  return url && url->origin == server.origin &&
         (server.path() + "/").starts_with(without_last_slash(url->path()) + "/");
}

/// Takes one token or quoted string off the front.
std::string take_value(std::string_view& text) {
  std::string value;
  const bool is_quoted = text.starts_with('"');
  size_t at = is_quoted ? 1 : 0;
  for (; at < text.size() && (is_quoted ? text[at] != '"' : text[at] != ',' && text[at] != ' '); ++at) {
    if (is_quoted && text[at] == '\\' && at + 1 < text.size()) ++at;
    value += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return value;
}

}  // namespace

Challenge Challenge::parse(std::string_view header) {
  std::map<std::string, std::string> parameters;
  for (bool is_bearer = false; !header.empty();) {
    const size_t end = std::min(header.find_first_of(" ,="), header.size());
    const std::string word = to_lower(header.substr(0, end));
    header = trim(header.substr(word.empty() ? 1 : end));
    if (word.empty()) continue;
    if (header.starts_with('=')) {
      header = trim(header.substr(1));
      const std::string value = take_value(header);
      if (is_bearer) parameters.emplace(word, valid_utf8(value));
    } else {
      is_bearer = word == "bearer";
    }
  }
  return {parameters["error"], parameters["scope"], parameters["resource_metadata"]};
}

bool Provider::lists(std::string_view key, std::string_view value) const {
  return std::ranges::count(strings_of(metadata.get(key)), value) > 0;
}

Task<Result<Provider>> find_provider(Reach reach, std::string issuer, std::stop_token stop, bool is_guess) {
  const auto url = checked_address(issuer, reach);
  if (!url) co_return fail(url.error());
  const std::string path = without_last_slash(url->path());
  std::vector<std::string> addresses{url->origin + "/.well-known/oauth-authorization-server" + path,
                                     url->origin + "/.well-known/openid-configuration" + path};
  if (!path.empty()) addresses.push_back(url->origin + path + "/.well-known/openid-configuration");
  auto metadata = co_await first_document(reach, addresses, "issuer", stop);
  if (!metadata) co_return fail(metadata.error());
  const std::string named = metadata->string("issuer");
  if (named != issuer && (!is_guess || named != issuer + "/"))
    co_return fail(ErrorCode::denied,
                   fmt::format("the metadata of {} is that of another issuer, '{}'", excerpt(issuer), excerpt(named)));
  co_return Provider{std::move(*metadata)};
}

Task<Result<Protection>> find_protection(Reach reach, net::Url server, std::string metadata_url,
                                         std::string wanted_issuer, std::stop_token stop) {
  const std::string path = without_last_slash(server.path());
  const std::string root = server.origin + "/.well-known/oauth-protected-resource";
  const auto metadata = co_await first_document(reach,
                                                !metadata_url.empty() ? std::vector{metadata_url}
                                                : path.empty()        ? std::vector{root}
                                                                      : std::vector{root + path, root},
                                                "authorization_servers", stop);
  if (!metadata && (!metadata_url.empty() || metadata.error().code == ErrorCode::cancelled))
    co_return fail(metadata.error());
  if (!metadata) {
    // Before 2025-06-18 a server was its own authorization server.
    auto own = co_await find_provider(reach, server.origin, stop, true);
    if (!own) co_return fail(ErrorCode::not_found, own.error().message);
    co_return Protection{server.origin + path, {}, std::move(*own)};
  }

  const std::string resource = metadata->string("resource");
  if (!covers(resource, server))
    co_return fail(ErrorCode::denied,
                   fmt::format("its OAuth metadata is that of another resource, '{}'", excerpt(resource)));
  const std::vector<std::string> issuers = strings_of(metadata->get("authorization_servers"));
  if (issuers.empty()) co_return fail(ErrorCode::denied, "its OAuth metadata names no authorization server");
  const std::string issuer = std::ranges::count(issuers, wanted_issuer) > 0 ? wanted_issuer : issuers[0];
  auto provider = co_await find_provider(reach, issuer, stop);
  if (!provider && provider.error().code == ErrorCode::not_found)
    co_return fail(ErrorCode::denied, fmt::format("its authorization server {} has no metadata", excerpt(issuer)));
  if (!provider) co_return fail(provider.error());
  co_return Protection{resource, fmt::format("{}", fmt::join(strings_of(metadata->get("scopes_supported")), " ")),
                       std::move(*provider)};
}

std::string joined_scopes(std::string_view first, std::string_view second) {
  std::set<std::string> seen;
  std::string all;
  for (const std::string& scope : split(fmt::format("{} {}", first, second), ' ')) {
    if (seen.insert(scope).second) all.append(all.empty() ? "" : " ").append(scope);
  }
  return all;
}

}  // namespace mcphub::oauth

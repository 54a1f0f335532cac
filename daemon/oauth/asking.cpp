#include "daemon/oauth/asking.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <array>
#include "common/base/home.h"
#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "common/process/net_grant.h"

namespace mcphub::oauth {
namespace {

constexpr size_t max_reply = 1U << 20U;
constexpr Duration reply_patience = 20s;

std::unexpected<Error> out_of_reach(const net::Url& url, std::string_view what) {
  return fail(ErrorCode::denied, fmt::format("it names {}, which is not {}", url.origin, what), {},
              "if the server is one of your own network, set private=on for it");
}

/// Connects to the very address that was checked, since a name may lead elsewhere the next time. Blocks.
Result<net::Path> pinned(const net::Url& url, net::Path path) {
  const bool has_proxy = path.proxy.empty()
                             ? !(environment_variable("https_proxy") + environment_variable("HTTPS_PROXY")).empty()
                             : path.proxy != "none";
  const net::Addresses found = net::addresses_of(url, AI_ADDRCONFIG);
  for (const addrinfo* one = found.get(); one != nullptr; one = one->ai_next) {
    if (!process::is_public(*one->ai_addr)) return out_of_reach(url, "a public address");
  }
  if (has_proxy) return path;
  std::array<char, NI_MAXHOST> text{};
  if (!found ||
      getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0)
    return fail(ErrorCode::unavailable, fmt::format("the name of {} could not be looked up", url.origin));
  path.address = found->ai_family == AF_INET6 ? fmt::format("[{}]", text.data()) : text.data();
  return path;
}

}  // namespace

Result<net::Url> checked_address(const std::string& text, const Reach& reach) {
  auto url = net::parse_url(text);
  if (!url) return fail(ErrorCode::denied, fmt::format("it names '{}', which is no web address", excerpt(text)));
  if (reach.is_private || url->origin == reach.own_origin) return url;
  if (url->is_plainly_private()) return out_of_reach(*url, "a public address");
  if (!url->is_secure()) return out_of_reach(*url, "https");
  return url;
}

std::string Reply::complaint() const {
  const json::Object error(body);
  if (error.string("error").empty()) return fmt::format("it answered with HTTP {}", status);
  return excerpt(Error{.message = error.string("error"), .cause = error.string("error_description")}.text());
}

Task<Result<Reply>> ask(Reach reach, std::string address, std::stop_token stop, net::Headers headers,
                        std::string body) {
  const auto url = checked_address(address, reach);
  if (!url) co_return fail(url.error());
  const bool is_trusted = reach.is_private || url->origin == reach.own_origin;
  const auto path = is_trusted ? reach.path : co_await offload([&] { return pinned(*url, reach.path); });
  if (!path) co_return fail(path.error());

  headers.emplace_back("Accept", "application/json");
  const bool posts = !body.empty();
  // Codes and refresh tokens work once.
  net::Transfer transfer({.method = posts ? "POST" : "GET",
                          .url = *url,
                          .headers = std::move(headers),
                          .body = posts ? std::make_shared<const std::string>(std::move(body)) : nullptr,
                          .path = *path,
                          .repeatable = !posts});
  const TimePoint deadline = Clock::now() + reply_patience;
  const auto status = co_await transfer.status(stop, deadline);
  const auto text = status ? co_await transfer.read_all(max_reply, stop, deadline) : fail(status.error());
  if (!text)
    co_return fail(stop.stop_requested() ? ErrorCode::cancelled : ErrorCode::unavailable,
                   fmt::format("{} gave no answer: {}", url->origin, text.error().text()));
  const std::string_view value = trim(without_bom(*text));
  co_return Reply{*status, std::string(json::is_object(value) && !json::check(value) ? value : "")};
}

std::vector<std::string> strings_of(std::string_view value) {
  std::vector<std::string> strings;
  for (const std::string_view element : json::is_array(value) ? json::elements(value) : std::vector{value}) {
    if (auto text = json::as_string(element)) strings.push_back(std::move(*text));
  }
  return strings;
}

}  // namespace mcphub::oauth

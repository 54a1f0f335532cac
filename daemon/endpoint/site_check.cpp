#include "daemon/endpoint/site_check.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"

namespace mcphub::endpoint {
namespace {

std::string without_port(std::string_view authority) {
  const size_t last = authority.find_last_not_of("0123456789");
  return std::string(last != std::string_view::npos && authority[last] == ':' ? authority.substr(0, last) : authority);
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

}  // namespace

std::optional<std::string> check_site(const http::Request& request, const store::HubSettings& settings, uint16_t port,
                                      bool has_tls) {
  // Any port will do here, since a tunnel changes it.
  const std::string host = to_lower(request.header("host").value_or(""));
  const bool is_public =
      !settings.public_url.empty() &&
      without_port(host) == without_port(settings.public_url.substr(settings.public_url.find("://") + 3));
  // With TLS a page whose name was made to lead here would find the wrong certificate.
  if (!has_tls && !is_public && !is_loopback(without_port(host)) &&
      std::ranges::count(settings.allowed_hosts, host) == 0 &&
      std::ranges::count(settings.allowed_hosts, without_port(host)) == 0) {
    return fmt::format("Forbidden: the Host '{}' is not this hub's. To allow it, set allowed-hosts.", excerpt(host));
  }
  auto header = request.header("origin");
  if (!header) return std::nullopt;
  const std::string origin = to_lower(*header);
  if ((!has_tls && origin == "http://" + host) || (!origin.empty() && origin == settings.public_url) ||
      origin == "https://" + host || std::ranges::count(settings.allowed_origins, origin) > 0)
    return std::nullopt;
  constexpr std::string_view scheme = "http://";
  if (origin.starts_with(scheme) && origin.ends_with(fmt::format(":{}", port)) &&
      is_loopback(without_port(origin.substr(scheme.size())))) {
    return std::nullopt;
  }
  return fmt::format("Forbidden: the Origin '{}' is not this hub's. To allow it, set allowed-origins.",
                     excerpt(origin));
}

}  // namespace mcphub::endpoint

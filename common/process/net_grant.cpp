#include "common/process/net_grant.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include "common/base/text.h"
#include "common/base/units.h"

namespace mcphub::process {
namespace {

/// IPv4 in its IPv6 form.
std::array<uint8_t, 16> bytes_of(const sockaddr& address) {
  std::array<uint8_t, 16> bytes{};
  if (address.sa_family == AF_INET6)
    std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, 16);
  if (address.sa_family != AF_INET) return bytes;
  bytes[10] = bytes[11] = 0xff;
  std::memcpy(&bytes[12], &reinterpret_cast<const sockaddr_in&>(address).sin_addr, 4);
  return bytes;
}

bool is_public_v4(const uint8_t* bytes) {
  const uint8_t a = bytes[0];
  const uint8_t b = bytes[1];
  return a != 0 && a != 10 && a != 127 && a < 224 && (a != 100 || b / 64 != 1) && (a != 169 || b != 254) &&
         (a != 172 || b / 16 != 1) && (a != 192 || (b != 168 && (b != 0 || bytes[2] != 0))) && (a != 198 || b / 2 != 9);
}

}  // namespace

Result<NetGrant> NetGrant::parse(std::string_view text) {
  NetGrant grant{.is_host = text == "host"};
  if (text == "host" || text == "none") return grant;
  for (const std::string& item : split(text.empty() ? "public" : to_lower(text), ',')) {
    const size_t colon = std::min(item.find(':'), item.size());
    Entry entry{item.substr(0, colon)};
    const uint64_t port = colon == item.size() ? 0 : parse_count(item.substr(colon + 1)).value_or(UINT32_MAX);
    if (entry.host == "public") entry.host = "*";
    if (entry.host.ends_with('.')) entry.host.pop_back();
    const bool is_name =
        entry.host == "*" || is_made_of(entry.host.substr(entry.host.starts_with("*.") ? 2 : 0), "._-");
    if (!is_name || port > UINT16_MAX || item == "none" || item == "host") {
      return fail(ErrorCode::invalid, fmt::format("'{}' is not a network grant", excerpt(item)), {},
                  "--net takes none, public, host, or HOST[:PORT] with commas between; HOST is a name, *.NAME or an "
                  "IPv4 address");
    }
    entry.port = port;
    grant.entries.push_back(std::move(entry));
  }
  return grant;
}

NetGrant::Reach NetGrant::reach(std::string_view host, uint16_t port) const {
  Reach found = Reach::nowhere;
  for (const Entry& entry : entries) {
    if (entry.port != 0 && port != 0 && entry.port != port) continue;
    if (entry.host == host) return Reach::any_address;
    in_addr address{};
    const bool is_address = inet_pton(AF_INET, std::string(host).c_str(), &address) == 1;
    if (entry.host == "*" ||
        (!is_address && entry.host.starts_with("*.") && host.ends_with(std::string_view(entry.host).substr(1))))
      found = Reach::public_addresses;
  }
  return found;
}

bool is_public(const sockaddr& address) {
  const auto bytes = bytes_of(address);
  ifaddrs* own = nullptr;
  if (getifaddrs(&own) != 0) return false;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(own, freeifaddrs);
  for (; own != nullptr; own = own->ifa_next) {
    if (own->ifa_addr != nullptr && bytes_of(*own->ifa_addr) == bytes) return false;
  }
  // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address that they hold.
  constexpr std::array<uint8_t, 12> mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  constexpr std::array<uint8_t, 12> translated{0, 0x64, 0xff, 0x9b};
  if (std::equal(mapped.begin(), mapped.end(), bytes.begin()) ||
      std::equal(translated.begin(), translated.end(), bytes.begin()))
    return is_public_v4(&bytes[12]);
  return bytes[0] == 0x20 && bytes[1] == 0x02 ? is_public_v4(&bytes[2]) : bytes[0] / 32 == 1;
}

std::string widened(std::string_view grant, std::string_view destination) {
  return grant == "none" ? std::string(destination)
                         : fmt::format("{},{}", grant.empty() ? "public" : grant, destination);
}

}  // namespace mcphub::process

#include "daemon/store/settings.h"

#include <arpa/inet.h>

#include <charconv>

#include "daemon/store/setting_readers.h"

namespace mcphub::store {

template <class Settings>
Result<const Setting<Settings>*> find_setting(std::string_view key) {
  Words keys;
  for (const auto& setting : setting_table<Settings>()) {
    if (setting.key == key || (!tool_prefix_of(key).empty() && setting.key.starts_with(tool_prefix_of(key))))
      return &setting;
    keys.push_back(setting.key);
  }
  constexpr bool of_hub = std::is_same_v<Settings, HubSettings>;
  return fail(ErrorCode::invalid,
              fmt::format("'{}' is not a setting of {}", excerpt(key), of_hub ? "the hub" : "a server"),
              fmt::format("the settings are {}", fmt::join(keys, ", ")),
              of_hub ? "for a server's settings, add --server NAME" : "for the hub's settings, leave out --server");
}

template <class Settings>
Result<Settings> read_settings(const std::map<std::string, std::string>& values) {
  for (const auto& [key, value] : values) {
    if (auto known = find_setting<Settings>(key); !known) return fail(known.error());
  }
  Settings settings;
  if constexpr (std::is_same_v<Settings, ServerSettings>) {
    for (const auto& [key, value] : values) {
      if (key.starts_with(description_prefix)) settings.descriptions[key.substr(description_prefix.size())] = value;
      if (!key.starts_with(risk_prefix)) continue;
      auto position = position_among(value, {mcp::risk_names.begin(), mcp::risk_names.end()});
      if (!position) return fail(position.error().within(fmt::format("the value of {} is not valid", excerpt(key))));
      settings.risks[key.substr(risk_prefix.size())] = static_cast<mcp::Risk>(*position);
    }
  }
  for (const auto& setting : setting_table<Settings>()) {
    auto value = values.find(std::string(setting.key));
    auto done = setting.read(value == values.end() ? setting.default_value : value->second, settings);
    if (!done) return fail(done.error().within(fmt::format("the value of {} is not valid", setting.key)));
  }
  return settings;
}

template Result<const Setting<ServerSettings>*> find_setting(std::string_view);
template Result<const Setting<HubSettings>*> find_setting(std::string_view);
template Result<ServerSettings> read_settings(const std::map<std::string, std::string>&);
template Result<HubSettings> read_settings(const std::map<std::string, std::string>&);

std::string_view tool_prefix_of(std::string_view key) {
  return key.starts_with(risk_prefix) ? risk_prefix : key.starts_with(description_prefix) ? description_prefix : "";
}

std::string ListenAddress::text() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Result<ListenAddress> parse_listen_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  ListenAddress address{std::string(text.substr(0, colon == std::string_view::npos ? 0 : colon))};
  const std::string_view port = colon == std::string_view::npos ? text : text.substr(colon + 1);
  if (address.host.empty() || address.host == "localhost") address.host = "127.0.0.1";
  if (address.host.starts_with('[') && address.host.ends_with(']'))
    address.host = address.host.substr(1, address.host.size() - 2);
  in_addr v4{};
  in6_addr v6{};
  const bool is_v4 = inet_pton(AF_INET, address.host.c_str(), &v4) == 1;
  auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  if (error != std::errc{} || end != port.end() || (!is_v4 && inet_pton(AF_INET6, address.host.c_str(), &v6) != 1)) {
    return fail(ErrorCode::invalid, fmt::format("'{}' is not an address such as 127.0.0.1:7450", excerpt(text)));
  }
  if (!is_v4 && IN6_IS_ADDR_LOOPBACK(&v6)) address.host = "::1";
  return address;
}

}  // namespace mcphub::store

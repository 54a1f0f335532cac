#pragma once

#include "cli/hosts/host.h"
#include "common/base/home.h"
#include "mcphub/store/v1/hosts.pb.h"

namespace mcphub::cli {

/// `mcphub`, or for a team's hub `mcphub-NAME`.
inline std::string entry_name(const std::string& hub) {
  return hub.empty() ? "mcphub" : "mcphub-" + hub;
}
inline bool is_entry_name(std::string_view name) {
  return name == "mcphub" || name.starts_with("mcphub-");
}
inline constexpr const char* host_token_variable = "MCPHUB_HOST_TOKEN";

/// How a host is to reach the hub.
struct HubEntry {
  /// `token` is empty for a project.
  HubEntry(const store::v1::Connection& connection, const Home& home, const std::string& endpoint, std::string token);

  /// Writes it into the document. What a person has added to an earlier entry of the hub's stays.
  Result<> write(const Host& host, Document& document) const;

  std::string name;
  std::string url;
  std::vector<std::string> command;  ///< In place of the URL.
  std::string token;
};

/// The token of the hub's that an entry holds, if any.
std::string token_in(std::string_view entry);
bool starts_the_bridge(std::string_view entry);
inline bool leads_to_a_hub(std::string_view entry) {
  return !token_in(entry).empty() || starts_the_bridge(entry);
}
/// What the hub knows a token by.
std::string fingerprint_of(const std::string& token);
bool is_disabled(std::string_view entry);

/// What to tell a person whose file has something that its host cannot read; or nothing.
std::string unreadable_part(const Host& host, std::string_view text);

}  // namespace mcphub::cli

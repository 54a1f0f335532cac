#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/mcp/risk.h"

/// Settings are stored as the text that was set. These tables give each its default and its meaning.
namespace mcphub::store {

/// With a tool's own name after it, each of these is a key of a server's too.
inline constexpr std::string_view risk_prefix = "risk.";
inline constexpr std::string_view description_prefix = "description.";

/// The one of them that the key begins with, or nothing.
std::string_view tool_prefix_of(std::string_view key);

/// How a remote server is logged in to.
struct OAuthSettings {
  enum class Mode { automatic, off, client_credentials };
  enum class Private { automatic, on, off };

  Mode mode{};
  Private is_private{};
  std::string client_id;
  std::string client_secret;  ///< The name of a secret.
  std::string scope;
  std::string issuer;

  bool operator==(const OAuthSettings&) const = default;
};

struct ServerSettings {
  enum class Default { ask_writes, allow, deny };
  enum class Validate { on, off };
  enum class Changes { hold, accept };
  enum class Screen { warn, block, off };
  enum class Start { on_demand, always };
  enum class Instances { per_user, shared, per_session };
  enum class Placement { automatic, home, any };

  Default default_decision{};
  Validate validate{};
  Changes changes{};
  Screen screen{};
  size_t max_memory = 0;  ///< 0 for no cap, as in the next.
  size_t max_processes = 0;
  size_t max_text = 0;
  std::optional<Duration> repeat_window;
  std::map<std::string, mcp::Risk, std::less<>> risks;  ///< By the tool's own name.
  std::map<std::string, std::string> descriptions;
  Start start{};
  bool idle_stop_is_automatic = false;
  std::optional<Duration> idle_stop;
  Instances instances{};
  Placement placement{};
  Duration timeout{};
  Duration max_time{};
  Duration input_timeout{};
  Duration start_timeout{};
  Duration health_interval{};
  OAuthSettings oauth;
};

struct HubSettings {
  std::string listen;
  std::string admin_listen;
  std::string public_url;
  std::string tls_cert;
  std::string tls_key;
  enum class Proxy { off, on };
  Proxy tls_proxy{};
  std::vector<std::string> allowed_origins;
  std::vector<std::string> allowed_hosts;
  Duration session_ttl{};
  Duration drain_timeout{};
  Duration list_timeout{};
  Duration approval_wait{};
  Duration approval_ttl{};
  Duration audit_retention{};
  std::string log_level;
  size_t max_message = 0;
  size_t max_depth = 0;
  size_t max_headers = 0;
  size_t max_tools = 0;
  size_t max_calls = 0;
  size_t max_bundle = 0;
  size_t tool_budget = 0;

  std::string oidc_issuer;
  std::vector<std::string> oidc_groups;
  std::string oidc_groups_claim;
  std::string oidc_user_claim;
  std::vector<std::string> oidc_audiences;
  std::string oidc_scopes;  ///< With spaces between.
  std::string oidc_client_id;
  std::string oidc_client_secret;  ///< The name of a secret.
  std::string oidc_ca;
  Duration login_ttl{};
  std::string oauth_client_url;
  enum class Confirm { automatic, on, off };
  Confirm oauth_confirm{};
  enum class RegistryAccess { open, token };
  RegistryAccess registry_access{};
  std::vector<std::string> approved_sources;
  enum class Console { on, off };
  Console console{};
  std::string otlp_endpoint;                                      ///< With the path for traces.
  std::vector<std::pair<std::string, std::string>> otlp_headers;  ///< The values are templates.

  std::vector<std::string> etcd;
  std::string etcd_prefix;
  std::string etcd_ca;
  std::string etcd_cert;
  std::string etcd_key;
  std::string etcd_user;
  std::string etcd_password_file;
  enum class Insecure { off, on };
  Insecure etcd_insecure{};
  std::string node_name;
  std::string peer_listen;
  std::string peer_address;
  Duration node_lease{};
  Duration stale_limit{};

  /// The secrets that these name, each with the key of its setting.
  std::map<std::string, std::string> secrets() const;
};

template <class Settings>
struct Setting {
  std::string_view key;
  std::string_view default_value;
  std::string_view description;
  std::function<Result<>(std::string_view text, Settings& into)> read;
};

template <class Settings>
const std::vector<Setting<Settings>>& setting_table();
template <>
const std::vector<Setting<ServerSettings>>& setting_table();
template <>
const std::vector<Setting<HubSettings>>& setting_table();

/// The error lists the keys that there are.
template <class Settings>
Result<const Setting<Settings>*> find_setting(std::string_view key);

/// The defaults, overridden by `values`. An unknown key or a bad value is an error.
template <class Settings>
Result<Settings> read_settings(const std::map<std::string, std::string>& values);

/// Whether a hub setting says how a node takes part in a cluster.
bool is_joining_setting(std::string_view key);
/// Whether each node of a cluster has its own value of a hub setting.
bool is_node_setting(std::string_view key);

struct ListenAddress {
  std::string host;  ///< A numeric address.
  uint16_t port = 0;

  std::string text() const;
  bool is_loopback() const { return host.starts_with("127.") || host == "::1"; }
};

/// Reads `HOST:PORT`, `[IPV6]:PORT`, `:PORT` or `PORT`.
Result<ListenAddress> parse_listen_address(std::string_view text);

/// Refuses half of a certificate or of single sign-on, and an address beyond loopback that nothing encrypts.
Result<> check_exposure(const HubSettings& settings);

}  // namespace mcphub::store

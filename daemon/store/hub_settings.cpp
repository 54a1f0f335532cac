// The table of the hub's settings, and what must hold among them.

#include "common/base/start_hints.h"
#include "common/net/url.h"
#include "daemon/store/setting_readers.h"
#include "daemon/store/settings.h"

namespace mcphub::store {
namespace {

auto limit(size_t HubSettings::* field, Result<uint64_t> (*parse)(std::string_view), const char* least,
           const char* most) {
  return [=](std::string_view text, HubSettings& into) -> Result<> {
    auto value = parse(text);
    if (!value) return fail(value.error());
    if (*value < *parse(least) || *value > *parse(most)) {
      return fail(ErrorCode::invalid, fmt::format("it must be from {} to {}", least, most));
    }
    into.*field = *value;
    return {};
  };
}

Result<> read_listen(std::string_view text, HubSettings& into) {
  if (auto address = parse_listen_address(text); !address) return fail(address.error());
  into.listen = text;
  return {};
}

Result<> read_optional_address(std::string_view text, std::string& into) {
  if (auto address = parse_listen_address(text); !text.empty() && !address) return fail(address.error());
  into = text;
  return {};
}

Result<> read_peer_address(std::string_view text, std::string& into) {
  into = trim(text);
  if (into.empty() || (is_made_of(into, ".-_:[]") && parse_count(into.substr(into.rfind(':') + 1)) &&
                       net::parse_url("http://" + into) && into.contains(':')))
    return {};
  return fail(ErrorCode::invalid, fmt::format("'{}' is not HOST:PORT", excerpt(text)));
}

Result<> read_node_name(std::string_view text, std::string& into) {
  into = trim(text);
  if (into.empty() || (is_made_of(into, "._-") && into.size() <= 64)) return {};
  return fail(ErrorCode::invalid, "a node's name is up to 64 letters, digits and . _ -");
}

/// The error does not quote the text, which may hold a password.
Result<> read_etcd(std::string_view text, HubSettings& into) {
  for (std::string& url : split(text, ',')) {
    if (url.ends_with('/')) url.pop_back();
    if (!url.contains("://") || !net::parse_url(url) || !is_made_of(url.substr(url.find("://") + 3), ".-_:[]"))
      return fail(ErrorCode::invalid, "it must be URLs such as https://etcd-1:2379, with commas between", {},
                  "a user goes into etcd-user and etcd-password-file, and a path into etcd-prefix");
    into.etcd.push_back(std::move(url));
  }
  return {};
}

Result<> read_etcd_prefix(std::string_view text, std::string& into) {
  if (!is_made_of(text, "/._-")) return fail(ErrorCode::invalid, "a prefix is letters, digits and / . _ -");
  // Or the cluster at "a" would take the keys of the one at "ab" for its own.
  into = std::string(text) + (text.ends_with('/') ? "" : "/");
  return {};
}

Result<> read_public_url(std::string_view text, HubSettings& into) {
  if (text.empty()) return {};
  if (text.ends_with('/')) text.remove_suffix(1);
  const auto url = net::parse_url(std::string(text));
  if (!url || !is_made_of(text.substr(text.find("://") + 3), ".-_:[]") || (!url->is_secure() && !url->is_loopback()))
    return fail(ErrorCode::invalid,
                fmt::format("'{}' is not an address such as https://hub.example.com", excerpt(text)));
  into.public_url = to_lower(text);
  return {};
}

auto absolute_file(std::string HubSettings::* field) {
  return [field](std::string_view text, HubSettings& into) -> Result<> {
    if (!text.empty() && !text.starts_with('/'))
      return fail(ErrorCode::invalid, fmt::format("'{}' is not an absolute path", excerpt(text)));
    into.*field = text;
    return {};
  };
}

Result<> read_origins(std::string_view text, HubSettings& into) {
  for (std::string& origin : split(to_lower(text), ',')) {
    if (origin.ends_with('/')) origin.pop_back();
    size_t host = origin.find("://");
    if (host == std::string::npos || origin.find_first_of("/* ", host + 3) != std::string::npos) {
      return fail(ErrorCode::invalid, fmt::format("'{}' is not an origin such as https://app.example.com", origin));
    }
    into.allowed_origins.push_back(std::move(origin));
  }
  return {};
}

Result<> read_hosts(std::string_view text, HubSettings& into) {
  into.allowed_hosts = split(to_lower(text), ',');
  for (const std::string& host : into.allowed_hosts) {
    if (host.find_first_of("/* ") != std::string::npos) {
      return fail(ErrorCode::invalid, fmt::format("'{}' is not a host name such as hub.example.com", host));
    }
  }
  return {};
}

Result<> read_https_url(std::string_view text, std::string& into) {
  into = trim(text);
  const auto url = net::parse_url(into);
  if (into.empty() ||
      (url && (url->is_secure() || url->is_loopback()) && into.find_first_of("?#") == std::string::npos))
    return {};
  return fail(ErrorCode::invalid, fmt::format("'{}' is not an https URL without a query", excerpt(text)));
}

Result<> read_otlp_endpoint(std::string_view text, std::string& into) {
  into = trim(text);
  if (into.empty()) return {};
  if (!net::parse_url(into) || into.find_first_of("?#@") != std::string::npos)
    return fail(ErrorCode::invalid, "it is not an address such as http://localhost:4318", {},
                "a credential goes into otlp-headers");
  if (into.ends_with('/')) into.pop_back();
  if (!into.ends_with("/v1/traces")) into += "/v1/traces";
  return {};
}

/// No error quotes a value.
Result<> read_otlp_headers(std::string_view text, HubSettings& into) {
  for (const std::string& entry : split(text, ',')) {
    const size_t sign = entry.find('=');
    const std::string name = to_lower(trim(entry.substr(0, sign)));
    if (sign == std::string::npos || !is_token(name) || printable(entry) != entry || entry.contains('\n'))
      return fail(ErrorCode::invalid, "it must be NAME=VALUE, with commas between several");
    std::string value = typed(trim(entry.substr(sign + 1)));
    if (!uses_secret(value) && std::ranges::any_of(Words{"auth", "key", "token", "secret", "password", "cookie"},
                                                   [&](std::string_view word) { return name.contains(word); }))
      return fail(ErrorCode::invalid, fmt::format("the value of {} must come from '${{secret:NAME}}'", excerpt(name)),
                  {}, "store the value with mcphub secret set NAME");
    into.otlp_headers.emplace_back(name, std::move(value));
  }
  return {};
}

auto text_field(std::string HubSettings::* field, Reader read = read_plain) {
  return [=](std::string_view text, HubSettings& into) { return read(text, into.*field); };
}

auto list_field(std::vector<std::string> HubSettings::* field) {
  return [=](std::string_view text, HubSettings& into) {
    into.*field = split(text, ',');
    return Result<>();
  };
}

Result<> read_approved_sources(std::string_view text, HubSettings& into) {
  into.approved_sources = split(text, ',');
  for (const std::string& entry : into.approved_sources) {
    const size_t colon = entry.find(':');
    const bool is_known =
        colon == std::string::npos
            ? entry == "@hub" || is_made_of(entry, "-")
            : !entry.ends_with(':') &&
                  position_among(entry.substr(0, colon), {"npm", "pypi", "oci", "https", "http", "file", "command"});
    if (!is_known)
      return fail(
          ErrorCode::invalid, fmt::format("'{}' is no kind of source", excerpt(entry)), {},
          "write catalog, @hub, a registry's name, or a glob after npm:, pypi:, oci:, https://, file: or command:");
  }
  return {};
}

Result<> read_log_level(std::string_view text, HubSettings& into) {
  if (auto position = position_among(text, {"debug", "info", "warn", "error"}); !position)
    return fail(position.error());
  into.log_level = text;
  return {};
}

}  // namespace

template <>
const std::vector<Setting<HubSettings>>& setting_table() {
  using S = HubSettings;
  static const std::vector<Setting<S>> table{
      {"listen", "127.0.0.1:7450", "The address of the endpoint, from the next start", read_listen},
      {"admin-listen", "", "The address of the gRPC API for other machines, from the next start",
       text_field(&S::admin_listen, read_optional_address)},
      {"console", "on", "Whether listen also serves the console and the admin API as JSON: on or off",
       choice(&S::console, {"on", "off"})},
      {"public-url", "", "Where others reach the hub, such as https://hub.example.com", read_public_url},
      {"tls-cert", "", "The certificate chain in PEM. TLS is on from the next start; a new file counts at once",
       absolute_file(&S::tls_cert)},
      {"tls-key", "", "The certificate's private key in PEM", absolute_file(&S::tls_key)},
      {"tls-proxy", "off", "Whether a proxy in front of the hub ends TLS: off or on",
       choice(&S::tls_proxy, {"off", "on"})},
      {"allowed-origins", "", "Origins that may use the endpoint beside its own, with commas between", read_origins},
      {"allowed-hosts", "", "Host names of the endpoint beside the loopback ones, with commas between", read_hosts},
      {"oidc-issuer", "", "The provider of single sign-on", text_field(&S::oidc_issuer, read_https_url)},
      {"oidc-groups", "", "Its groups that may sign in, with commas between, or * for anyone",
       list_field(&S::oidc_groups)},
      {"oidc-groups-claim", "groups", "The claim that has the groups: a name or a dotted path",
       text_field(&S::oidc_groups_claim)},
      {"oidc-user-claim", "", "The claim that names a new user; by default preferred_username, email or sub",
       text_field(&S::oidc_user_claim)},
      {"oidc-audience", "", "Audiences to accept beside the hub's URL, with commas between",
       list_field(&S::oidc_audiences)},
      {"oidc-scopes", "", "The scopes that hosts and mcphub login are to ask for",
       text_field(&S::oidc_scopes, read_scopes)},
      {"oidc-client-id", "", "The client for mcphub login, if the hub cannot register itself",
       text_field(&S::oidc_client_id)},
      {"oidc-client-secret", "", "That client's secret or private key, as ${secret:NAME}",
       text_field(&S::oidc_client_secret, read_secret_name)},
      {"oidc-ca", "", "Certificates in PEM to trust for the provider", absolute_file(&S::oidc_ca)},
      {"login-ttl", "7d", "How long a login through single sign-on lasts", duration(&S::login_ttl, 1s)},
      {"oauth-client-url", "", "The hub's client metadata document, if it is served elsewhere",
       text_field(&S::oauth_client_url, read_https_url)},
      {"oauth-confirm", "auto", "Whether a login to a server must be confirmed by who began it: auto, on or off",
       choice(&S::oauth_confirm, {"auto", "on", "off"})},
      {"registry-access", "open", "Who may read the hub's own registry: open or token",
       choice(&S::registry_access, {"open", "token"})},
      {"approved-sources", "", "Where servers may come from, with commas between; by default anywhere",
       read_approved_sources},
      {"otlp-endpoint", "", "The collector that gets a span for each call, by OTLP over HTTP",
       text_field(&S::otlp_endpoint, read_otlp_endpoint)},
      {"otlp-headers", "",
       "Headers for that collector, as NAME=VALUE with commas between; a value may hold ${secret:NAME}",
       read_otlp_headers},
      {"etcd", "", "The URLs of a cluster's etcd, with commas between, from the next start", read_etcd},
      {"etcd-prefix", "mcphub/", "What the cluster's keys begin with", text_field(&S::etcd_prefix, read_etcd_prefix)},
      {"etcd-ca", "", "Certificates in PEM to trust for etcd", absolute_file(&S::etcd_ca)},
      {"etcd-cert", "", "This node's certificate for etcd, in PEM", absolute_file(&S::etcd_cert)},
      {"etcd-key", "", "That certificate's private key in PEM", absolute_file(&S::etcd_key)},
      {"etcd-user", "", "The user to be in etcd", text_field(&S::etcd_user)},
      {"etcd-password-file", "", "The file with that user's password", absolute_file(&S::etcd_password_file)},
      {"etcd-insecure", "off", "Whether etcd may be reached by plain HTTP beyond loopback: off or on",
       choice(&S::etcd_insecure, {"off", "on"})},
      {"node-name", "", "How this node is shown; by default as the machine is named",
       text_field(&S::node_name, read_node_name)},
      {"peer-listen", "", "Where this node listens for the others; by default beside listen",
       text_field(&S::peer_listen, read_optional_address)},
      {"peer-address", "", "HOST:PORT at which the others reach this node",
       text_field(&S::peer_address, read_peer_address)},
      {"node-lease", "30s", "How long a node is a member after etcd last heard from it", duration(&S::node_lease, 2s)},
      {"stale-limit", "15m", "How long a node serves while etcd is out of reach", duration(&S::stale_limit, 2s)},
      {"session-ttl", "24h", "How long a silent host keeps its session", duration(&S::session_ttl, 100ms)},
      {"drain-timeout", "10s", "How long a shutdown waits for calls in flight", duration(&S::drain_timeout)},
      {"list-timeout", "10s", "How long a list of resources waits for each server", duration(&S::list_timeout)},
      {"approval-wait", "45s", "How long a call waits for someone who watches the approvals",
       duration(&S::approval_wait)},
      {"approval-ttl", "24h", "How long a request for approval lasts, and then the approval",
       duration(&S::approval_ttl)},
      {"audit-retention", "90d", "How long audit records are kept", duration(&S::audit_retention, 1s)},
      {"tool-budget", "100", "How many tools a profile in auto mode lists to a host that has no budget",
       limit(&S::tool_budget, parse_count, "1", "1000000")},
      {"log-level", "info", "What the hub logs: debug, info, warn or error", read_log_level},
      {"max-message", "64MB", "The largest message", limit(&S::max_message, parse_size, "1KB", "1GB")},
      {"max-depth", "256", "The deepest nesting in a message", limit(&S::max_depth, parse_count, "8", "1024")},
      {"max-headers", "64KB", "The most HTTP headers in a request", limit(&S::max_headers, parse_size, "1KB", "1MB")},
      {"max-bundle", "1GB", "The largest MCPB bundle, packed or unpacked",
       limit(&S::max_bundle, parse_size, "1KB", "64GB")},
      {"max-tools", "10000", "The most tools of a server", limit(&S::max_tools, parse_count, "1", "1000000")},
      {"max-calls", "1024", "The most calls in flight of a client", limit(&S::max_calls, parse_count, "1", "1000000")},
  };
  return table;
}

bool is_joining_setting(std::string_view key) {
  return key.starts_with("etcd") || key.starts_with("peer-") || key == "node-name";
}

bool is_node_setting(std::string_view key) {
  return is_joining_setting(key) || key.starts_with("tls-") || key == "listen" || key == "admin-listen";
}

Result<> check_exposure(const HubSettings& settings) {
  if (settings.oidc_issuer.empty() != settings.oidc_groups.empty())
    return fail(ErrorCode::invalid, "oidc-issuer and oidc-groups go together", {},
                "set or unset both in one command; oidc-groups='*' lets in everyone whom the provider knows");
  if (settings.tls_cert.empty() != settings.tls_key.empty())
    return fail(ErrorCode::invalid, "tls-cert and tls-key go together", {}, "set or unset both in one command");
  if (const auto admin = parse_listen_address(settings.admin_listen);
      admin && admin->port != 0 && admin->text() == parse_listen_address(settings.listen)->text())
    return fail(ErrorCode::invalid, "admin-listen needs another port than listen");
  if (!settings.tls_cert.empty() || settings.tls_proxy == HubSettings::Proxy::on) return {};
  for (const std::string& text : {settings.listen, settings.admin_listen}) {
    if (const auto address = parse_listen_address(text); address && !address->is_loopback()) {
      return fail(
          ErrorCode::invalid, fmt::format("{} is not a loopback address", address->host),
          "without TLS, tokens would cross the network in the clear",
          "set tls-cert and tls-key, or tls-proxy=on if a proxy ends TLS, with " + how_to_start("--set KEY=VALUE"));
    }
  }
  return {};
}

std::map<std::string, std::string> HubSettings::secrets() const {
  std::set<std::string> names;
  for (const auto& [name, value] : otlp_headers) find_secrets(value, names);
  std::map<std::string, std::string> keys;
  for (const std::string& name : names) keys[name] = "otlp-headers";
  if (!oidc_client_secret.empty()) keys[oidc_client_secret] = "oidc-client-secret";
  return keys;
}

}  // namespace mcphub::store

// The table of a server's settings.

#include "daemon/store/setting_readers.h"
#include "daemon/store/settings.h"

namespace mcphub::store {
namespace {

auto cap(size_t ServerSettings::* field, Result<uint64_t> (*parse)(std::string_view)) {
  return [=](std::string_view text, ServerSettings& into) -> Result<> {
    auto value = text == "off" ? 0 : parse(text);
    if (!value) return fail(value.error());
    into.*field = *value;
    return {};
  };
}

Result<> read_max_text(std::string_view text, ServerSettings& into) {
  auto read = cap(&ServerSettings::max_text, parse_size)(text, into);
  if (read && into.max_text > 0 && into.max_text < 16) return fail(ErrorCode::invalid, "it must be at least 16B");
  return read;
}

Result<> read_idle_stop(std::string_view text, ServerSettings& into) {
  into.idle_stop_is_automatic = text == "auto";
  if (text == "auto" || text == "never") return {};
  auto value = parse_duration(text);
  if (!value) return fail(ErrorCode::invalid, fmt::format("'{}' is not auto, never or a duration such as 30m", text));
  into.idle_stop = *value;
  return {};
}

Result<> read_repeat_window(std::string_view text, ServerSettings& into) {
  if (text == "off") return {};
  auto value = parse_duration(text);
  if (!value) return fail(ErrorCode::invalid, fmt::format("'{}' is not off or a duration such as 10m", text));
  into.repeat_window = *value;
  return {};
}

auto text_field(std::string OAuthSettings::* field, Reader read = read_plain) {
  return [=](std::string_view text, ServerSettings& into) { return read(text, into.oauth.*field); };
}

template <class Enum>
auto oauth_choice(Enum OAuthSettings::* field, Words words) {
  return [read = choice(field, std::move(words))](std::string_view text, ServerSettings& into) {
    return read(text, into.oauth);
  };
}

}  // namespace

template <>
const std::vector<Setting<ServerSettings>>& setting_table() {
  using S = ServerSettings;
  static const std::vector<Setting<S>> table{
      {"default", "ask-writes", "What decides where no rule does: ask-writes, allow or deny",
       choice(&S::default_decision, {"ask-writes", "allow", "deny"})},
      {"validate", "on", "Whether arguments must fit the tool's schema: on or off",
       choice(&S::validate, {"on", "off"})},
      {"repeat-window", "10m", "How long an identical message or payment is not sent again: off or a duration",
       read_repeat_window},
      {"risk.TOOL", "", "A tool's class in place of the one that the hub finds",
       [](std::string_view, S&) { return Result<>(); }},
      {"description.TOOL", "", "A tool's description in place of the server's",
       [](std::string_view, S&) { return Result<>(); }},
      {"max-text", "off", "The most text of a result that comes at once: off or a size", read_max_text},
      {"changes", "hold", "What happens when its definitions change: hold or accept",
       choice(&S::changes, {"hold", "accept"})},
      {"screen", "warn", "What happens to suspected prompt injection: warn, block or off",
       choice(&S::screen, {"warn", "block", "off"})},
      {"max-memory", "off", "The most memory of each process in its sandbox: off or a size",
       cap(&S::max_memory, parse_size)},
      {"max-processes", "off", "The most processes and threads in its sandbox: off or a number",
       cap(&S::max_processes, parse_count)},
      {"start", "on-demand", "When it starts: on-demand or always", choice(&S::start, {"on-demand", "always"})},
      {"idle-stop", "auto", "How long an unused instance runs: auto, never or a duration", read_idle_stop},
      {"instances", "per-user", "Who shares a process: per-user, shared or per-session",
       choice(&S::instances, {"per-user", "shared", "per-session"})},
      {"placement", "auto", "Where it runs in a cluster: home, any, or auto for home unless it is remote",
       choice(&S::placement, {"auto", "home", "any"})},
      {"timeout", "60s", "How long a call may go without progress", duration(&S::timeout)},
      {"max-time", "1h", "How long a call may take in all", duration(&S::max_time)},
      {"input-timeout", "10m", "How long a question to a host may stay open", duration(&S::input_timeout)},
      {"start-timeout", "60s", "How long a start may take", duration(&S::start_timeout)},
      {"health-interval", "15s", "The time between health checks", duration(&S::health_interval, 10ms)},
      {"oauth", "auto", "How a remote one is logged in to: auto, off or client-credentials",
       oauth_choice(&OAuthSettings::mode, {"auto", "off", "client-credentials"})},
      {"oauth-client-id", "", "A client that was registered for the hub beforehand",
       text_field(&OAuthSettings::client_id)},
      {"oauth-client-secret", "", "That client's secret or private key, as ${secret:NAME}",
       text_field(&OAuthSettings::client_secret, read_secret_name)},
      {"oauth-issuer", "", "The only authorization server to use; by default that client's first",
       text_field(&OAuthSettings::issuer)},
      {"oauth-scope", "", "The scopes to ask for, in place of those that it names",
       text_field(&OAuthSettings::scope, read_scopes)},
      {"private", "auto", "Whether it may name private or plain HTTP addresses for OAuth: auto, on or off",
       oauth_choice(&OAuthSettings::is_private, {"auto", "on", "off"})},
  };
  return table;
}

}  // namespace mcphub::store

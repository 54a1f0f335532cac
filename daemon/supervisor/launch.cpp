#include "daemon/supervisor/launch.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <algorithm>
#include <set>
#include "common/base/credentials.h"
#include "common/base/crypto.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/process/mounts.h"
#include "daemon/store/servers.h"
#include "daemon/supervisor/sandboxing.h"
#include "daemon/upstream/launched_transport.h"
#include "daemon/upstream/remote.h"
#include "daemon/upstream/stdio_transport.h"

namespace mcphub::supervisor {
namespace {

/// One that is free at this moment.
uint16_t free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  return bind(probe.get(), generic, size) == 0 && getsockname(probe.get(), generic, &size) == 0
             ? ntohs(address.sin_port)
             : 0;
}

Result<upstream::Remote> remote_of(const store::v1::Remote& stored, std::shared_ptr<upstream::Bearer> bearer = {}) {
  auto url = net::parse_url(stored.url());
  if (!url) return fail(url.error());
  upstream::Remote remote{.url = std::move(*url), .path = {stored.ca(), stored.proxy()}, .bearer = std::move(bearer)};
  for (const auto& header : stored.headers()) {
    if (std::ranges::any_of(header.value(), [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\t'; })) {
      return fail(ErrorCode::invalid,
                  fmt::format("the header {} holds a line break or another control character", excerpt(header.name())));
    }
    remote.headers.emplace_back(header.name(), header.value());
  }
  return remote;
}

std::vector<std::string> words_of(const store::v1::Server& server, std::string_view package_folder) {
  std::vector<std::string> words;
  if (server.has_container()) {
    words = {server.container().engine(), "run", "-i", "--rm", "--security-opt=no-new-privileges"};
    words.insert(words.end(), server.container().arguments().begin(), server.container().arguments().end());
    // By name alone, so that no value shows in the list of processes.
    const auto& environment = server.command().environment();
    for (const auto& [name, value] : std::map<std::string, std::string>(environment.begin(), environment.end()))
      words.insert(words.end(), {"-e", name});
    const store::v1::Package& image = server.package();
    words.push_back(image.integrity().empty()
                        ? image.name() + (image.version().contains(':') ? "@" : ":") + image.version()
                        : image.integrity());
  } else if (!server.package().program().empty()) {
    words.push_back(fmt::format("{}/{}", package_folder, server.package().program()));
  }
  words.insert(words.end(), server.command().argv().begin(), server.command().argv().end());
  return words;
}

process::Command command_of(const store::v1::Server& server, const Home& home, const fs::path& data) {
  const store::v1::Command& stored = server.command();
  process::Command command{.argv = words_of(server, (home.packages() / server.package().folder()).native()),
                           .directory = stored.directory()};
  if (command.directory.empty() || (stored.directory_is_optional() && !path_exists(command.directory)))
    command.directory = data;
  for (const auto& [name, value] : process::own_environment()) {
    if (name == "LANG" || name == "TZ" || name == "TMPDIR" || name.starts_with("LC_"))
      command.environment[name] = value;
  }
  if (std::string account = login_name(); !account.empty())
    command.environment["USER"] = command.environment["LOGNAME"] = account;
  command.environment["HOME"] = data;
  command.environment["PATH"] = process::search_path(stored.search_path());
  for (const auto& [name, value] : server.container().engine_environment()) command.environment[name] = value;
  for (const auto& [name, value] : stored.environment()) command.environment[name] = value;
  return command;
}

/// Has the command work in the project, unless it was given a directory of its own or its sandbox does not show that.
void move_to_project(process::Command& command, const store::v1::Server& server, const fs::path& project) {
  if (!server.command().directory().empty() && !server.command().directory_is_optional()) return;
  auto is_in = [real = process::real_path(project)](const auto& grant) { return process::lies_in(real, grant.second); };
  if (!path_exists(project) || (is_sandboxed(server) && std::ranges::none_of(server.grants().targets(), is_in))) return;
  // What runs stays what was meant, whatever the project has of the same names.
  static const std::set<std::string> run_their_directory{"bun",    "bundle", "cargo",  "deno", "dotnet",
                                                         "go",     "gradle", "make",   "mvn",  "npm",
                                                         "pipenv", "pnpm",   "poetry", "uv",   "yarn"};
  if (command.argv.empty() || run_their_directory.contains(fs::path(command.argv[0]).filename())) return;
  const auto script = std::ranges::find_if(command.argv.begin() + 1, command.argv.end(),
                                           [](const std::string& word) { return !word.starts_with('-'); });
  for (std::string& word : command.argv) {
    const fs::path file = (command.directory / word).lexically_normal();
    std::error_code ignored;
    const bool is_script = script != command.argv.end() && &word == &*script && !server.has_package() &&
                           (path_exists(file) || path_exists(file.native() + ".js"));
    if (is_script || ((&word != command.argv.data() || word.contains('/')) && fs::is_regular_file(file, ignored)))
      word = file;
  }
  if (std::ranges::count(command.argv, "-m") > 0) {
    command.environment["PYTHONSAFEPATH"] = "1";
    std::string& modules = command.environment["PYTHONPATH"];
    modules = command.directory.native() + (modules.empty() ? "" : ":") + modules;
  }
  command.directory = project;
}

/// The engine follows links, and a container that may write a folder could put one in place of what it mounts.
Result<> check_mounts(const store::v1::Container& container) {
  constexpr std::string_view start = "--mount=type=bind,source=";
  for (const std::string& word : container.arguments()) {
    if (!word.starts_with(start)) continue;
    const fs::path source = word.substr(start.size(), word.find(",target=") - start.size());
    if (std::error_code ignored; fs::weakly_canonical(source, ignored) != source)
      return fail(ErrorCode::failed,
                  fmt::format("its mount {} now leads elsewhere through a link", excerpt(source.native())), {},
                  "remove the link, or install the server again");
  }
  return {};
}

/// A user's own value may choose where the hub connects only if that is https on the internet, and gets nothing of
/// anyone else's.
Result<> check_chosen_address(const ServerSpec& spec, const store::v1::Remote& filled) {
  if (spec.personal_secrets.empty()) return {};
  static constexpr std::string_view blank = "0own0";
  auto for_anyone = [&](const std::string& text) {
    return expand(text, [&](std::string_view name) -> std::optional<std::string> {
      const std::string secret(name.substr(std::min(secret_prefix.size(), name.size())));
      if (!name.starts_with(secret_prefix) || !spec.secrets.contains(secret)) return std::nullopt;
      return spec.personal_secrets.contains(secret) ? std::string(blank) : spec.secrets.at(secret);
    });
  };
  // Of a proxy it may give the user name and the password.
  auto proxy_of = [](const std::string& text) {
    return text.substr(0, text.find("://")) +
           net::parse_url("http" + text.substr(std::min(text.find("://"), text.size())))
               .value_or(net::Url{.origin = text})
               .origin;
  };
  if (proxy_of(for_anyone(spec.record.remote().proxy())) != proxy_of(filled.proxy()))
    return fail(ErrorCode::denied, "a personal secret cannot choose the proxy");

  const net::Url url = *net::parse_url(filled.url());
  std::string origins = net::parse_url(for_anyone(spec.record.remote().url())).value_or(net::Url{.origin = "*"}).origin;
  if (origins == url.origin && !origins.contains(blank)) return {};
  for (size_t at = 0; (at = origins.find(blank)) != std::string::npos;) origins.replace(at, blank.size(), "*");
  if (!glob_matches(origins, url.origin))
    return fail(ErrorCode::denied, fmt::format("a personal secret leads away from {}", origins));
  const bool has_anothers =
      std::ranges::any_of(spec.record.remote().headers(), [&](const store::v1::Remote::Header& header) {
        return names_credential(header.name()) && !uses_secret(header.value());
      });
  if (has_anothers || spec.secrets.size() > spec.personal_secrets.size())
    return fail(ErrorCode::denied, "a personal secret chooses its address, so it cannot be given a shared one");
  if (spec.settings.oauth.is_private == store::OAuthSettings::Private::on ||
      (url.is_secure() && !url.is_plainly_private()))
    return {};
  return fail(ErrorCode::denied, "an address that a personal secret chooses must be https and public", {},
              "an admin lifts that with private=on in the server's settings, which mcphub apply can give a new one");
}

using Connect = std::shared_ptr<upstream::Transport> (*)(upstream::Remote, std::shared_ptr<const upstream::Limits>);

/// `connect` is null for stdio.
std::shared_ptr<upstream::Transport> launch(const store::v1::Server& server, process::Command command,
                                            const std::string& label, Connect connect,
                                            const std::shared_ptr<const upstream::Limits>& limits) {
  const std::string container = fmt::format("mcphub-{}-{}", server.name(), hex(random_bytes(6)));
  if (server.has_container()) command.argv.insert(command.argv.begin() + 4, {"--name", container, "--label", label});
  const auto listener = remote_of(server.listener());
  auto transport = connect == nullptr
                       ? upstream::make_stdio_transport(command, limits)
                       : upstream::launch_then_connect(command, listener->url, connect(*listener, limits));
  if (!server.has_container()) return transport;
  command.argv = {server.container().engine(), "rm", "-f", container};
  command.directory = "/";
  return upstream::with_cleanup(std::move(transport), std::move(command));
}

}  // namespace

Result<store::v1::Server> fill_in(const ServerSpec& spec, const std::map<std::string, std::string>& hub_values) {
  for (const std::string& name : spec.personal_secrets) {
    if (!spec.secrets.contains(name)) return fail(own_secret_missing(name));
  }
  store::v1::Server server = spec.record;
  std::string unset;
  store::for_each_template(server, [&](std::string& text) {
    text = expand(text, [&](std::string_view name) -> std::optional<std::string> {
      const bool is_secret = name.starts_with(secret_prefix);
      const auto& values = is_secret ? spec.secrets : hub_values;
      const std::string key = is_secret ? std::string(name.substr(secret_prefix.size())) : fmt::format("${{{}}}", name);
      if (values.contains(key)) return values.at(key);
      if (is_secret) unset = key;
      return std::nullopt;
    });
  });
  if (!unset.empty())
    return fail(ErrorCode::not_found, fmt::format("the secret '{}' is not set", unset), {},
                "set it with mcphub secret set " + unset);
  if (server.has_remote() || server.has_listener()) {
    if (auto remote = remote_of(server.has_remote() ? server.remote() : server.listener()); !remote)
      return fail(remote.error());
  }
  if (auto allowed = server.has_remote() ? check_chosen_address(spec, server.remote()) : Result<>(); !allowed)
    return fail(allowed.error());
  return server;
}

std::vector<std::string> command_line(const store::v1::Server& server) {
  return words_of(server, placeholder::package);
}

std::string container_label(const Home& home) {
  std::error_code ignored;
  return "mcphub.home=" + hex(sha256(fs::weakly_canonical(home.root(), ignored).native())).substr(0, 16);
}

Result<std::vector<upstream::TransportFactory>> transports_for(const ServerSpec& spec, const Home& home,
                                                               const InstanceKey& key,
                                                               const std::shared_ptr<const upstream::Limits>& limits,
                                                               const std::shared_ptr<upstream::Bearer>& bearer) {
  const fs::path data = data_directory(home, spec.record.name(), key);
  const auto server = fill_in(
      spec,
      {{std::string(placeholder::home), data},
       {std::string(placeholder::package), home.packages() / spec.record.package().folder()},
       {std::string(placeholder::port), std::to_string(spec.record.has_listener() ? free_port() : 0)},
       {std::string(placeholder::instance), spec.record.name() + "-" + hex(sha256(data.native())).substr(0, 12)}});
  if (!server) return fail(server.error());
  if (auto checked = check_mounts(server->container()); !checked) return fail(checked.error());
  Result<process::Command> command = server->has_remote() ? process::Command() : command_of(*server, home, data);
  if (auto made = server->has_remote() ? Result<>() : make_private_directory(data); !made) return fail(made.error());
  if (!key.project.empty()) move_to_project(*command, *server, key.project);
  if (is_sandboxed(*server)) command = sandboxed(std::move(*command), *server, spec.settings, home, data);
  if (!command) return fail(command.error());
  std::vector<Connect> ways{nullptr};
  if (server->has_remote() || server->has_listener())
    ways = {upstream::make_streamable_transport, upstream::make_sse_transport};
  std::vector<upstream::TransportFactory> transports;
  transports.reserve(ways.size());
  for (const Connect connect : ways) {
    transports.emplace_back([=, server = *server, command = *command] {
      if (server.has_remote()) return connect(*remote_of(server.remote(), bearer), limits);
      return launch(server, command, container_label(home), connect, limits);
    });
  }
  return transports;
}

Error own_secret_missing(const std::string& name) {
  return {ErrorCode::needs_login,
          fmt::format("it needs your own value of the secret '{}'", name),
          {},
          fmt::format("run mcphub secret set {} --mine", name)};
}

}  // namespace mcphub::supervisor

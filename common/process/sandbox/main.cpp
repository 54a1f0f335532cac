// mcp-sandbox: starts one command under bubblewrap, in a network of its own, and stays outside as that network's only
// way out. It ends as the command does. protocol.h has its arguments.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <csignal>
#include "common/base/units.h"
#include "common/process/command.h"
#include "common/process/sandbox/protocol.h"
#include "common/process/sandbox/relay.h"

namespace mcphub::process::sandbox {
namespace {

using Words = std::vector<std::string>;

/// A descriptor that bubblewrap inherits and reads the text from.
std::string descriptor_with(std::string_view text) {
  const int file = memfd_create("mcp-sandbox", 0);
  if (pwrite(file, text.data(), text.size(), 0) != std::ssize(text)) give_up("could not write its settings");
  return std::to_string(file);
}

[[noreturn]] void become_bubblewrap(const Words& words, bool has_own_network, const Words& identity) {
  const auto command = std::ranges::find(words, "--");
  Words options = identity;
  options.insert(options.end(), words.begin() + 1, command);
  if (has_own_network) {
    for (const auto& [path, text] : {std::pair("/etc/resolv.conf", "nameserver 127.0.0.1\n"),
                                     {"/etc/hosts", "127.0.0.1 localhost sandbox\n"},
                                     {"/etc/nsswitch.conf", "hosts: files dns\n"}})
      options.insert(options.end(), {"--perms", "0644", "--ro-bind-data", descriptor_with(text), path});
    options.insert(options.end(), {"--hostname", "sandbox"});
  }
  for (const auto& [name, value] : own_environment()) {
    if (name.starts_with(variable_prefix))
      options.insert(options.end(), {"--unsetenv", name, "--setenv", name.substr(variable_prefix.size()), value});
  }
  options.insert(options.end(), {"--remount-ro", "/"});
  // Not as arguments, where anyone could read the variables.
  std::string packed;
  for (const std::string& option : options) packed.append(option).push_back('\0');
  Words argv{words[0], "--args", descriptor_with(packed)};
  argv.insert(argv.end(), command, words.end());
  execv(argv[0].c_str(), as_c_array(argv).data());
  give_up("could not run bwrap");
}

Descriptor listen_outside(uint16_t port) {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const sockaddr_in address = address_of(INADDR_LOOPBACK, port);
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    give_up(fmt::format("could not listen on the port {}", port));
  return listener;
}

[[noreturn]] void run(const Words& words) {
  const NetGrant grant = NetGrant::parse(words[0]).value_or(NetGrant());
  const auto port = static_cast<uint16_t>(parse_count(words[1]).value_or(0));
  const Words bubblewrap(words.begin() + 3, words.end());
  const Words identity{"--unshare-user", "--uid", std::to_string(getuid()), "--gid", std::to_string(getgid())};
  if (grant.is_host) become_bubblewrap(bubblewrap, false, identity);

  Descriptor entrance = port == 0 ? Descriptor() : listen_outside(port);
  std::array<int, 2> ends{};
  const pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (child < 0) give_up("could not create a process");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) {
    entrance = Descriptor();
    enter_network(grant, words[2].c_str(), port != 0, ends[1]);
    become_bubblewrap(bubblewrap, true, identity);
  }
  // Only the command may hold these pipes, so that their ends mean what the hub takes them to mean.
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) dup2(nothing.get(), stream);
  std::signal(SIGPIPE, SIG_IGN);
  start_relay(grant, receive_doors(Descriptor(ends[0])), std::move(entrance), port);

  int status = 0;
  waitpid(child, &status, 0);
  _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace
}  // namespace mcphub::process::sandbox

int main(int argc, char** argv) try {
  if (argc < 7) return 2;
  mcphub::process::sandbox::run({argv + 1, argv + argc});
} catch (const std::exception& problem) {
  std::fprintf(stderr, "mcp-sandbox: %s\n", problem.what());
  return 125;
}

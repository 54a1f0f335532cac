#include "common/process/sandbox/network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/filter.h>
#include <net/if.h>
#include <net/route.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <cstring>

namespace mcphub::process::sandbox {
namespace {

void insist(bool holds, const std::string& step) {
  if (!holds) give_up(step);
}

void write_setting(const char* path, const std::string& text) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  insist(write(file.get(), text.data(), text.size()) == std::ssize(text), "could not map the user in its namespace");
}

struct Envelope {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

void send_descriptor(int socket, const Descriptor& descriptor) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  *header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int number = descriptor.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  insist(sendmsg(socket, &envelope.message, MSG_NOSIGNAL) == 1, "could not pass on a socket");
}

Descriptor bound_socket(int type, uint16_t port) {
  Descriptor made(socket(AF_INET, type | SOCK_CLOEXEC, 0));
  const sockaddr_in address = address_of(INADDR_LOOPBACK, port);
  insist(bind(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
         "could not listen in its network");
  return made;
}

/// With `routes`, it also gets an address of its own and a route to everywhere, so that any connection can begin.
void raise_loopback(bool routes) {
  const Descriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  auto set = [](sockaddr& field, uint32_t host) {
    const sockaddr_in address = address_of(host, 0);
    std::memcpy(&field, &address, sizeof address);
  };
  ifreq device{.ifr_ifrn = {"lo"}};
  device.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  bool done = ioctl(control.get(), SIOCSIFFLAGS, &device) == 0;
  if (routes) {
    // 192.0.0.8 is set aside for a host that has no real address.
    ifreq alias{.ifr_ifrn = {"lo:1"}};
    set(alias.ifr_addr, 0xc0000008);
    done = done && ioctl(control.get(), SIOCSIFADDR, &alias) == 0;
    set(alias.ifr_netmask, 0xffffffff);
    done = done && ioctl(control.get(), SIOCSIFNETMASK, &alias) == 0;
    rtentry route{.rt_flags = RTF_UP, .rt_dev = device.ifr_name};
    set(route.rt_dst, 0);
    set(route.rt_genmask, 0);
    done = done && ioctl(control.get(), SIOCADDRT, &route) == 0;
  }
  insist(done, "could not set up its network");
}

void redirect_connections(const NetGrant& grant, const char* nft, uint16_t port) {
  std::string rules = "add table ip mcphub; add chain ip mcphub out { type nat hook output priority -100; };";
  auto add = [&](const std::string& match) {
    rules += fmt::format("add rule ip mcphub out {} meta l4proto tcp redirect to :{};", match, port);
  };
  add("ip daddr 127.64.0.0/10");
  add("ip daddr != { 127.0.0.0/8, 192.0.0.8 }");
  for (const auto& [host, listed_port] : grant.entries) {
    const std::string address = host == "localhost" ? "127.0.0.1" : host;
    if (in_addr parsed{}; !address.starts_with("127.") || inet_pton(AF_INET, address.c_str(), &parsed) != 1) continue;
    add("ip daddr " + address + (listed_port == 0 ? "" : fmt::format(" tcp dport {}", listed_port)));
  }
  const pid_t child = fork();
  if (child == 0) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl(nft, "nft", rules.c_str(), nullptr);
    give_up("could not run nft");
  }
  int status = 0;
  const bool done = waitpid(child, &status, 0) == child && status == 0;
  errno = EOPNOTSUPP;
  insist(done, "nft could not redirect its connections");
}

/// Passes only a reset that answers a first packet: it has ACK, and no sequence number.
Descriptor watch_resets() {
  std::array<sock_filter, 7> code{{BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0), BPF_STMT(BPF_LD | BPF_B | BPF_IND, 13),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ, 0x14, 0, 3), BPF_STMT(BPF_LD | BPF_W | BPF_IND, 4),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 1), BPF_STMT(BPF_RET, 128), BPF_STMT(BPF_RET, 0)}};
  const sock_fprog program{code.size(), code.data()};
  Descriptor watcher(socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_TCP));
  insist(setsockopt(watcher.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0,
         "could not watch its network");
  return watcher;
}

/// A socket belongs to the network in which it was made, so a process stays there to make them.
void leave_socket_maker(int outside) {
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  for (char request = 0; read(outside, &request, 1) == 1;)
    send_descriptor(outside, Descriptor(socket(AF_INET, SOCK_STREAM, 0)));
  _exit(0);
}

}  // namespace

void give_up(const std::string& step) {
  fmt::print(stderr, "mcp-sandbox: {}: {}\n", step, std::generic_category().message(errno));
  _exit(125);
}

sockaddr_in address_of(uint32_t host, uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(host)}};
}

void enter_network(const NetGrant& grant, const char* nft, bool is_entered, int outside) {
  const std::string user = fmt::format("0 {} 1", getuid());
  const std::string group = fmt::format("0 {} 1", getgid());
  insist(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0, "could not make a user namespace");
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", user);
  write_setting("/proc/self/gid_map", group);
  raise_loopback(!grant.entries.empty());

  // A low port, which the server cannot be wanting for itself.
  constexpr uint16_t relay_port = 1;
  const Descriptor connections = bound_socket(SOCK_STREAM, relay_port);
  insist(listen(connections.get(), SOMAXCONN) == 0, "could not listen in its network");
  if (!grant.entries.empty()) redirect_connections(grant, nft, relay_port);
  send_descriptor(outside, bound_socket(SOCK_DGRAM, 53));
  send_descriptor(outside, connections);
  send_descriptor(outside, watch_resets());
  if (is_entered) leave_socket_maker(outside);
}

Descriptor receive_descriptor(int socket) {
  Envelope envelope;
  int number = -1;
  if (recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC) == 1 && CMSG_FIRSTHDR(&envelope.message) != nullptr)
    std::memcpy(&number, CMSG_DATA(CMSG_FIRSTHDR(&envelope.message)), sizeof number);
  return Descriptor(number);
}

Doors receive_doors(Descriptor inside) {
  const int socket = inside.get();
  return {receive_descriptor(socket), receive_descriptor(socket), receive_descriptor(socket), std::move(inside)};
}

}  // namespace mcphub::process::sandbox

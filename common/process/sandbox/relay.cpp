#include "common/process/sandbox/relay.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/netfilter_ipv4.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <array>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <semaphore>
#include <set>
#include <thread>
#include "common/base/text.h"
#include "common/process/sandbox/protocol.h"

namespace mcphub::process::sandbox {
namespace {

using Reach = NetGrant::Reach;

constexpr size_t most_reported = 64;

std::string text_of(const sockaddr& address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(&address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

std::string text_of(uint32_t host) {
  const sockaddr_in address = address_of(host, 0);
  return text_of(reinterpret_cast<const sockaddr&>(address), sizeof address);
}

void reset(const Descriptor& connection) {
  const linger at_once{1, 0};
  setsockopt(connection.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

/// Copies both ways until both have ended, or either fails.
void join(const Descriptor& one, const Descriptor& other) {
  struct Way {
    int from;
    int to;
    std::string waiting;
    bool ended = false;
  };
  std::array<Way, 2> ways{{{one.get(), other.get()}, {other.get(), one.get()}}};
  const int yes = 1;
  for (const Way& way : ways) setsockopt(way.to, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  std::string buffer(65536, '\0');
  while (!ways[0].ended || !ways[1].ended) {
    std::array<pollfd, 2> events{};
    for (size_t at = 0; at < 2; ++at)
      events[at] =
          ways[at].waiting.empty() ? pollfd{ways[at].ended ? -1 : ways[at].from, POLLIN} : pollfd{ways[at].to, POLLOUT};
    poll(events.data(), events.size(), -1);
    for (size_t at = 0; at < 2; ++at) {
      Way& way = ways[at];
      if (events[at].revents == 0) continue;
      const bool reads = way.waiting.empty();
      const ssize_t count = reads ? recv(way.from, buffer.data(), buffer.size(), MSG_DONTWAIT)
                                  : send(way.to, way.waiting.data(), way.waiting.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0 && errno == EAGAIN) continue;
      if (count < 0) return reset(one), reset(other);
      reads ? way.waiting.assign(buffer, 0, count) : way.waiting.erase(0, count);
      way.ended = count == 0;
      if (way.ended) shutdown(way.to, SHUT_WR);
    }
  }
}

class Relay {
 public:
  Relay(NetGrant grant, Doors doors, Descriptor entrance, uint16_t port)
      : grant_(std::move(grant)), doors_(std::move(doors)), entrance_(std::move(entrance)), port_(port) {}

  [[noreturn]] void run() {
    std::array<pollfd, 4> events{{{doors_.names.get(), POLLIN},
                                  {doors_.connections.get(), POLLIN},
                                  {doors_.resets.get(), POLLIN},
                                  {entrance_.get(), POLLIN}}};
    for (;;) {
      poll(events.data(), events.size(), -1);
      if (events[0].revents != 0) take_query();
      if (events[1].revents != 0) take_connection(doors_.connections, &Relay::go_out);
      if (events[2].revents != 0) note_reset();
      if (events[3].revents != 0) take_connection(entrance_, &Relay::go_in);
    }
  }

 private:
  struct Address {
    sockaddr_storage bytes;
    socklen_t size;
  };

  /// Past the bound the work is dropped, which closes its connection.
  void in_a_thread(std::function<void()> work) {
    if (!threads_.try_acquire()) return;
    try {
      std::thread([this, work = std::move(work)] {
        work();
        threads_.release();
      }).detach();
    } catch (const std::system_error&) {
      threads_.release();
    }
  }

  void take_connection(const Descriptor& listener, void (Relay::*serve)(const Descriptor&)) {
    auto connection = std::make_shared<Descriptor>(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!*connection) return std::this_thread::sleep_for(std::chrono::milliseconds(10));
    in_a_thread([=, this] { (this->*serve)(*connection); });
  }

  void report(const std::string& host, uint16_t port) {
    const std::string line = fmt::format("{}{}{}\n", refusal_prefix, host, port == 0 ? "" : fmt::format(":{}", port));
    const std::scoped_lock lock(mutex_);
    if (reported_.size() < most_reported && reported_.insert(line).second)
      std::ignore = write(STDERR_FILENO, line.data(), line.size());
  }

  /// The addresses that the host has now and that the grant allows. What is checked is what is connected to.
  std::vector<Address> allowed_addresses(const std::string& host, uint16_t port, Reach reach) {
    std::vector<Address> allowed;
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    // An unlisted name is not even looked up, for a query carries data too.
    if (reach != Reach::nowhere && getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0)
      return allowed;
    for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
      if (reach != Reach::any_address && !is_public(*at->ai_addr) &&
          grant_.reach(text_of(*at->ai_addr, at->ai_addrlen), port) != Reach::any_address)
        continue;
      Address& address = allowed.emplace_back(sockaddr_storage(), at->ai_addrlen);
      std::memcpy(&address.bytes, at->ai_addr, at->ai_addrlen);
    }
    if (found != nullptr) freeaddrinfo(found);
    if (allowed.empty()) report(host, port);
    return allowed;
  }

  void go_out(const Descriptor& inside) {
    sockaddr_in wanted{};
    socklen_t size = sizeof wanted;
    if (getsockopt(inside.get(), SOL_IP, SO_ORIGINAL_DST, &wanted, &size) != 0) return reset(inside);
    const uint32_t number = ntohl(wanted.sin_addr.s_addr);
    const uint16_t port = ntohs(wanted.sin_port);
    std::string host = text_of(number);
    if (const std::scoped_lock lock(mutex_); number - first_stand_in < names_.size())
      host = names_[number - first_stand_in];
    if (number == INADDR_LOOPBACK && grant_.reach("localhost", port) == Reach::any_address) host = "localhost";

    for (const Address& address : allowed_addresses(host, port, grant_.reach(host, port))) {
      const Descriptor outside(socket(address.bytes.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
      const timeval patience{.tv_sec = 10};
      setsockopt(outside.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
      if (connect(outside.get(), reinterpret_cast<const sockaddr*>(&address.bytes), address.size) == 0)
        return join(inside, outside);
    }
    reset(inside);
  }

  void go_in(const Descriptor& outside) {
    Descriptor inside;
    if (const std::scoped_lock lock(mutex_); send(doors_.maker.get(), "s", 1, MSG_NOSIGNAL) == 1)
      inside = receive_descriptor(doors_.maker.get());
    const sockaddr_in address = address_of(INADDR_LOOPBACK, port_);
    connect(inside.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? join(inside, outside)
                                                                                            : reset(outside);
  }

  void note_reset() {
    std::array<uint8_t, 128> packet{};
    const ssize_t size = recv(doors_.resets.get(), packet.data(), packet.size(), MSG_DONTWAIT);
    const size_t header = size_t{packet[0] & 15U} * 4;
    const auto port = static_cast<uint16_t>(packet[header] * 256 + packet[header + 1]);
    if (size <= 0 || packet[12] != 127 || port == port_) return;
    const std::string host = fmt::format("{}.{}.{}.{}", packet[12], packet[13], packet[14], packet[15]);
    report(host == "127.0.0.1" ? "localhost" : host, port);
  }

  void take_query() {
    std::string query(512, '\0');
    sockaddr_in asker{};
    socklen_t size = sizeof asker;
    const ssize_t count = recvfrom(doors_.names.get(), query.data(), query.size(), MSG_DONTWAIT,
                                   reinterpret_cast<sockaddr*>(&asker), &size);
    if (count < 17) return;
    query.resize(count);
    in_a_thread([=, this] {
      const std::string reply = answer(query);
      sendto(doors_.names.get(), reply.data(), reply.size(), 0, reinterpret_cast<const sockaddr*>(&asker),
             sizeof asker);
    });
  }

  /// 0 if the name is not to be had.
  uint32_t stand_in_for(const std::string& name) {
    if (name == "localhost") return INADDR_LOOPBACK;
    if (!is_made_of(name, "._-") || name.starts_with('-') || allowed_addresses(name, 0, grant_.reach(name, 0)).empty())
      return 0;
    const std::scoped_lock lock(mutex_);
    if (!stand_ins_.contains(name) && names_.size() < most_stand_ins) {
      stand_ins_[name] = first_stand_in + names_.size();
      names_.push_back(name);
    }
    return stand_ins_.contains(name) ? stand_ins_[name] : 0;
  }

  /// RFC 1035: a header of 12 bytes, the name as labels after their lengths, and then the type and the class.
  std::string answer(const std::string& query) {
    using namespace std::string_literals;
    std::string name;
    size_t at = 12;
    while (at < query.size()) {
      const size_t length = static_cast<uint8_t>(query[at++]);
      if (length == 0) break;
      name += (name.empty() ? "" : ".") + to_lower(query.substr(at, length));
      at += length;
    }
    if (at + 4 > query.size()) return query.substr(0, 2) + "\x81\x81\0\0\0\0\0\0\0\0"s;
    const std::string question = query.substr(12, at + 4 - 12);
    if (query.substr(at, 2) != "\0\1"s) return query.substr(0, 2) + "\x81\x80\0\1\0\0\0\0\0\0"s + question;
    const uint32_t address = htonl(stand_in_for(name));
    if (address == 0) return query.substr(0, 2) + "\x81\x83\0\1\0\0\0\0\0\0"s + question;
    return query.substr(0, 2) + "\x81\x80\0\1\0\1\0\0\0\0"s + question + "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4"s +
           std::string(reinterpret_cast<const char*>(&address), 4);
  }

  const NetGrant grant_;
  const Doors doors_;
  const Descriptor entrance_;
  const uint16_t port_;
  std::counting_semaphore<> threads_{480};  ///< Each has two descriptors, of the usual 1,024.
  std::mutex mutex_;
  std::vector<std::string> names_;
  std::map<std::string, uint32_t> stand_ins_;
  std::set<std::string> reported_;
};

}  // namespace

void start_relay(NetGrant grant, Doors doors, Descriptor entrance, uint16_t port) {
  std::thread([relay = std::make_unique<Relay>(std::move(grant), std::move(doors), std::move(entrance), port)] {
    relay->run();
  }).detach();
}

}  // namespace mcphub::process::sandbox

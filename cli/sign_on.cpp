#include "cli/sign_on.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <array>
#include <iostream>
#include "cli/browser.h"
#include "cli/fetching.h"
#include "cli/output.h"
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/form.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

namespace mcphub::cli {
namespace {

constexpr Duration sign_on_patience = 15min;

/// Of an address, or of a request for one.
mcp::Form query_in(std::string_view text) {
  text.remove_prefix(std::min(text.find('?'), text.size() - 1) + 1);
  return mcp::Form::parse(text.substr(0, text.find_first_of(" \r\n")));
}

void answer_browser(const Descriptor& browser, std::string_view status, std::string_view text) {
  const std::string response = fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\nCache-Control: "
      "no-store\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
      status, text.size(), text);
  send(browser.get(), response.data(), response.size(), MSG_NOSIGNAL);
}

/// Waits until the browser comes back with that state, or its address is pasted. A browser may open connections that
/// it never uses.
Result<mcp::Form> await_browser(const Descriptor& listener, const std::string& state, bool takes_paste) {
  constexpr size_t max_request = 64U << 10U;
  std::vector<std::pair<Descriptor, std::string>> visits;
  for (const TimePoint deadline = Clock::now() + sign_on_patience; Clock::now() < deadline;) {
    std::vector<pollfd> watched{{listener.get(), POLLIN}, {takes_paste ? STDIN_FILENO : -1, POLLIN}};
    for (const auto& [visit, text] : visits) watched.push_back({visit.get(), POLLIN});
    poll(watched.data(), watched.size(), 1000);
    if (std::string line; watched[1].revents != 0) {
      takes_paste = static_cast<bool>(std::getline(std::cin, line));
      if (mcp::Form pasted = query_in(line + " "); pasted.get("state") == state) return pasted;
    }
    for (size_t at = 2; at < watched.size(); ++at) {
      auto& [visit, text] = visits[at - 2];
      if (watched[at].revents == 0) continue;
      std::array<char, 4096> bytes{};
      const ssize_t count = read(visit.get(), bytes.data(), bytes.size());
      if (count > 0 && !text.append(bytes.data(), count).contains("\r\n\r\n") && text.size() < max_request) continue;
      if (mcp::Form answer = query_in(text.substr(0, text.find('\r')) + " "); answer.get("state") == state) {
        answer_browser(visit, "200 OK",
                       answer.get("code").empty() ? "The login failed. mcphub says why in your terminal.\n"
                                                  : "You are logged in. You can close this page.\n");
        return answer;
      }
      answer_browser(visit, "404 Not Found", {});
      visit = Descriptor();
    }
    std::erase_if(visits, [](const auto& visit) { return !visit.first; });
    if (watched[0].revents != 0)
      visits.emplace_back(Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)), "");
  }
  return fail(ErrorCode::failed, "the browser did not come back in time");
}

}  // namespace

Result<std::string> sign_on(const Invocation& invocation, const net::Url& hub, const std::string& ca) {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener.get(), generic, size) != 0 || listen(listener.get(), 16) != 0 ||
      getsockname(listener.get(), generic, &size) != 0)
    return fail_system("could not listen for the browser", errno);

  const std::string verifier = base64url(random_bytes(32));
  const std::string state = hex(random_bytes(12));
  const std::string link = mcp::Form{
      {{"port", std::to_string(ntohs(address.sin_port))},
       {"challenge", base64url(sha256(verifier))},
       {"state", state}}}.added_to(hub.origin + "/oauth/login");
  if (invocation.has("--print-url")) {
    print(link);
    std::fflush(stdout);
  } else {
    note("Waiting for you to sign on. If no browser opens, go to:\n" + link);
    open_in_browser(link);
  }
  if (invocation.is_interactive())
    note("If the browser is on another machine, paste here the address that it ends at.");
  const auto answer = await_browser(listener, state, invocation.is_interactive());
  if (!answer) return fail(answer.error());
  if (answer->get("code").empty())
    return fail(ErrorCode::denied, "could not log in to " + hub.origin, answer->get("error"), answer->get("hint"));

  const auto body = fetch({.method = "POST",
                           .url = *net::resolve_url(hub, "/oauth/token"),
                           .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                           .body = std::make_shared<const std::string>(
                               mcp::Form{{{"code", answer->get("code")}, {"code_verifier", verifier}}}.text()),
                           .path = {.ca = ca},
                           .repeatable = false},
                          4096);
  const json::Object tokens(body && !json::check(*body) ? trim(*body) : "");
  if (tokens.has("access_token")) return tokens.string("access_token");
  return fail(ErrorCode::failed, "could not log in to " + hub.origin,
              body ? tokens.string("error_description") : body.error().text());
}

}  // namespace mcphub::cli

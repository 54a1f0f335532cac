#include "cli/browser.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/net/url.h"
#include "mcphub/v1/console.pb.h"

namespace mcphub::cli {
namespace {

Result<> open_console(const Invocation& invocation) {
  v1::CreateConsoleLinkResponse link;
  if (auto asked = invocation.ask_quietly(v1::CreateConsoleLinkRequest(), link); !asked) return asked;
  // Without a public-url, a hub knows only the address that it has on its own machine.
  const auto& login = invocation.client.login();
  const auto named = net::parse_url(link.url());
  if (const size_t route = link.url().find("/#/");
      login && named && named->is_loopback() && named->host != "localhost" && route != std::string::npos)
    link.set_url(login->url() + link.url().substr(route));

  if (invocation.has("--json")) {
    print_json(link);
  } else if (invocation.has("--print-url")) {
    print(link.url());
  } else {
    print("Opening the console. If no browser opens, use this link, which signs you in once, within 5 minutes:\n" +
          link.url());
    open_in_browser(link.url());
  }
  return {};
}

}  // namespace

Command console_command() {
  return {"console",
          "Opens the web console, signed in",
          "mcphub console",
          {{"--print-url", "Prints the one-time link, and opens no browser"}},
          open_console};
}

}  // namespace mcphub::cli

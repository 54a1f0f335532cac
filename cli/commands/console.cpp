#include "cli/browser.h"
#include "cli/command.h"
#include "cli/output.h"
#include "mcphub/v1/console.pb.h"

namespace mcphub::cli {
namespace {

Result<> open_console(const Invocation& invocation) {
  return invocation.ask<v1::CreateConsoleLinkResponse>(v1::CreateConsoleLinkRequest(), [&](const auto& link) {
    if (invocation.has("--print-url")) return print(link.url());
    print("Opening the console. If no browser opens, use this link, which signs you in once, within 5 minutes:\n" +
          link.url());
    open_in_browser(link.url());
  });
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

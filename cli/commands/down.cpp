#include <thread>

#include <fmt/format.h>
#include "cli/command.h"
#include "common/base/clock.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::cli {
namespace {

Result<> down(const Invocation& invocation) {
  if (invocation.client.login()) {
    if (auto agreed = invocation.confirm(fmt::format(
            "Stop {}, for everyone? It can be started only on its own machine.", invocation.client.hub_name()));
        !agreed)
      return agreed;
    return invocation.ask<v1::ShutdownResponse>(v1::ShutdownRequest(),
                                                [](const auto&) { print("The hub is stopping"); });
  }
  const Home& home = invocation.client.home();
  const int pid = home.claimant();
  v1::ShutdownResponse response;
  // A hub that does not answer is starting or stopping, and will do one or the other soon.
  for (const TimePoint deadline = Clock::now() + 30s; pid != 0 && home.claimant() == pid;
       std::this_thread::sleep_for(10ms)) {
    if (response.pid() != 0) continue;
    if (auto asked = invocation.client.call(v1::ShutdownRequest(), response); !asked && Clock::now() >= deadline)
      return asked;
    note("Waiting for calls and servers to end", true);
  }
  if (invocation.has("--json")) {
    print_json(response);
  } else {
    print(pid == 0 ? "The hub is not running" : "The hub has stopped");
  }
  return {};
}

}  // namespace

Command down_command() {
  return {"down", "Stops the hub and its servers, after the calls in flight", "mcphub down", {}, down};
}

}  // namespace mcphub::cli

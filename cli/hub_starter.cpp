#include "cli/hub_starter.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <thread>

#include "common/base/clock.h"
#include "common/base/report.h"
#include "common/base/start_hints.h"
#include "common/process/launch.h"
#include "common/process/strays.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::cli {
namespace {

/// How long a hub that another command is starting, or one that is stopping, is waited for.
constexpr Duration start_patience = 60s;

}  // namespace

Result<bool> ensure_hub(const HubClient& client, const std::vector<std::string>& daemon_arguments) {
  if (client.login()) return false;
  for (const TimePoint deadline = Clock::now() + start_patience;; std::this_thread::sleep_for(20ms)) {
    Result<> running;
    if (client.home().claimant() == 0) {
      const auto started = start_daemon(client.home(), daemon_arguments);
      if (started) return true;
      running = fail(started.error());
      if (started.error().code != ErrorCode::exists) return fail(started.error());
    } else {
      v1::PingResponse response;
      running = client.call(v1::PingRequest(), response);
      if (running && !response.stopping()) return false;
      if (!running && running.error().code == ErrorCode::denied) return fail(running.error());
      if (running) running = fail(ErrorCode::unavailable, "the hub is still shutting down");
    }
    if (Clock::now() >= deadline) return fail(running.error());
  }
}

Error hub_not_running(const Home& home) {
  return {ErrorCode::unavailable, "the hub is not running", "no hub has " + home.root().string(),
          "start it with " + how_to_start()};
}

Result<std::string> start_daemon(const Home& home, std::vector<std::string> argv) {
  if (auto made = home.prepare(); !made) return fail(made.error());
  if (auto made = make_private_directory(home.logs()); !made) return fail(made.error());
  const fs::path crash_log = home.logs() / "stderr.log";
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  const Descriptor errors(open(crash_log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!nothing || !errors) return fail_system("could not open " + crash_log.string(), errno);
  auto pipe = process::make_pipe();
  if (!pipe) return fail(pipe.error());

  argv.insert(argv.begin(), {installed_file("bin/mcphubd"), "--detached"});
  process::Environment environment = process::own_environment();
  environment["MCPHUB_HOME"] = home.root();
  environment.erase(process::mark_variable);
  auto pid = process::launch(std::move(argv), environment,
                             {nothing.get(), nothing.get(), errors.get(), pipe->write_end.get()});
  if (!pid) return fail(pid.error());
  pipe->write_end = Descriptor();
  const std::string answer = read_to_end(pipe->read_end.get(), "the hub's answer").value_or("");
  if (constexpr std::string_view ready = "ready"; answer.starts_with(ready)) return answer.substr(ready.size());

  int status = 0;
  waitpid(*pid, &status, 0);
  if (auto error = unpack_error(answer)) {
    // What the hub finds invalid, such as a stored setting, is no bad usage of the command.
    if (error->code != ErrorCode::exists) error->code = ErrorCode::failed;
    return fail(*error);
  }
  return fail(ErrorCode::failed, "the hub could not start", "it " + process::describe_exit(status),
              "see " + crash_log.string());
}

}  // namespace mcphub::cli

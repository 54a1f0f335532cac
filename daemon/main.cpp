// mcphubd: the hub. `mcphub up` starts it; a service manager may run it directly.

#include <fmt/format.h>
#include <getopt.h>
#include <openssl/crypto.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include <algorithm>
#include "common/base/log.h"
#include "common/base/loop.h"
#include "common/base/report.h"
#include "daemon/allocation.h"
#include "daemon/backup/restore.h"
#include "daemon/hub.h"
#include "daemon/service_manager.h"
#include "mcphub/version.h"

namespace mcphub {
namespace {

constexpr const char* usage =
    R"(Usage: mcphubd [--listen ADDR] [--set KEY=VALUE] [--no-auth] [--key-file FILE] [--etcd URL,...] [--forget-secrets]

Runs the hub in the foreground, with its state in $MCPHUB_HOME. SIGTERM or SIGINT stops it.

  --listen ADDR     The endpoint's address, which is remembered. At first 127.0.0.1:7450.
  --set KEY=VALUE   A hub setting, which is stored. An empty value unsets it.
  --no-auth         Serves MCP without tokens, for this run.
  --key-file FILE   The 32 bytes that encrypt secrets. The path is remembered.
  --etcd URL,...    Makes it a node of the cluster in that etcd. This is remembered.
  --forget-secrets  Deletes the secrets whose key is lost.
  --restore FILE    Makes a backup the home's state, in place of running.
  --version         Prints the version.
)";

struct Arguments {
  HubOptions options;
  /// Started by `mcphub up`, which waits on descriptor 3 for "ready" or for the report of an error.
  bool detached = false;
  std::optional<int> exit_status;
  fs::path backup;
};

Arguments read_arguments(int argc, char** argv) {
  const std::array<option, 11> options{{{"listen", required_argument, nullptr, 'l'},
                                        {"set", required_argument, nullptr, 's'},
                                        {"no-auth", no_argument, nullptr, 'n'},
                                        {"key-file", required_argument, nullptr, 'k'},
                                        {"etcd", required_argument, nullptr, 'e'},
                                        {"forget-secrets", no_argument, nullptr, 'f'},
                                        {"restore", required_argument, nullptr, 'r'},
                                        {"detached", no_argument, nullptr, 'd'},
                                        {"version", no_argument, nullptr, 'v'},
                                        {"help", no_argument, nullptr, 'h'}}};
  Arguments arguments;
  for (int found = 0; (found = getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    switch (found) {
      case 'l': arguments.options.settings["listen"] = optarg; break;
      case 'e': arguments.options.settings["etcd"] = optarg; break;
      case 's': {
        const std::string pair = optarg;
        if (!pair.contains('=')) return {.exit_status = (fmt::print(stderr, "{}", usage), 2)};
        std::string key = pair.substr(0, pair.find('='));
        std::ranges::replace(key, '_', '-');
        arguments.options.settings[key] = pair.substr(pair.find('=') + 1);
        break;
      }
      case 'n': arguments.options.no_auth = true; break;
      case 'k': arguments.options.vault.key_file = fs::absolute(optarg).lexically_normal(); break;
      case 'f': arguments.options.vault.forget_secrets = true; break;
      case 'r': arguments.backup = fs::absolute(optarg).lexically_normal(); break;
      case 'd': arguments.detached = true; break;
      case 'v': fmt::print("mcphubd {}\n", version); return {.exit_status = 0};
      default: fmt::print(found == 'h' ? stdout : stderr, "{}", usage); return {.exit_status = found == 'h' ? 0 : 2};
    }
  }
  if (optind == argc) return arguments;
  fmt::print(stderr, "{}", usage);
  return {.exit_status = 2};
}

/// Must come before any other thread starts, for threads inherit the mask.
void stop_on_signals(const std::stop_source& stop) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t signals;
  sigemptyset(&signals);
  for (int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, stop] {
    int caught = 0;
    sigwait(&signals, &caught);
    post([stop] { stop.request_stop(); });
  }).detach();
}

void allow_many_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &files);
}

template <class Value>
Task<> keep_result(Task<Result<Value>> task, Result<Value>& result) {
  result = co_await std::move(task);
}

Result<v1::BackupReport> run_restore(const Arguments& arguments) {
  const Home home = Home::locate();
  const auto claim = home.claim();
  if (!claim) return fail(claim.error());
  Result<v1::BackupReport> report;
  run_until_done(keep_result(backup::restore(home, arguments.backup, arguments.options.vault), report));
  return report;
}

Result<> run(const Arguments& arguments) {
  const Home home = Home::locate();
  auto claim = home.claim();
  if (!claim) return fail(claim.error());
  if (chdir("/") != 0) return fail_system("could not leave the working directory", errno);
  claim->release();  // Held until the process is gone.
  Result<> done = make_private_directory(home.logs());
  if (done) done = log::open(home.logs() / "hub.log", !arguments.detached);
  if (!done) return done;
  const std::stop_source stop;
  stop_on_signals(stop);
  const std::stop_callback on_stop(stop.get_token(), [&] {
    if (!arguments.detached) notify_service_manager("STOPPING=1");
  });
  allow_many_connections();
  run_until_done(keep_result(run_hub(home, arguments.options, stop), done));
  if (!done) log::error("hub.failed", {{"error", done.error().text()}});
  return done;
}

int run_daemon(int argc, char** argv) {
  tune_allocation();
  // Its handler for the exit could run before the worker threads, which still hold state of its, have ended.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  Arguments arguments = read_arguments(argc, argv);
  if (arguments.exit_status) return *arguments.exit_status;
  Descriptor starter(arguments.detached ? 3 : -1);
  auto tell_starter = [&](std::string_view text) {
    return starter && write(std::exchange(starter, Descriptor()).get(), text.data(), text.size()) > 0;
  };
  arguments.options.on_ready = [&](const std::string&) {
    if (!tell_starter("ready")) notify_service_manager("READY=1");
  };
  Result<> done;
  if (arguments.backup.empty()) {
    done = run(arguments);
  } else if (const auto report = run_restore(arguments)) {
    tell_starter("ready" + report->SerializeAsString());
  } else {
    done = fail(report.error());
  }
  if (done) return 0;
  if (!tell_starter(pack_error(done.error()))) fmt::print(stderr, "{}", report(done.error()));
  return 1;
}

}  // namespace
}  // namespace mcphub

int main(int argc, char** argv) try { return mcphub::run_daemon(argc, argv); } catch (const std::exception& problem) {
  std::fprintf(stderr, "error: %s\n", problem.what());
  return 1;
}

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <csignal>
#include "cli/command.h"
#include "cli/hub_starter.h"
#include "cli/local_files.h"
#include "cli/output.h"
#include "common/base/crypto.h"
#include "common/base/listeners.h"
#include "common/base/start_hints.h"
#include "mcphub/v1/backup.pb.h"

namespace mcphub::cli {
namespace {

void show_report(const Invocation& invocation, const v1::BackupReport& report, const std::vector<std::string>& lines) {
  if (invocation.has("--json")) return print_json(report);
  for (const std::string& line : lines) {
    if (!line.empty()) print(line);
  }
  warn_of(report.warnings());
}

/// systemd gives a service a copy of its credential, which goes when the service stops.
std::string lasting_name_of(const std::string& key_file) {
  const bool is_copy = key_file == "/run/credentials/mcphub.service/mcphub-key";
  return is_copy ? "/etc/credstore/mcphub-key" : key_file;
}

Result<> back_up(const Invocation& invocation) {
  const std::string file = absolute_path(invocation.get("FILE"));
  if (std::error_code ignored; path_exists(file) && !fs::is_regular_file(file, ignored))
    return fail(ErrorCode::failed, file + " is not a file");
  if (auto agreed = path_exists(file) ? invocation.confirm(fmt::format("Replace {}?", file)) : Result<>(); !agreed)
    return agreed;
  // An earlier backup stays until this one is whole.
  static const std::string partial = fmt::format("{}.{}.partial", file, hex(random_bytes(4)));
  const Descriptor out(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!out) return fail_system("could not write " + file, errno);
  const Finally clear([] { unlink(partial.c_str()); });

  static const char* const unfinished = partial.c_str();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(signal, [](int caught) {
      unlink(unfinished);
      _exit(128 + caught);
    });
  }

  note("Packing the hub's state", true);
  v1::BackupResponse response;
  Result<> written;
  auto done = invocation.ask_quietly(v1::BackupRequest(), response, [&] {
    if (written) written = write_all(out.get(), response.part(), file);
  });
  if (!done) return done;
  if (!response.has_report()) return fail(ErrorCode::failed, "the hub did not finish the backup");
  if (!written) return written;
  if (fsync(out.get()) != 0 || rename(partial.c_str(), file.c_str()) != 0)
    return fail_system("could not write " + file, errno);

  v1::BackupReport report = response.report();
  report.set_file(file);
  show_report(
      invocation, report,
      {fmt::format("Wrote {} ({:.1f} MB)", file, std::max(0.1, static_cast<double>(report.bytes()) / (1U << 20U))),
       fmt::format("The key is not in it. {} {} on the hub's machine: keep a copy of that apart from the backup.",
                   report.secrets() == 0
                       ? "It has no secrets yet; later ones open only with"
                       : fmt::format("What it has of secrets and logins ({}) opens only with", report.secrets()),
                   lasting_name_of(report.key_file()))});
  return {};
}

Result<> restore(const Invocation& invocation) {
  if (invocation.client.login())
    return fail(ErrorCode::invalid, "a hub is restored on its own machine, so restore takes no --hub");
  const Home& home = invocation.client.home();
  if (home.claimant() != 0)
    return fail(ErrorCode::failed, "the hub is running", {}, "first stop it with " + how_to_stop());
  if (auto agreed = path_exists(home.store())
                        ? invocation.confirm(fmt::format("Set aside what {} has now?", home.root().string()))
                        : Result<>();
      !agreed)
    return agreed;
  std::vector<std::string> arguments{"--restore", absolute_path(invocation.get("FILE"))};
  if (invocation.has("--key-file"))
    arguments.insert(arguments.end(), {"--key-file", absolute_path(invocation.get("--key-file"))});
  if (invocation.has("--forget-secrets")) arguments.emplace_back("--forget-secrets");

  note("Unpacking the backup", true);
  const auto answer = start_daemon(home, arguments);
  if (!answer) return fail(answer.error());
  v1::BackupReport report;
  report.ParseFromString(*answer);
  show_report(invocation, report,
              {fmt::format("Restored the hub as it was at {}. Start it with {}.", report.created(), how_to_start()),
               fmt::format("Its key is {}, which has to stay there.", report.key_file()),
               report.replaced().empty() ? "" : "The earlier state is in " + report.replaced()});
  return {};
}

}  // namespace

std::vector<Command> backup_commands() {
  const Parameter file{"FILE", "The backup", "", Parameter::required};
  return {{"backup",
           "Writes the whole state of the running hub to a file, but for the key of its secrets",
           "mcphub backup hub.tar.gz",
           {file},
           back_up},
          {"restore",
           "Makes a backup the state of this home, while its hub is down",
           "mcphub restore hub.tar.gz --key-file secret.key",
           {file,
            {"--key-file", "The key of its secrets, if this home does not have that; the path is remembered", "FILE"},
            {"--forget-secrets", "Leaves out the secrets whose key is lost"}},
           restore}};
}

}  // namespace mcphub::cli

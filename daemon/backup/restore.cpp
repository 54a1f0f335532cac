#include "daemon/backup/restore.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <ranges>
#include "common/base/listeners.h"
#include "daemon/backup/archive.h"
#include "daemon/store/records.h"
#include "daemon/store/rocksdb_store.h"

namespace mcphub::backup {
namespace {

/// Opens the unpacked store as a hub would.
Task<Result<>> check_store(const Home& home, fs::path directory, identity::Vault::Opening opening,
                           v1::BackupReport& report) {
  if (!path_exists(directory / "CURRENT")) co_return fail(ErrorCode::failed, "the backup holds no store");
  auto store = store::open_rocksdb(directory);
  if (!store) co_return fail(store.error());
  const auto hub = co_await store::read_one<store::v1::Hub>(**store, store::key::hub);
  auto vault = hub && *hub ? co_await identity::Vault::open(**store, home, std::move(opening))
                           : fail(ErrorCode::failed, "the backup's store is not a hub's");
  const auto secrets = vault ? co_await identity::read_sealed(**store) : fail(vault.error());
  co_await (*store)->close();
  if (!secrets) {
    Error error = secrets.error();
    if (error.hint.contains("--forget-secrets"))
      error.hint =
          "a backup does not hold the key of its secrets: name that with --key-file FILE, or if it is lost, add "
          "--forget-secrets and set them again";
    co_return fail(error);
  }
  report.set_key_file(vault->key_file());
  report.set_secrets(secrets->size());
  co_return Result<>();
}

/// The store goes first and comes last, so that no hub finds one with another's packages.
Result<> swap_in(const Home& home, const fs::path& staging, const fs::path& aside) {
  std::vector<std::pair<fs::path, fs::path>> moves;
  moves.reserve(2 * folders.size() + 1);
  for (const char* folder : folders) moves.emplace_back(home.root() / folder, aside / folder);
  moves.emplace_back(home.cache(), aside / home.cache().filename());
  for (const char* folder : std::views::reverse(folders)) moves.emplace_back(staging / folder, home.root() / folder);
  std::erase_if(moves, [](const auto& move) { return !path_exists(move.first); });

  const Descriptor root(open(home.root().c_str(), O_RDONLY | O_CLOEXEC));
  if (syncfs(root.get()) != 0) return fail_system("could not write " + staging.string(), errno);
  if (auto made = make_private_directory(aside); !made) return made;
  for (size_t done = 0; done < moves.size(); ++done) {
    if (rename(moves[done].first.c_str(), moves[done].second.c_str()) == 0) continue;
    const auto failure = fail_system("could not move " + moves[done].first.string(), errno);
    while (done-- > 0) std::ignore = rename(moves[done].second.c_str(), moves[done].first.c_str());
    return failure;
  }
  fsync(root.get());
  return {};
}

}  // namespace

Task<Result<v1::BackupReport>> restore(Home home, fs::path file, identity::Vault::Opening opening) {
  const fs::path staging = home.root() / "restoring";
  const fs::path aside = home.root() / fmt::format("replaced-{}", unix_millis());
  const Finally clear([&] { std::ignore = remove_tree(staging); });
  auto done = remove_tree(staging);
  if (done) done = make_private_directory(staging);
  const auto created = done ? unpack(file, staging) : fail(done.error());

  v1::BackupReport report;
  done = created ? co_await check_store(home, staging / "store", std::move(opening), report) : fail(created.error());
  for (const char* folder : folders) {
    if (std::error_code ignored; fs::is_symlink(home.root() / folder, ignored))
      report.add_warnings(fmt::format("{} was a link, and is now a folder in the home", folder));
  }
  if (done) done = swap_in(home, staging, aside);
  if (rmdir(aside.c_str()) != 0 && done) report.set_replaced(aside);
  if (!done) co_return fail(done.error().within("could not restore " + file.string()));
  std::error_code unknown;
  report.set_file(file);
  report.set_bytes(fs::file_size(file, unknown));
  report.set_created(*created);
  report.add_warnings(
      "whatever was revoked or removed since the backup was made, tokens included, is back and works again");
  co_return report;
}

}  // namespace mcphub::backup

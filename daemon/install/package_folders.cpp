#include "daemon/install/package_folders.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/loop.h"
#include "common/base/text.h"
#include "daemon/install/replica.h"
#include "daemon/store/servers.h"

namespace mcphub::install {
namespace {

constexpr std::string_view mark_name = ".unsettled";
constexpr std::string_view staging_prefix = ".staging-";

/// The files must be on the disk before the store says that they are.
Result<> move_into_place(const fs::path& from, const fs::path& to) {
  const Descriptor folder(open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder || rename(from.c_str(), to.c_str()) != 0 || syncfs(folder.get()) != 0)
    return fail_system("could not create " + to.string(), errno);
  return {};
}

}  // namespace

Task<> discard(fs::path path) {
  auto removed = co_await offload([&] { return remove_tree(path); });
  if (!removed) log::warn("install.cleanup", {{"error", removed.error().text()}});
}

Result<fs::path> PackageFolders::make_staging() const {
  fs::path folder = home_.packages() / fmt::format("{}{}", staging_prefix, hex(random_bytes(8)));
  if (auto made = make_private_directory(folder); !made) return fail(made.error());
  return folder;
}

Task<Result<>> PackageFolders::mark(std::string name) const {
  co_return co_await offload([folder = home_.packages() / name] {
    auto made = make_private_directory(folder);
    return made ? write_file(folder / mark_name, {}) : made;
  });
}

Task<Result<>> PackageFolders::settle(fs::path staging, store::v1::Server& server) const {
  const std::string& version = server.package().version();
  const bool is_fit = is_made_of(version, "._+-") && !version.starts_with('.') && version.size() <= 100;
  const std::string stem = server.name() + "/" + (is_fit ? version : "unversioned");
  // In a cluster a name must stand for the same files on every node, whatever each has had before.
  std::string folder = store_.is_shared() ? fmt::format("{}-{}", stem, hex(random_bytes(4))) : stem;
  for (int number = 2; path_exists(home_.packages() / folder); ++number) folder = fmt::format("{}-{}", stem, number);
  server.mutable_package()->set_folder(folder);
  auto done = co_await place(std::move(staging), server);
  co_return done&& store_.is_shared() ? co_await share_pin(store_, home_, server) : done;
}

Task<Result<>> PackageFolders::place(fs::path staging, const store::v1::Server& server) const {
  if (auto marked = co_await mark(server.name()); !marked) co_return marked;
  co_return co_await offload([&] { return move_into_place(staging, home_.packages() / server.package().folder()); });
}

Task<> PackageFolders::tidy(std::string name) const {
  const fs::path folder = home_.packages() / name;
  if (!path_exists(folder / mark_name)) co_return;
  const auto server = co_await store::read_server(store_, name);
  if (!server && server.error().code != ErrorCode::not_found) co_return;
  std::set<fs::path> kept{folder / mark_name};
  if (server)
    kept.insert(
        {home_.packages() / server->package().folder(), home_.packages() / server->previous().package().folder()});
  for (const fs::path& entry : list_directory(folder)) {
    if (!kept.contains(entry)) co_await discard(entry);
  }
  co_await discard(list_directory(folder).size() == 1 ? folder : folder / mark_name);
}

Task<> PackageFolders::sweep() const {
  for (const fs::path& folder : list_directory(home_.packages())) {
    const bool is_staging = folder.filename().native().starts_with(staging_prefix);
    if (is_staging || path_exists(folder / mark_name)) log::info("install.swept", {{"folder", folder.native()}});
    // An empty one was made just before its mark would have been.
    if (rmdir(folder.c_str()) != 0) co_await (is_staging ? discard(folder) : tidy(folder.filename()));
  }
}

}  // namespace mcphub::install

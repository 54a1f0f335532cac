#include "daemon/install/instance_data.h"

#include <fmt/format.h>
#include "common/base/loop.h"
#include "daemon/store/records.h"

namespace mcphub::install {
namespace {

/// They are named `USER` or `USER+SESSION`.
std::vector<fs::path> data_directories(const Home& home) {
  std::vector<fs::path> all;
  for (const fs::path& server : list_directory(home.data()))
    std::ranges::copy(list_directory(server), std::back_inserter(all));
  return all;
}

}  // namespace

Task<> sweep_session_data(const Home& home, store::Store& store) {
  for (const fs::path& directory : co_await offload([&] { return data_directories(home); })) {
    const std::string name = directory.filename();
    const std::string session = name.substr(name.find('+') + 1);
    if (session == name || name.starts_with('_') || session.find_first_not_of("0123456789abcdef") != std::string::npos)
      continue;
    if (auto record = co_await store.get(store::key::sessions + session); record && !*record)
      std::ignore = co_await offload([&] { return remove_tree(directory); });
  }
}

Task<Result<>> set_user_data_aside(const Home& home, std::string user) {
  co_return co_await offload([&]() -> Result<> {
    for (const fs::path& directory : data_directories(home)) {
      const std::string name = directory.filename();
      if (name.substr(0, name.find('+')) != user) continue;
      const fs::path aside = directory.parent_path() / fmt::format("_removed-{}-{}", name, unix_millis());
      if (rename(directory.c_str(), aside.c_str()) != 0)
        return fail_system("could not rename " + directory.string(), errno);
    }
    return {};
  });
}

}  // namespace mcphub::install

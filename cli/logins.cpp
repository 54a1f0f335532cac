#include "cli/logins.h"

#include <fmt/format.h>
#include "cli/records.h"
#include "common/base/text.h"
#include "common/mcp/naming.h"

namespace mcphub::cli {
namespace {

fs::path login_path(const Home& home, const std::string& name) {
  return home.root() / "hubs" / (name + ".login");
}

Result<> check_login(const Home& home, const std::string& name) {
  if (mcp::check_server_name(name) && path_exists(login_path(home, name))) return {};
  return fail(ErrorCode::not_found, fmt::format("there is no hub named '{}'", excerpt(name)), {},
              "mcphub hubs lists them, and mcphub login URL --as NAME adds one");
}

}  // namespace

Result<Login> read_login(const Home& home, const std::string& name) {
  if (auto known = check_login(home, name); !known) return fail(known.error());
  return read_record<Login>(login_path(home, name), "mcphub login");
}

std::vector<std::string> login_names(const Home& home) {
  std::vector<std::string> names;
  std::ranges::transform(record_files(home.root() / "hubs", ".login"), std::back_inserter(names),
                         [](const fs::path& path) { return path.stem(); });
  return names;
}

Result<> save_login(const Home& home, const Login& login) {
  auto done = home.prepare();
  if (done) done = make_private_directory(home.root() / "hubs");
  return done ? write_record(login_path(home, login.name()), login) : done;
}

Result<> forget_login(const Home& home, const std::string& name) {
  auto known = check_login(home, name);
  return known ? remove_tree(login_path(home, name)) : known;
}

}  // namespace mcphub::cli

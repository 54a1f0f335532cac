// Reads mcphub.lock.

#include <fmt/format.h>
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"
#include "daemon/config/reading.h"
#include "daemon/config/table.h"

namespace mcphub::config {
namespace {

install::Pin read_pin(const Table& entry) {
  entry.allow({"source", "package", "version", "integrity", "manifest-version", "manifest", "requirements",
               "dependencies", "definitions"});
  install::Pin pin{entry.text("source"),      entry.text("package"),          entry.text("version"),
                   entry.text("integrity"),   entry.text("manifest-version"), entry.text("manifest"),
                   entry.text("requirements")};
  if (!pin.version.empty() && (!is_made_of(pin.version, "._+-!:") || pin.version.starts_with('-')))
    entry.refuse("version", "that is not one version");
  if (!pin.manifest.empty() && pin.package.empty())
    entry.refuse("manifest", "a manifest needs the package that it is for", "export the lock again");
  // An option there would decide where packages come from.
  for (const std::string& line : split(pin.requirements, '\n')) {
    if (line.starts_with('-') && !line.starts_with("--hash="))
      entry.refuse("requirements", "the requirements may hold only packages and their hashes");
  }
  const Table dependencies = entry.table("dependencies");
  for (const std::string& path : dependencies.keys()) {
    const std::string facts(trim(dependencies.text(path)));
    if (!path.starts_with("node_modules/") || (path + "/").contains("/../") || json::check(facts) ||
        !json::is_object(facts) || !json::get(facts, "link").empty())
      dependencies.refuse(path, fmt::format("'{}' is not a dependency as export writes it", excerpt(path)));
    // One from git is pinned by its commit, and a bundled one by the package that it comes in.
    if (const json::Object said(facts);
        said.string("integrity").empty() && !said.has("inBundle") && !said.string("resolved").contains('#'))
      dependencies.refuse(path, fmt::format("'{}' has no integrity", excerpt(path)), "export the lock again");
    pin.dependencies[path] = json::canonical(facts);
  }
  const Table definitions = entry.table("definitions");
  for (const std::string& name : definitions.keys()) pin.definitions[name] = definitions.text(name);
  return pin;
}

}  // namespace

Result<Lock> read_lock(std::string_view text, std::string file_name) {
  Lock lock{std::move(file_name)};
  const auto done = Table::read_file(text, lock.file_name, [&](const Table& top) {
    top.allow({"format", "servers"});
    const Table servers = top.table("servers");
    for (const std::string& name : servers.keys())
      lock.servers[name] = {read_pin(servers.table(name)), servers.line_of(name)};
  });
  if (!done) return fail(done.error());
  return lock;
}

}  // namespace mcphub::config

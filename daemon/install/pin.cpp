#include "daemon/install/pin.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "daemon/install/releases.h"
#include "registry/catalog.h"
#include "registry/fetch/npm.h"
#include "registry/fetch/pypi.h"

namespace mcphub::install {
namespace {

using Hashes = std::map<std::string, std::string>;

Result<> check_same(const Hashes& pinned, const Hashes& found, std::string_view what) {
  std::set<std::string> differing;
  for (const auto& [one, other] : {std::pair(&pinned, &found), {&found, &pinned}}) {
    for (const auto& [name, value] : *one) {
      if (!other->contains(name) || other->at(name) != value) differing.insert(name);
    }
  }
  if (differing.empty()) return {};
  return fail(
      registry::lock_mismatch(excerpt(fmt::format("these {} differ: {}", what, fmt::join(differing, ", ")), 500)));
}

}  // namespace

Pin Pin::of(const store::v1::Server& server, const Home& home) {
  Pin pin;
  if (!server.has_origin()) return pin;
  const store::v1::Package& package = server.package();
  pin.package = identity_of(server);
  pin.version = package.version();
  pin.integrity = package.integrity();
  if (server.origin().registry() != registry::catalog_source) pin.manifest_version = server.origin().manifest_version();
  if (package.folder().empty()) return pin;
  const fs::path folder = home.packages() / package.folder();
  if (package.kind() == "npm") pin.dependencies = registry::npm_dependencies(folder);
  if (!package.interpreter().empty()) pin.requirements = registry::python_requirements(folder);
  return pin;
}

Result<> Pin::check_package(const Pin& found) const {
  for (const auto& [what, field] : {std::pair("package", &Pin::package),
                                    {"manifest's version", &Pin::manifest_version},
                                    {"version", &Pin::version},
                                    {"integrity", &Pin::integrity}}) {
    if (!(this->*field).empty() && !(found.*field).empty() && this->*field != found.*field)
      return fail(registry::lock_mismatch(
          fmt::format("its {} is {}, and not {}", what, excerpt(found.*field), excerpt(this->*field))));
  }
  if (!requirements.empty() && !found.requirements.empty() && requirements != found.requirements)
    return fail(registry::lock_mismatch("its requirements differ"));
  return dependencies.empty() || found.dependencies.empty()
             ? Result<>()
             : check_same(dependencies, found.dependencies, "dependencies");
}

Result<> Pin::check_definitions(const store::v1::Directory& listed) const {
  return definitions.empty() ? Result<>() : check_same(definitions, definition_hashes(listed), "definitions");
}

Hashes definition_hashes(const store::v1::Directory& directory) {
  Hashes hashes;
  for (const auto& [noun, all] : {std::pair("tool ", &directory.tools()), {"prompt ", &directory.prompts()}}) {
    for (const store::v1::Definition& one : *all) hashes[noun + one.name()] = hex(sha256(json::canonical(one.json())));
  }
  hashes["instructions"] = hex(sha256(directory.instructions()));
  return hashes;
}

}  // namespace mcphub::install

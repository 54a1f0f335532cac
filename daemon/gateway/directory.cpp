#include "daemon/gateway/directory.h"

#include <fmt/format.h>

#include <map>

#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/naming.h"

namespace mcphub::gateway {

const mcp::SchemaKeys& Tool::keys() const {
  if (!built_keys) built_keys = std::make_unique<mcp::SchemaKeys>(json::get(definition, "inputSchema"));
  return *built_keys;
}

Directory::Directory(std::string_view server, const store::v1::Directory& stored)
    : revision(mcp::find_revision(stored.revision())), warnings(stored.warnings().begin(), stored.warnings().end()) {
  std::map<std::string, std::string_view> taken;
  std::string hashes;
  for (const store::v1::Definition& entry : stored.tools()) {
    Tool tool{.public_name = mcp::public_name(server, entry.name()), .name = entry.name()};
    if (auto [other, is_free] = taken.emplace(tool.public_name, entry.name()); !is_free) {
      warnings.push_back(fmt::format("the tool '{}' is left out: '{}' has the same public name", excerpt(tool.name),
                                     excerpt(other->second)));
      continue;
    }
    json::Object definition(entry.json());
    tool.quoted_name = definition.get("name");
    definition.set("name", json::quote(tool.public_name));
    tool.definition = definition.text();
    hashes += entry.hash();
    tools.push_back(std::move(tool));
  }
  if (!tools.empty()) tools_hash = sha256(std::string(server) + hashes);
}

}  // namespace mcphub::gateway

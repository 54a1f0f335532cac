#include "daemon/gateway/directory.h"

#include <fmt/format.h>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/downgrade.h"
#include "common/mcp/naming.h"
#include "common/mcp/uris.h"
#include "daemon/policy/risk.h"

namespace mcphub::gateway {
namespace {

Items read_items(std::string_view server, const google::protobuf::RepeatedPtrField<store::v1::Definition>& stored,
                 std::string_view noun, std::vector<std::string>& warnings) {
  Items items;
  std::map<std::string, std::string_view> taken;
  std::string hashes;
  for (const store::v1::Definition& entry : stored) {
    Item item{.public_name = mcp::public_name(server, entry.name()), .name = entry.name()};
    if (auto [other, is_free] = taken.emplace(item.public_name, entry.name()); !is_free) {
      warnings.push_back(fmt::format("the {} '{}' is left out: '{}' has the same public name", noun, excerpt(item.name),
                                     excerpt(other->second)));
      continue;
    }
    item.is_tool = noun == "tool";
    if (item.is_tool) item.risk = policy::classify(item.name, entry.json()).risk;
    json::Object definition(entry.json());
    item.quoted_name = definition.get("name");
    definition.set("name", json::quote(item.public_name));
    item.definition = definition.text();
    mcp::edit_uris(definition, [&](const std::string&) {
      item.names_resource = true;
      return std::nullopt;
    });
    hashes += entry.hash();
    items.all.push_back(std::move(item));
  }
  if (!items.all.empty()) items.hash = sha256(std::string(server) + hashes);
  return items;
}

}  // namespace

const Item::Arguments& Item::arguments() const {
  if (!built_arguments) {
    const std::string_view schema = json::get(definition, "inputSchema");
    built_arguments = std::make_unique<Arguments>(
        mcp::SchemaKeys(schema), mcp::find_header_parameters(schema).value_or(std::vector<mcp::HeaderParameter>()),
        policy::Schema(schema));
  }
  return *built_arguments;
}

const Item* Items::find(std::string_view name) const {
  auto found = std::ranges::lower_bound(all, name, {}, &Item::name);
  return found != all.end() && found->name == name ? &*found : nullptr;
}

Directory::Directory(std::string_view server, const store::v1::Directory& stored)
    : revision(mcp::find_revision(stored.revision())),
      roots_offered(stored.roots_offered()),
      capabilities(stored.capabilities()),
      instructions(stored.instructions()),
      has_resources(offers("resources")),
      origins(stored.origins().begin(), stored.origins().end()),
      warnings(stored.warnings().begin(), stored.warnings().end()) {
  tools = read_items(server, stored.tools(), "tool", warnings);
  prompts = read_items(server, stored.prompts(), "prompt", warnings);
  portable = std::ranges::all_of(tools.all, mcp::is_portable_tool, &Item::definition);
  std::string hashes(server);
  for (const store::v1::Definition& entry : stored.templates()) {
    templates.push_back(entry.json());
    hashes += entry.hash();
  }
  if (has_resources) resources_hash = sha256(hashes);
}

}  // namespace mcphub::gateway

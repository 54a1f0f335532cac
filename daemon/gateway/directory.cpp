#include "daemon/gateway/directory.h"

#include <fmt/format.h>
#include <set>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/downgrade.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/naming.h"
#include "common/mcp/uris.h"
#include "daemon/policy/risk.h"
#include "daemon/policy/screening.h"
#include "daemon/store/servers.h"

namespace mcphub::gateway {
namespace {

using Screen = store::ServerSettings::Screen;
using Definitions = google::protobuf::RepeatedPtrField<store::v1::Definition>;

/// The names of the server's tools and of their arguments.
std::set<std::string> own_words(const store::v1::Directory& stored) {
  std::set<std::string> words;
  for (const store::v1::Definition& tool : stored.tools()) {
    words.insert(tool.name());
    for (const auto& argument : json::members(json::get_at(tool.json(), {"inputSchema", "properties"})))
      words.insert(*json::as_string(argument.quoted_key));
  }
  return words;
}

Items read_items(std::string_view server, const Definitions& stored, std::string_view noun,
                 const std::set<std::string>& own, Directory& directory) {
  std::vector<std::string>& warnings = directory.warnings;
  std::map<std::string_view, const store::Change*> changes;
  for (const store::Change& change : directory.changes) {
    if (change.noun == noun) changes[change.name] = &change;
  }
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
    const store::Change* change = changes.contains(entry.name()) ? changes[entry.name()] : nullptr;
    item.is_held = change != nullptr && change->is_held();
    const std::string& text = change == nullptr || item.is_held ? entry.json() : change->before;
    item.is_tool = noun == "tool";
    if (item.is_tool) item.risk = policy::classify(item.name, text).risk;

    json::Object definition(text);
    const auto description = item.is_tool ? directory.descriptions.find(item.name) : directory.descriptions.end();
    const bool is_described = description != directory.descriptions.end();
    if (is_described) definition.take("description");
    item.suspicion = policy::screen_definition(is_described ? definition.text() : text,
                                               [&](const std::string& word) { return own.contains(word); });
    if (is_described) definition.set("description", json::quote(description->second));
    if (!item.suspicion.empty() && directory.screen == Screen::warn)
      definition.set("description", json::quote(policy::untrusted_label(server, item.suspicion) + "\n\n" +
                                                definition.string("description")));
    item.quoted_name = definition.get("name");
    definition.set("name", json::quote(item.public_name));
    item.definition = definition.text();
    mcp::edit_uris(definition, [&](const std::string&) {
      item.names_resource = true;
      return std::nullopt;
    });
    if (directory.serves(item)) hashes += sha256(item.definition);
    item.place = items.all.size();
    items.all.push_back(std::move(item));
  }
  if (!hashes.empty()) items.hash = sha256(std::string(server) + hashes);
  return items;
}

}  // namespace

const Item::Arguments& Item::arguments() const {
  if (!built_arguments) {
    const std::string_view schema = json::get(definition, "inputSchema");
    built_arguments = std::make_unique<Arguments>(
        mcp::SchemaKeys(schema), mcp::find_header_parameters(schema).value_or(std::vector<mcp::HeaderParameter>()),
        policy::Schema(schema), policy::argument_names(schema));
  }
  return *built_arguments;
}

const Item* Items::find(std::string_view name) const {
  auto found = std::ranges::lower_bound(all, name, {}, &Item::name);
  return found != all.end() && found->name == name ? &*found : nullptr;
}

Directory::Directory(std::string_view server, const store::v1::Directory& stored, const store::ServerSettings& settings)
    : revision(mcp::find_revision(stored.revision())),
      roots_offered(stored.roots_offered()),
      capabilities(stored.capabilities()),
      instructions(store::pinned_of(stored).instructions()),
      has_resources(offers("resources")),
      origins(stored.origins().begin(), stored.origins().end()),
      warnings(stored.warnings().begin(), stored.warnings().end()),
      screen(settings.screen),
      descriptions(settings.descriptions),
      digest(store::digest_of(stored)),
      release_basis(stored.release_basis()),
      credential_basis(stored.credential_basis()) {
  if (stored.has_pinned()) changes = store::changes_between(stored.pinned(), stored);
  const std::set<std::string> own = own_words(stored);
  tools = read_items(server, stored.tools(), "tool", own, *this);
  prompts = read_items(server, stored.prompts(), "prompt", own, *this);

  suspicion =
      policy::screen_definition(json::quote(instructions), [&](const std::string& word) { return own.contains(word); });
  if (!suspicion.empty() && screen != Screen::off)
    instructions = screen == Screen::block ? "" : policy::untrusted_label(server, suspicion) + "\n\n" + instructions;
  portable = std::ranges::all_of(tools.all, mcp::is_portable_tool, &Item::definition);
  std::string hashes(server);
  for (const store::v1::Definition& entry : stored.templates()) {
    templates.push_back(entry.json());
    hashes += entry.hash();
  }
  if (has_resources) resources_hash = sha256(hashes);
}

}  // namespace mcphub::gateway

#pragma once

#include <memory>
#include <vector>
#include "common/mcp/headers.h"
#include "common/mcp/lookalike.h"
#include "common/mcp/protocol.h"
#include "common/mcp/risk.h"
#include "daemon/policy/condition.h"
#include "daemon/policy/schema.h"
#include "daemon/store/pins.h"
#include "daemon/store/settings.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::gateway {

/// A tool or a prompt.
struct Item {
  std::string public_name;
  std::string name;         ///< The server's own. Decisions bind to this.
  std::string quoted_name;  ///< As the server wrote it.
  std::string definition;   ///< Under its public name.
  bool names_resource = false;
  size_t place = 0;  ///< In its list.
  bool is_tool = false;
  /// It is new or has changed, and waits for a review.
  bool is_held = false;
  std::string suspicion;             ///< What screening found in it.
  mcp::Risk risk = mcp::Risk::read;  ///< As the hub finds it, before any override.

  /// What a tool's input schema says of its arguments.
  struct Arguments {
    mcp::SchemaKeys keys;
    std::vector<mcp::HeaderParameter> mirrored;
    policy::Schema schema;
    policy::ArgumentNames names;
  };
  /// Built when the tool is first called. Event-loop thread only.
  const Arguments& arguments() const;
  mutable std::unique_ptr<Arguments> built_arguments;
};

/// One server's tools, or its prompts.
struct Items {
  std::vector<Item> all;  ///< In the order of their own names.
  std::string hash;       ///< Empty if there are none.

  /// By the server's own name. Null if there is none.
  const Item* find(std::string_view name) const;
};

/// What one server lists, under the names that hosts see.
struct Directory {
  Directory() = default;
  /// Shows the definitions as they are pinned.
  Directory(std::string_view server, const store::v1::Directory& stored, const store::ServerSettings& settings);

  bool offers(std::string_view capability) const { return json::is_object(json::get(capabilities, capability)); }

  std::optional<mcp::Revision> revision;  ///< Absent if the server has never listed.
  bool roots_offered = false;
  std::string capabilities = "{}";
  std::string instructions;
  Items tools;
  Items prompts;
  bool portable = true;  ///< Whether every revision takes its tools as they are.
  bool has_resources = false;
  std::vector<std::string> templates;
  std::string resources_hash;  ///< Of the templates. Empty unless it has resources.
  std::vector<std::string> origins;
  std::vector<std::string> warnings;
  store::ServerSettings::Screen screen{};
  std::map<std::string, std::string> descriptions;  ///< Those that were set in place of the tools' own.
  std::string suspicion;                            ///< What screening found in its instructions.
  std::vector<store::Change> changes;               ///< Since the pins.
  std::string digest;
  std::string release_basis;
  std::string credential_basis;
  /// It has only the hub's own tool, which tells a user what they have to do first.
  bool is_stand_in = false;

  /// Whether it is neither held nor blocked.
  bool serves(const Item& item) const {
    return !item.is_held && (item.suspicion.empty() || screen != store::ServerSettings::Screen::block);
  }
};

}  // namespace mcphub::gateway

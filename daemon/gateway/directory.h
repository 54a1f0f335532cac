#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/mcp/lookalike.h"
#include "common/mcp/protocol.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::gateway {

struct Tool {
  std::string public_name;
  std::string name;         ///< The server's own. Decisions bind to this.
  std::string quoted_name;  ///< As the server wrote it.
  std::string definition;   ///< Under its public name.

  /// Built when the tool is first called. Event-loop thread only.
  const mcp::SchemaKeys& keys() const;
  mutable std::unique_ptr<mcp::SchemaKeys> built_keys;
};

/// What one server lists, under the names that hosts see.
struct Directory {
  Directory() = default;
  Directory(std::string_view server, const store::v1::Directory& stored);

  std::optional<mcp::Revision> revision;  ///< Absent if the server has never listed.
  std::vector<Tool> tools;                ///< In the order of their own names.
  std::string tools_hash;
  std::vector<std::string> warnings;
};

}  // namespace mcphub::gateway

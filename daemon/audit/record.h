#pragma once

#include <string>
#include <string_view>
#include "mcphub/v1/audit.pb.h"

namespace mcphub::audit {

using Record = v1::AuditRecord;

/// A record as it waits to be written.
struct Entry {
  /// Its time is now, whatever the record says.
  explicit Entry(const Record& record);

  std::string text;  ///< A JSON object, without its place in the chain.
  std::string call;
  bool is_intent;
  bool continues;
  uint64_t pruned_through;
};

/// What cannot be read of a damaged line stays empty.
Record read_record(std::string_view line);

/// One member of a line, found without reading the others: a string's text, or else its JSON. Empty if it is absent.
std::string peek(std::string_view line, std::string_view key);

}  // namespace mcphub::audit

#pragma once

#include <map>
#include <string>
#include <string_view>

namespace mcphub::mcp {

/// The fields of a URL's query, or of a posted form.
struct Form {
  /// Of a name that is repeated, the first value counts.
  static Form parse(std::string_view text);

  /// Empty if there is no such field.
  std::string get(const std::string& name) const { return fields.contains(name) ? fields.at(name) : ""; }
  /// Without the fields that are empty.
  std::string text() const;
  /// The URL with these at the end of its query.
  std::string added_to(std::string_view url) const;

  std::map<std::string, std::string> fields;
};

}  // namespace mcphub::mcp

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/mcp/json_check.h"

namespace mcphub::fuzz {

/// Throws unless the property holds. `seen` goes into the message.
void expect(bool holds, std::string_view property, std::string_view seen = {});

/// A copy with nothing after its last byte, so that AddressSanitizer sees a read past the end.
class Exact {
 public:
  explicit Exact(std::string_view text) : bytes_(text.begin(), text.end()) {}

  std::string_view view() const { return bytes_.empty() ? "" : std::string_view(bytes_.data(), bytes_.size()); }

 private:
  std::vector<char> bytes_;
};

/// What stands between the lines of `%%` in an input, without the input's last line feed.
class Parts {
 public:
  explicit Parts(std::string_view input);

  /// Empty if there are not so many.
  std::string_view operator[](size_t index) const { return index < parts_.size() ? parts_[index].view() : ""; }

 private:
  std::vector<Exact> parts_;
};

/// The value without the space around it, or the empty text if it is not JSON within the rules.
std::string_view checked(std::string_view text, json::Rules rules = {.max_depth = 64});

inline bool is_json(std::string_view text) {
  return !json::check(text, {.max_depth = json::depth_ceiling});
}

/// UTF-8 as a JSON string in which every character is a `\u` escape.
std::string escaped(std::string_view text);

}  // namespace mcphub::fuzz

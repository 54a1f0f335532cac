#pragma once

#include <string>
#include <vector>
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::store {

/// A server's definitions as they were accepted, beside those that it lists now.

struct Change {
  enum Kind { added, changed, reworded, removed };

  std::string_view noun;  ///< tool, prompt or instructions.
  std::string name;
  Kind kind;
  /// As JSON, or empty.
  std::string before;
  std::string after;

  bool is_held() const { return kind <= changed; }

  /// `- path: old` and `+ path: new`, for each value that differs.
  std::vector<std::string> difference() const;
};

const v1::Directory& pinned_of(const v1::Directory& stored);

std::vector<Change> changes_between(const v1::Directory& before, const v1::Directory& after);

/// Gives a new listing the pins of the one that it replaces.
void keep_pins(const v1::Directory& stored, v1::Directory& listed);

}  // namespace mcphub::store

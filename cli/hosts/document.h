#pragma once

#include <string>
#include <vector>
#include "common/base/result.h"

namespace mcphub::cli {

/// Keys from the outside in.
using KeyPath = std::vector<std::string>;

/// Where and why a text cannot be read.
struct SyntaxFault {
  size_t line;
  std::string reason;
};

/// A host's settings in JSON, JSON with comments or TOML. An edit changes no byte that it need not. Values are JSON
/// text in any case, and the empty text is an absent one.
class Document {
 public:
  /// The file's ending gives the format. An error names the line.
  static Result<Document> parse(std::string file, std::string text);

  const std::string& text() const { return text_; }
  std::string_view get(const KeyPath& path) const;

  /// Fails, with its line, if what is at the path is there and is no object.
  Result<> check_object(const KeyPath& path) const;

  /// Makes the objects on the way if need be. An empty value removes the member.
  Result<> set(const KeyPath& path, const std::string& value);
  Result<> remove(const std::vector<KeyPath>& paths);

 private:
  Result<> apply(const KeyPath& path, const std::string& value);
  bool is_toml() const;

  std::string file_;
  std::string text_;
  std::string data_;
};

/// From 1.
size_t line_at(std::string_view text, size_t offset);
/// The line end that the text uses.
std::string_view line_end_of(std::string_view text);

}  // namespace mcphub::cli

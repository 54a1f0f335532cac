#pragma once

#include <array>
#include <map>
#include "common/mcp/json_text.h"
#include "daemon/policy/rule.h"

namespace mcphub::policy {

/// Puts the mask in place of what is not to be seen. What has nothing to mask keeps its bytes, and then each function
/// gives nothing. Once it is set up, any thread may use it.
class Redactor {
 public:
  static constexpr std::array<std::string_view, 4> kind_names{"keys", "email", "phone", "card"};
  /// Anything shorter could as well be a word of the result.
  static constexpr size_t least_secret = 12;

  void add_secrets(const std::map<std::string, std::string>& secrets, size_t least = least_secret);
  void add_kind(std::string_view name);
  void add_pattern(std::shared_ptr<const re2::RE2> expression) { patterns_.push_back({std::move(expression)}); }
  void add_field(std::string_view path);
  void add(const Rule& rule);

  bool empty() const { return secrets_.empty() && has_only_secrets(); }
  /// Then it takes a fraction of the time.
  bool has_only_secrets() const { return patterns_.empty() && !fields_; }

  /// Plain text, with whatever JSON is in it.
  std::optional<std::string> text(std::string_view text) const { return mask_text(text, 0); }

  /// JSON that is all a server's or a host's own.
  std::optional<std::string> data(std::string_view value) const;

  /// The body of a result, an error or a notification. What the protocol needs of it stays.
  void message(json::Object& body) const;

  static std::vector<std::string> steps_of(std::string_view path);

 private:
  struct Span {
    size_t begin;
    size_t end;
    auto operator<=>(const Span&) const = default;
  };
  struct Pattern {
    std::shared_ptr<const re2::RE2> expression;
    bool is_card = false;
    bool is_key = false;
  };

  std::vector<Span> find(std::string_view text, int depth) const;
  std::optional<std::string> mask_text(std::string_view text, int depth) const;
  std::optional<std::string> mask_fields(std::string_view text, int depth) const;
  std::optional<std::string> mask_string(std::string_view quoted) const;
  std::optional<std::string> mask_member(std::string_view key, std::string_view value, int depth) const;
  bool is_field(const std::vector<std::string>& keys) const;
  bool is_plainly_clear(std::string_view value) const;

  std::vector<std::string> secrets_;
  std::vector<Pattern> patterns_;
  std::shared_ptr<const std::vector<std::vector<std::string>>> fields_;  ///< Shared, so that a copy is cheap.
};

/// Whether any string in the JSON holds the hub's mask, however it is escaped.
bool holds_mask(std::string_view value);

/// One pattern for many secrets, whose cost does not grow with their number. Null if there are none, or too many.
std::shared_ptr<const re2::RE2> pattern_for(const std::vector<std::string>& secrets);

}  // namespace mcphub::policy

#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Reads and edits JSON as text, so that what is not touched keeps its bytes. A "value" here is the text of one
/// JSON value that has passed `check`, with no space around it. The empty text stands for an absent value, and
/// asking a value for something of another type gives nothing.
namespace mcphub::json {

inline bool is_object(std::string_view value) {
  return value.starts_with('{');
}

inline bool is_array(std::string_view value) {
  return value.starts_with('[');
}

inline bool is_string(std::string_view value) {
  return value.starts_with('"');
}

inline bool is_number(std::string_view value) {
  return !value.empty() && (value[0] == '-' || (value[0] >= '0' && value[0] <= '9'));
}

/// A lone surrogate becomes U+FFFD.
std::optional<std::string> as_string(std::string_view value);
std::optional<int64_t> as_integer(std::string_view value);
std::optional<double> as_number(std::string_view value);

/// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string quote(std::string_view text);
void append_quoted(std::string& out, std::string_view text);

/// The place of the first quote, backslash or control character from `at` on, or the text's size.
size_t plain_end(std::string_view text, size_t at);

/// `values` as a JSON array.
std::string array(const std::vector<std::string>& values);

/// Where the value that begins at `at` ends. In text that is not JSON it is a guess, and at most the text's end.
size_t value_end(std::string_view text, size_t at);

/// Appends what the escape at the start of `text` stands for, and gives its length. The escape must be whole.
size_t unescape(std::string_view text, std::string& out);

struct MemberView {
  std::string_view quoted_key;
  std::string_view value;
};
/// The next key or value inside a container, or nothing at its end. `at` begins as 1.
std::string_view next_item(std::string_view container, size_t& at);

/// An object's members, found one by one as a loop asks for them.
class EachMember {
 public:
  explicit EachMember(std::string_view object) : object_(is_object(object) ? object : "") { ++*this; }

  EachMember begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  const MemberView& operator*() const { return member_; }
  bool operator==(std::default_sentinel_t) const { return member_.quoted_key.empty(); }
  void operator++() {
    member_.quoted_key = next_item(object_, at_);
    member_.value = next_item(object_, at_);
  }

 private:
  std::string_view object_;
  size_t at_ = 1;
  MemberView member_;
};

/// What a JSON string says, without a copy unless it has escapes. Then it is kept in `room`.
std::string_view unquoted(std::string_view string, std::string& room);

std::vector<MemberView> members(std::string_view object);
std::vector<std::string_view> elements(std::string_view array);

/// The value of `key`: the last, if there are several, as most parsers have it.
std::string_view get(std::string_view object, std::string_view key);

/// An object whose members can be replaced. Order, key spellings and values are kept as they were.
class Object {
 public:
  struct Member {
    std::string key;
    std::string value;
    std::string escaped_key;  ///< As it was written, with quotes, if that had escapes.
  };

  Object() = default;
  explicit Object(std::string_view object);
  /// From keys and their values as JSON text. A member with an empty value is left out.
  Object(std::initializer_list<std::pair<std::string_view, std::string_view>> members);

  std::string_view get(std::string_view key) const;
  bool has(std::string_view key) const { return !get(key).empty(); }

  /// The member as a string; empty if it is none.
  std::string string(std::string_view key) const { return as_string(get(key)).value_or(""); }

  /// Replaces the member in its place, or adds it at the end. An empty value removes it.
  void set(std::string_view key, std::string value);

  /// Removes the member and gives its value.
  std::string take(std::string_view key);

  bool empty() const { return members_.empty(); }
  const std::vector<Member>& members() const { return members_; }
  /// About that of its text.
  size_t size() const;

  std::string text() const;

  /// Appends the text, with `extra`'s members after its own.
  void append_to(std::string& out, const Object& extra = {}) const;

 private:
  std::vector<Member> members_;
};

}  // namespace mcphub::json

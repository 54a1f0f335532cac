#include "common/mcp/json_check.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <forward_list>
#include <vector>

#include "common/base/find_byte.h"
#include "common/base/text.h"
#include "common/mcp/json_text.h"

namespace mcphub::json {
namespace {

class Checker {
 public:
  Checker(std::string_view text, Rules rules) : text_(text), rules_(rules) {
    if (rules.unique_keys) keys_.reserve(16);
  }

  std::optional<Flaw> run() {
    if (value(0)) {
      skip_space();
      if (at_ < text_.size()) expected("the end of the text");
    }
    return flaw_;
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  void skip_space() {
    while (peek() == ' ' || peek() == '\n' || peek() == '\r' || peek() == '\t') ++at_;
  }

  bool expected(std::string_view what) {
    flaw_ = {Flaw::syntax,
             at_ < text_.size() ? fmt::format("expected {} at byte {}", what, at_ + 1)
                                : fmt::format("expected {}, but the text ends", what),
             at_};
    return false;
  }

  bool value(size_t depth) {
    skip_space();
    switch (peek()) {
      case '{':
      case '[': return container(depth + 1);
      case '"': return string();
      case 't': return word("true");
      case 'f': return word("false");
      case 'n': return word("null");
      default: return number();
    }
  }

  bool word(std::string_view spelling) {
    if (!text_.substr(at_).starts_with(spelling)) return expected("a value");
    at_ += spelling.size();
    return true;
  }

  bool digits() {
    size_t start = at_;
    while (peek() >= '0' && peek() <= '9') ++at_;
    return at_ > start;
  }

  bool number() {
    take('-');
    if (!take('0') && !digits()) return expected("a value");
    if (take('.') && !digits()) return expected("a digit");
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits() || expected("a digit");
  }

  /// Passes plain text and the two commonest escapes without stopping at each. It begins just after one of them.
  void skip_prose() {
    at_ = find_byte<1>(text_, at_, [](auto c, auto last) {
      return (c < 0x20) | ((c == '"') & (last != '\\')) | ((last == '\\') & (c != 'n') & (c != '"'));
    });
    if (text_[at_ - 1] == '\\') --at_;
  }

  bool string() {
    ++at_;
    for (;;) {
      at_ = plain_end(text_, at_);
      if (take('"')) return true;
      if (!take('\\')) return expected("a closing quote");
      if (take('u')) {
        for (size_t end = at_ + 4; at_ < end; ++at_) {
          if (std::isxdigit(static_cast<unsigned char>(peek())) == 0) return expected("a hex digit");
        }
      } else if (take('n') || take('"')) {
        skip_prose();
      } else if (!std::string_view("\\/bfrt").contains(peek()) || !take(peek())) {
        return expected("an escape character");
      }
    }
  }

  bool key() {
    skip_space();
    size_t start = at_;
    if (peek() != '"') return expected("a quoted key");
    if (!string()) return false;
    if (rules_.unique_keys) {
      std::string_view quoted = text_.substr(start, at_ - start);
      keys_.push_back(quoted.contains('\\') ? unescaped_.emplace_front(*as_string(quoted))
                                            : quoted.substr(1, quoted.size() - 2));
    }
    skip_space();
    return take(':') || expected("':'");
  }

  bool container(size_t depth) {
    if (depth > rules_.max_depth) {
      flaw_ = {Flaw::too_deep, fmt::format("it is nested deeper than the limit of {} levels", rules_.max_depth)};
      return false;
    }
    const bool object = text_[at_++] == '{';
    const char closer = object ? '}' : ']';
    const auto first_key = static_cast<ptrdiff_t>(keys_.size());
    skip_space();
    if (take(closer)) return true;
    do {
      if ((object && !key()) || !value(depth)) return false;
      skip_space();
    } while (take(','));
    if (!take(closer)) return expected(object ? "',' or '}'" : "',' or ']'");

    std::sort(keys_.begin() + first_key, keys_.end(), ShorterFirst());
    if (auto twice = std::adjacent_find(keys_.begin() + first_key, keys_.end()); twice != keys_.end()) {
      flaw_ = {Flaw::duplicate_key, fmt::format("the key '{}' is duplicated", excerpt(*twice))};
      return false;
    }
    keys_.resize(first_key);
    return true;
  }

  std::string_view text_;
  Rules rules_;
  size_t at_ = 0;
  std::optional<Flaw> flaw_;
  std::vector<std::string_view> keys_;  ///< Of the objects that are open, outermost first.
  std::forward_list<std::string> unescaped_;
};

}  // namespace

bool is_utf8(std::string_view text) {
  text.remove_prefix(find_byte(text, 0, [](auto c) { return c > 0x7f; }));
  return text.empty() || simdjson::validate_utf8(text);
}

std::optional<Flaw> check(std::string_view text, Rules rules) {
  if (!is_utf8(text)) return Flaw{Flaw::syntax, "the text is not UTF-8"};
  return Checker(text, rules).run();
}

}  // namespace mcphub::json

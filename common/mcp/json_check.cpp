#include "common/mcp/json_check.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "common/base/text.h"
#include "common/mcp/json_text.h"

namespace mcphub::json {
namespace {

/// Whether any of the eight bytes is a quote, a backslash or a control character.
bool ends_plain_run(uint64_t word) {
  constexpr uint64_t ones = 0x0101010101010101;
  auto has_byte_below = [](uint64_t bytes, uint64_t bound) { return (bytes - ones * bound) & ~bytes & ones * 0x80; };
  return (has_byte_below(word, 0x20) | has_byte_below(word ^ ones * '"', 1) | has_byte_below(word ^ ones * '\\', 1)) !=
         0;
}

class Checker {
 public:
  Checker(std::string_view text, Rules rules) : text_(text), rules_(rules) {}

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

  bool string() {
    ++at_;
    for (;;) {
      for (uint64_t word = 0; at_ + sizeof word <= text_.size(); at_ += sizeof word) {
        std::memcpy(&word, &text_[at_], sizeof word);
        if (ends_plain_run(word)) break;
      }
      while (static_cast<unsigned char>(peek()) >= 0x20 && peek() != '"' && peek() != '\\') ++at_;
      if (take('"')) return true;
      if (!take('\\')) return expected("a closing quote");
      if (take('u')) {
        for (size_t end = at_ + 4; at_ < end; ++at_) {
          if (std::isxdigit(static_cast<unsigned char>(peek())) == 0) return expected("a hex digit");
        }
      } else if (!std::string_view("\"\\/bfnrt").contains(peek()) || !take(peek())) {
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
      keys_.push_back(quoted.contains('\\') ? unescaped_.emplace_back(*as_string(quoted))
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

    std::sort(keys_.begin() + first_key, keys_.end());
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
  std::deque<std::string> unescaped_;
};

}  // namespace

bool is_utf8(std::string_view text) {
  return text.empty() || simdjson::validate_utf8(text);
}

std::optional<Flaw> check(std::string_view text, Rules rules) {
  if (!is_utf8(text)) return Flaw{Flaw::syntax, "the text is not UTF-8"};
  return Checker(text, rules).run();
}

}  // namespace mcphub::json

#include "common/base/text.h"
#include "common/base/find_byte.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>

namespace mcphub {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

char32_t next_code_point(const char*& at, const char* end) {
  const char* start = at;
  auto code_point = Utf8::decode(at, end);
  if (code_point != boost::locale::utf::illegal && code_point != boost::locale::utf::incomplete) return code_point;
  at = start + 1;
  return U'\uFFFD';
}

/// Copies the visible ASCII that stands at `at`, and says whether anything follows it.
bool copy_ascii(const char*& at, const char* end, std::string& out) {
  const size_t count = find_byte({at, end}, 0, [](auto c) { return (c < 0x20) | (c > 0x7e); });
  out.append(at, count);
  at += count;
  return at != end;
}

bool steers_a_terminal(char32_t c) {
  if (c == '\n' || c == '\t') return false;
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string_view trim(std::string_view text) {
  auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    size_t end = std::min(text.find(separator), text.size());
    if (auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string to_lower(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), lower);
  return out;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower, lower);
}

void append_utf8(std::string& out, char32_t code_point) {
  Utf8::encode(code_point, std::back_inserter(out));
}

std::string valid_utf8(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size());
  for (const char* at = bytes.begin(); copy_ascii(at, bytes.end(), out);)
    append_utf8(out, next_code_point(at, bytes.end()));
  return out;
}

std::string printable(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size());
  for (const char* at = bytes.begin(); copy_ascii(at, bytes.end(), out);) {
    char32_t c = next_code_point(at, bytes.end());
    if (c == '\r' && at != bytes.end() && *at == '\n') continue;
    if (steers_a_terminal(c)) {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(c));
    } else {
      append_utf8(out, c);
    }
  }
  return out;
}

std::string excerpt(std::string_view bytes, size_t most) {
  size_t end = std::min(most, bytes.size());
  while (end > 0 && end < bytes.size() && Utf8::is_trail(bytes[end])) --end;
  std::string out = printable(bytes.substr(0, end));
  std::ranges::replace_if(out, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return end < bytes.size() ? out + "..." : out;
}

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return c > ' ' && c <= '~' && !std::string_view("\"(),/:;<=>?@[\\]{}").contains(c);
  });
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

void erase_bom(std::string& text) {
  text.erase(0, text.size() - without_bom(text).size());
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c);
  });
}

bool glob_matches(std::string_view glob, std::string_view text) {
  if (!glob.empty() && glob.back() != '*' && glob.back() != '?' && !text.ends_with(glob.back())) return false;
  size_t next = 0;
  size_t star = std::string_view::npos;
  size_t resumed_at = 0;
  for (size_t at = 0; at < text.size();) {
    if (next < glob.size() && glob[next] == '*') {
      star = next++;
      resumed_at = at;
    } else if (next < glob.size() && (glob[next] == '?' || glob[next] == text[at])) {
      ++next;
      ++at;
    } else if (star != std::string_view::npos) {
      next = star + 1;
      at = ++resumed_at;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', next) == std::string_view::npos;
}

std::string_view start_of(std::string_view text, size_t most) {
  while (most > 0 && most < text.size() && (static_cast<unsigned char>(text[most]) & 0xc0U) == 0x80) --most;
  return text.substr(0, most);
}

std::string shell_word(const std::string& word) {
  if (is_made_of(word, "@%+=:,./_-${}")) return word;
  std::string quoted = "'";
  for (const char c : word) c == '\'' ? quoted += R"('\'')" : quoted += c;
  return quoted + "'";
}

bool is_invisible(char32_t c) {
  return c == 0xad || c == 0x34f || c == 0x61c || c == 0x180e || (c >= 0x200b && c <= 0x200f) ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x206f) || c == 0x3164 || c == 0xfeff ||
         (c >= 0xe0000 && c <= 0xe0fff);
}

std::string revealing(std::string_view bytes) {
  const std::string text = printable(bytes);
  std::string out;
  const std::string_view all = text;
  for (const char* at = all.begin(); at != all.end();) {
    const char32_t c = next_code_point(at, all.end());
    if (!is_invisible(c)) {
      append_utf8(out, c);
    } else if (const uint32_t above = c - 0x10000; c > 0xffff) {
      out += fmt::format("\\u{:04x}\\u{:04x}", 0xd800 + above / 0x400, 0xdc00 + above % 0x400);
    } else {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(c));
    }
  }
  return out;
}

}  // namespace mcphub

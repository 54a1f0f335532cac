#include "common/base/credentials.h"

#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <cctype>
#include "common/base/key_formats.h"
#include "common/base/text.h"

namespace mcphub {
namespace {

/// `dbPass` and `DB_PASS` both give `_db_pass_`.
std::string parted(std::string_view name) {
  std::string words = "_";
  unsigned char last = '_';
  for (const unsigned char c : name.substr(0, 200)) {
    if ((std::isalnum(c) == 0 || (std::isupper(c) != 0 && std::islower(last) != 0)) && !words.ends_with('_'))
      words += '_';
    if (std::isalnum(c) != 0) words += static_cast<char>(std::tolower(c));
    last = c;
  }
  return words.ends_with('_') ? words : words + '_';
}

/// Whether it names something that results may show, and that an agent has to be able to read.
bool names_plain_fact(const std::string& words) {
  static const RE2 fact(
      "^_no_|_(?:file|path|dir|type|mode|method|name|ttl|endpoint|ids?|uuid|user|username|model|version|limit|count|"
      "size|length|region|host|enabled)_$"
      "|_(?:project|sort|partition|primary|public|cache|space|issue|foreign|row|range|group|team)_keys?_|_(?:max|min|"
      "num)_(?:[a-z]+_)?tokens_");
  return RE2::PartialMatch(words, fact) && !words.ends_with("_session_id_");
}

/// Whether it is long and mixed as only generated text is. Words with dashes between, and most names, are not.
bool looks_random(std::string_view text) {
  static const RE2 uuid("(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
  auto kind = [](unsigned char c) {
    return std::isdigit(c) != 0 ? 1 : std::isupper(c) != 0 ? 2 : std::islower(c) != 0 ? 3 : 0;
  };
  size_t switches = 0;
  for (size_t at = 1; at < text.size(); ++at) {
    const int before = kind(text[at - 1]);
    const int now = kind(text[at]);
    switches += before != 0 && now != 0 && before != now && (before != 2 || now != 3) ? 1 : 0;
  }
  return text.size() >= 20 && (5 * switches >= text.size() || RE2::FullMatch(text, uuid));
}

bool is_harmless(std::string_view text) {
  static const RE2 plain(R"((?i)|true|false|yes|no|on|off|none|\d{1,4}|(?:~|\.{1,2})?/[\w .@-]+/[\w .@/-]*|~/.*)");
  return RE2::FullMatch(text, plain) && !looks_random(text);
}

size_t scheme_length(std::string_view value) {
  static const RE2 scheme("(?i)^((?:bearer|basic|token) +)\\S");
  std::string prefix;
  return RE2::PartialMatch(value, scheme, &prefix) ? prefix.size() : 0;
}

/// Calls `take` with the span of each match's one group, or of the whole. The search goes on where `take` says.
template <class Take>
void each_match(std::string_view text, const RE2& pattern, Take take) {
  std::array<re2::StringPiece, 2> parts;
  const int count = pattern.NumberOfCapturingGroups() == 0 ? 1 : 2;
  for (size_t at = 0; at < text.size() && pattern.Match(text, at, text.size(), RE2::UNANCHORED, parts.data(), count);) {
    const size_t start = parts.at(count - 1).data() - text.data();
    const size_t end = parts[0].data() + parts[0].size() - text.data();
    at = std::max(end, take(start, start + parts.at(count - 1).size(), end));
  }
}

/// The values in a query, a connection string, JSON or a shell's line whose names give them away.
void find_named(std::string_view text, std::vector<Credential>& found) {
  static const RE2 assignment(R"(([A-Za-z][\w-]{0,63})\\?["']? *[=:] *)");
  static const RE2 flag(R"re((?:^|[\s"'])(--?[A-Za-z][\w-]{0,63})(?: +|", *))re");
  const size_t query = text.find('?', text.find("://"));
  const bool has_semicolons = text.contains(';');
  auto take = [&](size_t from, size_t to, size_t start) {
    const std::string_view name = text.substr(from, to - from);
    if (!names_credential(name)) return start;
    const bool is_escaped = text.substr(start).starts_with("\\\"");
    const bool is_quoted = is_escaped || text.substr(start).starts_with('"') || text.substr(start).starts_with('\'');
    const std::string_view ends = is_escaped                                 ? "\\"
                                  : is_quoted                                ? text.substr(start, 1)
                                  : start > query                            ? "&#\" "
                                  : has_semicolons && !name.starts_with('-') ? ";\""
                                                                             : " \t\n\"'";
    start += is_escaped ? 2 : is_quoted ? 1 : 0;
    start += scheme_length(text.substr(start, 64));
    const size_t end = std::min(text.find_first_of(ends, start), text.size());
    const std::string_view value = text.substr(start, end - start);
    if (value.starts_with('{') || value.starts_with("--")) return start;
    if (!is_harmless(value)) found.push_back({start, end, std::string(name)});
    return end;
  };
  each_match(text, assignment, take);
  each_match(text, flag, take);
}

}  // namespace

bool names_credential(std::string_view name) {
  static const RE2 telling(
      "(?:tokens?|secrets?|passw(?:or)?d|passphrase|credentials?|authorization|cookie|(?:api|access|private|license|"
      "app|auth)key|(?:db|sql|user|admin)(?:pass|pw))_"
      "|_(?:keys?|pass|pwd?|pat|auth|jwt|bearer|dsn|sig|signature|webhook|session_?id)_");
  const std::string words = parted(name);
  return RE2::PartialMatch(words, telling) && !names_plain_fact(words);
}

std::vector<Credential> find_credentials(std::string_view name, std::string_view text,
                                         const std::vector<std::string>& known) {
  std::vector<Credential> found;
  if (names_credential(name) && !is_harmless(text)) found.push_back({scheme_length(text), text.size()});
  if ((name == "--user" || name == "-u") && text.contains(':') && !is_harmless(text.substr(text.find(':') + 1)))
    found.push_back({text.find(':') + 1, text.size(), "password"});
  for (const std::string& value : known) {
    for (size_t at = 0; !value.empty() && (at = text.find(value, at)) != std::string_view::npos; at += value.size())
      found.push_back({at, at + value.size()});
  }
  auto all_of = [&](const RE2& pattern, const char* called, bool (*counts)(std::string_view) = nullptr) {
    each_match(text, pattern, [&](size_t start, size_t end, size_t) {
      if (counts == nullptr || counts(text.substr(start, end - start))) found.push_back({start, end, called});
      return end;
    });
  };
  static const RE2 in_address(R"((?:://[^/\s:@"]*:|\bthin:\w+/)([^\s"]{1,256})@)");
  static const RE2 in_dsn(R"(\w:([^\s:"]{1,256})@(?:tcp|unix)\()");
  static const RE2 after_scheme(R"((?i)\b(?:bearer|basic) +([\w.~+/=:-]{8,}))");
  static const RE2 long_word(R"([\w+=-]{20,})");
  // After a port, an `@` is part of the path.
  all_of(in_address, "password", [](std::string_view value) {
    return value.find_first_not_of("0123456789") != value.find('/') || !value.contains('/');
  });
  all_of(in_dsn, "password");
  all_of(after_scheme, "");
  for (const auto& format : key_formats()) all_of(*format, "");
  find_named(text, found);
  // A path with such a step is a temporary folder or a cache, and an image's digest is no secret.
  if (!text.starts_with('/') && !text.contains("@sha256:") && !names_plain_fact(parted(name)))
    all_of(long_word, "", looks_random);

  std::ranges::sort(found, {},
                    [](const Credential& one) { return std::tuple(one.start, SIZE_MAX - one.end, one.name.empty()); });
  std::vector<Credential> merged;
  for (Credential& one : found) {
    if (merged.empty() || one.start >= merged.back().end) {
      merged.push_back(std::move(one));
    } else {
      merged.back().end = std::max(merged.back().end, one.end);
    }
  }
  return merged;
}

}  // namespace mcphub

#include "daemon/install/credentials.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include <cctype>
#include "common/base/key_formats.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/naming.h"

namespace mcphub::install {
namespace {

/// Where a credential lies in a text, and what it is called there.
struct Span {
  size_t start;
  size_t end;
  std::string name;
};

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

void find_spans(const std::string& text, std::vector<Span>& spans) {
  auto each = [&](const RE2& pattern, const auto& take) {
    std::array<re2::StringPiece, 3> parts;
    const int count = 1 + std::min(pattern.NumberOfCapturingGroups(), 2);
    for (size_t at = 0;
         at < text.size() && pattern.Match(text, at, text.size(), RE2::UNANCHORED, parts.data(), count);) {
      const re2::StringPiece& value = parts.at(count - 1);
      const size_t start = value.data() - text.data();
      const bool is_taken =
          take(Span{start, start + value.size(), count == 3 ? std::string(parts[1]) : ""}, std::string_view(value));
      at = is_taken || count < 3 ? start + value.size() : start;
    }
  };
  auto always = [&](Span span, std::string_view) { return spans.push_back(std::move(span)), true; };
  static const RE2 password(R"(://[^/\s:@]*:([^/\s]+)@)");
  static const RE2 bearer(R"((?i)\b(?:bearer|basic) +([\w.~+/=:-]{8,}))");
  // In a query, a connection string or JSON.
  static const RE2 pair(R"(([A-Za-z][\w-]{0,63})(?:=|\\?"\s*:\s*\\?")([^&;"\s\\]+))");
  static const RE2 word(R"([\w+=-]{20,})");
  each(password, [&](Span span, std::string_view value) { return always({span.start, span.end, "password"}, value); });
  each(bearer, always);
  each(pair, [&](Span span, std::string_view value) {
    return names_credential(span.name) && !is_harmless(value) && always(std::move(span), value);
  });
  for (const auto& format : key_formats()) each(*format, always);
  // A path with such a step is a temporary folder or a cache, and an image's digest is no secret.
  if (!text.starts_with('/') && !text.contains("@sha256:"))
    each(word,
         [&](Span span, std::string_view value) { return looks_random(value) && always(std::move(span), value); });
}

}  // namespace

std::string CredentialMover::hide(std::string_view name, std::string_view text) {
  const auto same = std::ranges::find_if(secrets, [&](const auto& secret) { return secret.second == text; });
  if (same != secrets.end()) return secret_placeholder(same->first);
  const std::string stem = server_ + "-" + (name.empty() ? "key" : mcp::to_server_name(name).substr(0, 48));
  std::string free = stem;
  for (int number = 2; is_taken_(free) || secrets.contains(free); ++number) free = fmt::format("{}-{}", stem, number);
  secrets[free] = text;
  return secret_placeholder(free);
}

std::string CredentialMover::value(std::string_view name, const std::string& text) {
  std::vector<Span> spans;
  if (names_credential(name) && !is_harmless(text)) {
    static const RE2 scheme("(?i)((?:bearer|basic|token) +)\\S");
    std::string prefix;
    RE2::PartialMatch(text, scheme, &prefix);
    spans.push_back({text.starts_with(prefix) ? prefix.size() : 0, text.size()});
  }
  for (const std::string& known : known_) {
    for (size_t at = 0; !known.empty() && (at = text.find(known, at)) != std::string::npos; at += known.size())
      spans.push_back({at, at + known.size()});
  }
  find_spans(text, spans);
  std::ranges::sort(spans, {},
                    [](const Span& span) { return std::tuple(span.start, SIZE_MAX - span.end, span.name.empty()); });
  std::string result;
  size_t done = 0;
  for (size_t at = 0; at < spans.size();) {
    const Span& first = spans[at];
    size_t end = first.end;
    for (; at < spans.size() && spans[at].start < end; ++at) end = std::max(end, spans[at].end);
    result += literal(text.substr(done, first.start - done));
    result += hide(first.name.empty() ? name : first.name, text.substr(first.start, end - first.start));
    done = end;
  }
  return result + literal(text.substr(done));
}

std::vector<std::string> CredentialMover::command(const std::vector<std::string>& words) {
  // `--token=VALUE`, `TOKEN=VALUE` for a container, `Authorization: VALUE` for a proxy.
  static const RE2 named(R"((?s)((?:--[\w-]+=)??-{0,2}([A-Za-z][\w.-]*)(?:=|: *))(.+))");
  std::vector<std::string> templates;
  for (size_t at = 0; at < words.size(); ++at) {
    std::string lead;
    std::string name;
    std::string rest;
    if (RE2::FullMatch(words[at], named, &lead, &name, &rest) && names_credential(name)) {
      templates.push_back(literal(lead) + value(name, rest));
    } else {
      const bool follows_flag =
          at > 1 && words[at - 1].starts_with('-') && !words[at - 1].contains('=') && !words[at].starts_with('-');
      templates.push_back(value(follows_flag ? words[at - 1] : "", words[at]));
    }
  }
  return templates;
}

}  // namespace mcphub::install

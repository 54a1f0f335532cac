#include "daemon/policy/redactor.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include <cstring>
#include <set>
#include "common/base/crypto.h"
#include "common/base/find_byte.h"
#include "common/base/key_formats.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"

namespace mcphub::policy {
namespace {

/// How many times over JSON may be wrapped in a string.
constexpr int max_wrapping = 6;

/// Appends what the text begins with, unescaped, and gives its length. A backslash that begins no escape is itself.
size_t take_unescaped(std::string_view text, std::string& out) {
  const bool escapes = text[0] == '\\' && text.size() > 1 &&
                       (std::string_view("\"\\/bfnrt").contains(text[1]) ||
                        (text[1] == 'u' && text.size() >= 6 &&
                         text.substr(2, 4).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos));
  if (escapes) return json::unescape(text, out);
  const size_t length = std::min(text.find('\\', 1), text.size());
  out += text.substr(0, length);
  return length;
}

std::string unescaped(std::string_view text) {
  std::string out;
  while (!text.empty()) text.remove_prefix(take_unescaped(text, out));
  return out;
}

/// Turns rising places in the unescaped text into places in the text.
class Origins {
 public:
  explicit Origins(std::string_view text) : text_(text) {}

  size_t of(size_t place) {
    while (plain_ + piece_.size() <= place && at_ + length_ < text_.size()) {
      plain_ += piece_.size();
      at_ += length_;
      piece_.clear();
      length_ = take_unescaped(text_.substr(at_), piece_);
    }
    return at_ + (place == plain_ ? 0 : piece_.size() == length_ ? place - plain_ : length_);
  }

 private:
  std::string_view text_;
  std::string piece_;
  size_t at_ = 0;
  size_t length_ = 0;
  size_t plain_ = 0;
};

bool passes_luhn(std::string_view number) {
  int sum = 0;
  bool doubled = false;
  for (size_t at = number.size(); at-- > 0;) {
    if (number[at] < '0' || number[at] > '9') continue;
    const int value = (number[at] - '0') * (doubled ? 2 : 1);
    sum += value / 10 + value % 10;
    doubled = !doubled;
  }
  return sum % 10 == 0;
}

size_t end_of_value(std::string_view text, size_t at) {
  if (text[at] != '\'') return json::value_end(text, at);
  for (++at; at < text.size() && text[at] != '\''; ++at) at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

/// Builds a copy of a text in which some parts are replaced, from left to right.
class Splice {
 public:
  explicit Splice(std::string_view text) : text_(text) {}

  void replace(size_t begin, size_t end, const std::optional<std::string>& with) {
    if (!with) return;
    if (!out_) out_.emplace();
    out_->append(text_.substr(copied_, begin - copied_)).append(*with);
    copied_ = end;
  }
  void replace(std::string_view part, const std::optional<std::string>& with) {
    replace(part.begin() - text_.begin(), part.end() - text_.begin(), with);
  }
  std::optional<std::string> finish() {
    if (out_) out_->append(text_.substr(copied_));
    return std::move(out_);
  }

 private:
  std::string_view text_;
  std::optional<std::string> out_;
  size_t copied_ = 0;
};

bool has_blob(std::string_view value) {
  auto ends_key = [](auto c, auto b, auto o, auto l) { return (c == '"') & (b == 'b') & (o == 'o') & (l == 'l'); };
  return find_byte<1, 2, 3>(value, 3, ends_key) < value.size();
}

std::optional<std::string> as_json(const std::optional<std::string>& text) {
  return text ? std::optional(json::quote(*text)) : std::nullopt;
}

}  // namespace

void Redactor::add_secrets(const std::map<std::string, std::string>& secrets, size_t least) {
  for (const auto& [name, value] : secrets) {
    if (const std::string_view core = trim(value); core.size() >= least && std::ranges::count(secrets_, core) == 0)
      secrets_.emplace_back(core);
  }
}

void Redactor::add_kind(std::string_view name) {
  static const std::array<std::shared_ptr<const RE2>, 3> expressions{
      std::make_shared<RE2>(R"([\pL\pN_%+-][\pL\pN._%+'-]*@[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL\pL+)"),
      std::make_shared<RE2>(R"(\+[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,13}\b)"
                            R"(|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b)"
                            R"(|\b0[1-9]\d{1,3}[ /-](?:\d{3,4}[ -]?\d{3,4})\b|\b0[1-9](?:[ .]\d\d){4}\b)"),
      std::make_shared<RE2>(R"(\b[2-6]\d{3}(?:\d{9,15}|(?:[ -]\d{4}){3}|[ -]\d{6}[ -]\d{4,5})\b)")};
  const auto place = std::ranges::find(kind_names, name) - kind_names.begin();
  for (const auto& expression : place == 0 ? key_formats() : std::vector{expressions.at(place - 1)}) {
    if (std::ranges::count(patterns_, expression, &Pattern::expression) == 0)
      patterns_.push_back({expression, name == "card", place == 0});
  }
}

void Redactor::add_field(std::string_view path) {
  auto fields = fields_ ? *fields_ : std::vector<std::vector<std::string>>();
  fields.push_back(steps_of(path));
  fields_ = std::make_shared<decltype(fields)>(std::move(fields));
}

void Redactor::add(const Rule& rule) {
  for (const std::string& kind : rule.said().kinds()) add_kind(kind);
  for (const std::string& field : rule.said().fields()) add_field(field);
  for (const auto& expression : rule.patterns) add_pattern(expression);
}

std::vector<std::string> Redactor::steps_of(std::string_view path) {
  // Arrays are passed through, so the ways in which people write them say nothing.
  std::string text = to_lower(path.substr(path.starts_with("$.") ? 2 : 0));
  static const RE2 index(R"(\[[*\d]*\])");
  RE2::GlobalReplace(&text, index, "");
  if (text.contains("..") || text.starts_with('.') || text.ends_with('.')) return {};
  return split(text, '.');
}

/// In order, and apart from each other.
std::vector<Redactor::Span> Redactor::find(std::string_view text, int depth) const {
  std::vector<Span> spans;
  if (text.contains('\\') && depth < max_wrapping) {
    if (const std::string plain = unescaped(text); plain.size() < text.size()) spans = find(plain, depth + 1);
    Origins origins(text);
    for (Span& span : spans) span = {origins.of(span.begin), origins.of(span.end)};
  }
  const auto deeper = static_cast<ptrdiff_t>(spans.size());
  auto add = [&](size_t begin, size_t end) {
    // What begins inside an escape, as an address does after \n, was found whole once that was read.
    const auto next = std::lower_bound(spans.begin(), spans.begin() + deeper, Span{begin, 0});
    if (begin == 0 || text[begin - 1] != '\\' || next == spans.begin() + deeper || next->begin >= end)
      spans.push_back({begin, end});
  };
  for (const std::string& secret : secrets_) {
    for (size_t at = 0;
         const void* found = memmem(text.begin() + at, text.size() - at, secret.data(), secret.size());) {
      at = static_cast<const char*>(found) - text.begin() + secret.size();
      add(at - secret.size(), at);
    }
  }
  const bool skips_keys = patterns_.empty() || !may_hold_key(text);
  for (const auto& [expression, is_card, is_key] : patterns_) {
    if (is_key && skips_keys) continue;
    re2::StringPiece found;
    for (size_t at = 0; at < text.size() && expression->Match(text, at, text.size(), RE2::UNANCHORED, &found, 1);) {
      const size_t begin = found.begin() - text.begin();
      const bool counts =
          !found.empty() && (!is_card || (passes_luhn({found.data(), found.size()}) &&
                                          (begin < 2 || text[begin - 1] != '.' ||
                                           std::isdigit(static_cast<unsigned char>(text[begin - 2])) == 0)));
      if (counts) add(begin, begin + found.size());
      at = begin + (counts ? found.size() : 1);
    }
  }
  std::ranges::sort(spans);
  std::vector<Span> merged;
  for (const Span& span : spans) {
    if (merged.empty() || span.begin > merged.back().end) merged.push_back(span);
    merged.back().end = std::max(merged.back().end, span.end);
  }
  return merged;
}

bool Redactor::is_field(const std::vector<std::string>& keys) const {
  return std::ranges::any_of(*fields_, [&](const std::vector<std::string>& steps) {
    auto step = steps.rbegin();
    // An array has no key. A `*` may stand for it, and need not.
    for (auto key = keys.rbegin(); key != keys.rend() && step != steps.rend(); ++key) {
      if (key->empty() && *step != "*") continue;
      if (!glob_matches(*step++, *key)) return false;
    }
    return step == steps.rend();
  });
}

/// The text need not be JSON: it may have some among prose, be cut short, or be a dictionary as Python prints it.
std::optional<std::string> Redactor::mask_fields(std::string_view text, int depth) const {
  if (!fields_ || !text.contains(':')) return std::nullopt;
  constexpr std::string_view space = " \t\r\n";
  Splice out(text);
  std::vector<std::string> keys{""};  // The present key of each container that is open.
  char before = ',';
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '{' || c == '[') keys.emplace_back();
    if ((c == '}' || c == ']') && keys.size() > 1) keys.pop_back();
    if (keys.size() > 2 * json::depth_ceiling) keys.erase(keys.begin(), keys.begin() + json::depth_ceiling);
    const bool opens = c == '"' ? at == 0 || text[at - 1] != '\\' : c == '\'' && (before == '{' || before == ',');
    if (c != ' ' && c != '\n' && c != '\t' && c != '\r') before = c;
    if (!opens) continue;
    const std::string_view token = text.substr(at, end_of_value(text, at) - at);
    const size_t colon = text.find_first_not_of(space, at + token.size());
    const char next = colon == std::string_view::npos ? ',' : text[colon];
    // A quote of the prose's has no partner, and must not swallow the start of the JSON.
    if (token.contains('\n') || !std::string_view(c == '"' ? ":,]}" : ":").contains(next)) {
      if (c != '"' || !token.contains("\\\"")) continue;
    }
    const bool is_closed = token.size() > 1 && token.ends_with(c);
    const std::string_view inner = token.substr(1, token.size() - (is_closed ? 2 : 1));
    at += token.size() - 1;
    if (next != ':') {
      if (depth < max_wrapping && (inner.contains('\\') || inner.contains("':")))
        out.replace(token, as_json(mask_fields(unescaped(inner), depth + 1)));
      continue;
    }
    keys.back() = inner.contains('\\') ? to_lower(unescaped(inner)) : to_lower(inner);
    const size_t value = text.find_first_not_of(space, colon + 1);
    if (value == std::string_view::npos || !is_field(keys)) continue;
    at = end_of_value(text, value) - 1;
    out.replace(value, at + 1, fmt::format("{0}{1}{0}", c, mask));
  }
  return out.finish();
}

std::optional<std::string> Redactor::mask_text(std::string_view text, int depth) const {
  auto without_fields = mask_fields(text, depth);
  if (without_fields) text = *without_fields;
  Splice out(text);
  for (const auto& [begin, end] : find(text, 0)) {
    // A number of JSON within the text becomes a string, so that it is JSON still.
    const size_t before = text.substr(0, begin).substr(begin - std::min<size_t>(begin, 3)).rfind("\":");
    const bool is_number = before != std::string_view::npos && json::is_number(text.substr(begin)) &&
                           text[begin - 1] != '"' && end < text.size() &&
                           std::string_view(",}\n").contains(text[end]) &&
                           !text.substr(0, begin).substr(begin - std::min<size_t>(begin, 4)).contains('\\');
    out.replace(begin, end, is_number ? json::quote(mask) : std::string(mask));
  }
  auto masked = out.finish();
  return masked ? masked : without_fields;
}

/// Whether the JSON, as it is written, shows that no string in it has anything to mask. That saves taking it apart.
bool Redactor::is_plainly_clear(std::string_view value) const {
  auto may_spell_a_letter = [](auto c, auto last) { return (last == '\\') & ((c == 'u') | (c == '/')); };
  return has_only_secrets() && find_byte<1>(value, 1, may_spell_a_letter) >= value.size() &&
         std::ranges::all_of(secrets_, [&](const std::string& secret) {
           return json::plain_end(secret, 0) == secret.size() &&
                  memmem(value.data(), value.size(), secret.data(), secret.size()) == nullptr;
         });
}

std::optional<std::string> Redactor::mask_string(std::string_view value) const {
  if (is_plainly_clear(value)) return std::nullopt;
  std::string room;
  return as_json(text(json::unquoted(value, room)));
}

std::optional<std::string> Redactor::data(std::string_view value) const {
  auto without_fields = mask_fields(value, 0);
  if (without_fields) value = *without_fields;
  Splice out(value);
  auto begins_token = [](auto c) { return (c == '"') | (c == '-') | ((c >= '0') & (c <= '9')); };
  for (size_t at = 0; (at = find_byte(value, at, begins_token)) < value.size();) {
    const std::string_view token = value.substr(at, json::value_end(value, at) - at);
    out.replace(token, json::is_string(token)   ? mask_string(token)
                       : find(token, 0).empty() ? std::nullopt
                                                : std::optional(json::quote(mask)));
    at += token.size();
  }
  auto masked = out.finish();
  return masked ? masked : without_fields;
}

std::optional<std::string> Redactor::mask_member(std::string_view key, std::string_view value, int depth) const {
  static const std::set<std::string_view> the_protocols{
      "type",          "mimeType",   "role",          "audience",     "method",     "mode",   "level",
      "status",        "resultType", "cacheScope",    "requestState", "nextCursor", "taskId", "progressToken",
      "elicitationId", "createdAt",  "lastUpdatedAt", "lastModified", "required"};
  static const std::set<std::string_view> the_protocols_lists{
      "content", "contents", "messages", "completion", "resources", "inputRequests", "task", "result", "error"};
  const bool is_the_servers_own =
      depth == 0 && (json::is_object(value) || json::is_array(value)) && !the_protocols_lists.contains(key);
  if (is_the_servers_own || key == "structuredContent" || key == "_meta" ||
      (key == "data" && (depth == 0 || !json::is_string(value))))
    return data(value);
  if (json::is_string(value)) {
    if (key == "blob") {
      const auto bytes = decode_base64(*json::as_string(value));
      const auto masked = bytes && json::is_utf8(*bytes) ? text(*bytes) : std::nullopt;
      return masked ? as_json(base64(*masked)) : std::nullopt;
    }
    if (key == "uri" || key == "url") {
      // Strict hosts drop a result whose URI has brackets.
      auto masked = mask_string(value);
      for (size_t at = 0; masked && (at = masked->find(mask, at)) != std::string::npos;)
        masked->replace(at, mask.size(), "%5Bmcphub%3Aredacted%5D");
      return masked;
    }
    if (key != "data" && !the_protocols.contains(key)) return mask_string(value);
    Redactor only_secrets;
    only_secrets.secrets_ = key == "requestState" ? std::vector<std::string>() : secrets_;
    return only_secrets.mask_string(value);
  }
  Splice out(value);
  for (const std::string_view element : json::elements(value))
    out.replace(element, mask_member(key, element, depth + 1));
  std::string room;
  for (const auto& [name, member] : json::EachMember(value))
    out.replace(member, mask_member(json::unquoted(name, room), member, depth + 1));
  return out.finish();
}

void Redactor::message(json::Object& body) const {
  if (empty()) return;
  std::vector<std::pair<std::string, std::string>> changes;
  // Of members with one key, hosts read the last; and setting it removes the others.
  for (const auto& member : body.members()) {
    if (is_plainly_clear(member.value) && member.key != "blob" && !has_blob(member.value)) continue;
    if (auto masked = mask_member(member.key, member.value, 0)) changes.emplace_back(member.key, std::move(*masked));
  }
  for (auto& [key, value] : changes) body.set(key, std::move(value));
}

bool holds_mask(std::string_view value) {
  // A masked file may come back as Base64, in which the mask has three spellings.
  static const std::array<std::string, 4> forms{std::string(mask), base64(mask.substr(0, 15)),
                                                base64(mask.substr(1, 15)), base64(mask.substr(2, 15))};
  std::string plain;
  for (int depth = 0; depth <= max_wrapping; ++depth) {
    for (const std::string& form : forms) {
      if (memmem(value.data(), value.size(), form.data(), form.size()) != nullptr) return true;
    }
    if (!value.contains("\\u")) break;
    plain = unescaped(value);
    value = plain;
  }
  return false;
}

std::shared_ptr<const RE2> pattern_for(const std::vector<std::string>& secrets) {
  std::string expression;
  for (const std::string& secret : secrets) {
    if (trim(secret).size() >= Redactor::least_secret)
      expression += (expression.empty() ? "" : "|") + RE2::QuoteMeta(trim(secret));
  }
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_longest_match(true);
  options.set_max_mem(64U << 20U);
  auto pattern = std::make_shared<const RE2>(expression, options);
  return !expression.empty() && pattern->ok() ? pattern : nullptr;
}

}  // namespace mcphub::policy

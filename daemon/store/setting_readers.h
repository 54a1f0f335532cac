#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/units.h"

/// How the values are read that the hub's and the servers' settings both have.
namespace mcphub::store {

using Words = std::vector<std::string_view>;

inline Result<size_t> position_among(std::string_view text, const Words& words) {
  auto found = std::ranges::find(words, text);
  if (found != words.end()) return found - words.begin();
  return fail(ErrorCode::invalid, fmt::format("'{}' is not one of {}", text, fmt::join(words, ", ")));
}

/// `words` are in the order of the enumeration.
template <class Settings, class Enum>
auto choice(Enum Settings::* field, Words words) {
  return [field, words = std::move(words)](std::string_view text, Settings& into) -> Result<> {
    auto position = position_among(text, words);
    if (!position) return fail(position.error());
    into.*field = static_cast<Enum>(*position);
    return {};
  };
}

template <class Settings>
auto duration(Duration Settings::* field, Duration least = 1ms) {
  return [=](std::string_view text, Settings& into) -> Result<> {
    auto value = parse_duration(text);
    if (!value) return fail(value.error());
    if (*value < least) return fail(ErrorCode::invalid, "it must be at least " + format_duration(least));
    into.*field = *value;
    return {};
  };
}

using Reader = Result<> (*)(std::string_view text, std::string& into);

inline Result<> read_plain(std::string_view text, std::string& into) {
  if (printable(text) != text || text.contains('\n')) return fail(ErrorCode::invalid, "it holds a control character");
  into = trim(text);
  return {};
}

/// The error does not quote the text, which may be the credential itself.
inline Result<> read_secret_name(std::string_view text, std::string& into) {
  std::set<std::string> names;
  find_secrets(typed(text), names);
  if (!names.empty()) into = *names.begin();
  if (text.empty() || (!into.empty() && text == secret_placeholder(into))) return {};
  return fail(ErrorCode::invalid, "it must be '${secret:NAME}'", {}, "store the value with mcphub secret set NAME");
}

inline Result<> read_scopes(std::string_view text, std::string& into) {
  std::string spaced(text);
  std::ranges::replace(spaced, ',', ' ');
  into = fmt::format("{}", fmt::join(split(spaced, ' '), " "));
  if (std::ranges::all_of(into, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) return {};
  return fail(ErrorCode::invalid, fmt::format("'{}' is not a list of scopes", excerpt(text)));
}

}  // namespace mcphub::store

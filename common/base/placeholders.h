#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

namespace mcphub {

/// Templates: text in which every `$` begins a placeholder. `${secret:NAME}` is a secret, `${hub:NAME}` a value that
/// the hub supplies at each start, and `${$}` a dollar sign. Templates can be joined without making a new placeholder,
/// which is what keeps a manifest from naming a secret.

/// A template that stands for exactly this text.
std::string literal(std::string_view text);

/// The same for what a user typed, in which `${secret:NAME}` counts.
std::string typed(std::string_view text);

/// Gives a placeholder's value from what stands between its braces, or nothing to leave it as it is.
using Lookup = std::function<std::optional<std::string>(std::string_view name)>;

/// What is put in is not read again.
std::string expand(std::string_view text, const Lookup& lookup);

/// With its dollar signs, and its other placeholders as they are.
std::string shown(std::string_view text);

std::string secret_placeholder(std::string_view name);
bool uses_secret(std::string_view text);
void find_secrets(std::string_view text, std::set<std::string>& names);

/// Up to 128 letters, digits, `.`, `_` and `-`.
bool is_secret_name(std::string_view name);

inline constexpr std::string_view secret_prefix = "secret:";

namespace placeholder {
inline constexpr std::string_view home = "${hub:home}";
inline constexpr std::string_view package = "${hub:package}";
inline constexpr std::string_view port = "${hub:port}";
inline constexpr std::string_view instance = "${hub:instance}";
}  // namespace placeholder

}  // namespace mcphub

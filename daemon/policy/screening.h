#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace mcphub::policy {

/// Looks for the known shapes of prompt injection. It is a heuristic: other words get past it, and a page about
/// injection trips it. Each function gives what it found, as words that follow "it", or nothing. Any thread may call.

std::string screen_text(std::string_view text);

/// Every string of a JSON value.
std::string screen_json(std::string_view value);

/// The same, and whether it tells a model how to use a tool for which `is_own` is false.
std::string screen_definition(std::string_view definition, const std::function<bool(const std::string& name)>& is_own);

/// What stands before suspect text.
std::string untrusted_label(std::string_view server, std::string_view finding);

}  // namespace mcphub::policy

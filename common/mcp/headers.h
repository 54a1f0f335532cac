#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/mcp/json_text.h"

/// The HTTP headers that mirror a 2026-07-28 request's body.
namespace mcphub::mcp {

/// What `Mcp-Name` must hold, if the method has it.
std::optional<std::string> name_for_header(std::string_view method, const json::Object& params);

/// Undoes the `=?base64?...?=` form. Nothing if that is malformed, or the value has characters that need it.
std::optional<std::string> decode_header_value(std::string_view value);

}  // namespace mcphub::mcp

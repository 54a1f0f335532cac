#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace mcphub {

/// The `error:`, `cause:` and `hint:` lines, safe for a terminal.
std::string report(const Error& error, bool colour = false);

/// For passing an error to another process through a pipe.
std::string pack_error(const Error& error);
std::optional<Error> unpack_error(std::string_view bytes);

/// `printable` text with every line but the first indented.
std::string hanging(std::string_view text, size_t indent);

}  // namespace mcphub

#pragma once

#include "daemon/http/exchange.h"

namespace mcphub::console {

/// The bytes of a file that was built from `web/`; empty if there is none of that name. The build writes this function.
std::string_view embedded_file(std::string_view name);

/// What every response to a browser has. It keeps the console out of frames, and anything but its own script out of it.
http::Headers browser_headers(std::string content_type, std::string cache_control);

/// For `/` and what is below `/assets/`.
void serve_page(http::Exchange& exchange);

}  // namespace mcphub::console

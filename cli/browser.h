#pragma once

#include <string>

namespace mcphub::cli {

/// Has `$BROWSER`, or else the desktop, open the link, if there is either. It does not wait.
void open_in_browser(const std::string& link);

}  // namespace mcphub::cli

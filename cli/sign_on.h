#pragma once

#include "cli/command.h"
#include "common/net/url.h"

namespace mcphub::cli {

/// Takes the user through a hub's single sign-on in their browser, and gives the token that the hub then makes.
Result<std::string> sign_on(const Invocation& invocation, const net::Url& hub, const std::string& ca);

}  // namespace mcphub::cli

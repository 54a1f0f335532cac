#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mcphub::cli {

/// The lines that differ, after a `-` or a `+`, with no credential in them.
std::vector<std::string> difference_between(std::string_view before, std::string_view after);

}  // namespace mcphub::cli

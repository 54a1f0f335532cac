#pragma once

#include <string>
#include <vector>

namespace mcphub::ranking {

/// The stems that a tool may have for what a request means by this one. They are the general words of software and of
/// office work, and of no server in particular.
const std::vector<std::string>& kindred_stems(const std::string& stem);

}  // namespace mcphub::ranking

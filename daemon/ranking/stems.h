#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mcphub::ranking {

/// The words of a text or a name, in lower case, without accents and cut to their stems. `readFile` and `read_files`
/// give the same two. Any thread may call.
std::vector<std::string> stems_of(std::string_view text);

/// Whether the stem is of a word such as "the", which says nothing of what a tool does.
bool is_filler(const std::string& stem);

}  // namespace mcphub::ranking

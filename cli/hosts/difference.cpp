#include "cli/hosts/difference.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/credentials.h"
#include "common/base/key_formats.h"
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, end - (text.substr(0, end).ends_with('\r') ? 1 : 0)));
  }
  return lines;
}

/// A changed line may hold a neighbour's credential too.
std::string without_credentials(std::string_view line) {
  std::string shown;
  size_t done = 0;
  for (const Credential& credential : find_credentials({}, line)) {
    shown.append(line.substr(done, credential.start - done)).append(mask);
    done = credential.end;
  }
  return shown.append(line.substr(done));
}

}  // namespace

std::vector<std::string> difference_between(std::string_view before, std::string_view after) {
  constexpr size_t longest_line = 2000;
  std::vector<std::string_view> old_lines = lines_of(without_bom(before));
  std::vector<std::string_view> new_lines = lines_of(without_bom(after));
  const size_t same = std::ranges::mismatch(old_lines, new_lines).in1 - old_lines.begin();
  while (old_lines.size() > same && new_lines.size() > same && old_lines.back() == new_lines.back()) {
    old_lines.pop_back();
    new_lines.pop_back();
  }
  std::vector<std::string> difference;
  if (before == after) return difference;
  difference.push_back(fmt::format("@@ line {} @@", same + 1));
  const size_t column = std::ranges::mismatch(before, after).in1 - before.begin();
  for (const auto& [sign, lines, text] : {std::tuple('-', &old_lines, before), std::tuple('+', &new_lines, after)}) {
    for (size_t at = same; at < lines->size(); ++at) {
      std::string_view line = (*lines)[at];
      // Of a file that is all one line, only the part from the change on.
      if (const auto start = static_cast<size_t>(line.begin() - text.begin());
          line.size() > longest_line && column > start)
        line.remove_prefix(std::min(column - start, line.size()));
      difference.push_back(sign +
                           valid_utf8(start_of(without_credentials(line.substr(0, 2 * longest_line)), longest_line)));
    }
  }
  return difference;
}

}  // namespace mcphub::cli

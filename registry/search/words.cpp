#include "registry/search/words.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include "common/base/text.h"

namespace mcphub::registry {
namespace {

constexpr size_t max_query_words = 12;
constexpr size_t max_word = 40;

/// Letters added, dropped, changed or swapped with their neighbour; or anything above `most` once it is past that.
size_t slips_between(std::string_view a, std::string_view b, size_t most) {
  std::array<std::array<size_t, max_word + 1>, 3> rows{};
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& last = rows[(i + 2) % 3];
    size_t least = row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], rows[(i + 1) % 3][j - 2] + 1);
      least = std::min(least, row[j]);
    }
    if (least > most) return least;
  }
  return rows[a.size() % 3][b.size()];
}

}  // namespace

std::vector<std::string> words_of(std::string_view text) {
  std::string spaced = to_lower(text);
  std::ranges::replace_if(spaced, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; }, ' ');
  return split(spaced, ' ');
}

std::vector<std::string> query_words(std::string_view query) {
  static const std::set<std::string> common{"a",  "an",     "and",     "com", "for", "io",  "mcp",
                                            "of", "server", "servers", "the", "to",  "with"};
  std::vector<std::string> all = words_of(query.substr(0, 1024));
  if (query.starts_with("io.github.")) all.erase(all.begin(), all.begin() + 2);
  std::vector<std::string> rare = all;
  std::erase_if(rare, [](const std::string& word) { return common.contains(word); });
  if (!rare.empty()) all = std::move(rare);
  all.resize(std::min(all.size(), max_query_words));
  return all;
}

std::string nearest_word(std::string_view word, const std::vector<std::string>& known) {
  if (word.size() < 4 || word.size() > max_word) return {};
  std::string nearest;
  size_t most = word.size() < 8 ? 1 : 2;
  for (const std::string& other : known) {
    if (other.size() > max_word || other.size() + most < word.size() || word.size() + most < other.size()) continue;
    const size_t slips = slips_between(word, other, most);
    if (slips > most) continue;
    nearest = other;
    if (slips <= 1) break;
    most = slips - 1;
  }
  if (!nearest.empty() || word.size() < 8) return nearest;
  // A long word that is spelled by its sound tends to go wrong at the end.
  const auto same_start = std::ranges::find_if(
      known, [&](const std::string& other) { return other.starts_with(word.substr(0, word.size() - 2)); });
  return same_start == known.end() ? "" : *same_start;
}

bool is_slip_for(std::string_view word, std::string_view other) {
  const auto [shorter, longer] = std::minmax({word.size(), other.size()});
  return longer <= max_word && longer - shorter <= 1 && slips_between(word, other, 1) <= 1;
}

}  // namespace mcphub::registry

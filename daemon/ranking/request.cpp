#include "daemon/ranking/request.h"

#include <algorithm>
#include <cctype>
#include <set>
#include "common/base/text.h"
#include "daemon/ranking/stems.h"
#include "registry/search/words.h"

namespace mcphub::ranking {
namespace {

constexpr size_t max_notions = 48;

/// Words that people use for nearly anything.
bool is_vague(const std::string& stem) {
  static const std::vector<std::string> vague = stems_of(
      "after again all around back before bring check come different down everything get give go how just know last "
      "like "
      "look make more new now off one out over put right see show something take tell thing under up way what when "
      "where "
      "which while who why work");
  return std::ranges::count(vague, stem) > 0;
}

/// What kind of value the word is. People give the value, and a tool names its kind.
std::string_view kind_of_value(std::string_view word) {
  word = word.substr(0, word.find_last_not_of(".,;:?!'\")") + 1);
  const size_t dot = word.rfind('.');
  const std::string ending = dot == std::string_view::npos ? "" : to_lower(word.substr(dot + 1));
  if (word.contains('@') && !ending.empty()) return "email";
  if (word.contains("://") || word.starts_with("localhost") || ending == "com" || ending == "org" || ending == "io" ||
      ending == "net")
    return "url";
  if (!ending.empty() && ending.size() <= 4 && std::isalpha(static_cast<unsigned char>(ending[0])) != 0) return "file";
  return word.starts_with('/') || word.starts_with("~/") ? "path" : "";
}

}  // namespace

std::vector<Notion> notions_in(std::string_view request) {
  std::vector<Notion> notions;
  auto note = [&](std::string_view text, float weight, bool is_guess) {
    for (std::string& stem : stems_of(text)) {
      if (notions.size() < max_notions && !is_filler(stem) && std::ranges::count(notions, stem, &Notion::stem) == 0)
        notions.push_back({stem, is_vague(stem) ? weight * 0.55F : weight, is_guess});
    }
  };
  const std::vector<std::string> words = split(request, ' ');
  for (const std::string& word : words) {
    const std::string_view kind = kind_of_value(word);
    note(kind, 1, false);
    note(word, kind.empty() ? 1 : 0.5F, !kind.empty());
    if (kind.empty()) note(to_lower(word), 1, true);
  }
  const std::vector<std::string> plain = registry::words_of(request);
  for (size_t at = 1; at < plain.size(); ++at) note(plain[at - 1] + plain[at], 1, true);
  return notions;
}

bool is_question(std::string_view request) {
  static const std::set<std::string> openings{"are",  "did",   "does",  "has",  "have", "how", "is",
                                              "list", "read",  "see",   "show", "view", "was", "what",
                                              "when", "where", "which", "who",  "why"};
  const std::vector<std::string> words = registry::words_of(request);
  return !words.empty() && openings.contains(words[0]);
}

}  // namespace mcphub::ranking

#pragma once

#include <string>
#include <vector>

namespace mcphub::registry {

/// The words of a text in lower case. Whatever is not ASCII counts as a letter.
std::vector<std::string> words_of(std::string_view text);

/// The words of a query that are worth looking for: not those that nearly every entry has, unless there are no others.
std::vector<std::string> query_words(std::string_view query);

/// The word of `known` that `word` is most likely a slip for; empty if none is near. Of equally near ones the first.
std::string nearest_word(std::string_view word, const std::vector<std::string>& known);

/// Whether one letter added, dropped, changed or swapped makes the difference.
bool is_slip_for(std::string_view word, std::string_view other);

}  // namespace mcphub::registry

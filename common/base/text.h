#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mcphub {

/// An order of texts that seldom has to read them.
struct ShorterFirst {
  using is_transparent = void;
  bool operator()(std::string_view left, std::string_view right) const {
    return left.size() != right.size() ? left.size() < right.size() : left < right;
  }
};

std::string_view trim(std::string_view text);

/// The non-empty pieces between separators, trimmed.
std::vector<std::string> split(std::string_view text, char separator);

/// ASCII only, as protocols fold case.
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

/// `bytes` with U+FFFD in place of whatever is not UTF-8. Protobuf strings and JSON need this.
std::string valid_utf8(std::string_view bytes);

/// Text that is safe to show: valid UTF-8 whose control characters, except line feed and tab, and whose
/// direction overrides are written as `\u` escapes.
std::string printable(std::string_view bytes);

/// `printable`, on one line, cut to about `most` bytes.
std::string excerpt(std::string_view bytes, size_t most = 200);

/// Appends one code point as UTF-8.
void append_utf8(std::string& out, char32_t code_point);

/// Whether the text may be the name of an HTTP header.
bool is_token(std::string_view text);

/// Without the byte order mark that some editors put first.
std::string_view without_bom(std::string_view text);
void erase_bom(std::string& text);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// Whether the text is not empty, and has only ASCII letters, digits and that punctuation.
bool is_made_of(std::string_view text, std::string_view punctuation);

/// In `glob`, `*` stands for any text and `?` for one byte.
bool glob_matches(std::string_view glob, std::string_view text);

/// The longest start of the text that has at most `most` bytes and cuts no character.
std::string_view start_of(std::string_view text, size_t most);

/// In quotes if need be, so that it can be seen where one word of a command ends and the next begins.
std::string shell_word(const std::string& word);

/// Whether the character takes no room, or steers how others are shown.
bool is_invisible(char32_t c);

/// `printable`, with what is invisible as `\u` escapes too: for what a person has to judge.
std::string revealing(std::string_view bytes);

}  // namespace mcphub

#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

/// Everything that the CLI prints. Whatever the text holds, no control sequence reaches the terminal.
namespace mcphub::cli {

/// A line of the result, on stdout.
void print(std::string_view text);

/// Data, on stdout: with its own line ends, and one at the end.
void print_data(std::string_view text);

/// A label and its value in two columns, unless the value is empty.
void print_fact(std::string_view label, std::string_view value);

/// A line about the work, on stderr. A transient one is shown only on a terminal, until the next.
void note(std::string_view text, bool transient = false);
void warn(std::string_view text);
void warn_of(const google::protobuf::RepeatedPtrField<std::string>& warnings);
/// An error, on stderr, whether or not the command goes on.
void print_error(const Error& error);

void clear_transient_note();

/// Protobuf JSON on one line, with empty fields included.
void print_json(const google::protobuf::Message& message);

/// The first row is the heading. On a terminal the last column is cut to fit.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// "1 tool", "2 tools".
std::string count_of(int count, std::string_view noun);

}  // namespace mcphub::cli

#pragma once

#include "common/mcp/call.h"

namespace mcphub::mcp {

/// A question is what a server asks of a host: elicitation, sampling or roots. It is an object with `method` and
/// `params`, as the members of `inputRequests` are.

/// The most that may be open for one call.
inline constexpr size_t max_questions = 64;

bool is_question(std::string_view method);

/// What the hub tells a legacy server that its client can do. That is said once for all hosts, so it is everything.
std::string offered_capabilities(bool with_roots);

/// What a host would have to declare for this question and has not, as a capabilities object.
std::optional<std::string> missing_capability(std::string_view question, std::string_view capabilities);

/// The same for the first of the `inputRequests` that needs more.
std::optional<std::string> first_missing_capability(std::string_view questions, std::string_view capabilities);

/// The error -32021.
Reply lacks_capability(std::string_view missing);

bool has_extension(std::string_view capabilities, std::string_view name);

/// Puts the server's name before the message of each elicitation in the reply, so that a person knows who asks.
void label_questions(Reply& reply, std::string_view server);

}  // namespace mcphub::mcp

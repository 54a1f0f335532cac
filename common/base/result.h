#pragma once

#include <expected>
#include <string>
#include <system_error>
#include <utility>

namespace mcphub {

enum class ErrorCode {
  invalid,
  not_found,
  exists,
  conflict,
  unauthenticated,
  denied,
  unavailable,
  cancelled,
  failed,
  needs_login
};

/// A failure in the words that a user reads: what failed, why, and what to do about it.
struct Error {
  ErrorCode code = ErrorCode::failed;
  std::string message;
  std::string cause;
  std::string hint;

  /// Message and cause on one line.
  std::string text() const { return cause.empty() ? message : message + ": " + cause; }

  /// This error as the cause of a larger failure.
  Error within(std::string what) const { return {code, std::move(what), text(), hint}; }
};

template <class T = void>
using Result = std::expected<T, Error>;

inline std::unexpected<Error> fail(Error error) {
  return std::unexpected(std::move(error));
}

inline std::unexpected<Error> fail(ErrorCode code, std::string message, std::string cause = {}, std::string hint = {}) {
  return fail(Error{code, std::move(message), std::move(cause), std::move(hint)});
}

/// A failure whose cause is an `errno` value.
inline std::unexpected<Error> fail_system(std::string message, int error_number) {
  return fail(ErrorCode::failed, std::move(message), std::generic_category().message(error_number));
}

}  // namespace mcphub

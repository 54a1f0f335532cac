#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <expected>
#include <vector>
#include "common/mcp/json_text.h"

/// The HTTP headers that mirror a 2026-07-28 request's body.
namespace mcphub::mcp {

/// What `Mcp-Name` must hold, if the method has it.
std::optional<std::string> name_for_header(std::string_view method, const json::Object& params);

/// Undoes the `=?base64?...?=` form. Nothing if that is malformed, or the value has characters that need it.
std::optional<std::string> decode_header_value(std::string_view value);

/// The value itself if a header can carry it, and otherwise its `=?base64?...?=` form.
std::string encode_header_value(std::string_view value);

/// An argument that a tool's schema marks with `x-mcp-header`.
struct HeaderParameter {
  std::string header;  ///< With `Mcp-Param-`.
  std::vector<std::string> path;

  /// What the header must hold, before encoding. Nothing if the argument is absent, or of no type that is mirrored.
  std::optional<std::string> value_in(std::string_view arguments) const;

  /// Whether `sent`, the header as it arrived, agrees with the arguments.
  bool agrees(std::optional<std::string_view> sent, std::string_view arguments) const;
};

/// The error says which rule a mark breaks.
std::expected<std::vector<HeaderParameter>, std::string> find_header_parameters(std::string_view input_schema);

}  // namespace mcphub::mcp

#include "common/mcp/headers.h"

#include <algorithm>

#include "common/base/crypto.h"

namespace mcphub::mcp {
namespace {

constexpr std::string_view encoded_start = "=?base64?";
constexpr std::string_view encoded_end = "?=";

bool looks_encoded(std::string_view value) {
  return value.starts_with(encoded_start) && value.substr(encoded_start.size()).ends_with(encoded_end);
}

bool is_plain(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return (c >= ' ' && c <= '~') || c == '\t'; });
}

}  // namespace

std::optional<std::string> name_for_header(std::string_view method, const json::Object& params) {
  if (method == "tools/call" || method == "prompts/get") return json::as_string(params.get("name"));
  if (method == "resources/read") return json::as_string(params.get("uri"));
  return std::nullopt;
}

std::optional<std::string> decode_header_value(std::string_view value) {
  if (looks_encoded(value))
    return decode_base64(value.substr(encoded_start.size(), value.size() - encoded_start.size() - encoded_end.size()));
  if (is_plain(value)) return std::string(value);
  return std::nullopt;
}

}  // namespace mcphub::mcp

#include "common/mcp/naming.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/text.h"

namespace mcphub::mcp {
namespace {

constexpr size_t max_server_name = 64;
constexpr size_t hash_digits = 8;

bool is_lower_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

bool is_public_character(char c) {
  return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z') || c == '_' || c == '-';
}

}  // namespace

Result<> check_server_name(std::string_view name) {
  if (!name.empty() && name.size() <= max_server_name && is_lower_or_digit(name[0]) &&
      std::ranges::all_of(name, [](char c) { return is_lower_or_digit(c) || c == '-'; })) {
    return {};
  }
  return fail(ErrorCode::invalid, fmt::format("'{}' cannot be a server's name", excerpt(name)),
              "a name is up to 64 lower-case letters, digits and '-', and does not begin with '-'",
              fmt::format("try '{}'", to_server_name(name)));
}

std::string to_server_name(std::string_view text) {
  std::string name;
  for (char c : to_lower(text)) {
    if (is_lower_or_digit(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  name.resize(std::min(name.size(), max_server_name));
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "server" : name;
}

std::string public_name(std::string_view server, std::string_view name) {
  std::string joined = fmt::format("{}__{}", server, name);
  if (joined.size() <= max_public_name && std::ranges::all_of(joined, is_public_character)) return joined;
  std::string hash = hex(sha256(joined)).substr(0, hash_digits);
  joined.resize(std::min(joined.size(), max_public_name - hash_digits - 1));
  std::ranges::replace_if(joined, [](char c) { return !is_public_character(c); }, '_');
  return joined + "_" + hash;
}

}  // namespace mcphub::mcp

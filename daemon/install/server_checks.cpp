#include "daemon/install/server_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/naming.h"

namespace mcphub::install {
namespace {

bool is_network_destination(std::string_view text) {
  if (size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    if (parse_count(text.substr(colon + 1)).value_or(UINT32_MAX) > UINT16_MAX) return false;
    text = text.substr(0, colon);
  }
  const std::string_view punctuation = text.starts_with('[') && text.ends_with(']') ? "[]:." : "*.-_";
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c);
  });
}

Result<> check_grants(const store::v1::Grants& grants) {
  for (const auto* paths : {&grants.read(), &grants.write()}) {
    for (const std::string& path : *paths) {
      if (!path.starts_with('/'))
        return fail(ErrorCode::invalid, fmt::format("the granted path '{}' is not absolute", excerpt(path)));
    }
  }
  for (const std::string& destination : split(grants.net(), ',')) {
    if (!is_network_destination(destination)) {
      return fail(ErrorCode::invalid, fmt::format("'{}' is not a network grant", excerpt(destination)), {},
                  "--net takes none, public, host, or HOST[:PORT] with commas between");
    }
  }
  return {};
}

}  // namespace

Result<> check_server(const store::v1::Server& server) {
  if (auto named = mcp::check_server_name(server.name()); !named) return named;
  const store::v1::Command& command = server.command();
  if (!server.has_package() && (command.argv().empty() || command.argv(0).empty())) {
    return fail(ErrorCode::invalid, "the server has no command", {}, "mcphub add NAME -- COMMAND ARGS");
  }
  if (std::ranges::any_of(command.argv(), [](const std::string& word) { return word.contains('\0'); })) {
    return fail(ErrorCode::invalid, "an argument holds a NUL character");
  }
  for (const auto& [name, value] : command.environment()) {
    if (name.empty() || name.contains('=') || name.contains('\0') || value.contains('\0')) {
      return fail(ErrorCode::invalid, fmt::format("'{}' cannot be set as an environment variable", excerpt(name)));
    }
  }
  if (!command.directory().empty() && !command.directory().starts_with('/')) {
    return fail(ErrorCode::invalid, fmt::format("the directory '{}' is not absolute", excerpt(command.directory())));
  }
  return check_grants(server.grants());
}

}  // namespace mcphub::install

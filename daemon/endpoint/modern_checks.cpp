#include "daemon/endpoint/modern_checks.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "common/mcp/headers.h"

namespace mcphub::endpoint {
namespace {

mcp::Reply mismatch(std::string_view name, std::optional<std::string_view> sent,
                    std::optional<std::string_view> expected) {
  return mcp::Reply::error(mcp::code::header_mismatch,
                           sent ? fmt::format("Header mismatch: {} is '{}', but the body has {}", name, excerpt(*sent),
                                              expected ? "'" + excerpt(*expected) + "'" : "no such value")
                                : fmt::format("Header mismatch: {} is missing", name));
}

std::optional<mcp::Reply> check_header(const Visit& visit, std::string_view name, std::string_view expected,
                                       bool may_be_encoded) {
  const auto value = visit.header(to_lower(name));
  if (visit.is_bridged ||
      (value && (may_be_encoded ? mcp::decode_header_value(*value) == expected : *value == expected)))
    return std::nullopt;
  return mismatch(name, value, expected);
}

std::optional<mcp::Reply> check_parameters(const Visit& visit, const json::Object& params) {
  const gateway::View view = visit.view();
  const auto route = view.find(gateway::Kind::tool, params.string("name"));
  if (visit.is_bridged || !route || route->item->arguments().mirrored.empty() || !view.shows(*route))
    return std::nullopt;
  for (const mcp::HeaderParameter& parameter : route->item->arguments().mirrored) {
    const auto sent = visit.header(to_lower(parameter.header));
    if (!parameter.agrees(sent, params.get("arguments")))
      return mismatch(parameter.header, sent, parameter.value_in(params.get("arguments")));
  }
  return std::nullopt;
}

}  // namespace

std::string supported_versions() {
  return json::array({json::quote(mcp::name_of(mcp::modern))});
}

std::optional<mcp::Reply> check_envelope(const Visit& visit, const mcp::Message& message) {
  auto missing = [](std::string_view key) {
    return mcp::Reply::error(mcp::code::invalid_params, fmt::format("Invalid params: _meta lacks {}", key));
  };
  std::optional<std::string> version;
  bool has_capabilities = false;
  std::string room;
  for (const auto& [quoted, value] : json::EachMember(message.body.get("_meta"))) {
    const std::string_view key = json::unquoted(quoted, room);
    if (key == mcp::meta::protocol_version) version = json::as_string(value);
    if (key == mcp::meta::client_capabilities) has_capabilities = true;
  }
  if (!version) return missing(mcp::meta::protocol_version);
  if (auto fault = check_header(visit, "MCP-Protocol-Version", *version, false)) return fault;
  if (*version != mcp::name_of(mcp::modern)) {
    return mcp::Reply::error(
        mcp::code::unsupported_version, "Unsupported protocol version",
        json::Object{{"supported", supported_versions()}, {"requested", json::quote(*version)}}.text());
  }
  if (!has_capabilities) return missing(mcp::meta::client_capabilities);
  if (auto fault = check_header(visit, "Mcp-Method", message.method, false)) return fault;
  if (auto name = mcp::name_for_header(message.method, message.body)) {
    if (auto fault = check_header(visit, "Mcp-Name", *name, true)) return fault;
  }
  return message.method == "tools/call" ? check_parameters(visit, message.body) : std::nullopt;
}

}  // namespace mcphub::endpoint

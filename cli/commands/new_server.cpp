#include "cli/commands/new_server.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "common/mcp/risk.h"

namespace mcphub::cli {

namespace {

void show_risks(const v1::ServerStatus& server) {
  std::vector<std::string> counts;
  std::string mildest;
  for (const std::string_view risk : mcp::risk_names) {
    const auto count = server.risks().find(std::string(risk));
    if (count == server.risks().end()) continue;
    counts.push_back(fmt::format("{} {}", count->second, risk));
    if (mildest.empty() && risk != "read") mildest = risk;
  }
  if (counts.empty()) return;
  print(fmt::format("  Risk: {}", fmt::join(counts, ", ")));
  if (mildest.empty() || server.default_decision() != "ask-writes") return;
  print("  Reading is allowed. Unless a rule says otherwise, the rest ask a person first.");
  print(fmt::format("  To allow more: mcphub allow {0} --risk {1}, or mcphub allow {0}__TOOL", server.name(), mildest));
}

}  // namespace

std::vector<Parameter> with_server_parameters(std::vector<Parameter> own) {
  own.insert(own.end(), {{"--env", "An environment variable for the server", "KEY=VALUE", Parameter::many},
                         {"--read", "A path that it may read", "PATH", Parameter::many},
                         {"--write", "A path that it may write", "PATH", Parameter::many},
                         {"--net", "none, public, host, or HOST[:PORT],...", "NET"}});
  return own;
}

Result<> read_server_parameters(const Invocation& invocation, google::protobuf::Map<std::string, std::string>& env,
                                v1::Grants& grants) {
  auto variables = invocation.pairs("--env");
  if (!variables) return fail(variables.error());
  env.insert(variables->begin(), variables->end());
  for (const std::string& path : invocation.all("--read")) grants.add_read(absolute_path(path));
  for (const std::string& path : invocation.all("--write")) grants.add_write(absolute_path(path));
  grants.set_net(invocation.get("--net"));
  return {};
}

std::string absolute_path(const std::string& path) {
  std::error_code ignored;
  std::string text = fs::absolute(path, ignored).lexically_normal();
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text;
}

void show_new_server(std::string_view verb, const v1::ServerStatus& server) {
  const std::string package = server.version().empty() ? "" : fmt::format(" ({})", source_and_version(server));
  const std::string tools = server.revision().empty() ? "" : " with " + count_of(server.tool_count(), "tool");
  print(fmt::format("{} {}{}{}", verb, server.name(), package, tools));
  show_risks(server);
  for (const v1::Warning& warning : server.warnings()) warn(warning.message());
  const v1::Grants& grants = server.grants();
  if (server.confinement() == "none" && (!grants.read().empty() || !grants.write().empty() || !grants.net().empty()) &&
      !server.updatable())
    warn("it has no sandbox, so it runs with all your rights whatever it is granted");
}

void show_confinement(const v1::ServerStatus& server) {
  auto line = [](std::string_view label, std::string_view value) {
    if (!value.empty()) print(fmt::format("{:<12}{}", label, value));
  };
  const std::string& kind = server.confinement();
  const v1::Grants& grants = server.grants();
  line("Sandbox", kind == "sandbox"     ? "on"
                  : kind == "container" ? "its container"
                  : kind == "remote"    ? "none: it runs elsewhere"
                                        : "none: it has all your rights, whatever it is granted");
  line("Read", fmt::format("{}", fmt::join(grants.read(), ", ")));
  line("Write", fmt::format("{}", fmt::join(grants.write(), ", ")));
  line("Network", kind == "container" && grants.net() != "none" ? "what its engine gives it" : grants.net());
}

Result<> read_headers(const Invocation& invocation, google::protobuf::RepeatedPtrField<v1::Remote::Header>& headers) {
  for (const std::string_view text : invocation.all("--header")) {
    // A secret's placeholder has a colon too.
    const size_t colon = text.substr(0, text.find('$')).find(':');
    if (colon == std::string_view::npos)
      return fail(ErrorCode::invalid, "a header has no colon", {}, "write --header 'Name: value'");
    auto& header = *headers.Add();
    header.set_name(std::string(trim(text.substr(0, colon))));
    header.set_value(std::string(trim(text.substr(colon + 1))));
  }
  return {};
}

std::string source_and_version(const v1::ServerStatus& server) {
  const bool is_remote = server.source().starts_with("http");
  return server.source() + (server.version().empty() || is_remote ? "" : "@" + server.version());
}

Result<std::string> read_ca(const Invocation& invocation) {
  if (!invocation.has("--ca")) return "";
  const auto pem = read_file(invocation.get("--ca"));
  if (!pem) return fail(pem.error());
  // Only the certificates are kept, for such a file may hold a private key as well.
  constexpr std::string_view last_line = "-----END CERTIFICATE-----";
  std::string certificates;
  for (size_t end = 0; (end = pem->find(last_line, end)) != std::string::npos;) {
    const size_t start = pem->rfind("-----BEGIN CERTIFICATE-----", end);
    end += last_line.size();
    if (start != std::string::npos) certificates.append(valid_utf8(pem->substr(start, end - start))).append("\n");
  }
  if (!certificates.empty()) return certificates;
  return fail(ErrorCode::failed, invocation.get("--ca") + " holds no certificate in PEM form", {},
              "convert a DER file with openssl x509 -inform der -in FILE");
}

}  // namespace mcphub::cli

#include <fmt/format.h>
#include <algorithm>
#include <fstream>
#include <tuple>

#include "cli/hosts/document.h"
#include "cli/hosts/jsonc.h"
#include "cli/hosts/variables.h"
#include "common/base/crypto.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/naming.h"
#include "daemon/config/reading.h"
#include "daemon/config/writing.h"
#include "daemon/oauth/discovery.h"
#include "daemon/oauth/jwt.h"
#include "registry/npm_spec.h"
#include "registry/plan/plan.h"
#include "tests/fuzz/support.h"
#include "tests/fuzz/targets.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::fuzz {
namespace {

/// A folder that lasts as long as the process. Its empty files are the programs that plans look for, and never run.
const fs::path& scratch_folder() {
  static const mcphub::testing::TempDirectory folder;
  static const fs::path path = [] {
    for (const char* program : {"node", "npm", "npx", "uv", "uvx", "python3", "podman"}) {
      expect(write_file(folder.path() / program, "").has_value(), "the temporary folder can be written");
      fs::permissions(folder.path() / program, fs::perms::owner_all);
    }
    return folder.path();
  }();
  return path;
}

void check_plan(const registry::Plan& plan) {
  std::set<std::string> secrets;
  const store::v1::Server& server = plan.server;
  for (const std::string& word : server.command().argv()) find_secrets(word, secrets);
  for (const auto& variable : server.command().environment()) find_secrets(variable.second, secrets);
  for (const auto& header : server.remote().headers()) find_secrets(header.value(), secrets);
  find_secrets(server.remote().url(), secrets);
  for (const std::string& name : secrets)
    expect(plan.new_secrets.contains(name), "a manifest cannot name a secret that the hub has", name);
  if (plan.server.origin().inputs().empty()) {
    expect(server.grants().read().empty() && server.grants().write().empty(),
           "a manifest cannot grant itself a path that the user did not name");
  }
}

registry::Circumstances circumstances_of(std::string_view bundle, std::string_view inputs) {
  registry::Circumstances circumstances;
  circumstances.server.set_name("server");
  circumstances.server.mutable_command()->set_search_path(scratch_folder().string());
  circumstances.directory = circumstances.home = scratch_folder().string();
  circumstances.bundle_manifest = registry::checked_json(bundle, "the bundle's manifest").value_or("");
  for (const std::string& line : split(valid_utf8(inputs), '\n')) {
    store::v1::Origin::Input& input = *circumstances.server.mutable_origin()->add_inputs();
    input.set_key(line.substr(0, line.find('=')));
    input.set_value(literal(line.substr(line.find('=') + 1)));
  }
  return circumstances;
}

constexpr const char* section = "mcpServers";

/// The data without that server, and without the section if it then has none.
std::string all_but(const cli::Document& document, const std::string& name) {
  json::Object data(document.get({}));
  json::Object servers(data.get(section));
  servers.take(name);
  data.set(section, servers.empty() ? "" : servers.text());
  return json::canonical(data.text());
}

/// Whether `after` is `before` with bytes added.
bool only_grew(std::string_view before, std::string_view after) {
  for (const char c : after) {
    if (before.starts_with(c)) before.remove_prefix(1);
  }
  return before.empty();
}

/// Sets the server's entry, or removes it if that is empty.
void edit_document(const std::string& file, const cli::Document& before, const std::string& name,
                   const std::string& entry) {
  const bool is_toml = file.ends_with(".toml");
  const cli::KeyPath path{section, name};
  cli::Document document = before;
  const auto done = entry.empty() ? document.remove(std::vector<cli::KeyPath>(1, path)) : document.set(path, entry);
  const std::string& text = document.text();
  if (!done) {
    expect(text == before.text(), "an edit that fails changes nothing", text);
    expect(is_toml || !before.check_object(cli::KeyPath(1, section)), "JSON can always be edited", done.error().text());
    return;
  }
  const auto after = cli::Document::parse(file, text);
  expect(after.has_value(), "an edited file can be read", text);
  const std::string_view found = after->get(path);
  expect(entry.empty() ? found.empty() : !found.empty() && json::canonical(found) == json::canonical(entry),
         "an edit has its effect", text);
  expect(all_but(*after, name) == all_but(before, name), "an edit keeps all other data", text);
  if (before.get(path).empty() && before.get(cli::KeyPath(1, section)) != "null")
    expect(only_grew(before.text(), text), "a new entry takes no byte away", text);
  if (is_toml) return;
  const cli::JsonLiberties had = cli::liberties_in(before.text());
  const cli::JsonLiberties has = cli::liberties_in(text);
  expect((had.comments || !has.comments) && (had.trailing_commas || !has.trailing_commas) &&
             had.byte_order_mark == has.byte_order_mark,
         "an edit takes no liberty that the file did not", text);
}

void read_document(const std::string& file, std::string_view text, const std::string& name, const std::string& entry) {
  const auto document = cli::Document::parse(file, std::string(text));
  if (!document) {
    expect(document.error().message.starts_with(file + ":"), "a fault has its file and line", document.error().text());
    return;
  }
  const auto flaw = json::check(document->get({}), {.max_depth = 64, .unique_keys = true});
  expect(!flaw || flaw->kind != json::Flaw::syntax, "a file's data is JSON", document->get({}));
  if (!flaw) {
    edit_document(file, *document, name, entry);
    edit_document(file, *document, name, {});
    return;
  }
  // With a key twice, or very deep, there is no one text to compare with.
  cli::Document edited = *document;
  const cli::KeyPath path{section, name};
  if (edited.remove(std::vector<cli::KeyPath>(1, path)))
    expect(edited.get(path).empty(), "a removed entry is gone", edited.text());
}

/// The forms of variable that name a file are left off.
void read_variables(std::string_view text) {
  cli::Variables::Setting setting;
  setting.syntax.braced = setting.syntax.bare = true;
  cli::Variables variables(setting);
  const std::string filled = variables.fill(text);
  expect(text.contains('$') || filled == text, "text without variables stays");

  const fs::path file = scratch_folder() / "variables.env";
  std::ofstream(file, std::ios::binary) << text;
  for (const auto& [name, value] : variables.from_file(file))
    expect(json::is_utf8(name) && json::is_utf8(value), "an environment file's values are UTF-8", value);
}

/// No hub has such a server, so no export does.
bool lacks_its_address(const store::v1::Server& server) {
  return server.has_remote() ? server.remote().url().empty() : server.has_origin() && server.origin().source().empty();
}

void read_configuration(std::string_view text) {
  const auto said = config::read_configuration(text, "mcphub.toml", {});
  if (!said) {
    expect(said.error().message.starts_with("mcphub.toml:"), "a fault has its file and line", said.error().text());
    if (said.error().message.contains("is not absolute"))
      std::ignore = config::read_configuration(text, "mcphub.toml", "/srv/hub");
    return;
  }
  if (std::ranges::any_of(said->servers, [](const auto& named) { return lacks_its_address(named.second.value); }))
    return;
  const std::string written = config::write_configuration(*said);
  const auto again = config::read_configuration(written, "mcphub.toml", {});
  expect(again.has_value(), "a written configuration can be read", again ? "" : again.error().text() + "\n" + written);
  expect(config::write_configuration(*again) == written && again->servers.size() == said->servers.size() &&
             again->rules.size() == said->rules.size(),
         "a written configuration says the same", written);
}

void read_lock(std::string_view text) {
  const auto lock = config::read_lock(text, "mcphub.lock");
  if (!lock) {
    expect(lock.error().message.starts_with("mcphub.lock:"), "a fault has its file and line", lock.error().text());
    return;
  }
  const std::string written = config::write_lock(*lock);
  const auto again = config::read_lock(written, "mcphub.lock");
  expect(again && config::write_lock(*again) == written, "a written lock says the same", written);
}

void read_challenge(std::string_view header) {
  const oauth::Challenge challenge = oauth::Challenge::parse(header);
  expect(json::is_utf8(challenge.error) && json::is_utf8(challenge.scope) && json::is_utf8(challenge.metadata_url),
         "a challenge's values are UTF-8");
  const std::string scope = valid_utf8(header);
  std::string quoted;
  for (const char c : scope) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  const auto read = oauth::Challenge::parse(fmt::format(R"(Basic scope="no", Bearer scope="{}", error=x)", quoted));
  expect(read.scope == scope && read.error == "x" && read.metadata_url.empty(), "a quoted value is read whole", quoted);
}

}  // namespace

void fuzz_manifest(std::string_view input) {
  const Parts parts(input);
  if (const auto spec = registry::parse_npm_spec(parts[0])) {
    const auto again = registry::parse_npm_spec(spec->text());
    expect(again && again->name == spec->name && again->version == spec->version, "a package is read as written");
    expect(!spec->name.starts_with('-') && !spec->name.starts_with('.') && !spec->text().contains(':'),
           "a package is no flag, path or URL");
  }
  auto manifest = registry::parse_manifest(parts[0]);
  if (!manifest) return;
  const std::string_view value = registry::checked_json(parts[0], "the manifest").value();
  std::ignore = registry::choose_command(value, manifest->name);
  const std::string name = registry::server_name_for(*manifest);
  expect(mcp::check_server_name(name).has_value(), "any manifest gives a legal server name", name);
  const auto compact = registry::parse_manifest(json::compact(value));
  expect(compact && compact->name == manifest->name && compact->options.size() == manifest->options.size(),
         "space and escapes do not change a manifest");

  const registry::Circumstances circumstances = circumstances_of(parts[1], parts[2]);
  for (const bool is_direct : {false, true}) {
    manifest->is_direct = is_direct;
    for (size_t option = 0; option < std::min<size_t>(manifest->options.size(), 4); ++option) {
      if (const auto plan = registry::plan_option(*manifest, option, circumstances)) check_plan(*plan);
    }
  }
  std::ignore = registry::make_plan(*manifest, circumstances);
}

void fuzz_hosts(std::string_view input) {
  const Parts parts(input);
  if (json::is_object(checked(parts[0]))) {
    const auto plain = cli::read_jsonc(parts[0]);
    expect(plain && *plain == parts[0], "plain JSON is read as it is");
  }
  const std::string name = valid_utf8(parts[1]);
  const std::string_view given = checked(parts[2], {.max_depth = 8, .unique_keys = true});
  const std::string entry(json::is_object(given) ? given : R"({"command":"mcphub","args":["stdio"]})");
  read_document("settings.json", parts[0], name, entry);
  read_document("config.toml", parts[0], name, entry);
  read_variables(parts[0]);
}

void fuzz_config(std::string_view input) {
  read_configuration(input);
  read_lock(input);
}

void fuzz_oauth(std::string_view input) {
  const Parts parts(input);
  read_challenge(parts[0]);
  std::ignore = oauth::Jwt::parse(parts[0]);

  const std::string signed_part = fmt::format("{}.{}", base64url(parts[0]), base64url(parts[1]));
  const auto token = oauth::Jwt::parse(fmt::format("{}.{}", signed_part, base64url(std::string(64, 's'))));
  if (!token) return;
  for (const std::string_view part : {parts[0], parts[1]})
    expect(json::is_object(checked(part, {.unique_keys = true})), "a token's parts are objects with no key twice",
           part);
  const std::string algorithm = to_lower(token->header.string("alg"));
  expect(token->signed_part == signed_part && !algorithm.empty() && algorithm != "none" && !algorithm.starts_with("hs"),
         "a token is signed whole, with a private key", algorithm);
  if (token->check_claims("issuer", std::vector<std::string>(1, "hub"), 1'000'000)) {
    const json::Object& claims = token->claims;
    expect(claims.string("iss") == "issuer" && json::compact(claims.get("aud")).contains(R"("hub")") &&
               json::as_number(claims.get("exp")).value_or(0) > 1000 && !claims.string("sub").empty(),
           "a token holds only for its issuer, audience and time", parts[1]);
  }
  expect(!oauth::KeySet(checked(parts[2])).has_signed(*token), "no key has made an arbitrary signature", parts[2]);
}

}  // namespace mcphub::fuzz

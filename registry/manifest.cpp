#include "registry/manifest.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

#include "common/mcp/naming.h"
#include "registry/catalog.h"
#include "registry/npm_spec.h"

namespace mcphub::registry {
namespace {

constexpr size_t max_list = 1000;
constexpr std::string_view github_namespace = "io.github.";

std::string text_in(std::string_view object, std::initializer_list<std::string_view> keys) {
  for (std::string_view key : keys) {
    if (std::string text = scalar_text(member_of(object, key)); !text.empty()) return text;
  }
  return {};
}

bool flag_in(std::string_view object, std::initializer_list<std::string_view> keys) {
  return text_in(object, keys) == "true";
}

std::vector<std::string_view> list_in(std::string_view object, std::string_view key) {
  auto list = json::elements(member_of(object, key));
  list.resize(std::min(list.size(), max_list));
  return list;
}

std::vector<Input> read_variables(std::string_view holder);

Input read_input(std::string_view text, bool with_variables) {
  Input input{.name = std::string(trim(text_in(text, {"name"}))),
              .hint = text_in(text, {"valueHint"}),
              .description = valid_utf8(text_in(text, {"description"}).substr(0, 2000)),
              .format = text_in(text, {"format"}),
              .value = text_in(text, {"value"}),
              .default_value = text_in(text, {"default"}),
              .required = flag_in(text, {"isRequired", "required"}),
              .secret = flag_in(text, {"isSecret", "secret"}),
              .repeated = flag_in(text, {"isRepeated"})};
  // `<your-key>` asks for a value, and is none.
  for (std::string* preset : {&input.value, &input.default_value}) {
    if (preset->starts_with('<') && preset->ends_with('>') && is_made_of(*preset, "<> _-")) preset->clear();
  }
  if (text_in(text, {"type"}) == "positional" && !input.name.empty()) {
    if (input.hint.empty()) input.hint = input.name;
    input.name.clear();
  }
  for (std::string_view choice : list_in(text, "choices")) input.choices.push_back(scalar_text(choice));
  if (with_variables) input.variables = read_variables(text);
  return input;
}

std::vector<Input> read_variables(std::string_view holder) {
  std::vector<Input> variables;
  for (const auto& [key, text] : json::members(json::get(holder, "variables"))) {
    if (variables.size() == max_list) break;
    variables.push_back(read_input(text, false));
    variables.back().name = *json::as_string(key);
  }
  return variables;
}

std::vector<Input> read_inputs(std::string_view holder, std::string_view key) {
  std::vector<Input> inputs;
  for (std::string_view text : list_in(holder, key)) {
    Input input = json::is_string(text) ? Input{.value = scalar_text(text)} : read_input(text, true);
    const bool is_argument = key.ends_with("Arguments");
    if (is_argument && input.name.empty() && input.hint.empty())
      input.hint = fmt::format("argument-{}", inputs.size() + 1);
    if (is_argument || !input.name.empty()) inputs.push_back(std::move(input));
  }
  return inputs;
}

void read_transport(std::string_view transport, Option& option) {
  option.url = {
      .name = "url", .value = text_in(transport, {"url"}), .required = true, .variables = read_variables(transport)};
  option.headers = read_inputs(transport, "headers");
  option.transport = to_lower(trim(text_in(transport, {"type"})));
}

Option read_package(std::string_view text) {
  Option package{.kind = to_lower(text_in(text, {"registryType", "registryName"})),
                 .identifier = std::string(trim(text_in(text, {"downloadUrl", "identifier", "name"}))),
                 .version = std::string(trim(text_in(text, {"version"}))),
                 .sha256 = to_lower(text_in(text, {"fileSha256"})),
                 .runtime_hint = text_in(text, {"runtimeHint"}),
                 .runtime_arguments = read_inputs(text, "runtimeArguments"),
                 .arguments = read_inputs(text, "packageArguments"),
                 .environment = read_inputs(text, "environmentVariables")};
  if (package.kind == "docker") package.kind = "oci";
  if (package.kind.empty() || package.kind == "remote") package.kind = "unknown";
  const std::string_view transport = json::get(text, "transport");
  read_transport(transport, package);
  package.is_stdio = package.transport.empty() || package.transport == "stdio";
  return package;
}

std::vector<std::string> namespace_labels(std::string_view name) {
  return split(to_lower(name.substr(0, name.contains('/') ? name.find('/') : 0)), '.');
}

}  // namespace

std::string_view member_of(std::string_view object, std::string_view camel_case) {
  std::string snake_case;
  for (const char c : camel_case) c >= 'A' && c <= 'Z' ? snake_case += "_" + to_lower({&c, 1}) : snake_case += c;
  const std::string_view value = json::get(object, camel_case);
  return value.empty() && snake_case != camel_case ? json::get(object, snake_case) : value;
}

std::string scalar_text(std::string_view value) {
  if (json::is_number(value) || value == "true" || value == "false") return std::string(value);
  return json::as_string(value).value_or("");
}

Result<std::string_view> checked_json(std::string_view text, std::string_view what, size_t limit) {
  if (text.size() > limit)
    return fail(ErrorCode::invalid, fmt::format("{} is over the limit of {}", what, format_size(limit)));
  text = trim(without_bom(text));
  if (!json::is_utf8(text))
    return fail(ErrorCode::invalid, fmt::format("{} is not UTF-8", what), {}, "save it as UTF-8");
  if (auto flaw = json::check(text, {.max_depth = 64}))
    return fail(ErrorCode::invalid, fmt::format("{} is not JSON", what), flaw->message);
  if (!json::is_object(text)) return fail(ErrorCode::invalid, fmt::format("{} is not a JSON object", what));
  return text;
}

Result<Manifest> parse_manifest(std::string_view text) {
  auto value = checked_json(text, "the manifest");
  if (!value) return fail(value.error());
  const std::string_view inner = json::get(*value, "server");
  Manifest manifest = read_manifest(json::is_string(json::get(inner, "name")) ? inner : *value);
  if (!manifest.name.empty()) return manifest;
  return fail(ErrorCode::invalid, "the manifest has no name", "a server.json has a name, and packages or remotes");
}

Manifest read_manifest(std::string_view server) {
  Manifest manifest{.name = text_in(server, {"name"}),
                    .title = text_in(server, {"title"}),
                    .description = text_in(server, {"description"}),
                    .version = text_in(server, {"version"}),
                    .website = text_in(server, {"websiteUrl"})};
  if (manifest.version.empty()) manifest.version = text_in(member_of(server, "versionDetail"), {"version"});
  if (manifest.website.empty()) manifest.website = text_in(json::get(server, "repository"), {"url"});
  for (std::string_view package : list_in(server, "packages")) manifest.options.push_back(read_package(package));
  for (std::string_view text : list_in(server, "remotes")) {
    Option& remote = manifest.options.emplace_back(
        Option{.kind = "remote", .identifier = text_in(text, {"url"}), .is_stdio = false});
    read_transport(text, remote);
  }
  return manifest;
}

std::string publisher_of(std::string_view name) {
  std::vector<std::string> labels = namespace_labels(name);
  if (name.starts_with(github_namespace) && labels.size() == 3)
    return fmt::format("github.com/{}", name.substr(github_namespace.size(), labels[2].size()));
  std::ranges::reverse(labels);
  return fmt::format("{}", fmt::join(labels, "."));
}

std::string vendor_of(std::string_view name) {
  const std::vector<std::string> labels = namespace_labels(name);
  if (labels.size() < 2) return {};
  const bool has_suffix_of_two =
      labels[0].size() == 2 && (labels[1] == "co" || labels[1] == "com" || labels[1] == "org");
  // Anyone gets a name below these, so it is not GitHub or GitLab who publishes there.
  const bool is_hosted = labels[0] == "io" && (labels[1] == "github" || labels[1] == "gitlab");
  return labels.size() > 2 && (has_suffix_of_two || is_hosted) ? labels[2] : labels[1];
}

std::string server_name_for(const Manifest& manifest) {
  if (!manifest.catalog.short_name.empty()) return manifest.catalog.short_name;
  const std::string vendor = vendor_of(manifest.name);
  const std::string last = manifest.name.substr(manifest.name.rfind('/') + 1);
  const std::string name = server_name_for(vendor.empty() ? last : fmt::format("@{}/{}", vendor, last));
  // A stranger's server does not get to pass for the catalog's.
  return vendor.empty() || vendor == name || !find_in_catalog(name) ? name : mcp::to_server_name(vendor + "-" + name);
}

}  // namespace mcphub::registry

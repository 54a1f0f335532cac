#include "registry/plan/plan.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "registry/plan/draft.h"

namespace mcphub::registry {
namespace {

/// Only so many options are tried, and so many reasons given.
constexpr size_t max_options = 32;

/// Lower is better. What runs here keeps the user's data here; a package that listens on a port comes last.
size_t preference(const Manifest& manifest, const Option& option) {
  constexpr std::array<std::string_view, 5> order{"npm", "pypi", "mcpb", "oci", "remote"};
  if (option.kind == "remote") return manifest.catalog.prefers_remote ? 0 : order.size();
  return 1 + (std::ranges::find(order, option.kind) - order.begin()) + (option.is_stdio ? 0 : 2 * order.size());
}

bool has_build_placeholder(std::string_view text) {
  return text.contains('$') || text.contains('{') || text.contains('<');
}

void plan_package(Draft& draft) {
  const Option& option = draft.option;
  if (option.kind != "npm" && option.kind != "pypi" && option.kind != "oci" && option.kind != "mcpb") {
    const std::string kind = option.kind == "nuget"   ? "NuGet"
                             : option.kind == "cargo" ? "Cargo"
                                                      : excerpt(option.kind, 40);
    return draft.refuse(kind + " packages are not supported",
                        "install it yourself, then run mcphub add NAME -- COMMAND");
  }
  if (!draft.manifest.is_direct &&
      (has_build_placeholder(option.identifier) || has_build_placeholder(option.version))) {
    return draft.refuse("its version is a placeholder that the publisher's build fills in",
                        "install the server by its name in the registry, or its package as npm:, pypi: or oci:");
  }
  store::v1::Package& package = *draft.plan.server.mutable_package();
  package.set_kind(option.kind);
  package.set_name(option.identifier);
  package.set_version(option.version);
  if (option.kind == "oci") return plan_container(draft);

  if (!option.is_stdio) plan_listener(draft);
  for (const Input& variable : option.environment) draft.add_variable(variable);
  if (option.kind == "npm") plan_npm(draft);
  if (option.kind == "pypi") plan_pypi(draft);
  if (option.kind == "mcpb") plan_bundle(draft);
}

void add_users_own(Draft& draft) {
  store::v1::Server& server = draft.plan.server;
  const store::v1::Origin& origin = server.origin();
  if (server.has_remote() && (!origin.arguments().empty() || !origin.environment().empty()))
    draft.refuse("a remote server takes no arguments and no environment", "fill its inputs with --set");
  if (draft.option.is_stdio && !origin.headers().empty()) draft.refuse("a server on stdio takes no headers");
  for (const std::string& word : origin.arguments()) draft.add_word(word);
  for (const auto& [name, value] : origin.environment())
    (*server.mutable_command()->mutable_environment())[name] = value;
  if (std::ranges::any_of(server.command().argv(), [](const std::string& word) { return uses_secret(word); }))
    draft.plan.warnings.emplace_back("it takes a secret as an argument, where other users of this machine can see it");
}

std::string names_of(const std::vector<Input>& inputs) {
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Input& input : inputs) names.push_back(excerpt(input.name, 60));
  return excerpt(fmt::format("{}", fmt::join(names, ", ")), 400);
}

void refuse_unknown_inputs(Draft& draft) {
  // A bundle names its inputs only once it is unpacked.
  if (draft.option.kind == "mcpb" && draft.circumstances.bundle_manifest.empty()) return;
  const std::vector<Input>& known = draft.plan.inputs;
  auto& given = *draft.plan.server.mutable_origin()->mutable_inputs();
  auto is_unknown = [&](const store::v1::Origin::Input& input) {
    const std::string key = input_key(input.key());
    if (std::ranges::any_of(known, [&](const Input& other) { return input_key(other.name) == key; })) return false;
    if (!draft.circumstances.inherited_inputs.contains(key)) {
      draft.refuse(fmt::format("it has no input named '{}'", excerpt(input.key())),
                   known.empty() ? "it has no inputs; --env and what follows -- go to it as they are"
                                 : "its inputs are " + names_of(known));
    }
    return true;
  };
  given.erase(std::remove_if(given.begin(), given.end(), is_unknown), given.end());
}

}  // namespace

Result<Plan> plan_option(const Manifest& manifest, size_t option, const Circumstances& circumstances) {
  Draft draft(manifest, manifest.options.at(option), circumstances);
  draft.plan.option = option;
  if (const std::string& transport = draft.option.transport;
      !draft.option.is_stdio && !transport.empty() && transport != "sse" && !transport.contains("http"))
    draft.refuse(fmt::format("its transport '{}' is not known", excerpt(transport, 40)));
  draft.option.kind == "remote" ? plan_remote(draft) : plan_package(draft);
  add_users_own(draft);
  refuse_unknown_inputs(draft);
  if (draft.fault && !circumstances.only_looking) return fail(*draft.fault);
  if (draft.fault) draft.plan.obstacle = draft.fault->text();

  store::v1::Server& server = draft.plan.server;
  server.mutable_origin()->set_manifest_name(manifest.name);
  server.mutable_origin()->set_manifest_version(has_build_placeholder(manifest.version) ? "" : manifest.version);
  server.mutable_origin()->set_via(draft.option.kind);
  if (server.grants().net().empty()) server.mutable_grants()->set_net(manifest.catalog.net);
  if (server.has_remote()) server.clear_grants();
  if (!manifest.catalog.note.empty()) draft.plan.warnings.push_back(manifest.catalog.note);
  return std::move(draft.plan);
}

Result<Plan> make_plan(const Manifest& manifest, const Circumstances& circumstances) {
  const std::string& via = circumstances.server.origin().via();
  std::multimap<size_t, size_t> order;
  for (size_t index = 0; index < std::min(manifest.options.size(), max_options); ++index) {
    const Option& option = manifest.options[index];
    if (via.empty() || option.kind == via) order.emplace(preference(manifest, option), index);
  }
  if (manifest.options.empty()) {
    return fail(ErrorCode::failed, "its manifest has no package and no remote", {},
                manifest.website.empty() ? "" : "see " + excerpt(manifest.website));
  }
  if (order.empty())
    return fail(ErrorCode::failed, fmt::format("it cannot be run via {}", excerpt(via)), {},
                "mcphub info shows its ways to run");

  std::vector<std::string> reasons;
  std::vector<Error> faults;
  for (const auto& [rank, index] : order) {
    auto plan = plan_option(manifest, index, circumstances);
    if (plan) return plan;
    const std::string reason = fmt::format("{}: {}", excerpt(manifest.options[index].kind, 40), plan.error().text());
    if (std::ranges::count(faults, plan.error().message, &Error::message) > 0) continue;
    reasons.push_back(reason);
    faults.push_back(plan.error());
  }
  if (faults.size() == 1) return fail(faults[0]);
  auto hinted = std::ranges::find_if(faults, [](const Error& fault) { return !fault.hint.empty(); });
  return fail(ErrorCode::failed, "none of its ways to run works here", fmt::format("{}", fmt::join(reasons, "\n")),
              hinted == faults.end() ? "" : hinted->hint);
}

Error inputs_missing(const Plan& plan) {
  std::vector<std::string> lines;
  std::string flags;
  for (const Input& input : plan.missing) {
    if (!input.description.empty())
      lines.push_back(fmt::format("{}: {}", excerpt(input.name, 60), excerpt(input.description)));
    flags += fmt::format(" --set {}=VALUE", excerpt(input.name, 60));
  }
  return {ErrorCode::failed,
          fmt::format("it needs the input{} {}", plan.missing.size() == 1 ? "" : "s", names_of(plan.missing)),
          fmt::format("{}", fmt::join(lines, "\n")),
          fmt::format("add{}, or run this on a terminal to be asked{}", flags,
                      std::ranges::any_of(plan.missing, &Input::secret)
                          ? "; after mcphub secret set NAME, a VALUE can be '${secret:NAME}'"
                          : "")};
}

}  // namespace mcphub::registry

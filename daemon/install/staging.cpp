#include "daemon/install/staging.h"

#include <fmt/format.h>
#include "common/base/crypto.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/json_text.h"
#include "daemon/install/package_folders.h"
#include "daemon/install/script_sandbox.h"
#include "registry/fetch/archive.h"
#include "registry/fetch/download.h"
#include "registry/fetch/image.h"
#include "registry/fetch/npm.h"
#include "registry/fetch/pypi.h"

namespace mcphub::install {
namespace {

/// Gives the text of its `manifest.json`.
Task<Result<std::string>> unpack_bundle(const Staging& staging, registry::Plan& plan) {
  const Order& order = staging.order;
  store::v1::Package& package = *plan.server.mutable_package();
  const fs::path kept = staging.kept_download(plan);
  const fs::path file = kept.parent_path() / hex(random_bytes(8));
  Finally remove([&] { std::ignore = remove_tree(file); });
  if (auto made = make_private_directory(kept.parent_path()); !made) co_return fail(made.error());
  const bool reuses = order.repeated && path_exists(kept);
  auto hash = co_await registry::download(reuses ? kept.native() : package.name(), file, order.max_bundle, order.fetch);
  if (!hash && hash.error().code == ErrorCode::invalid)
    hash.error().hint = "raise the limit with mcphub config set max-bundle=SIZE";
  if (!hash) co_return fail(hash.error().within("the bundle could not be fetched"));
  if (!package.integrity().empty() && package.integrity() != "sha256:" + *hash) {
    co_return fail(ErrorCode::failed, "the bundle does not have the hash that its manifest names",
                   fmt::format("it has sha256:{}, and not {}", *hash, package.integrity()), "tell its publisher");
  }
  package.set_integrity("sha256:" + *hash);

  co_return co_await offload([&]() -> Result<std::string> {
    if (auto unpacked = registry::unpack_zip(file, staging.folder, order.max_bundle); !unpacked)
      return fail(unpacked.error().within("the bundle is refused"));
    std::error_code missing;
    if (fs::file_size(staging.folder / "manifest.json", missing) > registry::max_manifest_size)
      return fail(ErrorCode::failed, "the bundle has no manifest.json of up to 1MB at its root");
    const std::string text = read_file(staging.folder / "manifest.json").value_or("");
    auto value = registry::checked_json(text, "the bundle's manifest.json");
    if (!value) return fail(value.error());
    if (order.interactive) fs::rename(file, kept, missing);
    return std::string(*value);
  });
}

/// A ZIP file that was made on Windows has no modes.
void make_executable(const fs::path& folder, const std::string& first_word) {
  if (!first_word.starts_with(placeholder::package)) return;
  std::error_code ignored;
  fs::permissions(folder.native() + shown(first_word.substr(placeholder::package.size())), fs::perms::owner_exec,
                  fs::perm_options::add, ignored);
}

Task<Result<registry::FetchedPackage>> fetch_into(fs::path folder, const registry::Plan& plan,
                                                  registry::FetchOptions options, bool resolve_only) {
  store::v1::Package package = plan.server.package();
  // A lock has the digest that the tag had.
  const size_t digest = plan.kind == "oci" ? package.integrity().find('@') : std::string::npos;
  if (digest != std::string::npos) package.set_version(package.integrity().substr(digest + 1));
  const std::string label = fmt::format("{}{}{}", package.name(), plan.kind == "oci" ? ":" : "@", package.version());
  options.progress(fmt::format("{} {}", resolve_only ? "Resolving" : "Fetching", label), resolve_only);
  auto fetched =
      co_await (plan.kind == "npm"    ? registry::fetch_npm({package.name(), package.version()}, plan.launch.program,
                                                            folder, options, resolve_only)
                : plan.kind == "pypi" ? registry::fetch_pypi(package, plan.launch, folder, options, resolve_only)
                                      : registry::fetch_image(package, plan.server.container().engine(), options));
  if (!fetched) co_return fail(fetched.error().within("could not fetch " + label));
  if (digest != std::string::npos) fetched->version = plan.server.package().version();
  co_return fetched;
}

}  // namespace

fs::path downloads_folder(const Home& home) {
  return home.cache() / "downloads";
}

Task<Result<std::string>> Staging::unpack(registry::Plan& plan) const {
  return unpack_bundle(*this, plan);
}

fs::path Staging::kept_download(const registry::Plan& plan) const {
  return downloads_folder(home) / hex(sha256(plan.server.package().name()));
}

Task<Result<registry::Plan>> Staging::plan(const Found& found, registry::Circumstances circumstances) const {
  const registry::Manifest& manifest = found.manifest;
  const bool is_named = !circumstances.server.name().empty();
  if (!is_named) {
    circumstances.server.set_name(manifest.name.empty() ? registry::server_name_for(manifest.options.at(0).identifier)
                                                        : registry::server_name_for(manifest));
  }
  auto plan = co_await offload([&] { return registry::make_plan(manifest, circumstances); });
  if (!plan || plan->kind != "mcpb" || (order.dry_run && !manifest.is_direct)) co_return plan;

  auto text = co_await unpack_bundle(*this, *plan);
  if (!text) co_return fail(text.error());
  circumstances.bundle_manifest = std::move(*text);
  if (!is_named && manifest.is_direct)
    circumstances.server.set_name(
        registry::server_name_for(json::Object(circumstances.bundle_manifest).string("name")));
  const std::string integrity = plan->server.package().integrity();
  plan = co_await offload([&] { return registry::plan_option(manifest, plan->option, circumstances); });
  if (plan) plan->server.mutable_package()->set_integrity(integrity);
  co_return plan;
}

Task<Result<>> Staging::resolve(registry::Plan& plan, store::v1::Package installed) const {
  if (plan.kind != "npm" && plan.kind != "pypi") co_return Result<>();
  store::v1::Package& package = *plan.server.mutable_package();
  const bool is_same_package = installed.kind() == plan.kind && installed.name() == package.name();
  if (is_same_package && package.version() == installed.version()) co_return Result<>();
  const fs::path scratch = folder / "resolving";
  if (auto made = make_private_directory(scratch); !made) co_return made;
  const registry::FetchOptions options = fetch_options_for(plan.server, order.fetch, home, folder);
  // Resolving asks about every dependency, and most updates find nothing new.
  const bool is_newest =
      is_same_package && plan.kind == "npm" &&
      co_await registry::is_newest_on_npm({package.name(), package.version()}, installed.version(), scratch, options);
  auto fetched =
      is_newest ? registry::FetchedPackage{installed.version()} : co_await fetch_into(scratch, plan, options, true);
  co_await discard(scratch);
  if (!fetched) co_return fail(fetched.error());
  package.set_version(fetched->version);
  co_return Result<>();
}

Task<Result<bool>> Staging::fetch(registry::Plan& plan) const {
  if (plan.kind == "remote") co_return false;
  store::v1::Package& package = *plan.server.mutable_package();
  package.set_scripts_allowed(order.fetch.allow_scripts);
  const registry::FetchOptions options = fetch_options_for(plan.server, order.fetch, home, folder);
  if (plan.kind == "mcpb") {
    make_executable(folder, plan.server.command().argv(0));
    auto installed = plan.launch.installs_project ? co_await registry::install_project(folder, options) : Result<>();
    if (!installed) co_return fail(installed.error().within("could not fetch the bundle's dependencies"));
    co_return false;
  }
  auto fetched = co_await fetch_into(folder, plan, options, false);
  if (!fetched) co_return fail(fetched.error());
  package.set_version(fetched->version);
  package.set_integrity(fetched->integrity);
  package.set_program(fetched->program);
  if (const std::string found = fs::path(fetched->program).filename();
      plan.kind == "npm" && !plan.launch.program.empty() && found != plan.launch.program)
    order.fetch.progress(fmt::format("It has no command {}, so {} is run", plan.launch.program, found), false);
  co_return fetched->skipped_scripts;
}

}  // namespace mcphub::install

#include "daemon/install/sources.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/net/url.h"
#include "registry/fetch/download.h"

namespace mcphub::install {
namespace {

constexpr size_t max_candidates = 8;

bool is_location(std::string_view source) {
  return source.starts_with('/') || source.starts_with("http://") || source.starts_with("https://");
}

std::string file_name_in(std::string_view source) {
  if (!source.starts_with('/')) source = source.substr(0, source.find_first_of("?#"));
  return std::string(source.substr(source.rfind('/') + 1));
}

bool is_exact(std::string_view version) {
  return is_made_of(version, ".+-!") &&
         std::isdigit(static_cast<unsigned char>(version[version.starts_with('v') && version.size() > 1 ? 1 : 0])) !=
             0 &&
         version.contains('.') && !version.ends_with(".x");
}

Found direct(std::string kind, std::string identifier, std::string version, std::string name) {
  registry::Option option{.kind = std::move(kind), .identifier = std::move(identifier), .version = std::move(version)};
  return {.manifest = {.name = std::move(name), .options = {std::move(option)}, .is_direct = true}};
}

Found find_package(const std::string& kind, std::string rest, const std::optional<std::string>& newest) {
  std::string version;
  const size_t cut = kind == "oci" ? std::string::npos : rest.find_first_of(kind == "pypi" ? "@=<>~!" : "@", 1);
  if (cut != std::string::npos) {
    version = rest.substr(cut + (rest[cut] == '@' ? 1 : rest.substr(cut).starts_with("==") ? 2 : 0));
    rest.erase(cut);
    if (version.empty()) version = "@";
  }
  const std::string repository = rest.substr(0, std::min(rest.find('@', 1), rest.find(':', rest.rfind('/') + 1)));
  if (newest && (!newest->empty() || is_exact(version))) version = *newest;
  if (kind == "oci" && !version.empty()) rest = repository;
  return direct(kind, rest, version, kind == "npm" ? "" : file_name_in(repository.substr(0, repository.find('['))));
}

Task<Result<Found>> find_at(std::string location, fs::path scratch, registry::FetchOptions options) {
  const std::string file = to_lower(file_name_in(location));
  if (file.ends_with(".mcpb") || file.ends_with(".dxt")) co_return direct("mcpb", location, {}, {});
  auto copied =
      co_await registry::download(location, scratch / "server.json", registry::max_manifest_size, std::move(options));
  auto text =
      copied ? read_file(scratch / "server.json") : fail(copied.error().within("the manifest could not be read"));
  std::ignore = remove_tree(scratch / "server.json");
  auto manifest = text ? registry::parse_manifest(*text) : fail(text.error());
  if (!manifest) co_return fail(manifest.error());
  co_return Found{std::move(*manifest)};
}

/// Anyone can publish under any short name, so only the catalog's are taken.
Task<Error> list_candidates(Registries& registries, std::string name, registry::FetchOptions options) {
  co_await registries.prepare(options.progress, options.stop);
  std::vector<std::string> lines;
  for (const auto& [source, entry] :
       (co_await registries.search(name, max_candidates)).value_or(std::vector<registry::Hit>()))
    lines.push_back(
        fmt::format("{}  {}", excerpt(entry.name), excerpt(registry::read_manifest(entry.manifest).description, 80)));
  if (lines.empty()) {
    co_return Error{ErrorCode::not_found,
                    "it is not in the catalog, and no registry has anything like it",
                    {},
                    "for a package write npm:NAME, pypi:NAME or oci:IMAGE; for a command of your own use mcphub add"};
  }
  co_return Error{ErrorCode::not_found, "it is not in the catalog",
                  fmt::format("these come near:\n{}", fmt::join(lines, "\n")),
                  "install one by its whole name, after a look with mcphub info NAME"};
}

Found with_version(registry::Manifest manifest, const std::string& version) {
  for (registry::Option& option : manifest.options) {
    // An image's tag is whatever its maker likes, so only a version that the user names replaces it.
    if (version.empty() || option.kind == "remote" || (option.kind == "oci" && version == "latest")) continue;
    if (option.kind == "oci")
      option.identifier = option.identifier.substr(0, option.identifier.find(':', option.identifier.rfind('/') + 1));
    option.version = version;
  }
  return {std::move(manifest), registry::catalog_source};
}

}  // namespace

std::string Found::publisher() const {
  if (registry == registry::catalog_source) return manifest.catalog.publisher;
  // Only a registry has checked that the namespace is the publisher's.
  return registry.empty() ? "" : registry::publisher_of(manifest.name);
}

Task<Result<Found>> find_source(Registries& registries, store::v1::Origin origin, std::optional<std::string> newest,
                                fs::path scratch, const Order& order) {
  const registry::FetchOptions& options = order.fetch;
  const std::string source(trim(origin.source()));
  if (is_location(source)) {
    const auto approved = order.approved.check(source);
    co_return approved ? co_await find_at(source, scratch, options) : fail(approved.error());
  }
  const std::string kind = source.substr(0, source.find(':'));
  if (kind != source && (kind == "npm" || kind == "pypi" || kind == "oci")) {
    Found found = find_package(kind, source.substr(kind.size() + 1), newest);
    if (auto approved = order.approved.check(kind + ":" + found.manifest.options[0].identifier); !approved)
      co_return fail(approved.error());
    co_return found;
  }

  const std::string name = source.substr(0, source.find('@', 1));
  const std::string version = newest.value_or(source.substr(std::min(name.size() + 1, source.size())));
  if (!is_made_of(name, "._-/")) {
    co_return fail(
        ErrorCode::invalid, "that is no kind of source", {},
        name.starts_with('@')
            ? "for a package from npm, write npm:" + excerpt(source)
            : "give a name from mcphub search, npm:NAME, pypi:NAME, oci:IMAGE, or a server.json or .mcpb file");
  }
  if (!name.contains('/')) {
    auto manifest = registry::find_in_catalog(to_lower(name));
    if (!manifest) co_return fail(co_await list_candidates(registries, name, options));
    if (auto approved = order.approved.check(registry::catalog_source); !approved) co_return fail(approved.error());
    // The catalog changes only with the program, so an update looks past the version that it names.
    co_return with_version(std::move(*manifest), newest && version.empty() ? "latest" : version);
  }

  const Pin pin = order.preparation != nullptr ? order.preparation->pin : Pin();
  if (!pin.manifest.empty() && origin.registry() == own_source &&
      registries.own().find(name, pin.manifest_version) == nullptr) {
    const auto approved = order.approved.check(origin.registry());
    auto manifest = approved ? registry::parse_manifest(pin.manifest) : fail(approved.error());
    co_return manifest ? Result<Found>({std::move(*manifest), origin.registry()}) : fail(manifest.error());
  }
  auto listed = co_await registries.look_up(
      name,
      !pin.manifest_version.empty() ? pin.manifest_version
      : version == "latest"         ? ""
                                    : version,
      origin.registry(), options.stop,
      order.preparation != nullptr ? std::optional(order.preparation->registries) : std::nullopt);
  if (!listed) co_return fail(listed.error());
  if (auto approved = order.approved.check(listed->hit.source); !approved) co_return fail(approved.error());
  const registry::Entry& entry = listed->hit.entry;
  if (entry.is_withdrawn())
    co_return fail(ErrorCode::failed,
                   fmt::format("its version {} was withdrawn from the registry", excerpt(entry.version)),
                   entry.status_message);
  if (entry.status == "deprecated")
    listed->warnings.push_back(Error{.message = "it is deprecated", .cause = entry.status_message}.text());
  co_return Found{registry::read_manifest(entry.manifest), listed->hit.source, std::move(listed->warnings)};
}

std::string shown_source(const std::string& source) {
  if (source.starts_with('/') || !source.contains("://")) return source;
  const auto url = net::parse_url(source);
  return url ? url->origin + "/.../" + file_name_in(url->text) : "the URL";
}

}  // namespace mcphub::install

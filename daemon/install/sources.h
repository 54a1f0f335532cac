#pragma once

#include "daemon/install/order.h"
#include "registry/catalog.h"

namespace mcphub::install {

/// A manifest, and where it came from.
struct Found {
  registry::Manifest manifest;
  std::string registry;  ///< Empty for a package, a file or a URL.
  std::vector<std::string> warnings;

  /// Whether what would run was chosen by someone whom neither the user nor the catalog vouches for.
  bool is_strangers() const {
    return registry != registry::catalog_source && (!manifest.is_direct || manifest.options[0].kind == "mcpb");
  }
  std::string publisher() const;
};

/// Reads a SOURCE. With `newest`, as for an update, an exact version in it gives way to `version` or else to the
/// latest. `scratch` is a folder for downloads. Nothing is downloaded from a source that is not approved.
Task<Result<Found>> find_source(Registries& registries, store::v1::Origin origin, std::optional<std::string> newest,
                                fs::path scratch, const Order& order);

/// The source without what may be a credential: of a URL only the origin and the file's name.
std::string shown_source(const std::string& source);

}  // namespace mcphub::install

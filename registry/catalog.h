#pragma once

#include <optional>
#include "registry/manifest.h"

namespace mcphub::registry {

/// What stands in place of a registry's name for the built-in entries.
inline const std::string catalog_source = "catalog";

struct CatalogFile {
  std::string_view short_name;
  std::string_view text;
};

/// The files of registry/catalog/, embedded by the build, in the order of their names.
const std::vector<CatalogFile>& catalog_files();

std::optional<Manifest> find_in_catalog(std::string_view short_name);

}  // namespace mcphub::registry

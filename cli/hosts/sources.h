#pragma once

#include "cli/hosts/host.h"
#include "cli/hosts/host_file.h"

namespace mcphub::cli {

/// A file to import from.
struct Source {
  fs::path path;
  const Host* host = nullptr;  ///< Null for a file that was named.
  fs::path project;            ///< That it belongs to, or that stands for `${workspaceFolder}`.
  bool is_projects = false;

  VariableSyntax syntax() const {
    return host != nullptr ? host->variables : VariableSyntax{.braced = true, .editor = true, .undollared = true};
  }
};

/// The files of those hosts and those paths; with neither, of every host.
Result<std::vector<Source>> find_sources(const std::vector<std::string>& names, const std::string& project);

/// Where a server stands in a document.
struct Place {
  KeyPath path;
  fs::path project;              ///< If the document says that it is a project's.
  bool is_switched_off = false;  ///< Elsewhere than in its entry.
};

/// Every server of a host's file but the hub itself.
Result<std::vector<Place>> find_servers(const HostFile& file);

}  // namespace mcphub::cli

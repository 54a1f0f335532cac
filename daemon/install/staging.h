#pragma once

#include "daemon/install/sources.h"

namespace mcphub::install {

/// Brings one version's files into a staging folder. None of the server's code runs here, unless scripts are allowed.
struct Staging {
  const Home& home;
  const Order& order;
  fs::path folder;

  /// Plans the install. A bundle is downloaded and unpacked for that, since its command is in it; though not in a dry
  /// run of a manifest. An empty name in `circumstances` is filled in.
  Task<Result<registry::Plan>> plan(const Found& found, registry::Circumstances circumstances) const;

  /// Finds the exact version of an npm or PyPI package, and installs nothing. `installed` is empty for a new server.
  Task<Result<>> resolve(registry::Plan& plan, store::v1::Package installed) const;

  /// Gives whether install scripts were skipped.
  Task<Result<bool>> fetch(registry::Plan& plan) const;

  /// Downloads and unpacks a bundle, and gives the text of its `manifest.json`.
  Task<Result<std::string>> unpack(registry::Plan& plan) const;

  /// Where a bundle waits while its user answers a question.
  fs::path kept_download(const registry::Plan& plan) const;
};

fs::path downloads_folder(const Home& home);

}  // namespace mcphub::install

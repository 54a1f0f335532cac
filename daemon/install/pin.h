#pragma once

#include <map>
#include "common/base/home.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::install {

/// A server's entry in mcphub.lock. What is empty is not pinned.
struct Pin {
  std::string source;
  std::string package;  ///< As `identity_of` has it.
  std::string version;
  std::string integrity;
  std::string manifest_version;
  std::string manifest;  ///< If it is from the hub's own registry, which another hub lacks.
  std::string requirements;
  std::map<std::string, std::string> dependencies;
  std::map<std::string, std::string> definitions;

  /// Of the package that is installed, without the source, the manifest and the definitions. Blocks.
  static Pin of(const store::v1::Server& server, const Home& home);

  /// Refuses a package that differs in anything that both know.
  Result<> check_package(const Pin& found) const;
  Result<> check_definitions(const store::v1::Directory& listed) const;
};

/// The hash of each tool and prompt, and of the instructions, however their JSON is spelled.
std::map<std::string, std::string> definition_hashes(const store::v1::Directory& directory);

}  // namespace mcphub::install

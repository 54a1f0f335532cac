#pragma once

#include <string>
#include <vector>
#include "common/base/result.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::install {

/// The setting `approved-sources`. With no entries, anything is approved.
struct ApprovedSources {
  std::vector<std::string> entries;

  /// A registry's name, `catalog` or `@hub`; `KIND:NAME` of a package; a URL; or an absolute path.
  Result<> check(const std::string& source) const;
  /// Of a server that is added, with its secrets filled in: its URL or its command.
  Result<> check(const store::v1::Server& server) const;
};

}  // namespace mcphub::install

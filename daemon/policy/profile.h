#pragma once

#include <set>
#include <string>
#include <vector>
#include "common/base/result.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::policy {

/// A named view of the tools, ready to be applied.
class Profile {
 public:
  enum class Mode { all, search, automatic };

  static Result<Profile> compile(store::v1::Profile record);

  const store::v1::Profile& record() const { return record_; }
  Mode mode() const { return mode_; }

  /// A tool or a prompt, by its own and its public name; or with both empty, the server's resources.
  bool covers(const std::string& server, const std::string& name, const std::string& public_name) const;

  /// Whether it covers whatever tools and prompts the server may have.
  bool covers_whole(const std::string& server) const;

 private:
  store::v1::Profile record_;
  Mode mode_{};
  std::set<std::string> names_;
  std::vector<std::string> globs_;
};

Error no_such_profile(std::string_view name);

}  // namespace mcphub::policy

#include "daemon/policy/profile.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/mcp/naming.h"
#include "daemon/policy/rule.h"

namespace mcphub::policy {

Result<Profile> Profile::compile(store::v1::Profile record) {
  constexpr int max_targets = 1000;
  if (!mcp::check_server_name(record.name()))
    return fail(ErrorCode::invalid, fmt::format("'{}' cannot be a profile's name", excerpt(record.name())),
                "a name is up to 64 lower-case letters, digits and -, with a letter or digit first");
  if (record.targets().empty() || record.targets_size() > max_targets)
    return fail(ErrorCode::invalid, fmt::format("a profile has from 1 to {} targets", max_targets));
  Profile profile;
  if (record.mode() == "search") {
    profile.mode_ = Mode::search;
  } else if (record.mode() == "auto") {
    profile.mode_ = Mode::automatic;
  } else if (record.mode() != "all") {
    return fail(ErrorCode::invalid, fmt::format("'{}' is not a mode", excerpt(record.mode())), {},
                "write all, search or auto");
  }
  for (const std::string& target : record.targets()) {
    if (auto checked = check_target(target); !checked) return fail(checked.error());
    if (target.find_first_of("*?") == std::string::npos) {
      profile.names_.insert(target);
    } else {
      profile.globs_.push_back(target);
    }
  }
  profile.record_ = std::move(record);
  return profile;
}

bool Profile::covers_whole(const std::string& server) const {
  const std::string start = server + "__";
  return names_.contains(server) || std::ranges::any_of(globs_, [&](const std::string& glob) {
           return glob_matches(glob, server) || (glob.ends_with('*') && glob_matches(glob, start));
         });
}

bool Profile::covers(const std::string& server, const std::string& name, const std::string& public_name) const {
  if (names_.contains(server) || names_.contains(public_name)) return true;
  const std::string own_name = server + "__" + name;
  return names_.contains(own_name) || std::ranges::any_of(globs_, [&](const std::string& glob) {
           return glob_matches(glob, server) || glob_matches(glob, own_name) ||
                  (!name.empty() && glob_matches(glob, public_name));
         });
}

Error no_such_profile(std::string_view name) {
  return {ErrorCode::not_found,
          fmt::format("there is no profile named '{}'", excerpt(name)),
          {},
          "mcphub profile list shows the profiles, and mcphub profile create makes one"};
}

}  // namespace mcphub::policy

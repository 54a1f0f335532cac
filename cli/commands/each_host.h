#pragma once

#include <functional>
#include "cli/command.h"
#include "cli/hosts/host.h"
#include "mcphub/v1/reports.pb.h"

namespace mcphub::cli {

/// What `connect`, `disconnect` and `import` have in common.

/// The real path of `--project`, or nothing.
Result<std::string> project_of(const Invocation& invocation, bool may_be_gone = false);

/// Runs `work` for the hosts that were named, or with `--all` for those that `is_meant`. A failure is reported, and the
/// others go on.
Result<> for_each_host(const Invocation& invocation, const Result<std::string>& project,
                       const std::function<bool(const Host&, const std::string& project)>& is_meant,
                       const std::function<Result<>(const Host&, v1::ConnectReport::Host&)>& work);

/// For a dry run.
void show_difference(const Invocation& invocation, std::string_view before, std::string_view after,
                     v1::ConnectReport::Host& report);

}  // namespace mcphub::cli

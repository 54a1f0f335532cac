#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "common/base/files.h"

/// The second line of defence against orphans, for when a keeper itself is killed. Every child carries a mark in
/// its environment, by which its descendants can be found later.
namespace mcphub::process {

inline constexpr const char* mark_variable = "MCPHUB_INSTANCE";

/// Ties the marks of this process to `home`, and kills what an earlier hub of that home left running.
/// The caller must have claimed the home. Blocks.
void adopt_home(const fs::path& home);

std::string new_mark();

/// Kills the processes that carry `mark` or are in the dead keeper's session. Blocks.
void kill_strays(std::string_view mark, pid_t session);

}  // namespace mcphub::process

#pragma once

#include <string_view>

#include "common/base/result.h"
#include "daemon/identity/caller.h"

namespace mcphub::admin {

/// The one table of who may call which method, such as `mcphub.v1.HubService.GetStatus`.
/// A method that is missing from it is refused to everyone.
Result<> authorize(std::string_view method, const identity::Caller& caller);

/// What a method does to the hub. A change is refused if it cannot be recorded; stopping something, or a backup,
/// never is.
enum class Effect { none, changes, stops };

Effect effect_of(std::string_view method);

}  // namespace mcphub::admin

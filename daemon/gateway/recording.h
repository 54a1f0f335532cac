#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::gateway {

/// What the audit log gets of a call.

/// Notes what the call is and what was decided, as far as that is known, while its snapshot is still held.
Task<> draft_record(Call& call);

/// The call is about to be sent.
const audit::Record& intent_record(Call& call);

/// A round of the call has ended.
const audit::Record& outcome_record(Call& call, const Verdict& verdict);

}  // namespace mcphub::gateway

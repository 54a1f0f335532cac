#pragma once

#include "daemon/store/records.h"

namespace mcphub::store {

/// Changes of any size that are all or nothing. They are staged as a blob, count as made once its pointer is written,
/// and are then written out. Whoever finds the pointer among the configuration finishes that before reading on.

/// The transaction has no conditions, and no key twice.
Task<Result<>> commit_large(Store& store, Transaction transaction);

/// Does nothing if no such change is under way.
Task<Result<>> finish_journal(Store& store);

}  // namespace mcphub::store

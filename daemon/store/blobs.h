#pragma once

#include <set>
#include <string>

#include "daemon/store/records.h"

/// Values too large for a transaction. A blob is staged in chunks that nothing refers to yet; one small write of its
/// pointer then makes it current.
namespace mcphub::store {

Task<Result<v1::Blob>> stage_blob(Store& store, std::string bytes);

Task<Result<std::string>> read_blob(Store& store, v1::Blob blob);

/// What this leaves after a failure goes with the next `sweep_blobs`.
Task<> drop_blob(Store& store, v1::Blob blob);

/// Drops the blob that a failed commit was to point to, unless that commit may have been made after all.
Task<> drop_unused_blob(Store& store, v1::Blob blob, Error failure);

/// What another node has staged for longer than this, it has given up.
inline constexpr Duration staging_time = 24h;

/// Deletes every blob but those named, and those that other nodes may be staging. This hub may not be.
Task<Result<>> sweep_blobs(Store& store, std::set<std::string> kept_ids);

}  // namespace mcphub::store

#pragma once

#include "daemon/identity/vault.h"
#include "mcphub/v1/backup.pb.h"

namespace mcphub::backup {

/// Makes a backup the state of a home that has been claimed, and in which no hub runs. Nothing of the home changes
/// until the backup is known to be whole and its secrets to open. What was there is set aside, and not deleted.
Task<Result<v1::BackupReport>> restore(Home home, fs::path file, identity::Vault::Opening opening);

}  // namespace mcphub::backup

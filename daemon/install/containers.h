#pragma once

#include "common/base/home.h"
#include "common/process/command.h"
#include "daemon/store/store.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::install {

/// A container outlives the program that started it, and so a hub that is killed.

/// Gives the server what its engine needs of `environment`, and notes the engine for `sweep_containers`.
Task<Result<>> enrol_engine(store::Store& store, store::v1::Server& server, process::Environment environment);

/// Removes this home's containers. None may be meant to run.
Task<> sweep_containers(store::Store& store, Home home);

}  // namespace mcphub::install

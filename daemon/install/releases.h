#pragma once

#include "registry/plan/plan.h"

namespace mcphub::install {

/// Comparing one release of a server with another.

/// Changes with anything that the plan would fetch, run or be given.
std::string plan_id(const registry::Plan& plan);

/// An image that has not been pulled yet is never known to be the same.
bool is_same_release(const store::v1::Server& planned, const store::v1::Server& current);

/// What it is that gets the user's inputs: the package, a bundle's repository, or the remote's origin.
std::string identity_of(const store::v1::Server& server);

/// The package's version, or else the manifest's.
const std::string& version_of(const store::v1::Server& server);

/// The circumstances of the install, with what `changes` has of inputs, `via` and a PATH in place of the old.
registry::Circumstances inherit(const store::v1::Server& current, const store::v1::Server& changes);

}  // namespace mcphub::install

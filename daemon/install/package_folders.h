#pragma once

#include "common/base/home.h"
#include "daemon/store/store.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::install {

/// The home's packages/. A version is put together in a staging folder and renamed to `NAME/VERSION` whole. While a
/// server's folder may hold something that the store does not refer to, it has a mark, and only a marked folder is ever
/// tidied: one that the store merely does not know may belong to a store that was put aside.
class PackageFolders {
 public:
  PackageFolders(Home home, store::Store& store) : home_(std::move(home)), store_(store) {}

  Result<fs::path> make_staging() const;

  Task<Result<>> mark(std::string name) const;

  /// Marks the server's folder and moves the staging folder into it, durably. Sets the package's `folder`.
  Task<Result<>> settle(fs::path staging, store::v1::Server& server) const;

  /// The same, to the folder that the record names already.
  Task<Result<>> place(fs::path staging, const store::v1::Server& server) const;

  /// If the server's folder is marked, deletes all but its present and its previous version.
  Task<> tidy(std::string name) const;

  /// Clears what interrupted installs, updates and removals left. Nothing may be installing.
  Task<> sweep() const;

 private:
  Home home_;
  store::Store& store_;
};

/// What cannot be deleted now is tried again by the next sweep.
Task<> discard(fs::path path);

}  // namespace mcphub::install

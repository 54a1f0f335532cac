#pragma once

#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/base/result.h"

namespace mcphub {

/// The directory that holds one hub's state, and the names of what is in it.
class Home {
 public:
  explicit Home(fs::path root) : root_(std::move(root)) {}

  /// `$MCPHUB_HOME`, or `mcphub` in the user's XDG state directory.
  static Home locate();

  const fs::path& root() const { return root_; }
  fs::path store() const { return root_ / "store"; }
  fs::path logs() const { return root_ / "logs"; }
  fs::path audit() const { return root_ / "audit"; }
  fs::path packages() const { return root_ / "packages"; }
  fs::path data() const { return root_ / "data"; }
  fs::path cache() const { return root_ / "cache"; }
  fs::path key_file() const { return root_ / "secret.key"; }
  fs::path socket() const { return root_ / "admin.sock"; }

  /// Creates the home. Fails for a directory that is no home and has folders of the names that the hub deletes in.
  Result<> prepare() const;

  /// Creates the home and claims it for this process, until the descriptor closes or the process dies.
  /// Fails with `exists` while another hub has it.
  Result<Descriptor> claim() const;

  /// The process that has claimed the home, or 0.
  int claimant() const;

  /// A gRPC address of the admin socket that holds while `folder` is open. It goes through that descriptor
  /// because a socket's path may have 107 bytes at most, and a home's has no such limit.
  struct SocketAddress {
    Descriptor folder;
    std::string target;
  };
  Result<SocketAddress> socket_address() const;

 private:
  fs::path root_;
};

/// The value of an environment variable; empty if it is not set.
std::string environment_variable(const char* name);

/// `$HOME`, or else the account's home directory.
fs::path user_directory();

/// The account's login name; empty if it has none.
std::string login_name();

}  // namespace mcphub

#pragma once

#include <functional>
#include <optional>
#include "common/base/listeners.h"
#include "common/base/loop.h"
#include "daemon/http/tls.h"

namespace mcphub::http {

/// The certificate in force, which follows its files. A pair that cannot be used leaves the last one in force.
/// Event-loop thread only.
class Certificates {
 public:
  using Files = std::function<std::pair<std::string, std::string>()>;

  /// `files` gives the paths of the chain and the key. If they are empty now, there is no TLS.
  Task<Result<>> start(Files files);
  Task<> stop();

  /// Null without TLS.
  const std::shared_ptr<const Certificate>& current() const { return current_; }
  /// Why the files as they are now are not in force.
  const std::optional<Error>& fault() const { return fault_; }

  Listeners<const Certificate&> renewals;

 private:
  Task<Result<>> read();
  Task<> follow();

  Files files_;
  std::shared_ptr<const Certificate> current_;
  std::optional<Error> fault_;
  std::stop_source stop_;
  bool is_following_ = false;
  Signal ended_;
};

}  // namespace mcphub::http

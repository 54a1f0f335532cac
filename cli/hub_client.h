#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <memory>

#include <optional>
#include <stop_token>
#include "cli/logins.h"
#include "common/base/home.h"

namespace grpc {
class Channel;
}

namespace mcphub::cli {

/// The admin API of the hub in one home, or of a team's hub. The type of a request names its method.
class HubClient {
 public:
  explicit HubClient(Home home) : home_(std::move(home)) {}
  HubClient(Home home, Login login);

  const Home& home() const { return home_; }
  /// Absent for the local hub.
  const std::optional<Login>& login() const { return login_; }
  std::string hub_name() const { return login_ ? login_->name() : ""; }
  bool is_known_to_be_down() const { return !login_ && home_.claimant() == 0; }

  /// Calls the method, and `on_response` each time that `response` has been filled.
  /// The error is `unavailable` exactly when the hub did not answer, and `not_found` when it does not have the method.
  Result<> stream(const google::protobuf::Message& request, google::protobuf::Message& response,
                  const std::function<void()>& on_response, std::stop_token stop = {}) const;

  Result<> call(const google::protobuf::Message& request, google::protobuf::Message& response) const {
    return stream(request, response, [] {});
  }

 private:
  Home home_;
  std::optional<Login> login_;
  std::shared_ptr<grpc::Channel> channel_;  ///< To a team's hub, where each connection costs a handshake.
};

}  // namespace mcphub::cli

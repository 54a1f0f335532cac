#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <memory>

#include <stop_token>
#include "common/base/home.h"

namespace mcphub::cli {

/// The admin API of the hub in one home. The type of a request names its method.
class HubClient {
 public:
  explicit HubClient(Home home) : home_(std::move(home)) {}

  const Home& home() const { return home_; }

  /// Calls the method, and `on_response` each time that `response` has been filled.
  /// The error is `unavailable` exactly when the hub did not answer.
  Result<> stream(const google::protobuf::Message& request, google::protobuf::Message& response,
                  const std::function<void()>& on_response, std::stop_token stop = {}) const;

  Result<> call(const google::protobuf::Message& request, google::protobuf::Message& response) const {
    return stream(request, response, [] {});
  }

 private:
  Home home_;
};

}  // namespace mcphub::cli

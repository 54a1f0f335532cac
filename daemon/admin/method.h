#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <map>
#include <stop_token>

#include "daemon/admin/turns.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/gateway/gateway.h"
#include "daemon/http/certificates.h"
#include "daemon/install/installer.h"
#include "daemon/telemetry/telemetry.h"

namespace mcphub::cluster {
class Node;
}

namespace mcphub::admin {

/// The parts of the hub that the methods work on.
struct Hub {
  const Home& home;
  store::Store& store;
  const identity::Vault& vault;
  gateway::Snapshots& snapshots;
  supervisor::Supervisor& supervisor;
  install::Registries& registries;
  install::Installer& installer;
  gateway::Gateway& gateway;
  audit::Log& audit;
  endpoint::Endpoint& endpoint;
  http::Certificates& certificates;
  oauth::Authorizer& authorizer;
  oauth::Parts& oauth;
  telemetry::Telemetry& telemetry;
  std::string own_origin;  ///< Of the HTTP listener.
  bool no_auth = false;
  std::function<void()> shut_down;
  cluster::Node* node = nullptr;  ///< Null on a single hub.
  std::string admin_address;
  Turns turns;
  int server_watchers = 0;

  Result<> check_console() const {
    if (snapshots.current()->settings.console == store::HubSettings::Console::on) return {};
    return fail(ErrorCode::not_found, "the console is turned off", {},
                "an admin turns it on with mcphub config set console=on");
  }

  /// Of the MCP endpoint, as hosts are to use it.
  std::string url() const {
    const std::string& origin = snapshots.current()->settings.public_url;
    return (origin.empty() ? own_origin : origin) + "/mcp";
  }
};

/// Where a method's responses go, whatever carries them.
class Responses {
 public:
  virtual ~Responses() = default;

  /// Queues the message.
  virtual void write(const google::protobuf::Message& message) = 0;

  /// Waits until the queue is empty or the caller is gone.
  virtual Task<> flushed() = 0;
  virtual size_t backlog() const = 0;
};

/// One running call of a method, on the event loop.
struct Context {
  Hub& hub;
  identity::Caller caller;
  Responses& responses;
  /// Requested when the caller goes away or the hub stops.
  std::stop_token stop;
  /// For the audit record of a change: what the request alone does not say.
  std::string note;
  /// Another node has passed it on, and has authorized and recorded it. It concerns this node alone.
  bool is_forwarded = false;
  /// What the other nodes last said of their instances, by server: see `survey_others`.
  std::multimap<std::string, supervisor::ServerStatus, std::less<>> elsewhere;

  /// For a method that goes on: takes up the caller's present role, and fails once their token has ended.
  Result<> refresh_caller();
};

/// The methods' code, by the type of their request. Each RPC has a request type of its own.
class Methods {
 public:
  struct Method {
    const google::protobuf::Message* prototype;
    std::function<Task<Result<>>(Context&, const google::protobuf::Message&)> run;
  };

  /// For a method that writes its own responses.
  template <class Request>
  void add(Task<Result<>> (*run)(Context&, const Request&)) {
    by_request_[Request::descriptor()] = {&Request::default_instance(),
                                          [run](Context& context, const google::protobuf::Message& request) {
                                            return run(context, static_cast<const Request&>(request));
                                          }};
  }

  /// For a method that fills in one response, which is sent if it succeeds.
  template <class Request, class Response>
  void add(Task<Result<>> (*run)(Context&, const Request&, Response&)) {
    by_request_[Request::descriptor()] = {&Request::default_instance(),
                                          [run](Context& context, const google::protobuf::Message& request) {
                                            auto response = std::make_unique<Response>();
                                            auto task = run(context, static_cast<const Request&>(request), *response);
                                            return respond_after(std::move(task), context, std::move(response));
                                          }};
  }

  /// Every RPC that has code.
  std::vector<std::pair<const google::protobuf::MethodDescriptor*, const Method*>> all() const;

 private:
  static Task<Result<>> respond_after(Task<Result<>> task, Context& context,
                                      std::unique_ptr<google::protobuf::Message> response);

  std::map<const google::protobuf::Descriptor*, Method> by_request_;
};

/// The whole admin API.
const Methods& api();

void add_hub_service(Methods& methods);
void add_server_service(Methods& methods);
void add_installing(Methods& methods);
void add_registry_service(Methods& methods);
void add_secret_service(Methods& methods);
void add_gateway_service(Methods& methods);
void add_relay(Methods& methods);
void add_identity_service(Methods& methods);
void add_tokens(Methods& methods);
void add_rule_service(Methods& methods);
void add_explaining(Methods& methods);
void add_approval_service(Methods& methods);
void add_audit_service(Methods& methods);
void add_trust_service(Methods& methods);
void add_scanning(Methods& methods);
void add_profile_service(Methods& methods);
void add_importing(Methods& methods);
void add_diagnosing(Methods& methods);
void add_oauth_service(Methods& methods);
void add_config_service(Methods& methods);
void add_publishing(Methods& methods);
void add_backup_service(Methods& methods);
void add_console_service(Methods& methods);
void add_activity_service(Methods& methods);
void add_access_grid(Methods& methods);
void add_cluster_service(Methods& methods);

}  // namespace mcphub::admin

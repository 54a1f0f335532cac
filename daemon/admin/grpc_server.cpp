#include "daemon/admin/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>

#include <deque>
#include <list>

#include <fcntl.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <sys/mman.h>
#include <unistd.h>
#include "common/base/text.h"
#include "common/mcp/uris.h"

#include "common/base/start_hints.h"
#include "daemon/admin/invoke.h"

namespace mcphub::admin {
namespace {

using google::protobuf::MethodDescriptor;

grpc::StatusCode status_code(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid: return grpc::INVALID_ARGUMENT;
    case ErrorCode::not_found: return grpc::NOT_FOUND;
    case ErrorCode::exists: return grpc::ALREADY_EXISTS;
    case ErrorCode::conflict: return grpc::ABORTED;
    case ErrorCode::unauthenticated: return grpc::UNAUTHENTICATED;
    case ErrorCode::denied: return grpc::PERMISSION_DENIED;
    case ErrorCode::cancelled: return grpc::CANCELLED;
    // UNAVAILABLE is left to gRPC, so that it always means that the hub was not reached.
    case ErrorCode::unavailable:
    case ErrorCode::needs_login:
    case ErrorCode::failed: break;
  }
  return grpc::FAILED_PRECONDITION;
}

/// Clients take 8 KB of metadata by default, and the status message may grow threefold on the wire.
std::string bounded(std::string_view text, size_t most) {
  return valid_utf8(text.size() > most ? std::string(text.substr(0, most)) + "..." : text);
}

/// From `ipv4:ADDRESS:PORT` or `ipv6:%5BADDRESS%5D:PORT`.
std::string address_of(const std::string& peer) {
  std::string address = mcp::percent_decoded(peer.substr(0, peer.rfind(':')).substr(peer.find(':') + 1));
  std::erase_if(address, [](char c) { return c == '[' || c == ']'; });
  return address;
}

/// gRPC follows a certificate only in a file. This one is in memory, and always holds a chain with its own key.
class CertificateFile {
 public:
  explicit CertificateFile(http::Certificates& certificates)
      : on_renewal_(certificates.renewals.add([this](const http::Certificate& next) { put(next); })) {
    put(*certificates.current());
  }

  std::shared_ptr<grpc::ServerCredentials> credentials() const {
    const std::string path = "/proc/self/fd/" + std::to_string(file_.get());
    grpc::experimental::TlsServerCredentialsOptions options(
        std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(path, path, 1));
    options.watch_identity_key_cert_pairs();
    options.set_cert_request_type(GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
    return grpc::experimental::TlsServerCredentials(options);
  }

 private:
  void put(const http::Certificate& certificate) {
    Descriptor next(memfd_create("certificate", MFD_CLOEXEC));
    const std::string text = certificate.chain + certificate.key;
    if (!std::cmp_equal(write(next.get(), text.data(), text.size()), text.size())) return;
    if (file_) {
      dup3(next.get(), file_.get(), O_CLOEXEC);
    } else {
      file_ = std::move(next);
    }
  }

  Descriptor file_;
  Subscription on_renewal_;
};

struct Shared {
  Hub& hub;
  bool is_owners;  ///< Only the owner can reach it.
  std::stop_source stopping;
  int running = 0;
  Signal ended;
};

/// One call. To gRPC every method streams its responses, which on the wire a single response is a case of.
class Reactor final : public grpc::ServerWriteReactor<grpc::ByteBuffer>, public Responses {
 public:
  Reactor(Shared& shared, grpc::CallbackServerContext& context, const MethodDescriptor& rpc,
          const Methods::Method& method, const grpc::ByteBuffer& bytes)
      : shared_(shared), context_(context), rpc_(rpc), method_(method), request_(method.prototype->New()) {
    grpc::Slice slice;
    parsed_ = bytes.Valid() && bytes.DumpToSingleSlice(&slice).ok() &&
              request_->ParseFromArray(slice.begin(), static_cast<int>(slice.size()));
    post([this] {
      ++shared_.running;
      spawn(run());
    });
  }

  void write(const google::protobuf::Message& message) override {
    if (gone_) return;
    grpc::Slice slice(message.SerializeAsString());
    queue_.emplace_back(&slice, 1);
    if (queue_.size() == 1) StartWrite(&queue_.front());
  }

  Task<> flushed() override {
    while (!queue_.empty()) co_await written_.wait();
  }

  size_t backlog() const override { return queue_.size(); }

 private:
  Task<Result<>> call() {
    const identity::Accounts& accounts = shared_.hub.snapshots.current()->accounts;
    auto token = context_.client_metadata().find("authorization");
    const bool has_token = token != context_.client_metadata().end();
    auto caller = has_token           ? accounts.authenticate({token->second.data(), token->second.size()})
                  : shared_.is_owners ? accounts.owner_as("cli", true)
                                      : accounts.authenticate({});
    if (!caller && has_token && !shared_.is_owners)
      co_await sleep_for(shared_.hub.endpoint.throttle().note_failure(address_of(context_.peer()), Clock::now()),
                         shared_.stopping.get_token());
    if (!caller) co_return fail(caller.error());

    if (!parsed_) co_return fail(ErrorCode::invalid, "the request is not a valid " + request_->GetTypeName());
    if (shared_.stopping.stop_requested()) co_return fail(ErrorCode::unavailable, "the hub is shutting down");
    std::stop_callback on_shutdown(shared_.stopping.get_token(), [this] { stop_.request_stop(); });
    co_return co_await invoke({shared_.hub, std::move(*caller), *this, stop_.get_token()}, rpc_, method_, *request_);
  }

  Task<> run() {
    auto done = co_await call();
    co_await flushed();
    if (done) co_return Finish(grpc::Status::OK);
    const Error& error = done.error();
    if (!error.cause.empty()) context_.AddTrailingMetadata("mcphub-cause-bin", bounded(error.cause, 3000));
    if (!error.hint.empty()) context_.AddTrailingMetadata("mcphub-hint-bin", bounded(error.hint, 500));
    Finish({status_code(error.code), bounded(error.message, 500)});
  }

  void OnWriteDone(bool ok) override {
    post([this, ok] {
      queue_.pop_front();
      gone_ = !ok;
      if (gone_) queue_.clear();
      if (queue_.empty()) return written_.notify();
      StartWrite(&queue_.front());
    });
  }

  void OnCancel() override {
    post([this] { stop_.request_stop(); });
  }

  void OnDone() override {
    post([this] {
      --shared_.running;
      shared_.ended.notify();
      delete this;
    });
  }

  Shared& shared_;
  grpc::CallbackServerContext& context_;
  const MethodDescriptor& rpc_;
  const Methods::Method& method_;
  std::unique_ptr<google::protobuf::Message> request_;
  bool parsed_ = false;
  std::stop_source stop_;
  std::deque<grpc::ByteBuffer> queue_;
  bool gone_ = false;
  Signal written_;
};

/// Registers methods as a generated service with raw callbacks would, so that reflection lists them.
class Service final : public grpc::Service {
 public:
  void add(Shared& shared, const MethodDescriptor& rpc, const Methods::Method& method) {
    using grpc::internal::RpcMethod;
    const std::string& path = paths_.emplace_back("/" + rpc.service()->full_name() + "/" + rpc.name());
    AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), RpcMethod::SERVER_STREAMING, nullptr));
    MarkMethodRawCallback(static_cast<int>(paths_.size() - 1),
                          new grpc::internal::CallbackServerStreamingHandler<grpc::ByteBuffer, grpc::ByteBuffer>(
                              [&](grpc::CallbackServerContext* context, const grpc::ByteBuffer* request) {
                                return new Reactor(shared, *context, rpc, method, *request);
                              }));
  }

 private:
  std::list<std::string> paths_;
};

class Listening final : public GrpcServer {
 public:
  Listening(Home::SocketAddress address, Hub& hub, bool is_owners)
      : address_(std::move(address)), shared_{hub, is_owners} {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    if (!is_owners && hub.certificates.current()) certificate_.emplace(hub.certificates);
    builder.AddListeningPort(address_.target,
                             certificate_ ? certificate_->credentials() : grpc::InsecureServerCredentials(), &port_);
    // The methods hold payloads to max-message, which is at most this. A stranger's bytes are read before their token.
    constexpr size_t most = 1U << 30U;
    builder.SetMaxReceiveMessageSize(static_cast<int>(
        is_owners ? most : std::min(most, hub.snapshots.current()->settings.max_message + (1U << 20U))));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    if (!is_owners) {
      // Ends the streams of a laptop that has vanished.
      builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
      // gRPC inflates a message before it measures it, and gives each stream of reflection a thread.
      for (const auto algorithm : {GRPC_COMPRESS_GZIP, GRPC_COMPRESS_DEFLATE})
        builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
      builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(16));
    }
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    for (const auto& [rpc, method] : api().all()) services_[rpc->service()].add(shared_, *rpc, *method);
    for (auto& [descriptor, service] : services_) builder.RegisterService(&service);
    server_ = builder.BuildAndStart();
  }

  bool is_serving() const { return server_ != nullptr; }
  int port() const { return port_; }

  Task<> stop() override {
    shared_.stopping.request_stop();
    for (const TimePoint deadline = Clock::now() + 2s; shared_.running > 0 && co_await shared_.ended.wait(deadline);) {
    }
    // The deadline cancels the calls of clients that do not read. Shutdown then waits for their methods.
    co_await run_blocking([this] { server_->Shutdown(std::chrono::system_clock::now() + 100ms); });
    while (shared_.running > 0) co_await shared_.ended.wait();
  }

 private:
  Home::SocketAddress address_;
  std::optional<CertificateFile> certificate_;
  int port_ = 0;
  Shared shared_;
  std::map<const google::protobuf::ServiceDescriptor*, Service> services_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Result<std::unique_ptr<GrpcServer>> GrpcServer::start(const Home& home, Hub& hub) {
  auto address = home.socket_address();
  if (!address) return fail(address.error());
  auto server = std::make_unique<Listening>(std::move(*address), hub, true);
  if (!server->is_serving() || chmod(home.socket().c_str(), 0600) != 0)
    return fail(ErrorCode::failed, "could not listen on " + home.socket().string());
  return server;
}

Result<std::unique_ptr<GrpcServer>> GrpcServer::listen(store::ListenAddress& address, Hub& hub) {
  auto server = std::make_unique<Listening>(Home::SocketAddress{Descriptor(), address.text()}, hub, false);
  if (!server->is_serving())
    return fail(ErrorCode::unavailable, "could not listen on " + address.text(), {},
                "choose another address with " + how_to_start("--set admin-listen=ADDR"));
  address.port = server->port();
  return server;
}

}  // namespace mcphub::admin

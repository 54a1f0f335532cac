#include "cli/hub_client.h"

#include <fmt/format.h>
#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include "common/base/start_hints.h"
#include "common/base/text.h"
#include "common/net/url.h"

namespace mcphub::cli {
namespace {

std::string method_path(const google::protobuf::Descriptor& request) {
  const auto& service = *request.file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    if (service.method(i)->input_type() == &request) return "/" + service.full_name() + "/" + service.method(i)->name();
  }
  return {};
}

grpc::ChannelArguments channel_options() {
  // Shutting gRPC down between calls, or at exit, would only cost time.
  [[maybe_unused]] static const bool kept_up = (grpc_init(), true);
  grpc::ChannelArguments options;
  options.SetMaxReceiveMessageSize(-1);
  options.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return options;
}

/// The request without what describes this machine, which is nothing to a hub on another.
void clear_local_facts(google::protobuf::Message& request) {
  const auto& values = *request.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  values.ListFields(request, &fields);
  for (const auto* field : fields) {
    if (field->name().starts_with("caller_") || field->name() == "installer_env") values.ClearField(&request, field);
    if (field->name() == "choices") clear_local_facts(*values.MutableMessage(&request, field));
  }
}

Error error_from(const grpc::Status& status, const grpc::ClientContext& context, const Home& home,
                 const std::optional<Login>& login) {
  if (login && status.error_code() == grpc::UNAVAILABLE) {
    return {ErrorCode::unavailable, fmt::format("the hub at {} did not answer", login->admin_address()),
            status.error_message(),
            "check that it runs; if a CA of your own signed its certificate, log in with --ca FILE"};
  }
  if (login && status.error_code() == grpc::UNAUTHENTICATED)
    return {ErrorCode::denied,
            status.error_message(),
            {},
            fmt::format("get a new token, and run mcphub login {} --as {}", login->url(), login->name())};
  if (status.error_code() == grpc::UNAVAILABLE) {
    return {ErrorCode::unavailable, "the hub did not answer", status.error_message(),
            "its log is " + (home.logs() / "hub.log").string()};
  }
  auto detail = [&](const char* key) {
    auto found = context.GetServerTrailingMetadata().find(key);
    return found == context.GetServerTrailingMetadata().end() ? ""
                                                              : std::string(found->second.data(), found->second.size());
  };
  if (status.error_code() == grpc::UNAUTHENTICATED || status.error_code() == grpc::PERMISSION_DENIED) {
    const bool has_token =
        !login && !environment_variable("MCPHUB_TOKEN").empty() && detail("mcphub-cause-bin").empty();
    if (has_token)
      return {ErrorCode::denied, status.error_message(), "the command acts with the token in MCPHUB_TOKEN",
              detail("mcphub-hint-bin")};
  }
  if (login && status.error_code() == grpc::PERMISSION_DENIED)
    return {ErrorCode::denied, status.error_message(), detail("mcphub-cause-bin"), detail("mcphub-hint-bin")};
  if (status.error_code() == grpc::UNIMPLEMENTED) {
    return {ErrorCode::not_found,
            "the running hub is older than this command",
            {},
            login ? "ask its admin to upgrade it" : "restart it with " + how_to_restart()};
  }
  return {status.error_code() == grpc::UNAUTHENTICATED ? ErrorCode::denied : ErrorCode::failed, status.error_message(),
          detail("mcphub-cause-bin"), detail("mcphub-hint-bin")};
}

}  // namespace

HubClient::HubClient(Home home, Login login) : home_(std::move(home)), login_(std::move(login)) {
  // Names are to mean what they mean to the rest of the system.
  setenv("GRPC_DNS_RESOLVER", "native", 0);
  // gRPC would log each failed handshake beside the error.

  gpr_set_log_function([](gpr_log_func_args*) {});
  grpc::ChannelArguments options = channel_options();
  const auto url = net::parse_url(login_->url());
  options.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, url && url->is_loopback() ? 0 : 1);
  options.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  options.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  const bool is_plain = url && !url->is_secure();
  channel_ = grpc::CreateCustomChannel(
      "dns:///" + login_->admin_address(),
      is_plain ? grpc::InsecureChannelCredentials() : grpc::SslCredentials({.pem_root_certs = login_->ca()}), options);
}

Result<> HubClient::stream(const google::protobuf::Message& request, google::protobuf::Message& response,
                           const std::function<void()>& on_response, std::stop_token stop) const {
  auto address = login_ ? Home::SocketAddress{Descriptor(), {}} : home_.socket_address();
  if (!address) return fail(address.error());
  grpc::ChannelArguments options = channel_options();
  options.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  options.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  grpc::GenericStub stub(
      login_ ? channel_ : grpc::CreateCustomChannel(address->target, grpc::InsecureChannelCredentials(), options));
  const std::unique_ptr<google::protobuf::Message> trimmed(login_ ? request.New() : nullptr);
  if (trimmed) {
    trimmed->CopyFrom(request);
    clear_local_facts(*trimmed);
  }
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  if (const std::string token(trim(login_ ? login_->token() : environment_variable("MCPHUB_TOKEN"))); !token.empty()) {
    if (!is_made_of(token, "._-")) return fail(ErrorCode::denied, "MCPHUB_TOKEN does not hold a token");
    context.AddMetadata("authorization", "Bearer " + token);
  }
  auto completed = [&] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  auto call = stub.PrepareCall(&context, method_path(*request.GetDescriptor()), &queue);
  call->StartCall(&queue);
  const std::stop_callback on_stop(std::move(stop), [&] { context.TryCancel(); });
  bool readable = true;
  if (completed()) {
    grpc::Slice bytes((trimmed ? *trimmed : request).SerializeAsString());
    call->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, &queue);
    completed();
    for (grpc::ByteBuffer buffer; call->Read(&buffer, &queue), completed();) {
      readable = readable && buffer.DumpToSingleSlice(&bytes).ok() &&
                 response.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()));
      if (readable) on_response();
    }
  }
  grpc::Status status;
  call->Finish(&status, &queue);
  completed();
  if (!status.ok()) return fail(error_from(status, context, home_, login_));
  if (!readable) return fail(ErrorCode::failed, "the hub's answer could not be read");
  return {};
}

}  // namespace mcphub::cli

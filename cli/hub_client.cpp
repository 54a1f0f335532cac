#include "cli/hub_client.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

std::string method_path(const google::protobuf::Descriptor& request) {
  const auto& service = *request.file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    if (service.method(i)->input_type() == &request) return "/" + service.full_name() + "/" + service.method(i)->name();
  }
  return {};
}

Error error_from(const grpc::Status& status, const grpc::ClientContext& context, const Home& home) {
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
    const bool has_token = !environment_variable("MCPHUB_TOKEN").empty() && detail("mcphub-cause-bin").empty();
    if (has_token)
      return {ErrorCode::denied, status.error_message(), "the command acts with the token in MCPHUB_TOKEN",
              detail("mcphub-hint-bin")};
  }
  if (status.error_code() == grpc::UNIMPLEMENTED) {
    return {ErrorCode::failed,
            "the running hub is older than this command",
            {},
            "restart it with mcphub down, then mcphub up"};
  }
  return {ErrorCode::failed, status.error_message(), detail("mcphub-cause-bin"), detail("mcphub-hint-bin")};
}

}  // namespace

Result<> HubClient::stream(const google::protobuf::Message& request, google::protobuf::Message& response,
                           const std::function<void()>& on_response, std::stop_token stop) const {
  auto address = home_.socket_address();
  if (!address) return fail(address.error());
  grpc::ChannelArguments options;
  options.SetMaxReceiveMessageSize(-1);
  options.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  options.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  options.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  // Shutting gRPC down between calls, or at exit, would only cost time.
  [[maybe_unused]] static const bool kept_up = (grpc_init(), true);
  grpc::GenericStub stub(grpc::CreateCustomChannel(address->target, grpc::InsecureChannelCredentials(), options));

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  if (const std::string token(trim(environment_variable("MCPHUB_TOKEN"))); !token.empty()) {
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
    grpc::Slice bytes(request.SerializeAsString());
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
  if (!status.ok()) return fail(error_from(status, context, home_));
  if (!readable) return fail(ErrorCode::failed, "the hub's answer could not be read");
  return {};
}

}  // namespace mcphub::cli

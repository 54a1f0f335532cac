#include "daemon/admin/other_nodes.h"

#include <algorithm>

namespace mcphub::admin {
namespace {

class ResponsesToNode final : public Responses {
 public:
  explicit ResponsesToNode(cluster::Responder& responder) : responder_(responder) {}

  void write(const google::protobuf::Message& message) override { responder_.write(message); }
  Task<> flushed() override {
    while (responder_.is_congested() && !responder_.stop().stop_requested())
      co_await sleep_for(10ms, responder_.stop());
  }
  size_t backlog() const override { return 0; }

 private:
  cluster::Responder& responder_;
};

Task<Result<>> serve_admin_call(Hub& hub, const cluster::wire::AdminCall& call, cluster::Responder& responder) {
  for (const auto& [rpc, method] : api().all()) {
    if (rpc->input_type()->full_name() != call.type()) continue;
    const std::unique_ptr<google::protobuf::Message> request(method->prototype->New());
    if (!request->ParseFromString(call.request())) break;
    ResponsesToNode responses(responder);
    Context context{.hub = hub,
                    .caller = cluster::decode_caller(call.caller()),
                    .responses = responses,
                    .stop = responder.stop(),
                    .is_forwarded = true};
    co_return co_await method->run(context, *request);
  }
  co_return fail(ErrorCode::failed, "another node runs an older mcphub", "it does not know " + call.type());
}

}  // namespace

void serve_other_nodes(Hub& hub) {
  hub.node->parts().channel.serve<cluster::wire::AdminCall>(std::bind_front(serve_admin_call, std::ref(hub)));
}

std::vector<std::string> node_warnings(const Hub& hub) {
  if (hub.node == nullptr) return {};
  std::vector<std::string> warnings = hub.node->parts().faults();
  if (hub.node->parts().is_unmigrated)
    warnings.emplace_back(
        "the cluster does not have this home's servers, users and rules; mcphub cluster migrate copies them in");
  std::ranges::transform(warnings, warnings.begin(), valid_utf8);
  return warnings;
}

std::unique_ptr<cluster::Channel::Stream> call_on(const Context& context, const std::string& node,
                                                  const google::protobuf::Message& request) {
  cluster::wire::AdminCall call;
  cluster::encode_caller(context.caller, *call.mutable_caller());
  call.set_type(request.GetDescriptor()->full_name());
  call.set_request(request.SerializeAsString());
  return context.hub.node->parts().channel.open(node, call);
}

Task<Result<>> pass_on(Context& context, cluster::Channel::Stream& stream, google::protobuf::Message& response) {
  for (;;) {
    const auto more = co_await stream.next(response, context.stop);
    if (context.stop.stop_requested() || more == false) co_return Result<>();
    if (!more) co_return fail(more.error().error);
    context.responses.write(response);
    co_await context.responses.flushed();
  }
}

Task<> survey_others(Context& context, std::string server) {
  cluster::Node* node = context.hub.node;
  if (node == nullptr) co_return;
  auto surveys =
      co_await node->instances().survey(node->parts().membership.live_others(), std::move(server), context.caller.user);
  context.elsewhere.clear();
  for (auto& [id, survey] : surveys) {
    if (survey) context.elsewhere.merge(survey->servers);
  }
}

std::string other_home(const Context& context, const supervisor::ServerSpec& spec) {
  if (!spans_nodes(context)) return {};
  const cluster::Parts& parts = context.hub.node->parts();
  const bool is_shared = spec.instances() == store::ServerSettings::Instances::shared;
  const std::string node = parts.homes.find(spec, is_shared ? "" : context.caller.user);
  return node == parts.membership.id() ? "" : node;
}

}  // namespace mcphub::admin

#include "daemon/cluster/call_form.h"

namespace mcphub::cluster {
namespace {

store::Version version_of(const gateway::Server& server) {
  return std::max(server.record_version, server.directory_version);
}

const gateway::Server* server_of(const wire::Call& sent, const gateway::Snapshot& snapshot) {
  const auto found = snapshot.servers.find(sent.server());
  if (found == snapshot.servers.end() || found->second.spec->record.id() != sent.server_id()) return nullptr;
  return &found->second.for_user(sent.caller().user());
}

Task<> await_server(const wire::Call& sent, gateway::Snapshots& snapshots, std::stop_token stop) {
  auto is_behind = [&] {
    const gateway::Server* server = server_of(sent, *snapshots.current());
    return server == nullptr || version_of(*server) < sent.server_version();
  };
  if (!is_behind()) co_return;
  Signal changed;
  const Subscription on_change = snapshots.on_change([&](const gateway::Snapshot&) { changed.notify(); });
  for (const TimePoint deadline = Clock::now() + 2s; is_behind() && co_await changed.wait(deadline, stop);) {
  }
}

}  // namespace

wire::Call encode_call(const gateway::Call& call, wire::Call::Purpose purpose) {
  wire::Call sent;
  sent.set_purpose(purpose);
  encode_caller(call.caller, *sent.mutable_caller());
  sent.set_session(call.session);
  sent.set_scope(call.scope);
  sent.set_for_person(call.for_person);
  if (const gateway::Server* server = call.route.server) {
    sent.set_server(server->name());
    sent.set_server_id(server->spec->record.id());
    sent.set_server_version(version_of(*server));
    sent.set_is_stand_in(server->directory->is_stand_in);
  }
  if (const gateway::Item* item = call.route.item) {
    sent.set_item(item->name);
    sent.set_is_tool(item->is_tool);
  }
  sent.set_subject_key(call.subject_key);
  sent.set_own_subject(call.own_subject);
  sent.set_own_uri(call.own_uri);
  if (call.task_session) sent.set_task_session(*call.task_session);
  sent.set_is_resumed(call.resumed.has_value());
  sent.mutable_root_keys()->Assign(call.course.root_keys.begin(), call.course.root_keys.end());

  const mcp::Request& request = call.request;
  json::Object meta = request.meta;
  if (call.round.span) call.round.span->put_into(meta);
  sent.set_method(request.method);
  sent.set_params(request.params.text());
  sent.set_meta(meta.text());
  sent.set_capabilities(request.capabilities);
  sent.set_client_info(request.client_info);
  if (request.log_level) sent.set_log_level(static_cast<int>(*request.log_level));
  sent.set_progress_token(request.progress_token);
  sent.set_input_errors(request.input_errors.text());
  sent.set_roots_version(request.roots_version);
  encode_pairs(request.mirrored, *sent.mutable_mirrored());
  return sent;
}

Task<Result<gateway::Call>> decode_call(const wire::Call& sent, gateway::Snapshots& snapshots, std::stop_token stop) {
  if (!sent.server().empty()) co_await await_server(sent, snapshots, stop);
  gateway::Call call{
      .snapshot = snapshots.current(),
      .caller = decode_caller(sent.caller()),
      .scope = sent.scope(),
      .session = sent.session(),
      .request = {sent.method(), json::Object(sent.params()), json::Object(sent.meta()), sent.capabilities(),
                  sent.client_info(),
                  sent.has_log_level() ? std::optional(static_cast<mcp::LogLevel>(sent.log_level())) : std::nullopt,
                  sent.progress_token(), sent.caller().user(), json::Object(sent.input_errors()), sent.roots_version(),
                  decode_pairs(sent.mirrored())},
      .channel = {.stop = std::move(stop)},
      .for_person = sent.for_person()};
  if (sent.server().empty()) co_return call;

  const gateway::Server* server = call.route.server = server_of(sent, *call.snapshot);
  if (server == nullptr || server->directory->is_stand_in != sent.is_stand_in())
    co_return fail(ErrorCode::failed, "its node has another configuration of it", {}, "list the tools again");
  if (sent.has_item())
    call.route.item = (sent.is_tool() ? server->directory->tools : server->directory->prompts).find(sent.item());
  call.subject_key = sent.subject_key();
  call.own_subject = sent.own_subject();
  call.own_uri = sent.own_uri();
  if (sent.has_task_session()) call.task_session = sent.task_session();
  if (sent.is_resumed()) call.resumed.emplace();
  call.course.root_keys.assign(sent.root_keys().begin(), sent.root_keys().end());
  co_return call;
}

wire::CallEvent encode_verdict(const gateway::Verdict& verdict, const gateway::Call& call) {
  wire::CallEvent event;
  wire::CallEvent::Verdict& sent = *event.mutable_verdict();
  sent.set_outcome(static_cast<int>(verdict.outcome));
  sent.set_kind(verdict.reply.kind);
  sent.set_body(verdict.reply.body.text());
  sent.set_missing_capabilities(verdict.reply.missing_capabilities);
  sent.set_is_open(verdict.reply.open_call.has_value());
  sent.set_unsent(verdict.unsent);
  sent.mutable_root_keys()->Assign(call.course.root_keys.begin(), call.course.root_keys.end());
  return event;
}

gateway::Verdict decode_verdict(const wire::CallEvent::Verdict& sent) {
  return {.outcome = static_cast<gateway::Outcome>(sent.outcome()),
          .reply = {static_cast<mcp::Reply::Kind>(sent.kind()), json::Object(sent.body()), sent.missing_capabilities()},
          .unsent = sent.unsent()};
}

}  // namespace mcphub::cluster

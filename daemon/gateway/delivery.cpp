#include "daemon/gateway/delivery.h"

#include <fmt/format.h>
#include "common/base/crypto.h"
#include "common/mcp/questions.h"
#include "daemon/gateway/cluster.h"
#include "daemon/gateway/guards.h"
#include "daemon/gateway/personal.h"
#include "daemon/gateway/project_roots.h"

namespace mcphub::gateway {
namespace {

/// A request that a dying instance never took goes to its successor, once.
constexpr int max_sends = 2;

Verdict failed(const Call& call, const upstream::Failure& failure) {
  const std::string& server = call.route.server->name();
  const Error& error = failure.error;
  if (error.code == ErrorCode::cancelled) return ended_by_hub(call, Outcome::cancelled, "The call was cancelled.");
  std::string hint = error.hint.empty() ? "see mcphub status " + server : error.hint;
  if (const std::string renewal = call.route.server->spec->how_to_renew();
      error.code == ErrorCode::unauthenticated && !renewal.empty())
    hint = renewal;
  if (!failure.sent && !call.resumed) {
    return ended_by_hub(
        call, Outcome::error,
        fmt::format("The call was not sent to the server '{}': {}. Hint: {}.", server, error.message, hint));
  }
  return ended_by_hub(call, Outcome::unknown,
                      fmt::format("The server '{}' gave no result: {}. The outcome is unknown: the call may have taken "
                                  "effect, so check before you repeat it. Hint: {}.",
                                  server, error.message, hint));
}

/// A server that has just started may be another version of itself, so the call that started it waits for its list.
Task<std::optional<Verdict>> check_after_start(supervisor::Lease& lease, Snapshots& snapshots, Call& call) {
  const auto& [server, item] = call.route;
  if (item == nullptr || call.resumed || call.task_session ||
      server->spec->settings.changes != store::ServerSettings::Changes::hold || lease.has_listed())
    co_return std::nullopt;
  co_await lease.await_definitions(Clock::now() + 10s, call.channel.stop);
  if (!lease.lists_as_stored()) co_await snapshots.settled();
  const auto& servers = snapshots.current()->servers;
  const auto now = servers.find(server->name());
  if (now == servers.end()) co_return std::nullopt;
  const Server& own = now->second.for_user(call.caller.user);
  co_return check_definition(call,
                             {&own, (item->is_tool ? own.directory->tools : own.directory->prompts).find(item->name)});
}

/// Hands the user the link, if it is a login that the server wants.
Task<Verdict> ask_for_login(supervisor::Supervisor& supervisor, const Call& call, Error error) {
  const auto& spec = call.route.server->spec;
  if (const auto has_secrets = check_own_secrets(*call.snapshot, *spec, call.caller.user); !has_secrets) {
    error = has_secrets.error();
  } else if (call.is_a_use()) {
    const auto link = co_await supervisor.logins().link_for(spec, call.caller.user, call.channel.stop);
    if (link) {
      const std::string& name = spec->record.name();
      const std::string advice =
          call.for_person ? "Please open this link, or run" : "Ask the user to open this link, or to run";
      Verdict verdict = ended_by_hub(
          call, Outcome::error,
          fmt::format(
              "The call was not sent to the server '{0}': {1}. {2} mcphub authorize {0}, and then call again.\n{3}",
              name, error.message, advice, *link));
      verdict.unsent = !call.resumed;
      co_return verdict;
    }
    error = {link.error().code, fmt::format("{}, and {}", error.message, link.error().text()), {}, link.error().hint};
  }
  co_return verdict_of(call, std::unexpected(upstream::Failure{std::move(error), false}));
}

/// A user's instance has started, so the stand-in gives way to what it lists.
Task<upstream::Answer> answer_stand_in(supervisor::Lease& lease, Snapshots& snapshots, const Call& call) {
  co_await lease.await_listing(Clock::now() + call.route.server->spec->settings.start_timeout, call.channel.stop);
  if (!lease.has_listed())
    co_return std::unexpected(upstream::Failure{{ErrorCode::failed, "it has not listed its tools yet"}, false});
  if (!lease.listing()) co_return std::unexpected(upstream::Failure{lease.listing().error(), false});
  co_await snapshots.settled();
  co_return ended_by_hub(
      call, Outcome::error,
      fmt::format("Nothing was called. The server '{}' is ready now: list the tools again.", call.route.server->name()))
      .reply;
}

}  // namespace

std::string session_of(const identity::Caller& caller, const std::string& session) {
  return session.empty() ? "client" + hex(sha256(caller.client)).substr(0, 16) : session;
}

supervisor::InstanceKey instance_key(const Call& call) {
  using enum store::ServerSettings::Instances;
  const auto instances = call.route.server->spec->instances();
  if (instances == shared) return {};
  if (instances == per_user) return {call.caller.user};
  return {call.caller.user, session_of(call.caller, call.task_session.value_or(call.session))};
}

Task<Result<supervisor::Lease>> acquire(supervisor::Supervisor& supervisor, const Call& call, std::stop_token stop) {
  auto runner = supervisor.find(call.route.server->name());
  if (!runner || runner->spec().record.id() != call.route.server->spec->record.id())
    co_return fail(ErrorCode::not_found, "it was removed");
  // The runner groups by the present setting, which may be newer than the call's.
  const bool per_session = runner->spec().offers_roots();
  co_return co_await runner->acquire(
      {call.caller.user, per_session ? session_of(call.caller, call.task_session.value_or(call.session)) : "",
       per_session ? call.caller.project : ""},
      std::move(stop), call.resumed ? call.request.params.string("requestState") : "");
}

Verdict verdict_of(const Call& call, upstream::Answer answer) {
  if (!answer) {
    Verdict verdict = failed(call, answer.error());
    verdict.unsent = !answer.error().sent && !call.resumed;
    return verdict;
  }
  if (answer->kind == mcp::Reply::input_required) {
    if (json::members(answer->body.get("inputRequests")).size() > mcp::max_questions)
      return failed(call,
                    {{ErrorCode::failed, fmt::format("it asked more than {} questions at once", mcp::max_questions)}});
    // A modern server may ask what it should not, or for roots where they are withheld.
    if (auto missing = mcp::first_missing_capability(answer->body.get("inputRequests"), call.request.capabilities);
        missing && !answer->open_call) {
      return {Outcome::error, mcp::lacks_capability(*missing)};
    }
  }
  return {answer->is_error() ? Outcome::error : Outcome::ok, std::move(*answer)};
}

Task<upstream::Answer> follow_here(supervisor::Supervisor& supervisor, const Call& call,
                                   const upstream::Follower& follower) {
  auto lease = co_await acquire(supervisor, call, follower.stop);
  if (!lease) co_return std::unexpected(upstream::Failure{lease.error(), false});
  co_return co_await lease->follow(call.request, call.channel, follower);
}

Task<Verdict> send(supervisor::Supervisor& supervisor, Snapshots& snapshots, Call& call) {
  return call.cluster == nullptr ? send_here(supervisor, snapshots, call) : call.cluster->send(call);
}

Task<Verdict> send_here(supervisor::Supervisor& supervisor, Snapshots& snapshots, Call& call) {
  mcp::Request& request = call.request;
  if (!call.resumed) request.input_errors = {};
  if (!call.route.server->spec->offers_roots()) {
    if (json::Object declared(request.capabilities); !declared.take("roots").empty())
      request.capabilities = declared.text();
  }
  const std::string shown_subject(request.params.get(call.subject_key));
  request.params.set(call.subject_key, call.own_subject);
  json::Object hosts_meta = call.round.span ? request.meta : json::Object();
  if (call.round.span) call.round.span->put_into(request.meta);
  Finally restore([&] {
    request.params.set(call.subject_key, shown_subject);
    if (call.round.span) request.meta = std::move(hosts_meta);
  });

  for (int sends = 1;; ++sends) {
    auto lease = co_await acquire(supervisor, call, call.channel.stop);
    if (!lease && lease.error().code == ErrorCode::needs_login)
      co_return co_await ask_for_login(supervisor, call, lease.error());
    if (!lease) co_return verdict_of(call, std::unexpected(upstream::Failure{lease.error(), false}));
    call.given = lease->spec();
    const bool stands_in = call.route.server->directory->is_stand_in;
    if (auto held = stands_in ? std::nullopt : co_await check_after_start(*lease, snapshots, call)) co_return *held;
    const bool has_root = !call.caller.project.empty() && call.route.server->spec->offers_roots();
    auto answer = co_await (stands_in  ? answer_stand_in(*lease, snapshots, call)
                            : has_root ? call_in_project(*lease, call)
                                       : lease->call(request, call.channel));
    if (!answer && !answer.error().sent && answer.error().error.code == ErrorCode::needs_login)
      co_return co_await ask_for_login(supervisor, call, answer.error().error);
    if (answer || answer.error().sent || answer.error().error.code != ErrorCode::unavailable || sends == max_sends)
      co_return verdict_of(call, std::move(answer));
  }
}

}  // namespace mcphub::gateway

#include "daemon/gateway/approval.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/questions.h"
#include "daemon/gateway/presentation.h"
#include "daemon/gateway/waiting_calls.h"
#include "daemon/policy/rule_store.h"

namespace mcphub::gateway {
namespace {

using policy::QueuedCall;

constexpr size_t most_shown = 256U << 10U;

/// Nothing may hide behind an escape, among invisible characters or below a screenful of space.
void make_readable(std::string_view arguments, Course& course) {
  const std::string plain = json::compact(arguments);
  course.shown_arguments = revealing(json::shortened(plain, most_shown));
  course.shown_in_part = plain.size() > most_shown;
}

/// "Always" lifts only the default's question.
std::vector<std::string> choices_for(const Call& call) {
  if (call.decision->rule != nullptr) return {"once", "no"};
  return {"once", "tool", "server", "no"};
}

std::string question_for(const Call& call) {
  const std::string& server = call.route.server->name();
  const std::map<std::string, std::string> labels{{"once", "Yes, this once"},
                                                  {"tool", "Always for this tool"},
                                                  {"server", "Always for every tool of " + server},
                                                  {"no", "No"}};
  std::vector<std::string> values;
  std::vector<std::string> names;
  for (const std::string& choice : choices_for(call)) {
    values.push_back(json::quote(choice));
    names.push_back(json::quote(labels.at(choice)));
  }
  std::string message = fmt::format("mcphub: allow {}", excerpt(call.subject(), 2000));
  if (call.request.method == "tools/call") message += fmt::format(" (risk: {})", name_of(call.attempt().risk));
  message += call.route.item == nullptr ? " to be read?" : " with these arguments?\n\n" + call.course.shown_arguments;
  if (call.course.shown_in_part) message += "\n\nThey are too long to show whole.";

  const json::Object choice{{"type", R"("string")"},
                            {"title", R"("Allow")"},
                            {"enum", json::array(values)},
                            {"enumNames", json::array(names)}};
  const json::Object schema{{"type", R"("object")"},
                            {"properties", json::Object{{"choice", choice.text()}}.text()},
                            {"required", R"(["choice"])"}};
  const json::Object params{
      {"mode", R"("form")"}, {"message", json::quote(message)}, {"requestedSchema", schema.text()}};
  return json::Object{{"method", R"("elicitation/create")"}, {"params", params.text()}}.text();
}

bool can_be_asked(const Call& call) {
  return call.at_terminal ||
         (!call.request.input_errors.has(approval_key) &&
          !mcp::missing_capability(R"({"method":"elicitation/create"})", call.request.capabilities));
}

/// Empty if the host has given none.
std::string choice_in(const Call& call) {
  const json::Object answer(json::get(call.approval_answers.value_or(""), approval_key));
  if (answer.empty()) return call.choice;
  const std::string choice = json::Object(answer.get("content")).string("choice");
  return answer.string("action") == "accept" && !choice.empty() ? choice : "no";
}

QueuedCall request_for(const Call& call) {
  QueuedCall request;
  request.set_user(call.caller.user);
  request.set_client(call.caller.client);
  request.set_server(call.route.server->name());
  request.set_tool(std::string(start_of(call.subject(), most_of_a_queued_subject)));
  request.set_arguments(call.course.shown_arguments);
  request.set_shortened(call.course.shown_in_part);
  request.set_risk(std::string(name_of(call.attempt().risk)));
  request.set_rule(call.decision->rule_id());
  for (const policy::Groups& groups : call.decision->approvers)
    request.add_approvers()->mutable_any()->Assign(groups.begin(), groups.end());
  return request;
}

bool is_approved(const Call& call) {
  return policy::may_approve(call.snapshot->accounts, call.course.approver, call.caller.user, call.decision->approvers);
}

Verdict still_pending(const Call& call, const QueuedCall& request) {
  std::vector<std::string> groups;
  for (const policy::Groups& any : call.decision->approvers)
    groups.push_back(fmt::format("{}", fmt::join(any, " or ")));
  return ended_by_hub(
      call, Outcome::pending,
      fmt::format("The call was not run: a person must approve it first{}. {} "
                  "After that, make the same call again with the same arguments, and it will run once.",
                  groups.empty() ? "" : fmt::format(", someone else in the group {}", fmt::join(groups, " and in ")),
                  have_user(call, fmt::format("run `mcphub approve {}`", request.id()))));
}

/// Takes a decided request's word. An approval by someone who may no longer give it is none.
std::optional<Verdict> obey(Call& call, const std::string& key, const QueuedCall& request) {
  if (request.state() == QueuedCall::APPROVED) {
    call.course.approver = request.decided_by();
    call.course.taken_approval = {key, request};
    return std::nullopt;
  }
  return refusal(
      call, fmt::format("{} rejected it{}.{}", request.decided_by(),
                        request.reason().empty() ? "" : fmt::format(", and said: {}", json::quote(request.reason())),
                        for_model(call, "Do not repeat it unless the user asks you to.")));
}

}  // namespace

void Approval::close() {
  closed_ = true;
  queue.changed.notify();
}

Task<> Approval::give_back(Call& call) {
  const auto taken = std::exchange(call.course.taken_approval, std::nullopt);
  if (!taken) co_return;
  const auto& [key, request] = *taken;
  std::ignore = co_await store_.commit(
      {.conditions = {{key, store::absent}},
       .puts = {{key, request.SerializeAsString(), Duration(request.expires_ms() - unix_millis())}}});
}

Task<std::optional<Verdict>> Approval::require(Call& call) {
  if (call.decision->effect != policy::Decision::ask || call.task_session || is_approved(call)) co_return std::nullopt;
  if (call.request.method == "completion/complete") co_return no_suggestions();
  if (!call.is_a_use() || call.course.sent)
    co_return refusal(call, "it needs an approval, which cannot be given for this.");

  co_await digest_arguments(call);
  if (call.course.shown_arguments.empty())
    co_await work_on_arguments(call, [&] { make_readable(call.arguments(), call.course); });
  const std::string key = policy::Approvals::key_of(
      call.caller.user,
      sha256(json::array({json::quote(call.route.server->spec->record.id()), json::quote(call.request.method),
                          json::canonical(call.own_subject), call.course.digest})));
  const bool is_own = call.decision->approvers.empty();
  if (const std::string choice = choice_in(call); is_own && !choice.empty())
    co_return co_await follow_choice(call, key, choice);
  if (!is_own || !can_be_asked(call)) co_return co_await go_through_queue(call, key);

  const auto queued = co_await queue.collect(key);
  if (!queued) co_return refusal(call, queued.error());
  if (*queued && (*queued)->state() != QueuedCall::PENDING) {
    if (auto rejection = obey(call, key, **queued); rejection || is_approved(call)) co_return rejection;
  }
  co_return Verdict{
      Outcome::pending,
      {mcp::Reply::input_required, {{"inputRequests", json::Object{{approval_key, question_for(call)}}.text()}}}};
}

Task<std::optional<Verdict>> Approval::follow_choice(Call& call, std::string key, std::string choice) {
  // The person has spoken, so the same call's place in the queue must not let it run a second time.
  const auto queued = co_await queue.collect(key, true);
  if (!queued) co_return refusal(call, queued.error());
  if (*queued && (*queued)->state() == QueuedCall::REJECTED) co_return obey(call, key, **queued);
  if (choice == "no")
    co_return refusal(call, call.for_person ? "you did not approve it."
                                            : "the user did not approve it. Do not repeat it unless they ask you to.");
  if (std::ranges::count(choices_for(call), choice) == 0)
    co_return refusal(call, fmt::format("'{}' is not one of the choices for its approval.", excerpt(choice, 40)));
  call.course.approver = call.caller.user;
  if (choice == "once") co_return std::nullopt;

  const auto saved = co_await policy::save_consent(store_, call.caller.user, call.route.server->name(),
                                                   choice == "tool" ? call.route.item->name : "");
  if (!saved) co_return refusal(call, saved.error());
  call.course.consent = choice;
  co_await snapshots_.settled();
  co_return std::nullopt;
}

Task<std::optional<Verdict>> Approval::go_through_queue(Call& call, std::string key) {
  for (;;) {
    const uint64_t version = queue.version();
    const auto decided = co_await queue.collect(key);
    if (!decided) co_return refusal(call, decided.error());
    if (*decided && (*decided)->state() != QueuedCall::PENDING) {
      if (auto rejection = obey(call, key, **decided); rejection || is_approved(call)) co_return rejection;
    }
    const bool is_queued = *decided && (*decided)->state() == QueuedCall::PENDING &&
                           policy::approvers_of(**decided) == call.decision->approvers;
    Result<QueuedCall> request = decided->value_or(QueuedCall());
    auto is_moot = [this](const QueuedCall& other) { return !still_waits(other, *snapshots_.current()); };
    if (!is_queued)
      request = co_await queue.enqueue(key, request_for(call), call.snapshot->settings.approval_ttl, is_moot);
    if (!request) co_return refusal(call, request.error());
    if (request->state() != QueuedCall::PENDING) continue;
    const bool changed = co_await await_change(call, *request, version);
    if (call.channel.stop.stop_requested()) co_return ended_by_hub(call, Outcome::cancelled, "The call was cancelled.");
    if (call.snapshot != snapshots_.current()) co_return std::nullopt;
    if (!changed) co_return still_pending(call, *request);
  }
}

/// False once there is no reason to wait any longer.
Task<bool> Approval::await_change(Call& call, const QueuedCall& request, uint64_t version) {
  const Subscription on_snapshot = snapshots_.on_change([this](const Snapshot&) { queue.changed.notify(); });
  Course& course = call.course;
  const Duration most = call.snapshot->settings.approval_wait;
  if (!course.waiting_since) course.waiting_since = Clock::now();
  const TimePoint deadline = *course.waiting_since + most;
  bool has_waited = false;
  while (!closed_ && Clock::now() < deadline && queue.is_watched(call.snapshot->accounts, request) &&
         call.snapshot == snapshots_.current() && !call.channel.stop.stop_requested()) {
    if (queue.version() != version) co_return true;
    if (call.channel.notify && !call.request.progress_token.empty()) {
      // The steps are small, so that the server's own progress can still rise from here.
      course.progress += 0.001;
      call.channel.notify(
          {.method = "notifications/progress",
           .body = {{"progressToken", call.request.progress_token},
                    {"progress", fmt::format("{:.3f}", course.progress)},
                    {"message", json::quote("Waiting for a person to run mcphub approve " + request.id())}}});
    }
    has_waited = true;
    const TimePoint paused = Clock::now();
    co_await queue.changed.wait(std::min(deadline, Clock::now() + std::clamp<Duration>(most / 4, 10ms, 5s)),
                                call.channel.stop);
    call.round.for_approval = call.round.for_approval.value_or(0s) + (Clock::now() - paused);
  }
  // A watcher may have answered and left at once.
  co_return has_waited&& queue.version() != version;
}

}  // namespace mcphub::gateway

#pragma once

#include "common/mcp/call.h"
#include "common/mcp/trace_context.h"
#include "daemon/audit/record.h"
#include "daemon/gateway/view.h"
#include "daemon/policy/once.h"
#include "daemon/policy/redactor.h"

namespace mcphub::gateway {

class Cluster;

/// What the gateway keeps of a call from one round to the next: here, or where the host holds it, in the sealed state.
struct Course {
  std::string id;
  TimePoint began;
  bool is_recorded = false;
  /// The server has had it.
  bool sent = false;
  std::string approver;
  /// Its once-only records, once they are written.
  std::vector<std::string> once_keys;
  /// The questions of its last round that asked for roots, which the hub answers beside the host's answers.
  std::vector<std::string> root_keys;

  /// The rest lasts only as long as the `Call`.
  audit::Record record;
  bool is_drafted = false;                   ///< Since the call was last judged.
  std::optional<policy::Redactor> redactor;  ///< For the record.
  std::string consent;                       ///< What the approver said always for.
  std::vector<policy::OnceKey> wanted_keys;
  std::string refusing_guard;
  std::string screened;
  std::string digest;           ///< Of the arguments, once `digest_arguments` has run.
  std::string shown_arguments;  ///< To an approver.
  bool shown_in_part = false;
  /// The queue's approval that it took, and its key.
  std::optional<std::pair<std::string, store::v1::QueuedCall>> taken_approval;
  std::vector<std::string> charged_limits;
  Subscription turn;
  Subscription running;
  std::optional<TimePoint> waiting_since;
  /// The progress that the hub reported while the call waited.
  double progress = 0;
  bool is_channel_guarded = false;
};

/// What a call is refused for.
enum class Ground { other, unknown, rule, approval, invalid, held, limit, once, screening, overload };

/// What is measured of one request of a call.
struct Round {
  TimePoint began = Clock::now();
  /// With the wait for its start. Absent if the call was not sent.
  std::optional<Clock::duration> at_server;
  std::optional<Clock::duration> for_approval;  ///< In the queue.
  Clock::duration for_others{};                 ///< For an earlier call that it repeats, or a server that never got it.
  Ground ground{};
  /// The hub's span, if spans are sent, and the id of the host's.
  std::optional<mcp::TraceContext> span;
  std::string parent_span;
};

/// One request on its way through the gateway.
struct Call {
  std::shared_ptr<const Snapshot> snapshot;
  identity::Caller caller;
  /// The server at whose own route it came in. Empty where servers are combined.
  std::string scope;
  /// Names the host for `instances=per-session`, in letters and digits. If it is empty, the client does.
  std::string session;
  mcp::Request request;
  mcp::Channel channel;

  /// Narrows a combined view to one server, whose names stay the combined ones.
  std::string only_server;

  /// The caller's own word on an approval, or that there is a terminal to ask them at.
  std::string choice;
  bool at_terminal = false;
  /// A person reads what the hub says of it, and not a model.
  bool for_person = false;

  View view() const { return {*snapshot, caller, scope, only_server}; }
  /// What the rules judge. The call has been resolved.
  policy::Attempt attempt() const;
  /// `{}` if there are none.
  std::string_view arguments() const;
  /// The tool's or prompt's name, or the URI, as the host knows it.
  std::string subject() const;
  /// Whether it calls a tool, gets a prompt or reads a resource. Only these can be approved, and only these are
  /// limited.
  bool is_a_use() const;

  /// The rest is set by the gateway.
  /// It came wrapped in one of the tools of search mode, and `request` is now what that held.
  enum class Wrapper { none, any, read_only };
  Wrapper wrapper{};
  Route route;
  /// What the request is about, in the server's own terms: the member of its params that has to change, and how.
  std::string subject_key;
  std::string own_subject;
  /// Where that is a resource or a template.
  std::string shown_uri;
  std::string own_uri;
  /// Where it is a task: the session of the instance that has it.
  std::optional<std::string> task_session;
  /// Set if it continues a call whose server asked the host something.
  std::optional<store::v1::RequestState> resumed;
  /// Set instead if it was the hub that asked, for an approval: the host's `inputResponses`.
  std::optional<std::string> approval_answers;
  std::optional<policy::Decision> decision;
  Course course;
  Round round;
  /// What the instance that answered was started with.
  std::shared_ptr<const supervisor::ServerSpec> given;
  /// Null on a single hub.
  Cluster* cluster = nullptr;
  /// In a cluster: the node of the instance that has the call's task or question, or has answered.
  std::string node;
};

enum class Outcome { ok, error, refused, pending, duplicate, cancelled, unknown };
std::string_view name_of(Outcome outcome);

/// How a call ended, and what its host is told.
struct Verdict {
  Outcome outcome;
  mcp::Reply reply;
  /// Of `resources/subscribe`: updates go to the call's `notify_later` while this is held. It comes with a failure
  /// too, if the server may yet accept.
  Subscription subscription;
  /// Of a failure on the way to the server: it cannot have arrived.
  bool unsent = false;
};

/// A content block.
std::string text_block(std::string_view text);

/// A JSON-RPC error: the request itself is at fault.
Verdict protocol_error(int code, std::string_view message, std::string_view data = {});

/// The hub ends the call itself. For a tool that is a result with `isError`, which a model gets to read.
Verdict ended_by_hub(const Call& call, Outcome outcome, std::string_view explanation);

/// A guard refuses the call. `why` is a sentence without its capital.
Verdict refusal(const Call& call, std::string_view why);

/// A guard that cannot run refuses the call too.
Verdict refusal(const Call& call, const Error& error);

/// The sentence that has a person do something, such as "run `mcphub scan`": directly, or by way of the model.
std::string have_user(const Call& call, std::string_view action);

/// A further sentence, with a space before it, that a person is spared.
std::string for_model(const Call& call, std::string_view sentence);

/// Runs work whose cost grows with the call's arguments: at once, or on a worker if they are large.
Task<> work_on_arguments(const Call& call, std::function<void()> work);

/// Works out a hash that all spellings of the arguments have in common.
Task<> digest_arguments(Call& call);

}  // namespace mcphub::gateway

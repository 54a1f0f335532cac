#include "cli/bridge/bridge.h"

#include <fmt/format.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <thread>
#include "cli/hub_starter.h"
#include "cli/output.h"
#include "common/base/clock.h"
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/line_framer.h"
#include "common/mcp/protocol.h"

namespace mcphub::cli {
namespace {

/// Just under what the admin API takes. The hub holds each message to its own `max-message`.
constexpr size_t max_line = 1000U << 20U;
constexpr size_t max_errands = 4096;
/// For the requests in flight at the end of input, as when a script pipes some in.
constexpr Duration parting_patience = 60s;
/// Each after waiting for a hub that serves.
constexpr int max_attempts = 4;
constexpr Duration reconnect_pause = 200ms;

std::optional<mcp::Message> read_any(std::string_view text) {
  auto message = mcp::read_message(text, mcp::Sender::server, json::depth_ceiling);
  return message ? std::optional(std::move(*message)) : std::nullopt;
}

bool is_reply(std::string_view text) {
  return json::is_array(text) || json::get(text, "method").empty();
}

/// All that a listen stream may have missed while no hub was there, from its new acknowledgement.
std::vector<mcp::Message> possible_changes(const mcp::Message& acknowledgement) {
  const json::Object granted(acknowledgement.body.get("notifications"));
  const std::string_view meta = acknowledgement.body.get("_meta");
  std::vector<mcp::Message> changes;
  for (const std::string list : {"tools", "prompts", "resources"}) {
    if (granted.has(list + "ListChanged"))
      changes.push_back({.method = "notifications/" + list + "/list_changed", .body = {{"_meta", meta}}});
  }
  for (std::string_view uri : json::elements(granted.get("resourceSubscriptions")))
    changes.push_back({.method = "notifications/resources/updated", .body = {{"uri", uri}, {"_meta", meta}}});
  return changes;
}

/// Its token has ended, so trying again is of no use.
bool is_refusal(const Result<>& ended) {
  return !ended && ended.error().code == ErrorCode::denied;
}

}  // namespace

Bridge::Bridge(HubClient client, v1::RelayRequest blank) : client_(std::move(client)), blank_(std::move(blank)) {
  blank_.set_bridge(hex(random_bytes(16)));
}

void Bridge::run() {
  std::signal(SIGPIPE, SIG_IGN);
  std::thread([this] { keep_stream(); }).detach();
  mcp::LineFramer framer([this](std::string_view line, bool too_long) { take_line(line, too_long); });
  std::array<char, 65536> buffer{};
  for (ssize_t count = 0; (count = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;)
    framer.feed({buffer.data(), static_cast<size_t>(count)}, max_line);
  framer.finish();

  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, parting_patience, [&] {
    return std::ranges::all_of(errands_, [](const auto& entry) {
      // Nobody is left to answer a question.
      return entry.second->is("subscriptions/listen") || !entry.second->questions.empty();
    });
  });
  // The threads that hold streams are still at work, and the hub learns of the end from their connections.
  const std::scoped_lock no_half_line(output_);
  std::_Exit(0);
}

void Bridge::take_line(std::string_view line, bool too_long) {
  line = without_bom(line);
  if (trim(line).empty()) return;
  auto errand = std::make_shared<Errand>(
      std::string(line), too_long ? std::nullopt : read_any(json::is_utf8(line) ? line : valid_utf8(line)));
  if (too_long) return fail_request(*errand, "The message is too large.");
  if (errand->is("notifications/cancelled") && cancel_without_session(*errand->message)) return;

  std::unique_lock lock(mutex_);
  if (errands_.size() >= max_errands && errand->wants_reply())
    return fail_request(*errand, "Too many requests are in flight.");
  if (errand->is("initialize")) opening_ = errand->line;
  if (errand->is("logging/setLevel")) standing_orders_["level"] = errand->line;
  if (errand->is("resources/unsubscribe")) standing_orders_.erase("uri " + errand->message->body.string("uri"));
  if (errand->is("resources/subscribe") && standing_orders_.size() < max_errands)
    standing_orders_["uri " + errand->message->body.string("uri")] = errand->line;
  // A host of both eras may send `server/discover` and then open a session after all.
  era_is_known_ =
      era_is_known_ || (errand->wants_reply() && !errand->is("initialize") && !errand->is("server/discover"));
  changed_.notify_all();
  const auto entry = errands_.emplace(errand->id(), errand);
  std::thread([this, errand, entry] {
    errand->is("subscriptions/listen") ? keep_listening(*errand) : carry(*errand);
    const std::scoped_lock lock(mutex_);
    errand->taken = true;
    errands_.erase(entry);
    changed_.notify_all();
  }).detach();
  changed_.wait(lock, [&] { return errand->taken; });
}

/// In the modern era a request is cancelled by ending its stream.
bool Bridge::cancel_without_session(const mcp::Message& cancellation) {
  const std::scoped_lock lock(mutex_);
  if (!session_.empty()) return false;
  auto [first, last] = errands_.equal_range(std::string(cancellation.body.get("requestId")));
  for (auto entry = first; entry != last; ++entry) entry->second->stop.request_stop();
  return true;
}

void Bridge::carry(Errand& errand) {
  const bool opens = errand.is("initialize");
  for (bool may_renew = !opens && errand.wants_reply();; may_renew = false) {
    const std::string session = this->session();
    bool replied = false;
    bool session_is_lost = false;
    const auto [taken, ended] = relay(
        errand.line, errand.wants_reply(),
        [&](const v1::RelayResponse& response) {
          // What follows `initialize` needs its session, and so waits for the answer.
          if (!opens) mark_taken(errand);
          if (!response.session().empty()) adopt_session(response.session());
          session_is_lost = may_renew && !session.empty() && response.status() == 404;
          if (response.message().empty() || session_is_lost || errand.stop.stop_requested()) return;
          replied = is_reply(response.message());
          if (const std::string_view id = replied ? "" : json::get(response.message(), "id"); !id.empty()) {
            const std::scoped_lock lock(mutex_);
            errand.questions.emplace_back(id);
            changed_.notify_all();
          }
          auto refusal = response.status() >= 400 ? read_any(response.message()) : std::nullopt;
          if (refusal && !errand.wants_reply())
            return print_error({ErrorCode::failed, refusal->body.string("message")});
          // On HTTP the exchange says which request is refused. Here only the id can.
          if (refusal && refusal->id.empty()) refusal->id = errand.id();
          write(refusal ? mcp::write_message(*refusal) : response.message());
        },
        errand.stop.get_token());
    if (session_is_lost) {
      renew_session(session);
      continue;
    }
    if (ended || replied || errand.stop.stop_requested() || !errand.wants_reply()) return;
    for (const std::string& id : errand.questions)
      write(mcp::write_message({.method = "notifications/cancelled", .body = {{"requestId", id}}}));
    if (!taken) print_error(ended.error());
    return fail_request(errand,
                        taken ? "The hub stopped before it answered. The outcome is unknown: the request may have "
                                "taken effect, so check before you repeat it."
                              : fmt::format("The request was not sent: {}.", ended.error().text()));
  }
}

void Bridge::keep_listening(Errand& errand) {
  const std::stop_token stop = errand.stop.get_token();
  for (bool is_first = true; !stop.stop_requested(); is_first = false) {
    bool refused = false;
    const auto [taken, ended] = relay(
        errand.line, is_first,
        [&](const v1::RelayResponse& response) {
          mark_taken(errand);
          auto message = read_any(response.message());
          // A result is a hub that shuts down, which the host need not know of.
          if (!message || message->kind == mcp::Message::result || stop.stop_requested()) return;
          refused = message->kind == mcp::Message::error;
          if (refused) message->id = errand.id();
          if (is_first || message->method != "notifications/subscriptions/acknowledged")
            return write(mcp::write_message(*message));
          for (const mcp::Message& notification : possible_changes(*message)) write(mcp::write_message(notification));
        },
        stop);
    if (!taken && !stop.stop_requested() && (is_first || is_refusal(ended)))
      return fail_request(errand, "The request was not sent: " + ended.error().text());
    if (refused) return;
    std::this_thread::sleep_for(reconnect_pause);
  }
}

void Bridge::keep_stream() {
  for (;; std::this_thread::sleep_for(reconnect_pause)) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return era_is_known_; });
    const std::string session = session_;
    const std::stop_token stop = (stream_stop_ = {}).get_token();
    lock.unlock();
    bool session_is_lost = false;
    const auto [taken, ended] = relay(
        {}, false,
        [&](const v1::RelayResponse& response) {
          session_is_lost = response.status() == 404;
          if (response.status() == 0 && !response.message().empty()) write(response.message());
        },
        stop);
    if (!taken && is_refusal(ended)) return;
    if (session_is_lost) renew_session(session);
  }
}

/// A stdio host opens once, so where its session has expired the bridge opens again in its words.
void Bridge::renew_session(const std::string& lost) {
  const std::scoped_lock one_at_a_time(renewal_);
  std::unique_lock lock(mutex_);
  if (session_ != lost || opening_.empty()) return;
  std::vector<std::string> lines{opening_};
  for (const auto& [subject, line] : standing_orders_) lines.push_back(line);
  lock.unlock();
  for (const std::string& line : lines) {
    std::ignore = relay(line, false,
                        [&](const v1::RelayResponse& response) {
                          if (!response.session().empty()) adopt_session(response.session());
                        },
                        {});
  }
}

void Bridge::adopt_session(const std::string& session) {
  const std::scoped_lock lock(mutex_);
  session_ = session;
  era_is_known_ = true;
  stream_stop_.request_stop();
  changed_.notify_all();
}

void Bridge::mark_taken(Errand& errand) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(errand.taken, true)) changed_.notify_all();
}

void Bridge::fail_request(const Errand& errand, const std::string& reason) {
  write(mcp::write_message(mcp::Message::error, errand.id(), {}, mcp::error_body(mcp::code::internal_error, reason)));
}

std::pair<bool, Result<>> Bridge::relay(const std::string& line, bool may_start, const OnResponse& on_response,
                                        const std::stop_token& stop) {
  v1::RelayRequest request = blank_;
  request.set_message(line);
  request.set_session(session());
  for (int attempt = 1;; ++attempt) {
    bool taken = false;
    v1::RelayResponse response;
    auto pass_on = [&] {
      taken = true;
      on_response(response);
    };
    Result<> ended = client_.stream(request, response, pass_on, stop);
    if (taken || !may_start || stop.stop_requested() || attempt == max_attempts) return {taken, ended};
    if (client_.login() && (ended || ended.error().code != ErrorCode::unavailable)) return {false, ended};
    if (client_.login()) std::this_thread::sleep_for(2 * reconnect_pause);
    if (is_refusal(ended)) return {false, ended};
    if (auto running = ensure_hub(client_); !running) return {false, fail(running.error())};
  }
}

std::string Bridge::session() {
  const std::scoped_lock lock(mutex_);
  return session_;
}

void Bridge::write(std::string_view message) {
  const std::scoped_lock lock(output_);
  const bool written = std::fwrite(message.data(), 1, message.size(), stdout) == message.size() &&
                       std::fputc('\n', stdout) != EOF && std::fflush(stdout) == 0;
  if (!written) std::_Exit(1);
}

}  // namespace mcphub::cli

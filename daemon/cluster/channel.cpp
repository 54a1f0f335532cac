#include "daemon/cluster/channel.h"

#include <fmt/format.h>

#include "common/base/crypto.h"
#include "common/base/report.h"
#include "common/base/run_blocking_if.h"
#include "common/base/units.h"

namespace mcphub::cluster {
namespace {

constexpr const char* ticket_header = "mcphub-ticket";
/// What protobuf can hold. The sender has applied max-message.
constexpr size_t max_peer_message = INT32_MAX;
constexpr size_t most_sealed_at_once = 256U << 10U;

}  // namespace

void Responder::write(const Message& message) {
  wire::Frame frame;
  frame.set_payload(message.SerializeAsString());
  write_frame(frame);
}

void Responder::write_frame(const wire::Frame& frame) {
  std::string plain = frame.SerializeAsString();
  if (unsealed_.empty() && plain.size() <= most_sealed_at_once)
    return exchange_.send_event(base64(sealing_.seal_next(plain)));
  if (!unsealed_.empty()) unsealed_bytes_ += plain.size();
  unsealed_.push_back(std::move(plain));
  if (unsealed_.size() == 1) spawn(seal_and_send());
}

Task<> Responder::seal_and_send() {
  while (!unsealed_.empty()) {
    std::string& text = unsealed_.front();
    co_await run_blocking_if(text.size() > most_sealed_at_once, [&] { text = base64(sealing_.seal_next(text)); });
    exchange_.send_event(text);
    unsealed_.pop_front();
    if (!unsealed_.empty()) unsealed_bytes_ -= unsealed_.front().size();
  }
  all_sent_.notify();
}

Task<> Channel::handle(http::Exchange& exchange) {
  auto sealing = tickets_.take(exchange.request().header(ticket_header).value_or(""), unix_millis());
  if (!sealing)
    co_return exchange.respond(sealing.error() == Tickets::Flaw::out_of_time ? 412 : 401,
                               {{"Content-Type", "text/plain"}}, "This port is for the nodes of one mcphub cluster.\n");
  const auto body = co_await exchange.read_body(max_peer_message);
  wire::Request request;
  bool is_readable = false;
  if (body)
    co_await run_blocking_if(body->size() > most_sealed_at_once, [&] {
      const auto plain = sealing->unseal_next(*body);
      is_readable = plain && request.ParseFromString(*plain);
    });
  if (!is_readable) co_return exchange.respond(400, {}, {});

  // A node that was frozen finds requests that their senders have given up. That shows within two turns of the loop.
  for (int turn = 0; turn < 2; ++turn) co_await next_turn();
  if (exchange.disconnected().stop_requested()) co_return;
  Responder responder(exchange, std::move(*sealing));
  Result<> done = fail(ErrorCode::failed, "another node runs an older mcphub", "it does not know " + request.type());
  if (const auto handler = handlers_.find(request.type()); handler != handlers_.end()) {
    const std::unique_ptr<Message> payload(handler->second.prototype->New());
    if (payload->ParseFromString(request.payload())) done = co_await handler->second.run(*payload, responder);
  }
  wire::Frame last;
  if (!done) last.set_error(pack_error(done.error()));
  responder.write_frame(last);
  while (!responder.unsealed_.empty()) co_await responder.all_sent_.wait();
}

std::unique_ptr<Channel::Stream> Channel::open(const std::string& node, const Message& request, bool probes) {
  std::unique_ptr<Stream> stream(new Stream(*this, node));
  if (!membership_.is_live(node) && !(probes && membership_.members().contains(node))) return stream;
  const auto url = net::parse_url(
      "http://" + (node == membership_.id() ? own_address_ : membership_.members().at(node).record.address()));
  if (!url) return stream;
  wire::Request envelope;
  envelope.set_type(request.GetDescriptor()->full_name());
  envelope.set_payload(request.SerializeAsString());
  stream->url_ = *url;
  std::string plain = envelope.SerializeAsString();
  if (plain.size() > most_sealed_at_once) {
    stream->unsealed_ = std::move(plain);
  } else {
    stream->send(stream->sealing_.seal_next(plain));
  }
  return stream;
}

void Channel::Stream::send(std::string sealed) {
  transfer_ = std::make_unique<net::Transfer>(net::Request{"POST",
                                                           url_,
                                                           {{ticket_header, sealing_.ticket()}},
                                                           std::make_shared<std::string>(std::move(sealed)),
                                                           {.proxy = "none"},
                                                           false});
}

Task<Outcome<>> Channel::ask(std::string node, const Message& request, Message& response, std::stop_token stop,
                             TimePoint deadline) {
  for (const auto stream = open(node, request);;) {
    const auto more = co_await stream->next(response, stop, deadline);
    if (!more) co_return std::unexpected(more.error());
    if (!*more) co_return Outcome<>();
  }
}

Channel::Stream::Stream(Channel& channel, std::string node)
    : channel_(channel),
      node_(std::move(node)),
      sealing_(channel.key_, node_, unix_millis()),
      silence_(channel.membership_.members().contains(node_) ? channel.silences_[node_].get_token()
                                                             : std::stop_token()) {}

/// Ends when there is an event.
Task<Result<>> Channel::Stream::receive(std::stop_token stop, TimePoint deadline) {
  if (!unsealed_.empty()) send(co_await offload([this] { return sealing_.seal_next(std::exchange(unsealed_, {})); }));
  if (!transfer_) {
    const auto& members = channel_.membership_.members();
    const bool has_lease = members.contains(node_) && members.at(node_).has_lease;
    co_return fail(has_lease ? channel_.last_failures_[node_]
                             : Error{ErrorCode::unavailable, "it has stopped, or lost its lease"});
  }
  const auto status = co_await transfer_->status(stop, deadline);
  if (!status) co_return fail(status.error());
  is_refused_ = *status != 200 && *status != 500;
  if (*status == 412)
    co_return fail(ErrorCode::unavailable,
                   fmt::format("its clock is more than {} off", format_duration(Sealing::max_skew)));
  if (*status != 200)
    co_return fail(ErrorCode::unavailable, fmt::format("its address answers with status {}", *status));
  while (events_.empty()) {
    const auto part = co_await transfer_->read(stop, deadline);
    if (!part) co_return fail(part.error());
    if (part->empty()) co_return fail(ErrorCode::unavailable, "its answer was cut short");
    framer_.feed(*part, SIZE_MAX / 2);
  }
  co_return Result<>();
}

Task<Outcome<bool>> Channel::Stream::next(Message& response, std::stop_token stop, TimePoint deadline) {
  const std::stop_source either;
  const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
  const std::stop_callback on_silence(silence_, [&] { either.request_stop(); });
  Result<> received = co_await receive(either.get_token(), deadline);
  wire::Frame frame;
  if (received) {
    co_await run_blocking_if(events_.front().size() > most_sealed_at_once, [&] {
      const auto plain = sealing_.unseal_next(decode_base64(events_.front()).value_or(""));
      if (!plain || !frame.ParseFromString(*plain) ||
          (frame.has_payload() && !response.ParseFromString(frame.payload())))
        received = fail(ErrorCode::unavailable, "its answer cannot be read");
    });
    events_.pop_front();
  }
  if (received && frame.has_payload()) co_return true;
  if (received) {
    // A connection is used again only after the end of its response.
    std::ignore = co_await transfer_->read(either.get_token(), Clock::now() + 1s);
    if (auto error = unpack_error(frame.error()))
      co_return std::unexpected(upstream::Failure{std::move(*error), false});
    co_return false;
  }
  const bool is_sent = transfer_ && transfer_->was_sent() && !is_refused_;
  if (stop.stop_requested())
    co_return std::unexpected(upstream::Failure{{ErrorCode::cancelled, "the call was cancelled"}, is_sent});
  if (silence_.stop_requested()) received.error().message = "it has stopped answering";
  if (transfer_) channel_.last_failures_[node_] = received.error();
  if (transfer_ && !is_sent) channel_.membership_.note_reachable(node_, false);
  co_return std::unexpected(upstream::Failure{
      {ErrorCode::unavailable,
       fmt::format("the node '{}' is unavailable: {}", channel_.membership_.name_of(node_), received.error().message),
       received.error().cause, "see mcphub cluster status"},
      is_sent});
}

}  // namespace mcphub::cluster

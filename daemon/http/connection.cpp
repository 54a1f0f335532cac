#include "daemon/http/connection.h"

#include <fmt/format.h>

#include <boost/beast/http/status.hpp>

#include "common/base/units.h"

namespace mcphub::http {
namespace {

constexpr Duration idle_limit = 5min;
/// For all the headers, for each part of a body, and for the peer to take any of a response.
constexpr Duration stall_limit = 30s;
constexpr Duration heartbeat = 15s;
constexpr Duration linger_limit = 5s;
/// While the hub is crowded: for the head of a first request, and of a later one.
constexpr Duration crowded_first_limit = 1s;
constexpr Duration crowded_idle_limit = 1min;
constexpr size_t congestion_mark = 1U << 20U;

}  // namespace

Task<> Connection::serve(const Handler& handler, const std::function<size_t()>& max_headers) {
  while (!last_request_ && co_await read_head(max_headers())) {
    if (is_turned_away_) {
      last_request_ = true;
      respond(503, {{"Content-Type", "text/plain"}, {"Retry-After", "2"}},
              "The hub has as many connections as its limit of open files allows. Try again.\n");
      break;
    }
    if (parser_->is_done()) wire_->watch_for_end();
    co_await handler(*this);
    if (response_ == Response::none) respond(500, {}, {});
    if (is_streaming() && !parser_->is_http_1_0) wire_->queue("0\r\n\r\n");
    response_ = Response::whole;
    wire_->flush();
    if (wire_->backlog() > congestion_mark) co_await wire_->drained();
  }
  wire_->finish();
  co_await wire_->drained();
  // Closing with input unread resets the connection, and the peer may lose the response that says why.
  if (!idle_ && !parser_->is_done()) {
    wire_->end_output();
    read_deadline_ = Clock::now() + (is_turned_away_ ? crowded_first_limit : linger_limit);
    while (co_await wire_->receive(true)) wire_->consume(wire_->input().size());
  }
  wire_->close();
}

boost::beast::error_code Connection::parse() {
  boost::beast::error_code error = boost::beast::http::error::need_more;
  if (!wire_->input().empty()) wire_->consume(parser_->put(boost::asio::buffer(wire_->input()), error));
  return error;
}

Task<bool> Connection::read_head(size_t limit) {
  parser_.emplace();
  parser_->header_limit(limit);
  parser_->body_limit(UINT64_MAX);
  response_ = Response::none;
  stream_at_ = never;
  idle_ = true;
  awaited_since_ = Clock::now();
  read_deadline_ = awaited_since_ + idle_limit;
  for (size_t consumed = 0;;) {
    // Some clients end a body with a line break that they did not count.
    if (!parser_->got_some()) wire_->consume(std::min(wire_->input().find_first_not_of("\r\n"), wire_->input().size()));
    const size_t had = wire_->input().size();
    if (had > 0 && std::exchange(idle_, false)) read_deadline_ = Clock::now() + stall_limit;
    auto error = parse();
    consumed += had - wire_->input().size();
    const bool too_large =
        error == boost::beast::http::error::header_limit || consumed + (error ? wire_->input().size() : 0) > limit;
    if (too_large || (error && error != boost::beast::http::error::need_more)) {
      last_request_ = true;
      respond(too_large ? 431 : 400, {{"Content-Type", "text/plain"}},
              too_large ? fmt::format("The headers are over the limit of {} (max-headers), or more than {}.\n",
                                      format_size(limit), RequestParser::max_fields)
                        : fmt::format("The request is not valid HTTP: {}.\n", error.message()));
      co_return false;
    }
    if (parser_->is_header_done()) break;
    if (!co_await wire_->receive()) co_return false;
  }
  read_deadline_ = awaited_since_ = never;
  has_asked_ = true;
  co_return true;
}

Task<std::expected<std::string, Exchange::BodyError>> Connection::read_body(size_t limit) {
  const uint64_t announced = parser_->content_length().value_or(0);
  if (announced > limit) co_return std::unexpected(BodyError::too_large);
  if (equal_ignoring_case(request().header("expect").value_or(""), "100-continue")) {
    wire_->queue("HTTP/1.1 100 Continue\r\n\r\n");
    wire_->flush();
  }
  // What is only announced gets no more than this, or a few idle peers could take all the memory.
  parser_->body.reserve(std::min<uint64_t>(announced, congestion_mark));
  parser_->eager(true);
  while (!parser_->is_done()) {
    auto error = parse();
    if (parser_->body.size() > limit || wire_->input().size() > limit + congestion_mark)
      co_return std::unexpected(BodyError::too_large);
    if (!error) continue;
    read_deadline_ = Clock::now() + stall_limit;
    if (error != boost::beast::http::error::need_more ||
        !co_await wire_->receive(std::max(announced, parser_->body.size()) > 8192)) {
      co_return std::unexpected(BodyError::broken);
    }
  }
  read_deadline_ = never;
  wire_->watch_for_end();
  co_return std::move(parser_->body);
}

std::string Connection::head(int status, const Headers& headers) {
  last_request_ = last_request_ || !parser_->is_done() || !parser_->keep_alive() || parser_->is_http_1_0;
  const std::string_view reason = boost::beast::http::obsolete_reason(static_cast<boost::beast::http::status>(status));
  std::string text;
  text.reserve(256);
  text.append("HTTP/1.1 ").append(std::to_string(status)).append(" ").append(reason);
  text += last_request_ ? "\r\nConnection: close\r\n" : "\r\n";
  for (const auto& [name, value] : headers) text.append(name).append(": ").append(value).append("\r\n");
  return text;
}

void Connection::respond(int status, const Headers& headers, std::string body) {
  if (response_ != Response::none) return;
  response_ = Response::whole;
  std::string text = head(status, headers);
  if (status != 204 && status != 304) text.append("Content-Length: ").append(std::to_string(body.size())) += "\r\n";
  wire_->queue(std::move(text += "\r\n"));
  if (request().method != "HEAD") wire_->queue(std::move(body));
  wire_->flush();
}

void Connection::open_stream() {
  if (response_ != Response::none) return;
  response_ = Response::streaming;
  wire_->queue(
      head(200, {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}}) +
      (parser_->is_http_1_0 ? "\r\n" : "Transfer-Encoding: chunked\r\n\r\n"));
  wire_->flush();
}

void Connection::stream_if_slow() {
  stream_at_ = Clock::now() + heartbeat;
}

void Connection::send_event(std::string data) {
  open_stream();
  if (is_streaming()) queue_chunk("event: message\ndata: ", std::move(data), "\n\n");
}

void Connection::queue_chunk(std::string_view before, std::string data, std::string_view after) {
  const bool chunked = !parser_->is_http_1_0;
  data.insert(
      0, chunked ? fmt::format("{:x}\r\n{}", before.size() + data.size() + after.size(), before) : std::string(before));
  wire_->queue(std::move(data.append(after).append(chunked ? "\r\n" : "")));
  wire_->flush();
}

bool Connection::is_congested() const {
  return wire_->backlog() > congestion_mark;
}

void Connection::check_time(TimePoint now, bool is_crowded) {
  if (now >= read_deadline_ && !idle_) {
    last_request_ = true;
    respond(408, {{"Content-Type", "text/plain"}},
            fmt::format("The rest of the request did not come within {}.\n", format_duration(stall_limit)));
  }
  const bool makes_room = (is_crowded || is_turned_away_) && wire_->backlog() == 0 &&
                          awaited_since_ <= now - (has_asked_ ? crowded_idle_limit : crowded_first_limit);
  if (now >= read_deadline_ || makes_room || (wire_->backlog() > 0 && now >= wire_->last_write() + stall_limit))
    return close();
  if (now >= stream_at_) open_stream();
  if (is_streaming() && wire_->backlog() == 0 && now >= wire_->last_write() + heartbeat) queue_chunk(":", {}, "\n\n");
}

void Connection::wind_down() {
  last_request_ = true;
  if (idle_ && wire_->backlog() == 0) close();
}

}  // namespace mcphub::http

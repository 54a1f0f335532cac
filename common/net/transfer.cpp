#include "common/net/transfer.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "common/base/descriptor_room.h"
#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/net/multi.h"
#include "mcphub/version.h"

namespace mcphub::net {
namespace {

constexpr Duration connect_limit = 15s;
constexpr size_t max_head = 256U << 10U;
/// Also the most that one turn of the loop has to work through.
constexpr size_t max_unread = 128U << 10U;

Error interrupted(const std::stop_token& stop) {
  if (stop.stop_requested()) return {ErrorCode::cancelled, "the request was cancelled"};
  return {ErrorCode::unavailable, "it did not answer in time"};
}

}  // namespace

struct Transfer::State {
  Request request;
  std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> lines{nullptr, curl_slist_free_all};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> pin{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> detail{};
  OnDone on_done;
  Signal changed;

  bool sent = false;
  bool paused = false;
  bool is_crowded_out = false;
  int status = 0;
  Headers headers;
  size_t head_size = 0;
  std::string body;
  std::optional<CURLcode> ended;

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy.get(), option, value);
  }

  void add_line(const std::string& line) { lines.reset(curl_slist_append(lines.release(), line.c_str())); }

  void set_path() {
    Path& path = request.path;
    if (curl_blob ca{path.ca.data(), path.ca.size(), CURL_BLOB_COPY}; !path.ca.empty()) {
      set(CURLOPT_CAINFO_BLOB, &ca);
      set(CURLOPT_PROXY_CAINFO_BLOB, &ca);
    }
    if (!path.certificate_file.empty()) set(CURLOPT_SSLCERT, path.certificate_file.c_str());
    if (!path.key_file.empty()) set(CURLOPT_SSLKEY, path.key_file.c_str());
    if (path.proxy == "none" || (path.proxy.empty() && request.url.is_loopback())) {
      set(CURLOPT_PROXY, "");
    } else if (!path.proxy.empty()) {
      set(CURLOPT_PROXY, path.proxy.c_str());
      set(CURLOPT_NOPROXY, "");
    }
    if (!path.address.empty()) {
      pin.reset(curl_slist_append(nullptr, fmt::format("::{}:", path.address).c_str()));
      set(CURLOPT_CONNECT_TO, pin.get());
    }
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  }

  /// libcurl sends a request again by itself if a reused connection gives no response, though the server may have
  /// acted on it. This is called before each sending.
  static int before_sending(State* self, char* /*address*/, char* /*own_address*/, int /*port*/, int /*own_port*/) {
    return std::exchange(self->sent, true) && !self->request.repeatable ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
  }

  static int on_socket(State* self, curl_socket_t socket, curlsocktype /*purpose*/) {
    self->is_crowded_out = !is_room_for(socket, DescriptorUse::server);
    return self->is_crowded_out ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
  }

  static size_t on_header(char* bytes, size_t /*one*/, size_t size, State* self) {
    self->head_size += size;
    if (self->head_size > max_head) return 0;
    const std::string_view line = trim({bytes, size});
    if (self->status != 0) return size;
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      const std::string name = to_lower(line.substr(0, colon));
      // A server may offer each scheme in a header of its own.
      const auto same = name == "www-authenticate" ? std::ranges::find(self->headers, name, &Headers::value_type::first)
                                                   : self->headers.end();
      if (same != self->headers.end()) same->second.append(", ").append(trim(line.substr(colon + 1)));
      self->headers.emplace_back(name, trim(line.substr(colon + 1)));
    } else if (line.empty()) {
      long code = 0;
      curl_easy_getinfo(self->easy.get(), CURLINFO_RESPONSE_CODE, &code);
      if (code < 200) self->headers.clear();
      if (code >= 200) self->status = static_cast<int>(code);
      self->changed.notify();
    }
    return size;
  }

  static size_t on_body(char* bytes, size_t /*one*/, size_t size, State* self) {
    self->paused = self->body.size() >= max_unread;
    if (self->paused) return CURL_WRITEFUNC_PAUSE;
    self->body.append(bytes, size);
    self->changed.notify();
    return size;
  }

  Error failure() const {
    if (is_crowded_out && !sent)
      return {ErrorCode::unavailable,
              "the hub has as many connections as its limit of open files allows",
              {},
              "try again, or raise that limit"};
    const std::string cause = printable(detail[0] != '\0' ? detail.data() : curl_easy_strerror(*ended));
    if (ended == CURLE_PEER_FAILED_VERIFICATION || ended == CURLE_SSL_CACERT_BADFILE) {
      return {ErrorCode::unavailable, "its certificate could not be verified", cause,
              "if a CA of your own signed it, give that with --ca FILE"};
    }
    if (!sent) return {ErrorCode::unavailable, "it could not be reached", cause};
    return {ErrorCode::unavailable, "the connection broke", ended == CURLE_ABORTED_BY_CALLBACK ? "" : cause};
  }
};

Transfer::Transfer(Request request) : state_(std::make_unique<State>(std::move(request))) {
  State& state = *state_;
  state.set(CURLOPT_URL, state.request.url.text.c_str());
  state.set(CURLOPT_CUSTOMREQUEST, state.request.method.c_str());
  if (const auto& body = state.request.body) {
    state.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
    state.set(CURLOPT_POSTFIELDS, body->data());
  }
  // To libcurl `Name:` removes a header, and `Name;` sends an empty one.
  state.add_line("Expect:");
  for (const auto& [name, value] : state.request.headers)
    state.add_line(value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
  state.set(CURLOPT_HTTPHEADER, state.lines.get());
  state.set(CURLOPT_USERAGENT, fmt::format("mcphub/{}", version).c_str());
  state.set_path();
  // With one request to a connection, an error says exactly which request it concerns.
  state.set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  state.set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(connect_limit.count()));
  state.set(CURLOPT_TCP_KEEPALIVE, 1L);
  state.set(CURLOPT_NOSIGNAL, 1L);
  state.set(CURLOPT_QUICK_EXIT, 1L);  // Or aborting would block the loop until a name lookup ends.
  state.set(CURLOPT_ERRORBUFFER, state.detail.data());
  state.set(CURLOPT_PREREQFUNCTION, State::before_sending);
  state.set(CURLOPT_HEADERFUNCTION, State::on_header);
  state.set(CURLOPT_WRITEFUNCTION, State::on_body);
  state.set(CURLOPT_SOCKOPTFUNCTION, State::on_socket);
  for (const CURLoption data : {CURLOPT_SOCKOPTDATA, CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
    state.set(data, &state);
  state.on_done = [&state](CURLcode code) {
    state.ended = code;
    state.changed.notify();
  };
  attach(state.easy.get(), state.on_done);
}

Transfer::~Transfer() {
  detach(state_->easy.get());
  state_->easy.reset();
}

Task<Result<int>> Transfer::status(std::stop_token stop, TimePoint deadline) {
  while (state_->status == 0 && !state_->ended) {
    if (!co_await state_->changed.wait(deadline, stop)) co_return fail(interrupted(stop));
  }
  if (state_->status == 0) co_return fail(state_->failure());
  co_return state_->status;
}

std::string Transfer::header(std::string_view name) const {
  auto found = std::ranges::find(state_->headers, name, &Headers::value_type::first);
  return found == state_->headers.end() ? "" : found->second;
}

Task<Result<std::string>> Transfer::read(std::stop_token stop, TimePoint deadline) {
  while (state_->body.empty() && !state_->ended) {
    if (!co_await state_->changed.wait(deadline, stop)) co_return fail(interrupted(stop));
  }
  if (state_->body.empty() && state_->ended != CURLE_OK) co_return fail(state_->failure());
  std::string part = std::exchange(state_->body, {});
  if (std::exchange(state_->paused, false)) curl_easy_pause(state_->easy.get(), CURLPAUSE_CONT);
  co_return part;
}

Task<Result<std::string>> Transfer::read_all(size_t limit, std::stop_token stop, TimePoint deadline) {
  for (std::string all;;) {
    auto part = co_await read(stop, deadline);
    if (!part) co_return part;
    if (part->empty()) co_return all;
    if (all.size() + part->size() > limit) co_return fail(ErrorCode::invalid, "its response is too large");
    all += *part;
  }
}

bool Transfer::was_sent() const {
  return state_->sent;
}

}  // namespace mcphub::net

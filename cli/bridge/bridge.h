#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include "cli/hub_client.h"
#include "common/mcp/message.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::cli {

/// Carries a stdio host's messages to the hub and back. Each message is a call of its own on a thread of its own, and
/// the next line is read only once the hub has taken it, so their order holds. What the hub has taken is never sent
/// again, except for listen streams.
class Bridge {
 public:
  /// `blank` has what every request to the hub is to have.
  Bridge(HubClient client, v1::RelayRequest blank);

  /// Ends the process when its input has ended and the requests in flight have had their time.
  [[noreturn]] void run();

 private:
  /// One line from the host.
  struct Errand {
    std::string line;
    std::optional<mcp::Message> message;  ///< Absent for a batch, and for what is no message.
    std::stop_source stop;
    bool taken = false;
    std::vector<std::string> questions;  ///< The ids under which the host was asked something for it.

    bool is(std::string_view method) const { return message && message->method == method; }
    bool wants_reply() const { return !message || message->kind == mcp::Message::request; }
    std::string id() const { return message ? message->id : ""; }
  };
  using OnResponse = std::function<void(const v1::RelayResponse&)>;

  void take_line(std::string_view line, bool too_long);
  bool cancel_without_session(const mcp::Message& cancellation);
  void carry(Errand& errand);
  void keep_listening(Errand& errand);
  void keep_stream();
  void renew_session(const std::string& lost);
  void adopt_session(const std::string& session);
  std::string session();
  void mark_taken(Errand& errand);
  void fail_request(const Errand& errand, const std::string& reason);

  /// Sends the line until a hub takes it, starting one if `may_start`. Gives whether one did, and how the call ended.
  std::pair<bool, Result<>> relay(const std::string& line, bool may_start, const OnResponse& on_response,
                                  const std::stop_token& stop);

  /// To the host, as one line.
  void write(std::string_view message);

  const HubClient client_;
  v1::RelayRequest blank_;

  std::mutex output_;
  std::mutex renewal_;
  std::mutex mutex_;  ///< For all below.
  std::condition_variable changed_;
  std::multimap<std::string, std::shared_ptr<Errand>> errands_;  ///< By the host's id.
  std::string session_;
  std::string opening_;                                 ///< The host's `initialize`, in case its session is lost.
  std::map<std::string, std::string> standing_orders_;  ///< And its requests that set the log level or subscribe.
  bool era_is_known_ = false;
  std::stop_source stream_stop_;
};

}  // namespace mcphub::cli

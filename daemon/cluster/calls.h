#pragma once

#include "daemon/cluster/news.h"
#include "daemon/gateway/cluster.h"

namespace mcphub::cluster {

/// Takes calls to the nodes that have their instances. Every guard runs at the sender. Event-loop thread only.
class Calls final : public gateway::Cluster {
 public:
  Calls(Parts& parts, News& news) : parts_(parts), news_(news) {}

  const std::string& node() const override { return parts_.membership.id(); }
  Result<> check_fresh() const override;
  Task<gateway::Verdict> send(gateway::Call& call) override;
  Task<upstream::Answer> follow(const gateway::Call& call, const upstream::Follower& follower) override;
  Task<gateway::Verdict> read_more(std::string node, const gateway::Call& call) override;
  Task<> await_run(std::string node, std::string id, std::stop_token stop) override;
  void note_session_end(const std::string& session) override { news_.tell_session_end(session); }

  Task<bool> runs_on(std::string node, std::string id);

 private:
  Task<Result<std::string>> locate(const gateway::Call& call, std::stop_token stop);
  Task<Outcome<gateway::Verdict>> forward(std::string node, gateway::Call& call);
  mcp::OpenCall stand_in_for_open_call(const std::string& node, const std::string& state);
  Task<> ask_about_open_call(std::string node, wire::OpenCall request, std::stop_source news, std::stop_source done);

  Parts& parts_;
  News& news_;
};

}  // namespace mcphub::cluster

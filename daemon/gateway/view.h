#pragma once

#include <array>
#include "common/mcp/call.h"
#include "daemon/gateway/snapshot.h"
#include "daemon/policy/decision.h"

namespace mcphub::gateway {

enum class Kind { tool, prompt };

/// What one caller may see of a snapshot. Listing and calling both ask it, so they cannot disagree.
class View {
 public:
  /// With a `scope` it shows that one server, under the server's own names. With `only` it shows one server too,
  /// but under the combined names. The arguments must outlive it.
  View(const Snapshot& snapshot, const identity::Caller& caller, std::string_view scope, std::string_view only = {});

  bool is_combined() const { return scope_.empty(); }
  /// The caller's use of a tool or a prompt, with any arguments; or without an item, of a resource or of any.
  policy::Attempt attempt(const Route& route, std::string_view own_uri = {}) const {
    return attempt(snapshot_, caller_, route, own_uri);
  }
  static policy::Attempt attempt(const Snapshot& snapshot, const identity::Caller& caller, const Route& route,
                                 std::string_view own_uri);
  static policy::Decision decide(const Server& server, const policy::Attempt& attempt) {
    return decide(server, server.directory->is_stand_in ? server.rules->all : server.rules->covering(attempt), attempt);
  }
  /// As if the server had those rules.
  static policy::Decision decide(const Server& server, policy::Rules rules, const policy::Attempt& attempt);

  /// Whether it lies within the profile of the caller's token, and that of its route.
  bool is_in_profile(const Route& route) const;

  /// Whatever is in the profile, and neither held back nor always denied, is shown.
  bool shows(const Route& route, std::string_view own_uri = {}) const;
  bool shows(const Server& server) const;

  /// A result with a part masked may no longer fit the tool's output schema, and strict hosts would throw it away.
  bool hides_output_schema(const Route& route) const;

  /// In the order of their names.
  std::vector<const Server*> servers() const;
  /// Null if it is not shown.
  const Server* server(std::string_view name) const;

  /// By server, and then by their own names.
  std::vector<Route> items(Kind kind) const;
  /// By the name that hosts see here, whether it is shown or not.
  std::optional<Route> find(Kind kind, std::string_view name) const;

  /// Whether the tools for searching can be called. That does not follow the number of tools, for some hosts never list
  /// again.
  bool may_search() const { return mode_ != policy::Profile::Mode::all; }
  /// Whether they are listed in place of the servers' tools.
  bool lists_search() const;
  /// Whether a server that is shown has `max-text` set.
  bool cuts_text() const;

  Versions versions() const;

  /// The hub's `ServerCapabilities`. Tasks are there in the form of each era of which a server has them.
  json::Object capabilities() const;

  /// The servers' instructions as a JSON string; empty if they have none.
  std::string instructions() const;

 private:
  std::optional<Route> find_personal(Kind kind, std::string_view name) const;
  /// Whether no rule, default or profile keeps any of the server's tools and prompts from this caller, or changes one.
  bool shows_whole(const Server& server) const;
  Versions work_out_versions() const;

  const Snapshot& snapshot_;
  const identity::Caller& caller_;
  std::string_view scope_;
  std::string_view only_;
  std::array<const policy::Profile*, 2> profiles_{};
  bool is_void_ = false;  ///< Its token or one of its profiles is gone.
  policy::Profile::Mode mode_{};
  size_t tool_budget_ = 0;
};

/// A list result. It is stale at once, since asking the hub again costs next to nothing.
mcp::Reply listing(std::string_view key, std::string items);

}  // namespace mcphub::gateway

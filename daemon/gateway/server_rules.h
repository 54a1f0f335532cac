#pragma once

#include "daemon/gateway/directory.h"
#include "daemon/policy/rule.h"

namespace mcphub::gateway {

/// The rules that may concern one server, sorted out in advance so that a call meets only its own. Each list keeps
/// their order. Snapshots share it while the rules and the directory stay the same.
class ServerRules {
 public:
  using List = std::vector<const policy::Rule*>;

  ServerRules() = default;
  ServerRules(std::string_view server, List rules, std::shared_ptr<const Directory> directory);

  /// At least those whose target covers what is attempted.
  policy::Rules covering(const policy::Attempt& attempt) const;

  bool is_for(const Directory& directory) const { return directory_.get() == &directory; }

  List all;
  List redactions;
  List for_resources;
  /// Those that may take a tool or a prompt out of a list, or change how it is listed.
  List hiding;
  bool has_limits = false;

 private:
  void index(std::string_view server);

  std::shared_ptr<const Directory> directory_;
  std::vector<List> lists_;             ///< Items that the same rules cover share one.
  std::vector<uint32_t> list_of_item_;  ///< Of each tool in turn, and then of each prompt. It may end early.
};

}  // namespace mcphub::gateway

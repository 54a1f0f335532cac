#include <fmt/format.h>
#include "common/base/text.h"
#include "daemon/admin/rule_draft.h"
#include "daemon/admin/server_status.h"
#include "daemon/store/servers.h"

namespace mcphub::admin {
namespace {

constexpr uint32_t usual_rows = 50;
constexpr uint32_t most_rows = 200;
constexpr int most_columns = 50;

/// Fills in the rows for the response's users. It may run on a worker.
class AccessGrid {
 public:
  AccessGrid(const gateway::Snapshot& snapshot, const identity::Caller& caller, const v1::GetAccessRequest& request,
             const RuleDraft& draft, v1::GetAccessResponse& response)
      : snapshot_(snapshot),
        caller_(caller),
        request_(request),
        draft_(draft),
        response_(response),
        view_(snapshot, caller, {}),
        sought_(to_lower(trim(request.search()))) {}

  void fill() {
    if (!request_.server().empty()) {
      const gateway::Server& server = listing_of(snapshot_.servers.at(request_.server()));
      for (const gateway::Item* tool : tools_of(server)) {
        if (auto* row = next_row(tool->public_name)) {
          row->set_risk(std::string(name_of(server.risk_of(*tool))));
          add_cells(server, {tool}, *row);
        }
      }
      return;
    }
    for (const auto& [name, common] : snapshot_.servers) {
      const gateway::Server& server = listing_of(common);
      if (!caller_.admin && !view_.shows(server)) continue;
      if (auto* row = next_row(name)) add_cells(server, tools_of(server), *row);
    }
  }

 private:
  /// An admin who has no credential for a personal server sees the tools that another user got.
  const gateway::Server& listing_of(const gateway::Server& common) const {
    const gateway::Server& own = common.for_user(caller_.user);
    const auto others =
        caller_.admin && own.directory->is_stand_in ? common.listings() : std::vector<const gateway::Server*>();
    return others.empty() ? own : *others.front();
  }

  std::vector<const gateway::Item*> tools_of(const gateway::Server& server) const {
    std::vector<const gateway::Item*> tools;
    for (const gateway::Item& tool : server.directory->tools.all) {
      if (caller_.admin ? server.directory->serves(tool) : view_.shows({&server, &tool})) tools.push_back(&tool);
    }
    return tools;
  }

  /// Null if it is not sought, or not on this page.
  v1::GetAccessResponse::Row* next_row(const std::string& name) {
    if (!to_lower(name).contains(sought_)) return nullptr;
    response_.set_total_rows(response_.total_rows() + 1);
    if (response_.total_rows() <= request_.offset() ||
        std::cmp_equal(response_.rows_size(), request_.limit() == 0 ? usual_rows : request_.limit()))
      return nullptr;
    auto* row = response_.add_rows();
    row->set_name(name);
    return row;
  }

  void add_cells(const gateway::Server& server, const std::vector<const gateway::Item*>& tools,
                 v1::GetAccessResponse::Row& row) const {
    const auto rules = draft_.rules_of(server);
    for (const std::string& user : response_.users()) {
      const identity::Caller caller{user, request_.client()};
      const gateway::View view(snapshot_, caller, {});
      auto& cell = *row.add_cells();
      for (const gateway::Item* tool : tools) {
        const policy::Decision decision = gateway::View::decide(server, rules, view.attempt({&server, tool}));
        if (decision.effect == policy::Decision::allow) cell.set_allow(cell.allow() + 1);
        if (decision.effect == policy::Decision::ask) cell.set_ask(cell.ask() + 1);
        if (decision.effect == policy::Decision::deny) cell.set_deny(cell.deny() + 1);
        if (decision.conditional) cell.set_conditional(cell.conditional() + 1);
        if (!request_.server().empty()) cell.set_rule(decision.rule_id());
      }
    }
  }

  const gateway::Snapshot& snapshot_;
  const identity::Caller& caller_;
  const v1::GetAccessRequest& request_;
  const RuleDraft& draft_;
  v1::GetAccessResponse& response_;
  gateway::View view_;
  std::string sought_;
};

Task<Result<>> get_access(Context& context, const v1::GetAccessRequest& request, v1::GetAccessResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  if (request.limit() > most_rows || request.users_size() > most_columns)
    co_return fail(ErrorCode::invalid,
                   fmt::format("the grid is over the limit of {} rows or {} users", most_rows, most_columns));
  *response.mutable_users() = request.users();
  if (request.users().empty()) response.add_users(context.caller.user);
  for (const std::string& user : response.users()) {
    if (user != context.caller.user && !context.caller.admin)
      co_return fail(ErrorCode::denied, "only an admin may ask about others");
    if (!snapshot->accounts.users.contains(user)) co_return fail(identity::no_such_user(user));
  }
  if (!knows_server(context, request.server())) co_return fail(store::no_such_server(request.server()));
  const auto draft = RuleDraft::of(context, request);
  if (!draft) co_return fail(draft.error());
  // The loop may change the context's own meanwhile.
  const identity::Caller caller = context.caller;
  co_await run_blocking([&] { AccessGrid(*snapshot, caller, request, *draft, response).fill(); });
  co_return Result<>();
}

}  // namespace

void add_access_grid(Methods& methods) {
  methods.add(get_access);
}

}  // namespace mcphub::admin

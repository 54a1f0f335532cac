#include "daemon/cluster/instances.h"

#include <fmt/format.h>

#include "common/base/report.h"
#include "daemon/install/instance_data.h"
#include "daemon/store/servers.h"

namespace mcphub::cluster {
namespace {

constexpr Duration survey_patience = 3s;

Survey decode_survey(const wire::SurveyResponse& response, const std::string& node) {
  Survey survey{.faults = {response.faults().begin(), response.faults().end()}};
  for (const auto& server : response.servers()) {
    supervisor::ServerStatus& status =
        survey.servers[server.name()] = {.state = static_cast<supervisor::State>(server.state()),
                                         .pid = server.pid(),
                                         .restarts = server.restarts(),
                                         .last_error = unpack_error(server.last_error()),
                                         .listing_error = unpack_error(server.listing_error()),
                                         .unattributed = server.unattributed(),
                                         .refused = {server.refused().begin(), server.refused().end()},
                                         .needs_login = server.needs_login()};
    for (const auto& instance : server.instances())
      status.instances.push_back(
          {instance.user(), static_cast<supervisor::State>(instance.state()), instance.pid(), node});
  }
  return survey;
}

void encode_status(const supervisor::ServerStatus& status, wire::SurveyResponse::Server& into) {
  if (status.state > supervisor::State::idle) into.set_state(static_cast<int>(status.state));
  into.set_pid(status.pid);
  into.set_restarts(status.restarts);
  if (status.last_error) into.set_last_error(pack_error(*status.last_error));
  if (status.listing_error) into.set_listing_error(pack_error(*status.listing_error));
  into.set_unattributed(status.unattributed);
  into.mutable_refused()->Assign(status.refused.begin(), status.refused.end());
  into.set_needs_login(status.needs_login);
  for (const auto& instance : status.instances) {
    auto& entry = *into.add_instances();
    entry.set_user(instance.user);
    entry.set_state(static_cast<int>(instance.state));
    entry.set_pid(instance.pid);
  }
}

}  // namespace

Instances::Instances(Parts& parts, Packages& packages) : parts_(parts), packages_(packages) {
  parts.channel.serve<wire::StartAndList>(std::bind_front(&Instances::serve_listing, this));
  parts.channel.serve<wire::Restart>(std::bind_front(&Instances::serve_restart, this));
  parts.channel.serve<wire::Survey>(std::bind_front(&Instances::serve_survey, this));
}

Result<> Instances::check_lease(const supervisor::ServerSpec& spec) const {
  if (!spec.has_home() || parts_.membership.has_lease()) return {};
  return fail(ErrorCode::unavailable,
              fmt::format("the node '{}' is unavailable: its lease in etcd has ended",
                          parts_.membership.name_of(parts_.membership.id())),
              {}, "see mcphub cluster status");
}

Task<Result<>> Instances::provide(std::shared_ptr<const supervisor::ServerSpec> spec, std::string user,
                                  std::stop_token stop) {
  if (auto cleared = user.empty() ? Result<>() : co_await clear_earlier_user(std::move(user)); !cleared)
    co_return cleared;
  co_return co_await packages_.provide(spec->record, std::move(stop));
}

/// A user may have been removed at another node, or while this one was down. Their namesake must not get their data.
Task<Result<>> Instances::clear_earlier_user(std::string user) {
  const Subscription turn = co_await clearing_.lock();
  Hub& hub = parts_.hub;
  const auto& users = hub.snapshots.current()->accounts.users;
  if (!users.contains(user)) co_return fail(identity::no_such_user(user));
  const std::string id = users.at(user).id();
  const std::string key = store::key::own_users + user;
  const auto mark = co_await hub.store.get(key);
  const auto single_hubs =
      mark ? co_await store::read_one<store::v1::User>(hub.store.own(), store::key::users + user) : fail(mark.error());
  if (!single_hubs) co_return fail(single_hubs.error());
  if (*mark && (*mark)->value == id) co_return Result<>();
  const bool is_anothers = *mark || (*single_hubs && (*single_hubs)->id() != id);
  if (auto cleared = is_anothers ? co_await install::set_user_data_aside(hub.home, user) : Result<>(); !cleared)
    co_return cleared;
  const auto marked = co_await hub.store.commit({.puts = {{key, id}}});
  co_return marked ? Result<>() : fail(marked.error());
}

Task<std::optional<Result<store::v1::Directory>>> Instances::list_elsewhere(
    std::shared_ptr<const supervisor::ServerSpec> spec, std::string user, std::stop_token stop) {
  const auto node = co_await parts_.homes.await(*spec, user, stop);
  if (!node) co_return fail(node.error());
  if (*node == parts_.membership.id()) co_return std::nullopt;
  wire::StartAndList request;
  request.set_server(spec->record.name());
  request.set_user(std::move(user));
  store::v1::Directory directory;
  if (auto done = co_await parts_.channel.ask(*node, request, directory, std::move(stop)); !done)
    co_return fail(done.error().error);
  // The other has stored it.
  std::ignore = co_await parts_.hub.store.shared().mirror().sync();
  co_return directory;
}

Task<Result<>> Instances::serve_listing(const wire::StartAndList& request, Responder& responder) {
  co_await parts_.catch_up();
  const auto runner = parts_.hub.supervisor.find(request.server());
  if (!runner) co_return fail(store::no_such_server(request.server()));
  if (!is_here(runner->spec(), request.user()))
    co_return fail(ErrorCode::unavailable, "its placement has just changed", {}, "try again");
  const auto listed = co_await runner->start_and_list(request.user(), responder.stop());
  if (!listed) co_return fail(listed.error());
  responder.write(*listed);
  co_return Result<>();
}

Task<> Instances::restart_elsewhere(std::string server, supervisor::State least) {
  wire::Restart request;
  request.set_server(std::move(server));
  request.set_least_state(static_cast<int>(least));
  co_await parts_.channel.ask_all<wire::Nothing>(parts_.membership.live_others(), request, survey_patience);
}

Task<Result<>> Instances::serve_restart(const wire::Restart& request, Responder& /*responder*/) {
  co_await parts_.catch_up();
  if (const auto runner = parts_.hub.supervisor.find(request.server()))
    runner->restart(static_cast<supervisor::State>(request.least_state()));
  co_return Result<>();
}

Task<std::map<std::string, Result<Survey>>> Instances::survey(std::vector<std::string> nodes, std::string server,
                                                              std::string user) {
  wire::Survey request;
  request.set_server(valid_utf8(server));
  request.set_user(std::move(user));
  const auto responses = co_await parts_.channel.ask_all<wire::SurveyResponse>(nodes, request, survey_patience);
  std::map<std::string, Result<Survey>> surveys;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const auto& response = responses[index];
    surveys[nodes[index]] = response ? Result<Survey>(decode_survey(*response, parts_.membership.name_of(nodes[index])))
                                     : fail(response.error());
  }
  co_return surveys;
}

Task<Result<>> Instances::serve_survey(const wire::Survey& request, Responder& responder) {
  Hub& hub = parts_.hub;
  wire::SurveyResponse response;
  for (const auto& [name, server] : hub.snapshots.current()->servers) {
    const auto runner = request.server().empty() || name == request.server() ? hub.supervisor.find(name) : nullptr;
    wire::SurveyResponse::Server status;
    if (runner) encode_status(runner->status(request.user()), status);
    if (status.ByteSizeLong() == 0) continue;
    status.set_name(name);
    *response.add_servers() = std::move(status);
  }
  for (std::string& fault : packages_.faults()) response.add_faults(std::move(fault));
  for (std::string& fault : parts_.faults()) response.add_faults(std::move(fault));
  responder.write(response);
  co_return Result<>();
}

}  // namespace mcphub::cluster

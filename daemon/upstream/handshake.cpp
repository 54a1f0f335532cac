#include "daemon/upstream/handshake.h"

#include <fmt/format.h>

#include <algorithm>
#include "common/base/listeners.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/questions.h"

namespace mcphub::upstream {
namespace {

/// How long one opening may go unanswered before the other is tried beside it.
constexpr Duration patience = 2s;

Task<> await_answer(Pending& pending, TimePoint deadline, std::stop_token stop) {
  while (!pending.answer && co_await pending.changed.wait(deadline, stop)) {
  }
}

const json::Object* result_of(const Pending& pending) {
  bool complete = pending.answer && *pending.answer && (*pending.answer)->kind == mcp::Reply::complete;
  return complete ? &(*pending.answer)->body : nullptr;
}

Greeting greeting_from(const json::Object& result, mcp::Revision revision) {
  std::string_view capabilities = result.get("capabilities");
  return {revision, std::string(json::is_object(capabilities) ? capabilities : "{}"), result.string("instructions")};
}

bool names_modern(std::string_view versions) {
  return std::ranges::any_of(json::elements(versions), [](std::string_view version) {
    return json::as_string(version) == mcp::name_of(mcp::modern);
  });
}

std::optional<Greeting> modern_greeting(const Pending& discover) {
  const json::Object* result = result_of(discover);
  if (result == nullptr || !names_modern(result->get("supportedVersions"))) return std::nullopt;
  return greeting_from(*result, mcp::modern);
}

/// The other era would be turned away as well.
bool is_turned_away(const Pending& pending) {
  const ErrorCode code = pending.answer && !*pending.answer ? pending.answer->error().error.code : ErrorCode::failed;
  return code == ErrorCode::needs_login || code == ErrorCode::denied;
}

/// The server refused the revision and yet lists it, as one of several behind a balancer may during an upgrade.
bool invites_retry(const Pending& discover) {
  return discover.answer && *discover.answer && (*discover.answer)->error_code() == mcp::code::unsupported_version &&
         names_modern(json::get((*discover.answer)->body.get("data"), "supported"));
}

Result<Greeting> legacy_greeting(Rpc& rpc, const json::Object& result) {
  auto revision = mcp::find_revision(result.string("protocolVersion"));
  if (!revision || *revision == mcp::modern) {
    return fail(ErrorCode::failed,
                fmt::format("it answered with the MCP revision '{}'", excerpt(result.string("protocolVersion"))),
                fmt::format("the hub speaks {}", fmt::join(mcp::revision_names, ", ")));
  }
  rpc.settle_on(*revision);
  rpc.tell({.method = "notifications/initialized"});
  return greeting_from(result, *revision);
}

Error explain_failure(const Pending& initialize, const Opening& opening) {
  if (opening.stop.stop_requested()) return {ErrorCode::cancelled, "it was stopped while it started"};
  if (!initialize.answer) {
    return {ErrorCode::failed,
            "it did not answer within the start-timeout of " + format_duration(opening.timeout),
            {},
            "check that it is an MCP server, and that it does not wait for a person"};
  }
  if (!*initialize.answer) return initialize.answer->error().error;
  const json::Object& error = (*initialize.answer)->body;
  return {ErrorCode::failed, "it refused the handshake",
          excerpt(fmt::format("{} {}", error.string("message"), json::get(error.get("data"), "supported")), 500)};
}

}  // namespace

Task<Result<Greeting>> shake_hands(Rpc& rpc, Opening opening) {
  auto soon = [&] { return std::min(opening.deadline, Clock::now() + patience); };
  std::shared_ptr<Pending> discover;
  std::shared_ptr<Pending> initialize;
  Finally forget([&] {
    if (discover) rpc.forget(*discover);
    if (initialize) rpc.forget(*initialize);
  });
  auto begin_discover = [&] { discover = rpc.begin({.method = "server/discover"}, mcp::modern); };

  if (!opening.expect_legacy) {
    begin_discover();
    co_await await_answer(*discover, soon(), opening.stop);
    if (invites_retry(*discover)) {
      begin_discover();
      co_await await_answer(*discover, soon(), opening.stop);
    }
    if (auto greeting = modern_greeting(*discover)) co_return *greeting;
    if (is_turned_away(*discover)) co_return fail(discover->answer->error().error);
  }

  // Once this is sent its answer decides, since a server of both eras that accepts it stays legacy.
  initialize = rpc.begin({.method = "initialize",
                          .params = {{"protocolVersion", json::quote(mcp::name_of(mcp::newest_legacy))},
                                     {"capabilities", mcp::offered_capabilities(opening.offer_roots)},
                                     {"clientInfo", mcp::hub_info()}}},
                         mcp::newest_legacy);
  for (bool discovered = false; !initialize->answer && !discovered;) {
    if (Clock::now() >= opening.deadline || opening.stop.stop_requested()) break;
    discovered = discover && modern_greeting(*discover);
    co_await await_answer(*initialize, soon(), opening.stop);
  }
  if (const json::Object* result = result_of(*initialize)) co_return legacy_greeting(rpc, *result);
  if (is_turned_away(*initialize)) co_return fail(initialize->answer->error().error);

  if (!discover) begin_discover();
  co_await await_answer(*discover, soon(), opening.stop);
  if (auto greeting = modern_greeting(*discover)) co_return *greeting;
  co_return fail(explain_failure(*initialize, opening));
}

}  // namespace mcphub::upstream

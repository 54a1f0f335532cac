#include "daemon/endpoint/modern_adapter.h"

#include <fmt/format.h>
#include <set>
#include "common/base/text.h"
#include "common/mcp/questions.h"
#include "daemon/endpoint/modern_checks.h"

namespace mcphub::endpoint {
namespace {

/// The keys of the questions that stand for a legacy server's error -32042.
constexpr std::string_view url_key = "mcphub-url-";

int status_of(const mcp::Reply& reply) {
  switch (reply.error_code()) {
    case mcp::code::method_not_found: return 404;
    case mcp::code::header_mismatch:
    case mcp::code::missing_capability:
    case mcp::code::unsupported_version: return 400;
    default: return 200;
  }
}

mcp::Reply discover(const gateway::View& view) {
  json::Object capabilities = view.capabilities();
  capabilities.take("tasks");
  mcp::Reply reply = gateway::listing("supportedVersions", supported_versions());
  reply.body.set("capabilities", capabilities.text());
  reply.body.set("instructions", view.instructions());
  return reply;
}

/// The server wants pages visited and then the request again, which in this era is asked for as input.
mcp::Reply ask_to_visit(const mcp::Reply& error, const mcp::Request& request) {
  json::Object questions;
  for (std::string_view text : json::elements(json::get(error.body.get("data"), "elicitations"))) {
    const json::Object wanted(text);
    const json::Object params{{"mode", R"("url")"},
                              {"message", json::quote(wanted.string("message"))},
                              {"url", json::quote(wanted.string("url"))}};
    questions.set(fmt::format("{}{}", url_key, questions.members().size() + 1),
                  json::Object{{"method", R"("elicitation/create")"}, {"params", params.text()}}.text());
    if (questions.members().size() == 16) break;
  }
  const bool may_ask =
      request.method == "tools/call" || request.method == "prompts/get" || request.method == "resources/read";
  if (questions.empty() || !may_ask) return mcp::Reply::error(mcp::code::internal_error, error.body.string("message"));
  if (auto missing = mcp::first_missing_capability(questions.text(), request.capabilities))
    return mcp::lacks_capability(*missing);
  return {mcp::Reply::input_required, {{"inputRequests", questions.text()}}};
}

bool declines_to_visit(const mcp::Request& request) {
  return std::ranges::any_of(json::members(request.params.get("inputResponses")), [](const json::MemberView& answer) {
    return answer.quoted_key.substr(1).starts_with(url_key) && json::get(answer.value, "action") != R"("accept")";
  });
}

mcp::Reply in_modern_terms(mcp::Reply reply, const gateway::Call& call) {
  if (!reply.missing_capabilities.empty()) return mcp::lacks_capability(reply.missing_capabilities);
  if (reply.error_code() == mcp::code::url_elicitation_required) return ask_to_visit(reply, call.request);
  const bool is_read = call.request.method == "resources/read";
  if (reply.error_code() == mcp::code::resource_not_found)
    reply.body.set("code", std::to_string(mcp::code::invalid_params));
  if (is_read && reply.error_code() == mcp::code::invalid_params && !reply.body.has("data") &&
      !call.shown_uri.empty() && !call.request.params.has("inputResponses")) {
    reply.body.set("data", json::Object{{"uri", json::quote(call.shown_uri)}}.text());
  }
  return reply;
}

Task<> subscribe(gateway::Gateway& gateway, gateway::Call call, Subscription& subscription) {
  subscription = (co_await gateway.serve(call)).subscription;
}

}  // namespace

Task<> ModernAdapter::post(Visit& visit, mcp::Message message) {
  if (message.kind == mcp::Message::notification) co_return visit.exchange.respond(202, {}, {});
  if (message.kind != mcp::Message::request)
    co_return reject(visit.exchange, 400, "Invalid request: a 2026-07-28 host sends no responses");
  const std::string id = message.id;
  if (auto fault = check_envelope(visit, message)) co_return reject(visit.exchange, 400, *fault, id);
  auto request = mcp::read_request(std::move(message));
  if (!request) co_return reject(visit.exchange, 400, request.error(), id);
  if (request->method == "subscriptions/listen") co_return co_await listen(visit, id, std::move(*request));

  mcp::Reply reply = co_await serve(visit, std::move(*request));
  const int status = status_of(reply);
  visit.reply(mcp::write_reply(std::move(reply), id, mcp::modern), status);
}

Task<mcp::Reply> ModernAdapter::serve(const Visit& visit, mcp::Request request) {
  const std::string method = request.method;
  if (method == "server/discover") co_return discover(visit.view());
  if (method == "resources/subscribe" || method == "tasks/list" || method == "tasks/result")
    co_return mcp::Reply::error(mcp::code::method_not_found, "Method not found: " + method);
  if (gateway::Tasks::is_about_one(method) && !mcp::has_extension(request.capabilities, mcp::extension::tasks))
    co_return mcp::lacks_capability(fmt::format(R"({{"extensions":{{"{}":{{}}}}}})", mcp::extension::tasks));
  request.params.take("task");

  gateway::Call call = visit.make_call(std::move(request), visit.exchange.disconnected());
  if (declines_to_visit(call.request)) {
    co_return gateway::ended_by_hub(call, gateway::Outcome::refused,
                                    "The call was not made: the user did not open the page that the server needs.")
        .reply;
  }
  if (auto notify = std::move(call.channel.notify)) {
    call.channel.notify = [notify = std::move(notify)](const mcp::Message& message) {
      if (message.method != "notifications/elicitation/complete") notify(message);
    };
  }
  mcp::Reply reply = (co_await gateway_.serve(call)).reply;
  co_return in_modern_terms(std::move(reply), call);
}

Task<> ModernAdapter::listen(Visit& visit, std::string id, mcp::Request request) {
  const json::Object filter(request.params.get("notifications"));
  const auto listed = json::elements(filter.get("resourceSubscriptions"));
  if (!json::is_object(request.params.get("notifications")) || listed.size() > max_subscriptions) {
    const std::string reason = fmt::format(
        "Invalid params: notifications must be an object, with at most {} resourceSubscriptions", max_subscriptions);
    co_return reject(visit.exchange, 400, mcp::Reply::error(mcp::code::invalid_params, reason), id);
  }
  const gateway::View view = visit.view();
  const json::Object offered = view.capabilities();
  auto wants = [&](const std::string& list) { return filter.get(list + "ListChanged") == "true" && offered.has(list); };
  const std::string meta = json::Object{{mcp::meta::subscription_id, id}}.text();
  const Interest interest{wants("tools"), wants("prompts"), wants("resources"), {{"_meta", meta}}};
  Known known = view.versions();

  // The acknowledgement promises updates, so the servers are subscribed to first.
  auto mailbox = std::make_shared<Mailbox>();
  std::map<std::string, Subscription> subscriptions;
  std::vector<Task<>> attempts;
  request.method = "resources/subscribe";
  for (std::string_view uri : std::set(listed.begin(), listed.end())) {
    request.params = {{"uri", uri}};
    gateway::Call call = visit.make_call(request, visit.exchange.disconnected());
    call.channel.notify = nullptr;
    call.channel.notify_later = [weak = std::weak_ptr(mailbox), meta](mcp::Message message) {
      message.body.set("_meta", meta);
      if (auto open = weak.lock(); open && message.method == "notifications/resources/updated") open->post(message);
    };
    attempts.push_back(subscribe(gateway_, std::move(call), subscriptions[std::string(uri)]));
  }
  co_await run_all(std::move(attempts));
  std::vector<std::string> followed;
  for (const auto& [uri, subscription] : subscriptions) {
    if (subscription) followed.push_back(uri);
  }

  const json::Object granted{{"toolsListChanged", interest.tools ? "true" : ""},
                             {"promptsListChanged", interest.prompts ? "true" : ""},
                             {"resourcesListChanged", interest.resources ? "true" : ""},
                             {"resourceSubscriptions", followed.empty() ? "" : json::array(followed)}};
  visit.exchange.send_event(mcp::write_message(mcp::Message::notification, {},
                                               "notifications/subscriptions/acknowledged", interest.params,
                                               {{"notifications", granted.text()}}));
  // A stream may stay for days, and should not keep an old configuration in memory.
  visit.snapshot.reset();
  co_await announcer_.announce(visit, interest, known, *mailbox, {});
  visit.reply(mcp::write_reply({mcp::Reply::complete, interest.params}, id, mcp::modern));
}

}  // namespace mcphub::endpoint

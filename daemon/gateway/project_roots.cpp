#include "daemon/gateway/project_roots.h"

#include "common/net/url.h"

namespace mcphub::gateway {
namespace {

constexpr int max_roots_rounds = 16;

std::string roots_result(const fs::path& project) {
  std::string uri = "file://";
  for (const fs::path& step : project.relative_path()) uri.append("/").append(net::percent_encode(step.native()));
  if (project.relative_path().empty()) uri += '/';
  const json::Object root{{"uri", json::quote(uri)}, {"name", json::quote(project.filename().native())}};
  return json::Object{{"roots", json::array({root.text()})}}.text();
}

}  // namespace

Task<upstream::Answer> call_in_project(supervisor::Lease& lease, Call& call) {
  mcp::Request& request = call.request;
  std::vector<std::string>& keys = call.course.root_keys;
  json::Object declared(request.capabilities);
  declared.set("roots", "{}");
  request.capabilities = declared.text();
  for (int round = 0;; ++round) {
    json::Object answers(request.params.get("inputResponses"));
    for (const std::string& key : std::exchange(keys, {})) answers.set(key, roots_result(call.caller.project));
    if (!answers.empty()) request.params.set("inputResponses", answers.text());
    upstream::Answer answer = co_await lease.call(request, call.channel);
    if (!answer && round > 0) answer.error().sent = true;
    if (!answer || answer->kind != mcp::Reply::input_required) co_return answer;

    json::Object for_host(answer->body.get("inputRequests"));
    for (const auto& question : for_host.members()) {
      if (json::get(question.value, "method") == R"("roots/list")") keys.push_back(question.key);
    }
    if (keys.empty()) co_return answer;
    for (const std::string& key : keys) for_host.take(key);
    answer->body.set("inputRequests", for_host.text());
    // A server that has the call open takes each answer as it comes. Any other needs them together.
    if ((!for_host.empty() && !answer->open_call) || round == max_roots_rounds) co_return answer;
    request.params.set("requestState", answer->body.take("requestState"));
  }
}

}  // namespace mcphub::gateway

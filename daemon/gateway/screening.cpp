#include "daemon/gateway/screening.h"

#include <fmt/format.h>
#include "common/base/loop.h"
#include "common/mcp/json_edit.h"
#include "daemon/policy/screening.h"

namespace mcphub::gateway {
namespace {

constexpr size_t most_screened_at_once = 64U << 10U;

void put_first(json::Object& body, std::string_view key, const std::string& element) {
  const std::string_view list = body.get(key);
  if (json::is_array(list))
    body.set(key, fmt::format("[{}{}{}", element, json::elements(list).empty() ? "" : ",", list.substr(1)));
}

void label(json::Object& body, const Call& call, const std::string& finding) {
  const std::string words = policy::untrusted_label(call.route.server->name(), finding);
  const std::string block = text_block(words);
  const std::string mark = json::quote(finding);
  if (body.has("code")) return body.set("message", json::quote(words + "\n\n" + body.string("message")));
  if (body.has("structuredContent") && !body.has("content")) body.set("content", "[]");
  put_first(body, "content", block);
  put_first(body, "messages", json::Object{{"role", R"("user")"}, {"content", block}}.text());
  // A host takes an app's one entry for the page.
  if (!call.own_uri.starts_with("ui:")) {
    put_first(body, "contents",
              json::Object{{"uri", json::quote(call.own_uri)},
                           {"mimeType", R"("text/plain")"},
                           {"text", json::quote(words)},
                           {"_meta", json::Object{{mcp::meta::untrusted, mark}}.text()}}
                  .text());
  }
  json::Object meta(body.get("_meta"));
  meta.set(mcp::meta::untrusted, mark);
  body.set("_meta", meta.text());
  if (!call.task_session || !body.has("taskId")) return;
  json::edit(body, {"result"}, json::of_object([&](json::Object& result) {
               label(result, call, finding);
               return true;
             }));
}

}  // namespace

Task<> screen(Call& call, Verdict& verdict) {
  using Screen = store::ServerSettings::Screen;
  const Screen setting = call.route.server->spec->settings.screen;
  json::Object& body = verdict.reply.body;
  if (setting == Screen::off || verdict.reply.kind == mcp::Reply::input_required) co_return;
  std::string finding;

  auto look = [&] {
    for (const auto& member : body.members()) {
      if (finding.empty()) finding = policy::screen_json(member.value);
    }
  };
  if (body.size() > most_screened_at_once) {
    co_await run_blocking(look);
  } else {
    look();
  }
  if (finding.empty()) co_return;

  call.course.screened = finding;
  if (setting == Screen::warn) co_return label(body, call, finding);
  call.round.ground = Ground::screening;
  verdict = ended_by_hub(call, verdict.outcome == Outcome::ok ? Outcome::error : verdict.outcome,
                         fmt::format("The server '{}' answered, and what it did is done, but its answer was withheld "
                                     "as a possible prompt injection, for it {}.{}",
                                     call.route.server->name(), finding, for_model(call, "Tell the user.")));
}

}  // namespace mcphub::gateway

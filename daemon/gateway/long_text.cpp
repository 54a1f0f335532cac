#include "daemon/gateway/long_text.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/run_blocking_if.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_edit.h"
#include "daemon/gateway/cluster.h"
#include "daemon/gateway/own_tools.h"
#include "daemon/policy/screening.h"

namespace mcphub::gateway {
namespace {

constexpr size_t most_kept = 256U << 20U;
constexpr Duration kept_for = 1h;
constexpr size_t rest_id_bytes = 12;
constexpr size_t most_cut_at_once = 64U << 10U;

/// Leaves `most` bytes of text in the list's blocks, and gives the rest. The hub's own blocks do not count: the
/// label of a suspect result comes first, and the note on a repeat last.
std::string take_excess(std::string& list, size_t most, bool spares_first, bool spares_last) {
  std::vector<std::string> kept;
  std::string rest;
  bool is_cut = false;
  const auto elements = json::elements(list);
  for (const std::string_view& element : elements) {
    json::Object block(element);
    const bool is_embedded = block.has("resource");
    json::Object holder = is_embedded ? json::Object(block.get("resource")) : block;
    const std::string text = holder.string("text");
    const std::string uri = block.string("type") == "text" ? "" : holder.string("uri");
    // A host runs an app's page, and shows none of it to a model.
    if ((spares_first && &element == &elements.front()) || (spares_last && &element == &elements.back()) ||
        text.empty() || uri.starts_with("ui:")) {
      kept.emplace_back(element);
    } else if (is_cut) {
      rest.append("\n").append(uri.empty() ? "" : fmt::format("[{}]\n", uri)).append(text);
    } else if (text.size() <= most) {
      most -= text.size();
      kept.emplace_back(element);
    } else {
      is_cut = true;
      const std::string_view head = start_of(text, most);
      rest = text.substr(head.size());
      // With nothing of it shown, it is a later block like any other.
      if (head.empty()) rest.insert(0, uri.empty() ? "\n" : fmt::format("\n[{}]\n", uri));
      holder.set("text", json::quote(head));
      if (is_embedded) block.set("resource", holder.text());
      if (!head.empty()) kept.push_back((is_embedded ? block : holder).text());
    }
  }
  if (is_cut) list = json::array(kept);
  return rest;
}

/// Says where the text goes on after that page, to a model and in `_meta`.
std::string point_onward(json::Object& result, const std::string& id, size_t page, size_t pages) {
  if (page == pages) return fmt::format("[mcphub: that was page {0} of {0}, the last.]", pages);
  json::Object meta(result.get("_meta"));
  meta.set(mcp::meta::more, fmt::format(R"({{"id":"{}","page":{},"pages":{}}})", id, page + 1, pages));
  result.set("_meta", meta.text());
  return fmt::format(
      R"([mcphub: the text was cut; that was page {} of {}. If you need more, call the tool {} with {{"id":"{}","page":{}}}.])",
      page, pages, own_tool::read_more, id, page + 1);
}

}  // namespace

Task<> LongTexts::cut(const Call& call, Verdict& verdict) {
  mcp::Reply& reply = verdict.reply;
  const Server& server = *call.route.server;
  const size_t most = server.spec->settings.max_text;
  if (most == 0 || verdict.unsent || verdict.outcome == Outcome::refused || verdict.outcome == Outcome::unknown ||
      reply.kind != mcp::Reply::complete)
    co_return;
  const bool is_nested = call.request.method == "tasks/get";
  const bool is_resource = call.request.method == "resources/read";
  const std::string_view key = is_resource ? "contents" : "content";
  json::Object nested(is_nested ? reply.body.get("result") : "");
  json::Object& result = is_nested ? nested : reply.body;
  if (result.get(key).size() <= most) co_return;

  const bool is_labelled =
      !call.course.screened.empty() && !json::get(result.get("_meta"), mcp::meta::untrusted).empty();
  Rest rest{hex(random_bytes(rest_id_bytes)) + (call.cluster == nullptr ? "" : call.cluster->node()),
            call.caller,
            server.name(),
            server.spec->record.id(),
            call.route.item != nullptr ? call.route.item->name : "",
            call.own_uri,
            is_labelled ? policy::untrusted_label(server.name(), call.course.screened) : ""};
  std::string list(result.get(key));
  auto divide = [&] {
    rest.text = take_excess(list, most, is_labelled, verdict.outcome == Outcome::duplicate);
    for (size_t at = 0; at < rest.text.size(); at += start_of(std::string_view(rest.text).substr(at), most).size())
      rest.page_starts.push_back(at);
  };
  co_await run_blocking_if(list.size() > most_cut_at_once, divide);
  if (rest.text.empty()) co_return;
  const std::string words = point_onward(result, rest.id, 1, rest.page_starts.size() + 1);
  const std::string note = is_resource ? json::Object{{"uri", json::quote(call.shown_uri)},
                                                      {"mimeType", R"("text/plain")"},
                                                      {"text", json::quote(words)}}
                                             .text()
                                       : text_block(words);
  list.insert(list.size() - 1, list.size() > 2 ? "," + note : note);
  result.set(key, std::move(list));
  if (is_nested) reply.body.set("result", nested.text());
  keep(std::move(rest));
}

std::string LongTexts::node_of(const Call& call) {
  return json::Object(call.arguments()).string("id").erase(0, 2 * rest_id_bytes);
}

Verdict LongTexts::read_more(const Call& call) const {
  const json::Object arguments(call.arguments());
  const auto found = by_id_.find(arguments.string("id"));
  auto may_read = [&](const Rest& rest) {
    const View view = call.view();
    const Server* server = view.server(rest.server);
    if (rest.caller.user != call.caller.user || rest.caller.client != call.caller.client ||
        rest.caller.credential != call.caller.credential || server == nullptr ||
        server->spec->record.id() != rest.server_id)
      return false;
    const Item* tool = server->directory->tools.find(rest.tool);
    return (tool != nullptr || rest.tool.empty()) && view.shows({server, tool}, rest.uri);
  };
  if (found == by_id_.end() || !may_read(*found->second))
    return refusal(call, "no text is kept under that id. It may have expired; ask its tool for less.");
  const Rest& rest = *found->second;
  const size_t pages = rest.page_starts.size() + 1;
  const auto page = static_cast<size_t>(
      json::as_integer(arguments.get("page")).value_or(parse_count(arguments.string("page")).value_or(0)));
  if (page < 2 || page > pages) return refusal(call, fmt::format("page must be from 2 to {}.", pages));
  const size_t start = rest.page_starts[page - 2];
  json::Object result;
  std::vector<std::string> content{text_block(std::string_view(rest.text).substr(
                                       start, (page < pages ? rest.page_starts[page - 1] : rest.text.size()) - start)),
                                   text_block(point_onward(result, rest.id, page, pages))};
  if (!rest.label.empty()) content.insert(content.begin(), text_block(rest.label));
  result.set("content", json::array(content));
  return {Outcome::ok, {.body = std::move(result)}};
}

void LongTexts::keep(Rest rest) {
  while (!rests_.empty() && bytes_ + rest.bytes() > most_kept) {
    const std::string& greediest =
        std::ranges::max_element(bytes_by_user_, {}, [](const auto& entry) { return entry.second; })->first;
    drop(std::ranges::find_if(rests_, [&](const Rest& other) { return other.caller.user == greediest; }));
  }
  rest.expires = Clock::now() + kept_for;
  bytes_ += rest.bytes();
  bytes_by_user_[rest.caller.user] += rest.bytes();
  const auto entry = rests_.insert(rests_.end(), std::move(rest));
  by_id_[entry->id] = entry;
  expire();
}

void LongTexts::drop(std::list<Rest>::iterator rest) {
  bytes_ -= rest->bytes();
  size_t& held = bytes_by_user_[rest->caller.user];
  held -= rest->bytes();
  if (held == 0) bytes_by_user_.erase(rest->caller.user);
  by_id_.erase(rest->id);
  rests_.erase(rest);
}

void LongTexts::expire() {
  while (!rests_.empty() && rests_.front().expires <= Clock::now()) drop(rests_.begin());
  if (!rests_.empty()) expiry_.set(rests_.front().expires, [this] { expire(); });
}

}  // namespace mcphub::gateway

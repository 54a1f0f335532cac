#include "registry/search/client.h"

#include <fmt/format.h>
#include <ctime>
#include "common/base/home.h"
#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_edit.h"
#include "registry/fetch/download.h"
#include "registry/manifest.h"

namespace mcphub::registry {
namespace {

constexpr const char* official_url = "https://registry.modelcontextprotocol.io";
constexpr size_t max_page_size = 32U << 20U;
constexpr size_t max_pages = 20'000;
constexpr int max_refusals = 8;
constexpr Duration longest_wait = 5min;
constexpr Duration full_sync_interval = 24h * 7;
/// For clocks that differ, and for changes that were being written as the last sync began.
constexpr Duration overlap = 10min;

std::optional<Duration> read_retry_after(const std::string& text) {
  if (auto seconds = json::as_integer(text)) return std::chrono::seconds(std::clamp<int64_t>(*seconds, 0, INT32_MAX));
  std::tm date{};
  if (strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) == nullptr) return std::nullopt;
  return std::max(0ms, Duration(timegm(&date) * 1000 - unix_millis()));
}

/// The checked body; empty for 404. With `on_wait` it waits and asks again when the registry is busy.
Task<Result<std::string>> get_json(std::string text, std::stop_token stop, Duration patience,
                                   std::function<void(Duration)> on_wait) {
  const auto url = net::parse_url(text);
  if (!url) co_return fail(url.error());
  for (int refusals = 0;; ++refusals) {
    auto response = co_await http_get(*url, stop, patience);
    if (!response) co_return fail(response.error());
    if (response->status == 404) co_return "";
    if (response->status == 200) {
      auto body = co_await response->transfer->read_all(max_page_size, stop, Clock::now() + 4 * patience);
      if (!body) co_return body;
      co_return co_await offload([&]() -> Result<std::string> {
        auto value = checked_json(*body, "its answer", max_page_size);
        return value ? Result<std::string>(*value)
                     : fail(ErrorCode::failed, value.error().message, value.error().cause);
      });
    }
    const auto asked = read_retry_after(response->transfer->header("retry-after"));
    const Duration wait = asked.value_or(500ms * (1 << refusals));
    const bool may_pass = response->status == 429 || (response->status >= 500 && refusals < 2);
    if (!may_pass || !on_wait || refusals == max_refusals || wait > longest_wait) {
      co_return fail(ErrorCode::unavailable, fmt::format("it answered with HTTP {}", response->status),
                     asked ? "it asks for a pause of " + format_age(*asked) : "");
    }
    on_wait(wait);
    co_await sleep_for(std::max<Duration>(wait, 100ms), stop);
  }
}

struct Sync {
  Index& index;
  const std::string& source;
  const std::string& url;
  const Progress& progress;
  std::stop_token stop;
  int64_t generation = unix_millis();
  size_t count = 0;
  std::set<std::string> withdrawn;

  /// Takes in the page, and gives the cursor of the next.
  Result<std::string> merge_page(std::string_view page) {
    if (!json::is_array(json::get(page, "servers")) && json::get(page, "servers") != "null")
      return fail(ErrorCode::failed, "it has no list of servers at /v0.1/servers", {}, "check the registry's URL");
    std::vector<Entry> entries;
    for (std::string_view element : json::elements(json::get(page, "servers"))) {
      if (auto entry = read_entry(element)) entries.push_back(std::move(*entry));
    }
    count += entries.size();
    auto names = index.merge(source, entries, generation);
    if (!names) return fail(names.error());
    withdrawn.merge(*names);
    return scalar_text(member_of(json::get(page, "metadata"), "nextCursor"));
  }

  /// `expected` is 0 if it is not known, since a registry gives no total.
  Task<Result<>> read_pages(std::string query, int64_t expected) {
    auto on_wait = [&](Duration wait) { progress(fmt::format("{} asks to wait {}", source, format_age(wait)), true); };
    std::set<std::string> cursors;
    for (std::string cursor;;) {
      const double share = static_cast<double>(count) / static_cast<double>(std::max<int64_t>(expected, 1));
      // Without a total the bar only ever nears its end.
      const double guess = static_cast<double>(count) / static_cast<double>(count + 10'000);
      progress(fmt::format("Syncing {} {} {} servers", source,
                           progress_bar(expected > 0 ? std::min(share, 0.99) : guess), count),
               true);
      const std::string next = cursor.empty() ? "" : "&cursor=" + net::percent_encode(cursor);
      auto page =
          co_await get_json(fmt::format("{}/v0.1/servers?limit=100&{}{}", url, query, next), stop, 30s, on_wait);
      if (page) page = co_await offload([&] { return merge_page(*page); });
      if (!page) co_return fail(page.error());
      cursor = std::move(*page);
      if (cursor.empty()) co_return Result<>();
      if (!cursors.insert(cursor).second || cursors.size() > max_pages || cursor.size() > 2048)
        co_return fail(ErrorCode::failed, "its pages never end");
    }
  }

  /// The registry does not report that an older version is the latest again.
  Task<Result<>> find_successors() {
    for (const std::string& name : withdrawn) {
      auto body = co_await get_json(fmt::format("{}/v0.1/servers/{}/versions/latest", url, net::percent_encode(name)),
                                    stop, 30s, [](Duration) {});
      if (!body) co_return fail(body.error());
      auto entry = read_entry(*body);
      if (!entry || entry->name != name) continue;
      if (auto merged = co_await offload([&] { return index.merge(source, {*entry}, generation); }); !merged)
        co_return fail(merged.error());
    }
    co_return Result<>();
  }
};

}  // namespace

std::string base_url(std::string url) {
  if (url.empty()) url = environment_variable("MCPHUB_REGISTRY_URL");
  if (url.empty()) url = official_url;
  for (const std::string_view end : {"/", "/servers", "/v0.1", "/v0"}) {
    if (url.ends_with(end)) url.resize(url.size() - end.size());
  }
  return url;
}

Task<Result<std::optional<Entry>>> fetch_entry(std::string url, std::string name, std::string version,
                                               std::stop_token stop) {
  // The withdrawn ones are asked for only to learn the reason.
  for (const char* query : {"", "?include_deleted=true"}) {
    auto body = co_await get_json(fmt::format("{}/v0.1/servers/{}/versions/{}{}", url, net::percent_encode(name),
                                              net::percent_encode(version), query),
                                  stop, 10s, {});
    if (!body) co_return fail(body.error());
    if (auto entry = read_entry(*body); entry && entry->name == name) co_return entry;
  }
  co_return std::nullopt;
}

Task<Result<>> sync(Index& index, std::string source, std::string url, bool full, Progress progress,
                    std::stop_token stop) {
  auto state = co_await offload([&] { return index.state(source, url); });
  if (!state) co_return fail(state.error());
  Sync work{index, source, url, progress, std::move(stop)};
  full = full || work.generation - state->full_ms > full_sync_interval.count();
  const std::string since = format_time(state->synced_ms - overlap.count());
  auto done = co_await work.read_pages(
      full ? "version=latest&include_deleted=true" : "updated_since=" + net::percent_encode(since),
      full ? state->servers : 0);
  if (done) done = co_await work.find_successors();
  if (done && full) done = co_await offload([&] { return index.prune(source, work.generation); });
  if (!done && done.error().code == ErrorCode::cancelled) co_return done;

  state->attempted_ms = unix_millis();
  state->error = done ? "" : done.error().text();
  if (done) state->synced_ms = work.generation;
  if (done && full) state->full_ms = work.generation;
  auto noted = co_await offload([&] { return index.set_state(source, *state); });
  co_return done ? noted : done;
}

}  // namespace mcphub::registry

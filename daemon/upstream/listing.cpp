#include "daemon/upstream/listing.h"

#include <fmt/format.h>

#include <set>

#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/schema_shape.h"

namespace mcphub::upstream {
namespace {

constexpr int max_warnings = 20;

Task<Result<std::vector<std::string>>> read_pages(Connection& connection, std::string method, std::string key,
                                                  Limits limits, Duration timeout) {
  auto refuse = [&](std::string cause, std::string hint = {}) {
    return fail(ErrorCode::failed, fmt::format("its {} could not be listed", key), std::move(cause), std::move(hint));
  };
  const TimePoint deadline = Clock::now() + timeout;
  std::vector<std::string> items;
  std::set<std::string> cursors;
  size_t bytes = 0;
  for (mcp::Request request{.method = std::move(method)};;) {
    auto left = std::chrono::ceil<Duration>(deadline - Clock::now());
    if (left <= 0ms) co_return refuse("it took longer than " + format_duration(timeout));
    auto page = co_await connection.call(request, {}, {left, left});
    if (!page) co_return fail(page.error().error);
    if (page->error_code() == mcp::code::method_not_found && cursors.empty()) co_return items;
    if (page->kind == mcp::Reply::failed) co_return refuse(excerpt(page->body.string("message")));
    if (!json::is_array(page->body.get(key))) co_return refuse("its reply holds no list");
    for (auto item : json::elements(page->body.get(key))) bytes += items.emplace_back(item).size();
    if (items.size() > limits.max_tools) {
      co_return refuse(fmt::format("there are more than the limit of {}", limits.max_tools),
                       "raise the limit with mcphub config set max-tools=COUNT");
    }
    const std::string cursor = page->body.string("nextCursor");
    bytes += cursor.size();
    if (bytes > limits.max_message)
      co_return refuse("together they are over the max-message of " + format_size(limits.max_message));
    if (cursor.empty()) co_return items;
    if (!cursors.insert(cursor).second || cursors.size() > limits.max_tools) co_return refuse("its pages never end");
    request.params.set("cursor", std::string(page->body.get("nextCursor")));
  }
}

void keep_sound_tools(std::vector<std::string> tools, store::v1::Directory& directory) {
  std::map<std::string, std::string> by_name;
  for (std::string& tool : tools) {
    std::string name = json::as_string(json::get(tool, "name")).value_or("");
    auto defect = name.empty() ? "it has no name" : mcp::find_tool_defect(tool);
    if (!defect && !by_name.try_emplace(name, std::move(tool)).second) defect = "another tool has its name";
    if (defect && directory.warnings_size() < max_warnings) {
      directory.add_warnings(fmt::format("the tool '{}' is left out: {}", excerpt(name), *defect));
    }
  }
  for (auto& [name, text] : by_name) {
    auto& definition = *directory.add_tools();
    definition.set_name(name);
    definition.set_hash(sha256(text));
    definition.set_json(std::move(text));
  }
}

}  // namespace

Task<Result<store::v1::Directory>> read_directory(Connection& connection, Limits limits, Duration timeout) {
  store::v1::Directory directory;
  directory.set_revision(std::string(mcp::name_of(connection.greeting().revision)));
  directory.set_capabilities(connection.greeting().capabilities);
  directory.set_instructions(connection.greeting().instructions);
  if (connection.offers("tools")) {
    auto tools = co_await read_pages(connection, "tools/list", "tools", limits, timeout);
    if (!tools) co_return fail(tools.error());
    co_await run_blocking([&] { keep_sound_tools(std::move(*tools), directory); });
  }
  co_return directory;
}

}  // namespace mcphub::upstream

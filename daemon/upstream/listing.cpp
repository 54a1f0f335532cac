#include "daemon/upstream/listing.h"

#include <fmt/format.h>

#include <set>

#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/downgrade.h"
#include "common/mcp/headers.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/schema_shape.h"
#include "common/mcp/uris.h"

namespace mcphub::upstream {
namespace {

constexpr int max_warnings = 20;
constexpr size_t max_origins = 128;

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

using Definitions = google::protobuf::RepeatedPtrField<store::v1::Definition>;

/// One of the lists that a directory holds.
struct List {
  std::string_view capability;
  std::string method;
  std::string key;
  std::string_view noun;
  std::string_view named_by;
  std::function<std::optional<std::string>(std::string_view definition)> find_defect;
  Definitions* into;
};

void warn(store::v1::Directory& directory, std::string warning) {
  if (directory.warnings_size() < max_warnings) directory.add_warnings(std::move(warning));
}

void keep_sound(std::vector<std::string>& items, const List& list, store::v1::Directory& directory) {
  std::map<std::string, std::string> by_name;
  for (std::string& item : items) {
    std::string name = json::as_string(json::get(item, list.named_by)).value_or("");
    auto defect = name.empty() ? fmt::format("it has no {}", list.named_by) : list.find_defect(item);
    // The hub would pin and screen one of the two, and a host might read the other.
    if (!defect && json::check(item, {.max_depth = json::depth_ceiling, .unique_keys = true}))
      defect = "it has a key twice";
    if (!defect && !by_name.try_emplace(name, std::move(item)).second)
      defect = fmt::format("another {} has its {}", list.noun, list.named_by);
    if (defect) warn(directory, fmt::format("the {} '{}' is left out: {}", list.noun, excerpt(name), *defect));
  }
  for (auto& [name, text] : by_name) {
    auto& definition = *list.into->Add();
    definition.set_name(name);
    definition.set_hash(sha256(text));
    definition.set_json(std::move(text));
  }
}

/// The origins in the definitions, and on the first page of resources. Others are found as hosts come across them.
Task<> read_origins(Connection& connection, Duration timeout, store::v1::Directory& directory) {
  const mcp::Request request{.method = "resources/list"};
  auto page = co_await connection.call(request, {}, {timeout, timeout});
  std::set<std::string> origins;
  const mcp::UriEdit note = [&](const std::string& uri) {
    if (auto origin = mcp::origin_of(uri); origin && origins.size() < max_origins) origins.insert(*origin);
    return std::nullopt;
  };
  co_await run_blocking([&] {
    for (const Definitions* definitions : {&directory.templates(), &directory.tools()}) {
      for (const store::v1::Definition& definition : *definitions) {
        json::Object body(definition.json());
        mcp::edit_uris(body, note);
      }
    }
    if (page) mcp::edit_uris(page->body, note);
  });
  directory.mutable_origins()->Add(origins.begin(), origins.end());
}

}  // namespace

Task<Result<store::v1::Directory>> read_directory(Connection& connection, Limits limits, Duration timeout) {
  store::v1::Directory directory;
  directory.set_revision(std::string(mcp::name_of(connection.greeting().revision)));
  directory.set_capabilities(connection.greeting().capabilities);
  directory.set_instructions(connection.greeting().instructions);

  auto find_tool_defect = [mirrors =
                               connection.mirrors_headers()](std::string_view tool) -> std::optional<std::string> {
    if (auto defect = mcp::find_tool_defect(tool); defect || !mirrors) return defect;
    auto marks = mcp::find_header_parameters(json::get(tool, "inputSchema"));
    return marks ? std::nullopt : std::optional(marks.error());
  };
  const std::array<List, 3> lists{{
      {"tools", "tools/list", "tools", "tool", "name", find_tool_defect, directory.mutable_tools()},
      {"prompts", "prompts/list", "prompts", "prompt", "name", mcp::find_prompt_defect, directory.mutable_prompts()},
      {"resources", "resources/templates/list", "resourceTemplates", "template", "uriTemplate",
       mcp::find_resource_defect, directory.mutable_templates()},
  }};
  for (const List& list : lists) {
    if (!connection.offers(list.capability)) continue;
    auto items = co_await read_pages(connection, list.method, list.key, limits, timeout);
    // The tools are served even if the server is wrong about the rest.
    if (!items && (list.capability == "tools" || items.error().code == ErrorCode::unavailable))
      co_return fail(items.error());
    if (!items) warn(directory, items.error().text());
    if (!items) continue;
    co_await run_blocking([&, is_modern = connection.greeting().revision == mcp::modern] {
      for (std::string& item : *items) {
        if (is_modern) item = json::of_object(mcp::withdraw_task_offer)(item).value_or(item);
      }
      keep_sound(*items, list, directory);
    });
  }
  if (connection.offers("resources")) co_await read_origins(connection, std::min<Duration>(timeout, 5s), directory);
  co_return directory;
}

}  // namespace mcphub::upstream

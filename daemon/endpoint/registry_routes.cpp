#include "daemon/endpoint/registry_routes.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/form.h"
#include "common/mcp/json_text.h"
#include "common/mcp/uris.h"

namespace mcphub::endpoint {
namespace {

using store::v1::Publication;

constexpr uint64_t usual_page = 30;
constexpr uint64_t max_page = 100;
constexpr size_t max_page_bytes = 8U << 20U;

std::string element_of(const Publication& one, const install::Publications& all) {
  const std::string updated = json::quote(format_time(one.updated_ms()));
  const json::Object facts{{"status", one.withdrawn() ? R"("deleted")" : R"("active")"},
                           {"statusMessage", one.reason().empty() ? "" : json::quote(one.reason())},
                           {"statusChangedAt", updated},
                           {"publishedAt", json::quote(format_time(one.published_ms()))},
                           {"updatedAt", updated},
                           {"isLatest", all.is_latest(one) ? "true" : "false"}};
  return json::Object{{"server", one.manifest()},
                      {"_meta", json::Object{{"io.modelcontextprotocol.registry/official", facts.text()}}.text()}}
      .text();
}

std::string page_of(const std::vector<std::string>& elements, const std::string& cursor) {
  return json::Object{{"servers", json::array(elements)},
                      {"metadata", json::Object{{"nextCursor", cursor.empty() ? "" : json::quote(cursor)},
                                                {"count", std::to_string(elements.size())}}
                                       .text()}}
      .text();
}

Result<std::string> list_page(const mcp::Form& query, const install::Publications& all) {
  // VS Code leaves the search off after the first page, so the cursor carries the query.
  mcp::Form carried = mcp::Form::parse(decode_base64url(query.get("cursor")).value_or(""));
  if (!query.get("cursor").empty() && carried.get("after").empty())
    return fail(ErrorCode::invalid, "the cursor is not one of this registry's");
  const std::pair after(carried.get("after"), carried.get("after_version"));
  for (const char* key : {"search", "version", "updated_since", "include_deleted"}) {
    if (!query.get(key).empty()) carried.fields[key] = query.get(key);
  }
  const uint64_t limit = query.get("limit").empty() ? usual_page : parse_count(query.get("limit")).value_or(0);
  if (limit == 0 || limit > max_page) return fail(ErrorCode::invalid, "limit must be from 1 to 100");
  const bool is_delta = !carried.get("updated_since").empty();
  const auto since = is_delta ? parse_time(carried.get("updated_since")) : INT64_MIN;
  if (!since) return fail(ErrorCode::invalid, "updated_since must be an RFC 3339 time");
  if (is_delta && carried.get("include_deleted") == "false")
    return fail(ErrorCode::invalid, "updated_since includes what was deleted");
  const bool with_withdrawn = is_delta || carried.get("include_deleted") == "true";
  const std::string search = to_lower(carried.get("search"));
  const std::string version = carried.get("version");

  std::vector<std::string> elements;
  size_t bytes = 0;
  for (auto at = all.versions().upper_bound(after); at != all.versions().end(); ++at) {
    const Publication& one = at->second;
    if ((one.withdrawn() && !with_withdrawn) || one.updated_ms() <= *since || !to_lower(one.name()).contains(search) ||
        (version == "latest" ? !all.is_latest(one) : !version.empty() && version != one.version()))
      continue;
    if (elements.size() == limit || bytes > max_page_bytes) return page_of(elements, base64url(carried.text()));
    bytes += elements.emplace_back(element_of(one, all)).size();
    carried.fields["after"] = one.name();
    carried.fields["after_version"] = one.version();
  }
  return page_of(elements, {});
}

Result<std::string> answer_for(const http::Request& request, const install::Publications& all) {
  const std::vector<std::string> steps = split(request.path, '/');
  const mcp::Form query = mcp::Form::parse(request.query);
  if (steps.size() == 2) return list_page(query, all);
  const Error unknown{ErrorCode::not_found, "the registry has no such server or version"};
  if (steps.size() < 4 || steps.size() > 5 || steps[3] != "versions") return fail(unknown);

  std::vector<const Publication*> versions = all.versions_of(mcp::percent_decoded(steps[2]));
  const std::string wanted = steps.size() == 5 ? mcp::percent_decoded(steps[4]) : "";
  std::erase_if(versions, [&](const Publication* one) {
    return (one->withdrawn() && query.get("include_deleted") != "true") ||
           (wanted == "latest" ? !all.is_latest(*one) : !wanted.empty() && wanted != one->version());
  });
  if (versions.empty()) return fail(unknown);
  std::ranges::sort(versions, std::greater(), &Publication::published_ms);
  std::vector<std::string> elements;
  elements.reserve(versions.size());
  for (const Publication* one : versions) elements.push_back(element_of(*one, all));
  return wanted.empty() ? page_of(elements, {}) : elements[0];
}

}  // namespace

void serve_registry(http::Exchange& exchange, const install::Publications& publications, bool may_read) {
  http::Headers headers{{"Access-Control-Allow-Origin", "*"},
                        {"Access-Control-Allow-Methods", "GET, OPTIONS"},
                        {"Access-Control-Allow-Headers", "Authorization, Content-Type"}};
  const std::string& method = exchange.request().method;
  if (method == "OPTIONS") return exchange.respond(204, headers, {});
  headers.insert(headers.end(), {{"Content-Type", "application/json"}, {"X-Content-Type-Options", "nosniff"}});
  auto refuse = [&](int status, std::string_view why) {
    exchange.respond(status, headers, json::Object{{"error", json::quote(why)}}.text());
  };
  if (method != "GET") {
    headers.emplace_back("Allow", "GET, OPTIONS");
    return refuse(405, "publish with mcphub registry publish");
  }
  if (!may_read) {
    headers.emplace_back("WWW-Authenticate", R"(Bearer realm="mcphub")");
    return refuse(401, "this registry needs a token of the hub's");
  }
  auto answer = answer_for(exchange.request(), publications);
  if (!answer) return refuse(answer.error().code == ErrorCode::not_found ? 404 : 400, answer.error().message);
  exchange.respond(200, headers, std::move(*answer));
}

std::string registry_credential(const http::Request& request) {
  constexpr std::string_view basic = "basic ";
  const std::string_view given = request.header("authorization").value_or("");
  if (!equal_ignoring_case(given.substr(0, basic.size()), basic)) return std::string(given);
  const std::string pair = decode_base64(trim(given.substr(basic.size()))).value_or("");
  return "Bearer " + pair.substr(pair.find(':') + 1);
}

}  // namespace mcphub::endpoint

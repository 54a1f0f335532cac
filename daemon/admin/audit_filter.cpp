#include "daemon/admin/audit_filter.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "daemon/audit/record.h"
#include "daemon/policy/rule.h"

namespace mcphub::admin {
namespace {

constexpr size_t most_sought = 1024;

std::shared_ptr<const re2::RE2> in_any_case(const std::string& text) {
  re2::RE2::Options options(re2::RE2::Quiet);
  options.set_literal(true);
  options.set_case_sensitive(false);
  return std::make_shared<re2::RE2>(text, options);
}

std::string without_escapes(std::string_view value) {
  std::string text;
  for (size_t at = json::check(value) ? value.size() : 0; at < value.size();)
    at += value[at] == '\\' ? json::unescape(value.substr(at), text) : (text += value[at], 1);
  return text;
}

}  // namespace

Result<AuditFilter> AuditFilter::of(const v1::ReadAuditRequest& request) {
  if (request.text().size() > most_sought)
    return fail(ErrorCode::invalid, fmt::format("the text is over the limit of {} bytes", most_sought));
  AuditFilter filter;
  filter.exact_ = {{"user", request.user()}, {"client", request.client()},     {"server", request.server()},
                   {"kind", request.kind()}, {"decision", request.decision()}, {"outcome", request.outcome()},
                   {"call", request.call()}};
  std::erase_if(filter.exact_, [](const auto& entry) { return entry.second.empty(); });
  filter.target_ = request.tool();
  if (request.text().empty()) return filter;
  const std::string quoted = printable(json::quote(request.text()));
  filter.text_ = in_any_case(request.text());
  filter.escaped_text_ = in_any_case(quoted.substr(1, quoted.size() - 2));
  return filter;
}

bool AuditFilter::passes(std::string_view line) const {
  return std::ranges::all_of(exact_,
                             [&](const auto& entry) { return audit::peek(line, entry.first) == entry.second; }) &&
         (target_.empty() || is_in_target(line)) && (!text_ || has_text(line));
}

bool AuditFilter::is_in_target(std::string_view line) const {
  if (audit::peek(line, "tool") == target_) return true;
  const std::string server = audit::peek(line, "server");
  return !server.empty() && policy::target_covers(target_, server, audit::peek(line, "name")) &&
         audit::peek(line, "kind") != "admin";
}

bool AuditFilter::has_text(std::string_view line) const {
  auto is_in = [&](const std::string& text) { return re2::RE2::PartialMatch(text, *text_); };
  // The arguments are JSON within a string, and may have escapes of their own.
  if (line.contains(R"(\\)") && is_in(without_escapes(audit::peek(line, "arguments")))) return true;
  return re2::RE2::PartialMatch({line.data(), line.size()}, *escaped_text_) &&
         std::ranges::any_of(std::array{"method", "tool", "uri", "arguments", "result"},
                             [&](const char* key) { return is_in(audit::peek(line, key)); });
}

}  // namespace mcphub::admin

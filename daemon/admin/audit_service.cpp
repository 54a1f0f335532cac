#include <fmt/format.h>
#include <algorithm>
#include "common/mcp/json_check.h"
#include "daemon/admin/arguments.h"
#include "daemon/admin/audit_filter.h"
#include "daemon/admin/method.h"
#include "daemon/admin/other_nodes.h"

namespace mcphub::admin {
namespace {

constexpr uint32_t default_limit = 50;

/// Up to this many records are kept as they are found. More are read a second time, in their order.
constexpr size_t most_kept = 1000;

size_t limit_of(const v1::ReadAuditRequest& request) {
  return request.limit() > 0 ? request.limit() : request.since().empty() ? default_limit : SIZE_MAX;
}

/// Sends what a page gave, and says whether the caller is still there.
template <class Message>
Task<bool> send_page(Context& context, std::vector<Message>& page) {
  for (const Message& message : std::exchange(page, {})) context.responses.write(message);
  co_await context.responses.flushed();
  co_return !context.stop.stop_requested();
}

/// Sends the records from one number to another that `wanted`, on a worker, picks.
Task<Result<>> send_records(Context& context, uint64_t first, uint64_t last,
                            std::function<std::optional<audit::Record>(uint64_t, std::string_view)> wanted) {
  std::vector<audit::Record> page;
  auto visit = [&](uint64_t seq, std::string_view line) {
    if (auto record = seq <= last ? wanted(seq, line) : std::nullopt) page.push_back(std::move(*record));
    return seq < last;
  };
  co_return co_await context.hub.audit.scan(first, false, visit, [&] { return send_page(context, page); });
}

/// Visits all the records of one call, newest first.
Task<Result<>> scan_one_call(Context& context, uint64_t from, std::string call, audit::Database::Visit visit) {
  std::vector<audit::Record> none;
  auto read = [&](uint64_t seq, std::string_view line) {
    return audit::peek(line, "call") != call || (visit(seq, line) && !audit::peek(line, "continues").empty());
  };
  co_return co_await context.hub.audit.scan(from, true, read, [&] { return send_page(context, none); });
}

/// Sends the newest records that pass, oldest first.
Task<Result<>> send_past(Context& context, const v1::ReadAuditRequest& request, const AuditFilter& filter,
                         uint64_t last) {
  auto since = time_ago(request.since());
  if (!since) co_return fail(since.error());
  const size_t limit = limit_of(request);
  const std::string node = context.hub.node == nullptr ? "" : context.hub.node->name();
  // What is older is of an earlier user of that name.
  const auto& users = context.hub.snapshots.current()->accounts.users;
  if (const auto user = users.find(context.caller.user); !context.caller.admin && user != users.end())
    since = std::max(*since, format_time(user->second.created_ms()));
  std::vector<uint64_t> chosen;
  std::vector<audit::Record> kept;
  auto choose = [&](uint64_t seq, std::string_view line) {
    if ((request.before() != 0 && seq >= request.before()) || !filter.passes(line) || json::check(line)) return true;
    if (audit::peek(line, "time") < *since) return true;
    if (!request.before_place().empty() &&
        fmt::format("{}/{}/{:020}", audit::peek(line, "time"), node, seq) >= request.before_place())
      return true;
    chosen.push_back(seq);
    if (chosen.size() <= most_kept) kept.push_back(audit::read_record(line));
    return chosen.size() < limit;
  };
  // Also for an earlier page it starts at the top, since a record there may supersede one on that page.
  auto done = co_await (request.call().empty() ? context.hub.audit.scan_calls(last, *since, choose, context.stop)
                                               : scan_one_call(context, last, request.call(), choose));
  std::ranges::reverse(chosen);
  chosen.resize(chosen.size() - kept.size());
  if (done && !chosen.empty()) {
    done = co_await send_records(context, chosen.front(), chosen.back(), [&](uint64_t seq, std::string_view line) {
      return std::ranges::binary_search(chosen, seq) ? std::optional(audit::read_record(line)) : std::nullopt;
    });
  }
  std::ranges::reverse(kept);
  if (done && !context.stop.stop_requested()) co_await send_page(context, kept);
  co_return done;
}

Task<Result<>> read_audit(Context& context, const v1::ReadAuditRequest& request) {
  audit::Log& log = context.hub.audit;
  auto filter = AuditFilter::of(request);
  if (!filter) co_return fail(filter.error());
  auto narrow_to_own = [&]() -> Result<> {
    if (context.caller.admin) return {};
    if (!request.user().empty() && request.user() != context.caller.user)
      return fail(ErrorCode::denied, "only an admin may see the records of others");
    filter->keep_to_user(context.caller.user);
    return {};
  };
  uint64_t last = log.last();
  auto done = narrow_to_own();
  if (const auto since = time_ago(request.since()); !since) co_return fail(since.error());
  if (done && spans_nodes(context)) co_return co_await merge_audit(context, request, limit_of(request));
  if (done) done = co_await send_past(context, request, *filter, last);
  if (done && request.follow() && request.mark_live()) context.responses.write(audit::Record());

  while (done && request.follow() && !context.stop.stop_requested()) {
    if (last == log.last()) co_await log.grown.wait(Clock::now() + 2s, context.stop);
    if (done = context.refresh_caller(); done) done = narrow_to_own();
    if (!done || last == log.last()) continue;
    const uint64_t first = std::exchange(last, log.last()) + 1;
    done = co_await send_records(context, first, last, [&](uint64_t, std::string_view line) {
      return audit::peek(line, "intent").empty() && filter->passes(line) ? std::optional(audit::read_record(line))
                                                                         : std::nullopt;
    });
  }
  co_return done;
}

Task<Result<>> export_audit(Context& context, const v1::ExportAuditRequest& /*request*/) {
  audit::Log& log = context.hub.audit;
  const Subscription pinned = log.pin();
  audit::Record closing;
  closing.set_kind("hub");
  closing.set_method(std::string(mcp::export_method));
  closing.set_user(context.caller.user);
  closing.set_client(context.caller.client);
  closing.set_outcome("ok");
  const auto closed = co_await log.append(closing);
  const uint64_t last = closed.value_or(log.last());

  std::vector<v1::ExportAuditResponse> page;
  auto visit = [&](uint64_t seq, std::string_view line) {
    if (page.empty()) page.emplace_back();
    page[0].add_lines(std::string(line));
    return seq < last;
  };
  if (auto done = co_await log.scan(0, false, visit, [&] { return send_page(context, page); }); !done) co_return done;
  if (context.stop.stop_requested()) co_return fail(ErrorCode::cancelled, "the export was cut short");
  if (!closed)
    co_return fail(
        closed.error().within("the export has every record, but not the closing one that audit verify looks for"));
  co_return Result<>();
}

Task<Result<>> verify_audit(Context& context, const v1::VerifyAuditRequest& /*request*/,
                            v1::VerifyAuditResponse& response) {
  const auto check = co_await context.hub.audit.verify(context.stop);
  if (!check) co_return fail(check.error());
  check->report(response);
  co_return Result<>();
}

}  // namespace

void add_audit_service(Methods& methods) {
  methods.add(read_audit);
  methods.add(export_audit);
  methods.add(verify_audit);
}

}  // namespace mcphub::admin

#include "cli/fetching.h"

#include "common/base/loop.h"

namespace mcphub::cli {
namespace {

Task<> fetch_into(net::Request request, size_t limit, Result<std::string>& body) {
  net::Transfer transfer(std::move(request));
  const TimePoint deadline = Clock::now() + 30s;
  const auto status = co_await transfer.status({}, deadline);
  body = status ? co_await transfer.read_all(limit, {}, deadline) : fail(status.error());
}

}  // namespace

Result<std::string> fetch(net::Request request, size_t limit) {
  Result<std::string> body;
  run_until_done(fetch_into(std::move(request), limit, body));
  return body;
}

}  // namespace mcphub::cli

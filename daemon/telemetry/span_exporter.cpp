#include "daemon/telemetry/span_exporter.h"

#include <fmt/format.h>
#include "common/base/log.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"
#include "daemon/telemetry/span.h"

namespace mcphub::telemetry {
namespace {

constexpr size_t most_queued = 8192;
constexpr size_t batch_size = 512;
constexpr Duration batch_wait = 1s;
constexpr Duration request_limit = 10s;
constexpr Duration longest_pause = 30s;
constexpr int most_retries = 3;

bool is_worth_a_retry(int status) {
  return status == 429 || status == 502 || status == 503 || status == 504;
}

/// Of a response that was a success: how many spans it refuses all the same.
uint64_t rejected_by(std::string_view body) {
  const std::string_view count =
      json::check(body) ? "" : json::get(json::get(trim(body), "partialSuccess"), "rejectedSpans");
  return parse_count(json::as_string(count).value_or(std::string(count))).value_or(0);
}

}  // namespace

void SpanExporter::add(std::string span) {
  if (queue_.size() == most_queued || give_up_.stop_requested()) {
    ++dropped_;
    return;
  }
  queue_.push_back(std::move(span));
  if (queue_.size() == batch_size) changed_.notify();
  if (!std::exchange(is_sending_, true)) spawn(keep_sending());
}

Task<> SpanExporter::stop() {
  hurry_.request_stop();
  for (const TimePoint deadline = Clock::now() + 2s; is_sending_ && co_await changed_.wait(deadline);) {
  }
  give_up_.request_stop();
  while (is_sending_) co_await changed_.wait();
}

Task<> SpanExporter::keep_sending() {
  while (!queue_.empty() && !give_up_.stop_requested()) {
    if (queue_.size() < batch_size) co_await changed_.wait(Clock::now() + batch_wait, hurry_.get_token());
    const auto count = static_cast<ptrdiff_t>(std::min(queue_.size(), batch_size));
    std::vector<std::string> spans(std::move_iterator(queue_.begin()), std::move_iterator(queue_.begin() + count));
    queue_.erase(queue_.begin(), queue_.begin() + count);
    const auto sent = co_await send(std::move(spans));
    if (!sent) dropped_ += count;
    if (!sent && !is_failing_) log::warn("spans.dropped", {{"error", sent.error().text()}});
    is_failing_ = !sent;
  }
  is_sending_ = false;
  changed_.notify();
}

Result<net::Request> SpanExporter::request_for(std::shared_ptr<const std::string> body) const {
  const gateway::Snapshot& snapshot = *snapshots_.current();
  auto url = net::parse_url(snapshot.settings.otlp_endpoint);
  if (!url) return fail(ErrorCode::failed, "otlp-endpoint is no longer set");
  net::Request request{.method = "POST",
                       .url = std::move(*url),
                       .headers = {{"Content-Type", "application/json"}},
                       .body = std::move(body)};
  std::string unfit;
  auto reveal = [&](std::string_view placeholder) {
    const std::string name(placeholder.substr(secret_prefix.size()));
    const auto stored = snapshot.secrets.find(name);
    auto value =
        stored == snapshot.secrets.end() || stored->second.personal() ? std::nullopt : vault_.reveal(stored->second);
    if (!value || value->find_first_of("\r\n") != std::string::npos) unfit = name;
    return value;
  };
  for (const auto& [name, value] : snapshot.settings.otlp_headers)
    request.headers.emplace_back(name, expand(value, reveal));
  if (unfit.empty()) return request;
  return fail(ErrorCode::failed, fmt::format("the secret '{}' of otlp-headers has no shared value of one line", unfit));
}

Task<Result<>> SpanExporter::send(std::vector<std::string> spans) {
  const auto body = std::make_shared<const std::string>(write_span_batch(spans));
  for (int retries = 0;; ++retries) {
    auto request = request_for(body);
    if (!request) co_return fail(request.error());
    net::Transfer transfer(std::move(*request));
    const TimePoint deadline = Clock::now() + request_limit;
    const auto status = co_await transfer.status(give_up_.get_token(), deadline);
    if (status && *status / 100 == 2) {
      const auto answer = co_await transfer.read_all(64U << 10U, give_up_.get_token(), deadline);
      dropped_ += std::min<uint64_t>(rejected_by(answer.value_or("")), spans.size());
      co_return Result<>();
    }
    if (retries == most_retries || hurry_.stop_requested() || (status && !is_worth_a_retry(*status)))
      co_return fail(status ? Error{ErrorCode::failed, fmt::format("the collector answered with HTTP {}", *status)}
                            : status.error());
    const Duration asked = parse_duration(transfer.header("retry-after") + "s").value_or(0s);
    co_await sleep_for(std::clamp<Duration>(asked, 500ms * (1 << retries), longest_pause), hurry_.get_token());
  }
}

}  // namespace mcphub::telemetry

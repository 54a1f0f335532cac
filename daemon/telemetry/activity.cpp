#include "daemon/telemetry/activity.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "common/base/clock.h"
#include "common/base/text.h"

namespace mcphub::telemetry {
namespace {

struct Window {
  std::string_view name;
  int64_t step_ms;
};

constexpr int64_t steps_a_window = 60;
constexpr int64_t steps_a_twelfth = steps_a_window / 12;
constexpr std::array<Window, 3> windows{{{"5m", 5'000}, {"1h", 60'000}, {"24h", 1'440'000}}};
/// From one bin of latencies to the next. A bin's middle is then within a fifth of all that is in it.
constexpr double bin_ratio = 1.4;
constexpr double least_latency_ms = 0.01;

}  // namespace

void Activity::Counts::add_latencies(int bin, uint32_t count) {
  auto at = std::ranges::lower_bound(latencies, bin, {}, &std::pair<int, uint32_t>::first);
  if (at == latencies.end() || at->first != bin) at = latencies.emplace(at, bin, 0);
  at->second += count;
}

void Activity::Counts::add(const Counts& other) {
  calls += other.calls;
  errors += other.errors;
  refused += other.refused;
  for (const auto& [bin, count] : other.latencies) add_latencies(bin, count);
}

double Activity::Counts::quantile(double share) const {
  double rank = 0;
  for (const auto& [bin, count] : latencies) rank += count;
  rank = std::ceil(rank * share);
  for (const auto& [bin, count] : latencies) {
    rank -= count;
    if (rank <= 0) return std::pow(bin_ratio, bin + 0.5);
  }
  return 0;
}

void Activity::Counts::describe(v1::Tally& into) const {
  into.set_calls(calls);
  into.set_errors(errors);
  into.set_refused(refused);
  into.set_median_ms(quantile(0.5));
  into.set_p95_ms(quantile(0.95));
}

void Activity::add(int64_t now_ms, const std::string& server, const std::string& user, End end,
                   std::optional<double> latency_ms) {
  if (now_ms >= next_sweep_ms_) sweep(now_ms);
  const int bin =
      static_cast<int>(std::floor(std::log(std::max(latency_ms.value_or(0), least_latency_ms)) / std::log(bin_ratio)));
  users_.insert(user);
  auto& by_user = by_server_[server];
  for (Series* series : {&by_user[{}], &by_user[user]}) {
    for (size_t window = 0; window < windows.size(); ++window) {
      std::vector<Counts>& all = series->at(window);
      // If the clock was set back, the newest step goes on.
      if (const int64_t step = now_ms / windows.at(window).step_ms; all.empty() || all.back().step < step) {
        drop_old(*series, now_ms);
        all.push_back({step});
      }
      Counts& counts = all.back();
      ++counts.calls;
      counts.errors += end == End::error ? 1 : 0;
      counts.refused += end == End::refused ? 1 : 0;
      if (latency_ms) counts.add_latencies(bin, 1);
    }
  }
}

void Activity::drop_old(Series& series, int64_t now_ms) {
  for (size_t window = 0; window < windows.size(); ++window)
    std::erase_if(series.at(window), [&](const Counts& counts) {
      return counts.step <= now_ms / windows.at(window).step_ms - steps_a_window;
    });
}

void Activity::sweep(int64_t now_ms) {
  next_sweep_ms_ = now_ms + windows.back().step_ms;
  for (auto& [server, by_user] : by_server_) {
    for (auto& [user, series] : by_user) drop_old(series, now_ms);
    std::erase_if(by_user, [](const auto& entry) { return entry.second.back().empty(); });
  }
}

void Activity::forget_servers(const std::function<bool(const std::string&)>& is_gone) {
  std::erase_if(by_server_, [&](const auto& entry) { return !entry.first.empty() && is_gone(entry.first); });
}

void Activity::forget_users(const std::function<bool(const std::string&)>& is_gone) {
  std::erase_if(users_, [&](const std::string& user) {
    if (!is_gone(user)) return false;
    for (auto& [server, by_user] : by_server_) by_user.erase(user);
    return true;
  });
}

Result<> Activity::report(int64_t now_ms, const v1::GetActivityRequest& request, const std::string& user,
                          v1::GetActivityResponse& response) const {
  const auto* window = std::ranges::find(windows, request.window().empty() ? "1h" : request.window(), &Window::name);
  if (window == windows.end())
    return fail(ErrorCode::invalid, fmt::format("'{}' is not a window", excerpt(request.window())), {},
                "write 5m, 1h or 24h");
  const int64_t first = now_ms / window->step_ms - steps_a_window + 1;
  std::vector<Counts> steps(steps_a_window);
  Counts total;
  for (const auto& [server, by_user] : by_server_) {
    const auto series = by_user.find(user);
    if (series == by_user.end() || (!request.server().empty() && server != request.server())) continue;
    Counts own;
    std::array<uint32_t, steps_a_window / steps_a_twelfth> twelfths{};
    for (const Counts& counts : series->second.at(window - windows.begin())) {
      if (counts.step < first) continue;
      const int64_t place = std::min(counts.step - first, steps_a_window - 1);
      steps[place].add(counts);
      own.add(counts);
      twelfths.at(place / steps_a_twelfth) += counts.calls;
    }
    total.add(own);
    if (own.calls == 0 || server.empty()) continue;
    auto& entry = *response.add_servers();
    entry.set_name(server);
    own.describe(*entry.mutable_total());
    entry.mutable_calls()->Assign(twelfths.begin(), twelfths.end());
  }
  for (const Counts& counts : steps) counts.describe(*response.add_steps());
  total.describe(*response.mutable_total());
  response.set_start(format_time(first * window->step_ms));
  response.set_step_seconds(window->step_ms / 1000);
  response.set_counted_since(format_time(since_ms_));
  return {};
}

}  // namespace mcphub::telemetry

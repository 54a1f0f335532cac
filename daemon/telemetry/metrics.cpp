#include "daemon/telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>
#include <ctime>
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "mcphub/version.h"

namespace mcphub::telemetry {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

double in_seconds(Clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

std::string name_of(gateway::Ground ground) {
  return std::array{"other", "unknown", "rule", "approval", "invalid", "held", "limit", "once", "screening", "overload"}
      .at(std::to_underlying(ground));
}

void add_process_readings(std::vector<Metrics::Reading>& readings) {
  readings.push_back(
      {"process_cpu_seconds_total", "CPU time of the hub itself.", static_cast<double>(std::clock()) / CLOCKS_PER_SEC});
  if (const auto pages = split(read_file("/proc/self/statm").value_or(""), ' '); pages.size() > 1)
    readings.push_back({"process_resident_memory_bytes", "Resident memory of the hub itself.",
                        static_cast<double>(parse_count(pages[1]).value_or(0) * getpagesize())});
  std::error_code error;
  if (const fs::directory_iterator open("/proc/self/fd", error); !error)
    readings.push_back({"process_open_fds", "Open file descriptors.", static_cast<double>(std::distance(open, {}))});
}

/// Gathers samples by their family.
class Page {
 public:
  size_t family(const char* name, const char* help, MetricType type) {
    families_.push_back({name, help, type});
    return families_.size() - 1;
  }

  void add(size_t family, ClientMetric sample, std::vector<ClientMetric::Label> labels = {}) {
    sample.label = std::move(labels);
    families_[family].metric.push_back(std::move(sample));
  }

  void add(size_t family, double value, std::vector<ClientMetric::Label> labels = {}) {
    add(family, ClientMetric{.counter = {value}, .gauge = {value}}, std::move(labels));
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace

struct Metrics::Series {
  struct OfServer {
    std::map<std::pair<std::string, gateway::Outcome>, prometheus::Counter> calls;  ///< By method too.
    std::map<gateway::Ground, prometheus::Counter> refusals;
    std::optional<prometheus::Histogram> duration;
  };

  std::map<std::string, OfServer> servers;
  prometheus::Histogram own_duration{{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5}};
  prometheus::Histogram approval_wait{{1, 2.5, 5, 10, 20, 45, 120, 600}};
  int64_t started_ms = unix_millis();
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {}
Metrics::~Metrics() = default;

void Metrics::add(const std::string& server, const gateway::Call& call, const gateway::Verdict& verdict) {
  const gateway::Round& round = call.round;
  Series::OfServer& own = series_->servers[server];
  series_->own_duration.Observe(in_seconds(Clock::now() - round.began - round.at_server.value_or(0s) -
                                           round.for_approval.value_or(0s) - round.for_others));
  if (round.for_approval) series_->approval_wait.Observe(in_seconds(*round.for_approval));
  if (round.at_server && !server.empty()) {
    if (!own.duration)
      own.duration.emplace(std::vector<double>{0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120});
    own.duration->Observe(in_seconds(*round.at_server));
  }
  if (verdict.reply.kind == mcp::Reply::input_required) return;
  own.calls[{call.request.method, verdict.outcome}].Increment();
  if (verdict.outcome == gateway::Outcome::refused || round.ground == gateway::Ground::screening)
    own.refusals[round.ground].Increment();
}

void Metrics::forget_servers(const std::function<bool(const std::string&)>& is_gone) {
  std::erase_if(series_->servers, [&](const auto& entry) { return !entry.first.empty() && is_gone(entry.first); });
}

std::string Metrics::text(std::vector<Reading> readings, const std::vector<ServerReading>& servers) const {
  using enum MetricType;
  Page page;
  const size_t calls = page.family("mcphub_calls_total", "Calls that have ended.", Counter);
  const size_t refusals =
      page.family("mcphub_refusals_total", "Calls that the hub refused, and results that it blocked.", Counter);
  const size_t durations = page.family("mcphub_server_duration_seconds",
                                       "How long a server took to answer, with its start if need be.", Histogram);
  for (const auto& [server, own] : series_->servers) {
    for (const auto& [kind, count] : own.calls)
      page.add(calls, count.Collect(),
               {{"server", server}, {"method", kind.first}, {"outcome", std::string(name_of(kind.second))}});
    for (const auto& [ground, count] : own.refusals)
      page.add(refusals, count.Collect(), {{"server", server}, {"reason", name_of(ground)}});
    if (own.duration) page.add(durations, own.duration->Collect(), {{"server", server}});
  }
  page.add(page.family("mcphub_hub_duration_seconds",
                       "The hub's own time in a call, without the server's and any wait for a person.", Histogram),
           series_->own_duration.Collect());
  page.add(page.family("mcphub_approval_wait_seconds",
                       "How long a call was held for someone who watches the approvals.", Histogram),
           series_->approval_wait.Collect());

  const size_t states = page.family("mcphub_server_state", "1 for the state that each server is in.", Gauge);
  const size_t restarts = page.family("mcphub_server_restarts_total", "Restarts of a server's instances.", Counter);
  for (const ServerReading& server : servers) {
    page.add(states, 1, {{"server", server.name}, {"state", std::string(server.state)}});
    page.add(restarts, static_cast<double>(server.restarts), {{"server", server.name}});
  }
  page.add(page.family("mcphub_build_info", "1, with the hub's version.", Gauge), 1, {{"version", version}});
  readings.push_back({"process_start_time_seconds", "When the hub started, since 1970.",
                      static_cast<double>(series_->started_ms) / 1000});
  add_process_readings(readings);
  for (const auto& [name, help, value] : readings)
    page.add(page.family(name, help, std::string_view(name).ends_with("_total") ? Counter : Gauge), value);
  return page.text();
}

}  // namespace mcphub::telemetry

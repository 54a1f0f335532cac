#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>
#include "common/base/result.h"
#include "mcphub/v1/activity.pb.h"

namespace mcphub::telemetry {

/// Recent calls, counted by time for the console's plots. It takes room only for the steps that had calls.
/// Event-loop thread only.
class Activity {
 public:
  enum class End { done, error, refused };

  explicit Activity(int64_t now_ms) : since_ms_(now_ms) {}

  /// `server` is empty for a call that named none that there is. `latency_ms` is absent unless it reached one.
  void add(int64_t now_ms, const std::string& server, const std::string& user, End end,
           std::optional<double> latency_ms);

  /// Of that user's calls, or with an empty name of everyone's.
  Result<> report(int64_t now_ms, const v1::GetActivityRequest& request, const std::string& user,
                  v1::GetActivityResponse& response) const;

  void forget_servers(const std::function<bool(const std::string&)>& is_gone);
  /// Their calls stay among everyone's.
  void forget_users(const std::function<bool(const std::string&)>& is_gone);

 private:
  struct Counts {
    int64_t step = 0;
    uint32_t calls = 0;
    uint32_t errors = 0;
    uint32_t refused = 0;
    std::vector<std::pair<int, uint32_t>> latencies;  ///< How many in each bin, in the order of the bins.

    void add_latencies(int bin, uint32_t count);
    void add(const Counts& other);
    double quantile(double share) const;
    void describe(v1::Tally& into) const;
  };
  /// For each window, oldest first.
  using Series = std::array<std::vector<Counts>, 3>;

  static void drop_old(Series& series, int64_t now_ms);
  void sweep(int64_t now_ms);

  int64_t since_ms_;
  int64_t next_sweep_ms_ = 0;
  std::map<std::string, std::map<std::string, Series>> by_server_;  ///< And then by user.
  std::set<std::string> users_;
};

}  // namespace mcphub::telemetry

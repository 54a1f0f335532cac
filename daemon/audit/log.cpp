#include "daemon/audit/log.h"

#include <fmt/format.h>
#include <algorithm>
#include <unordered_set>
#include "common/base/log.h"
#include "common/base/units.h"

namespace mcphub::audit {
namespace {

constexpr size_t page_bytes = 512U << 10U;
constexpr size_t most_owed = 4096;
constexpr size_t most_at_once = 256;

Task<bool> unless_stopped(std::stop_token stop) {
  co_return !stop.stop_requested();
}

}  // namespace

Task<> Log::start() {
  Result<ChainHead> head;
  co_await run_promptly([&] {
    head = write({});
    head_ = head.value_or(database_.stored_head().value_or(ChainHead()));
  });
  if (!head) fault_ = head.error();
  if (fault_) log::error("audit.failed", {{"error", fault_->text()}});
}

Task<> Log::stop() {
  stopping_ = true;
  retry_.cancel();
  if (fault_) begin_group();
  changed_.notify();
  while (writing_ || pruning_) co_await changed_.wait();
}

Result<ChainHead> Log::write(const std::vector<Entry>& records) {
  if (!has_recovered_) {
    auto opened = database_.append({}, false);
    auto intents = opened ? database_.open_intents() : fail(opened.error());
    if (!intents) return fail(intents.error());
    std::vector<Entry> endings;
    endings.reserve(intents->size());
    for (Record& record : *intents) {
      record.set_result(
          fmt::format("The hub stopped before it learned how this ended. It began at {}.", record.time()));
      record.set_intent(false);
      record.set_continues(true);
      record.set_outcome("unknown");
      endings.emplace_back(record);
    }
    if (auto concluded = database_.append(endings, true); !concluded) return concluded;
    has_recovered_ = true;
  }
  return database_.append(records, std::ranges::any_of(records, &Entry::is_intent));
}

/// Handing a few records to another thread takes longer than writing them does.
std::optional<Result<ChainHead>> Log::write_at_once(const std::vector<Entry>& records) {
  if (!has_recovered_ || fault_ || records.size() > most_at_once || std::ranges::any_of(records, &Entry::is_intent))
    return std::nullopt;
  return database_.append_at_once(records);
}

Task<Result<uint64_t>> Log::append(Entry record) {
  begin_group();
  const auto group = next_;
  const size_t place = group->records.size();
  group->records.push_back(std::move(record));

  while (!group->first) co_await group->written.wait();
  if (!*group->first) co_return *group->first;
  co_return **group->first + place;
}

Task<bool> Log::is_writable() {
  if (!fault_ || stopping_) co_return !fault_;
  begin_group();
  const auto group = next_;
  while (!group->first) co_await group->written.wait();
  co_return !fault_;
}

void Log::begin_group() {
  if (!next_) next_ = std::make_shared<Group>();
  if (!std::exchange(writing_, true)) spawn(write_groups());
}

Task<> Log::write_groups() {
  while (const auto group = std::exchange(next_, nullptr)) {
    auto at_once = write_at_once(group->records);
    Result<ChainHead> head = at_once ? std::move(*at_once) : ChainHead();
    if (!at_once) {
      co_await run_promptly([&] {
        if (!owed_.empty()) head = write(owed_);
        if (!head) return;
        owed_.clear();
        head = write(group->records);
      });
    }
    if (head) {
      if (fault_) log::info("audit.recovered");
      fault_.reset();
      head_ = *head;
      group->first = head_.seq - group->records.size() + 1;
      grown.notify();
    } else {
      if (!fault_) log::error("audit.failed", {{"error", head.error().text()}});
      fault_ = head.error();
      group->first = fail(head.error());
      for (Entry& record : group->records) {
        if (record.continues && !record.is_intent && owed_.size() < most_owed) owed_.push_back(std::move(record));
      }
      if (!owed_.empty() && !stopping_) retry_.set(Clock::now() + 500ms, [this] { begin_group(); });
    }
    group->written.notify();
  }
  writing_ = false;
  if (stopping_) changed_.notify();
}

Task<Result<>> Log::scan(uint64_t from, bool downwards, Database::Visit visit, std::function<Task<bool>()> after_page) {
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    size_t bytes = 0;
    auto done = co_await offload([&] {
      return database_.scan(from, downwards, [&](uint64_t seq, std::string_view line) {
        from = seq;
        goes_on = bytes > page_bytes;
        bytes += line.size();
        return !goes_on && visit(seq, line);
      });
    });
    if (!done) co_return done;
    if (!co_await after_page()) break;
  }
  co_return Result<>();
}

Task<Result<>> Log::scan_calls(uint64_t from, std::string since, Database::Visit visit, std::stop_token stop) {
  std::unordered_set<std::string> superseded;
  // These members come first, and are of bounded size.
  constexpr size_t head_size = 160;
  auto read = [&](uint64_t seq, std::string_view line) {
    const std::string_view head = line.substr(0, head_size);
    const std::string time = peek(head, "time");
    // A damaged line must neither end the scan nor stand in for its call's intent.
    if (time.empty() || peek(line.substr(line.size() - std::min(line.size(), head_size)), "hash").empty() ||
        !line.ends_with("\"}"))
      return true;
    if (time < since) return false;
    const bool continues = !peek(head, "continues").empty();
    if (!continues && superseded.empty()) return visit(seq, line);
    std::string call = peek(head, "call");
    const bool is_newest = continues ? superseded.insert(std::move(call)).second : superseded.erase(call) == 0;
    return !is_newest || visit(seq, line);
  };
  co_return co_await scan(from, true, read, [&] { return unless_stopped(stop); });
}

Task<Result<ChainCheck>> Log::verify(std::stop_token stop) {
  const Subscription pinned = pin();
  // What retention is removing at this moment is then either all there or all gone.
  while (removing_) co_await grown.wait();
  const ChainHead head = head_;
  ChainCheck check;
  auto add = [&](uint64_t seq, std::string_view line) {
    if (seq <= head.seq) check.add(line);
    return seq < head.seq;
  };
  if (auto done = co_await scan(0, false, add, [&] { return unless_stopped(stop); }); !done)
    co_return fail(done.error());
  if (stop.stop_requested()) co_return fail(ErrorCode::cancelled, "the check was cancelled");
  check.finish(head);
  co_return check;
}

Subscription Log::pin() {
  ++pins_;
  return {nullptr, [this](void*) { --pins_; }};
}

void Log::set_retention(Duration retention) {
  if (std::exchange(retention_, retention) == retention || stopping_) return;
  changed_.notify();
  if (!std::exchange(pruning_, true)) spawn(keep_pruning());
}

Task<> Log::keep_pruning() {
  while (!stopping_) {
    const Duration retention = retention_;
    co_await prune();
    if (!stopping_ && retention == retention_) co_await changed_.wait(Clock::now() + std::min<Duration>(retention, 1h));
  }
  pruning_ = false;
  changed_.notify();
}

Task<> Log::prune() {
  const std::string cutoff = format_time(std::max<int64_t>(unix_millis() - retention_.count(), 0));
  Record note;
  bool is_worth_it = false;
  std::stop_source stop;
  auto read = [&](uint64_t seq, std::string_view line) {
    const Record record = read_record(line);
    if (record.time() >= cutoff) return false;
    is_worth_it = is_worth_it || record.pruned_through() == 0;
    note.set_pruned_through(seq);
    return true;
  };
  std::ignore = co_await scan(0, false, read, [&] {
    if (stopping_) stop.request_stop();
    return unless_stopped(stop.get_token());
  });
  if (!is_worth_it || pins_ > 0) co_return;
  note.set_kind("hub");
  note.set_method("audit.retention");
  note.set_outcome("ok");
  note.set_result("Removed the records that were older than " + format_duration(retention_));
  removing_ = true;
  const auto removed = co_await append(note);
  removing_ = false;
  grown.notify();
  if (!removed) co_return;
  if (auto freed = co_await offload([&] { return database_.reclaim(note.pruned_through()); }); !freed)
    log::warn("audit.retention", {{"error", freed.error().text()}});
}

Task<Result<>> Log::copy_to(fs::path directory) {
  co_return co_await offload([&] { return database_.copy_to(directory); });
}

}  // namespace mcphub::audit

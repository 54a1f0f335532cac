#include "daemon/http/certificates.h"

#include "common/base/log.h"

namespace mcphub::http {

Task<Result<>> Certificates::start(Files files) {
  files_ = std::move(files);
  auto done = co_await read();
  is_following_ = current_ != nullptr;
  if (is_following_) spawn(follow());
  co_return done;
}

Task<Result<>> Certificates::read() {
  const auto paths = files_();
  if (paths.first.empty()) co_return Result<>();
  auto loaded = co_await offload([&] { return Certificate::load(paths.first, paths.second); });
  if (!loaded) co_return fail(loaded.error());
  const bool is_new = current_ && current_->chain != (*loaded)->chain;
  // A context holds the keys of its sessions' tickets, so it stays as long as it can.
  if (is_new || !current_ || current_->days_left != (*loaded)->days_left) current_ = std::move(*loaded);
  if (is_new) {
    log::info("tls.renewed");
    renewals.notify(*current_);
  }
  co_return Result<>();
}

Task<> Certificates::follow() {
  while (co_await sleep_for(1s, stop_.get_token()), !stop_.stop_requested()) {
    const auto done = co_await read();
    if (!done && !fault_) log::warn("tls.unusable", {{"error", done.error().text()}});
    fault_ = done ? std::nullopt : std::optional(done.error());
  }
  is_following_ = false;
  ended_.notify();
}

Task<> Certificates::stop() {
  stop_.request_stop();
  while (is_following_) co_await ended_.wait();
}

}  // namespace mcphub::http

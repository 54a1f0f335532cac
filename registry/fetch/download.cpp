#include "registry/fetch/download.h"

#include <algorithm>

#include <fmt/format.h>
#include <fstream>
#include "common/base/crypto.h"
#include "common/base/loop.h"
#include "common/base/units.h"

namespace mcphub::registry {
namespace {

constexpr int max_hops = 8;
constexpr Duration stall_limit = 60s;
constexpr size_t part_size = 1U << 20U;

/// Writes and hashes. Only one thread at a time may use it.
struct Sink {
  std::ofstream out;
  size_t limit;
  size_t size = 0;
  Sha256 hash;

  Result<> add(std::string_view bytes) {
    size += bytes.size();
    if (size > limit) return too_large();
    hash.add(bytes);
    if (!out.write(bytes.begin(), std::ssize(bytes)).flush())
      return fail_system("the download could not be written", errno);
    return {};
  }

  std::unexpected<Error> too_large() const {
    return fail(ErrorCode::invalid, "it is over the limit of " + format_size(limit));
  }
};

Result<> copy_into(Sink& sink, const std::string& path) {
  std::error_code error;
  if (fs::file_size(path, error) > sink.limit)
    return error ? fail_system("could not read " + path, error.value()) : sink.too_large();
  std::ifstream in(path, std::ios::binary);
  for (std::string part(part_size, '\0'); in.read(part.data(), std::ssize(part)) || in.gcount() > 0;) {
    if (auto added = sink.add({part.data(), static_cast<size_t>(in.gcount())}); !added) return added;
  }
  return in.eof() ? Result<>() : fail_system("could not read " + path, errno);
}

Task<Result<>> receive_into(Sink& sink, std::string source, const FetchOptions& options) {
  auto url = net::parse_url(source);
  if (!url) co_return fail(url.error());
  auto response = co_await http_get(*url, options.stop);
  if (!response) co_return fail(response.error());
  if (response->status != 200)
    co_return fail(ErrorCode::failed, fmt::format("{} answered with HTTP {}", url->origin, response->status));
  const uint64_t total = parse_count(response->transfer->header("content-length")).value_or(0);
  if (total > sink.limit) co_return sink.too_large();
  for (;;) {
    auto part = co_await response->transfer->read(options.stop, Clock::now() + stall_limit);
    if (!part) co_return fail(part.error());
    if (part->empty()) co_return Result<>();
    if (auto added = co_await offload([&] { return sink.add(*part); }); !added) co_return added;
    options.progress(total == 0
                         ? fmt::format("Downloading ({} KB)", sink.size >> 10U)
                         : "Downloading " + progress_bar(static_cast<double>(sink.size) / static_cast<double>(total)),
                     true);
  }
}

}  // namespace

std::string progress_bar(double share) {
  constexpr size_t cells = 20;
  share = std::clamp(share, 0.0, 1.0);
  return fmt::format("[{:{}}] {:.0f}%", std::string(static_cast<size_t>(share * cells), '='), cells, 100 * share);
}

Task<Result<Response>> http_get(net::Url url, std::stop_token stop, Duration patience) {
  for (int hops = 0;; ++hops) {
    auto transfer = std::make_unique<net::Transfer>(net::Request{.url = url});
    const auto status = co_await transfer->status(stop, Clock::now() + patience);
    if (!status) co_return fail(status.error());
    if (*status < 300 || *status >= 400) co_return Response{std::move(transfer), *status};
    auto next = net::resolve_url(url, transfer->header("location"));
    if (!next || hops == max_hops || (url.is_secure() && !next->is_secure()) ||
        (next->is_loopback() && !url.is_loopback()))
      co_return fail(ErrorCode::failed, url.origin + " redirects where the hub does not follow",
                     next ? next->origin : "");
    url = std::move(*next);
  }
}

Task<Result<std::string>> download(std::string source, fs::path file, size_t limit, FetchOptions options) {
  Sink sink{std::ofstream(file, std::ios::binary), limit};
  auto done = source.starts_with('/') ? co_await offload([&] { return copy_into(sink, source); })
                                      : co_await receive_into(sink, source, options);
  if (!done) co_return fail(done.error());
  co_return hex(sink.hash.finish());
}

}  // namespace mcphub::registry

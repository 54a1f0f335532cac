#pragma once

#include "registry/fetch/tool.h"
#include "registry/search/index.h"

namespace mcphub::registry {

/// The reading side of the registry API, v0.1.

/// `url` without a slash or `/v0.1` at its end. `MCPHUB_REGISTRY_URL` stands in for the official one, whose is empty.
std::string base_url(std::string url);

/// One version, or `latest`. Nothing if the registry does not have it.
Task<Result<std::optional<Entry>>> fetch_entry(std::string url, std::string name, std::string version,
                                               std::stop_token stop);

/// Brings the source's copy up to date, and notes how that went in its state. It asks only for changes, unless `full`
/// is set or the last full sync was long ago. A failure leaves what was there.
Task<Result<>> sync(Index& index, std::string source, std::string url, bool full, Progress progress,
                    std::stop_token stop);

}  // namespace mcphub::registry

#pragma once

#include <curl/curl.h>
#include <functional>

namespace mcphub::net {

/// Drives libcurl from the event loop. For this folder's sources only.

using OnDone = std::function<void(CURLcode)>;

/// Runs the handle until `on_done` is called or `detach` is. `on_done` must stay in place until then.
void attach(CURL* handle, OnDone& on_done);
void detach(CURL* handle);

}  // namespace mcphub::net

#pragma once

// Asio 1.81's header uses std::exchange without including this.
#include <utility>

#include <boost/asio/awaitable.hpp>

namespace mcphub {

/// A coroutine on the event loop. It starts when it is awaited or spawned.
template <class T = void>
using Task = boost::asio::awaitable<T>;

}  // namespace mcphub

#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace mcphub {

/// Keeps a listener registered for as long as it is held.
using Subscription = std::shared_ptr<void>;

/// Callbacks that may come and go at any time, also during a notification. One thread only.
template <class... Args>
class Listeners {
 public:
  using Callback = std::function<void(Args...)>;

  [[nodiscard]] Subscription add(Callback callback) {
    if (callbacks_.size() == callbacks_.capacity()) {
      std::erase_if(callbacks_, [](const auto& entry) { return entry.expired(); });
    }
    auto held = std::make_shared<Callback>(std::move(callback));
    callbacks_.push_back(held);
    return held;
  }

  /// For a notification that takes its time.
  std::vector<std::weak_ptr<Callback>> present() const { return callbacks_; }

  void notify(Args... args) const {
    for (const auto& entry : present()) {
      if (auto callback = entry.lock()) (*callback)(args...);
    }
  }

 private:
  std::vector<std::weak_ptr<Callback>> callbacks_;
};

/// Runs a function when it goes out of scope.
template <class Function>
class Finally {
 public:
  explicit Finally(Function function) : function_(std::move(function)) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { function_(); }

 private:
  Function function_;
};

}  // namespace mcphub

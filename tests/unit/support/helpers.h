#pragma once

#include <cstdlib>
#include <optional>
#include <random>

#include "common/base/files.h"
#include "common/base/loop.h"

namespace mcphub::testing {

/// Runs the event loop until the task has its result.
template <class T>
T wait(Task<T> task) {
  std::optional<T> result;
  run_until_done([](Task<T> inner, std::optional<T>& into) -> Task<> { into.emplace(co_await std::move(inner)); }(
                                                               std::move(task), result));
  return std::move(*result);
}

class TempDirectory {
 public:
  TempDirectory() {
    std::string pattern = fs::temp_directory_path() / "mcphub-unit-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory() { std::ignore = remove_tree(path_); }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// Choices for property tests, the same on every run.
class Dice {
 public:
  explicit Dice(uint32_t seed) : generator_(seed) {}

  size_t below(size_t bound) { return generator_() % bound; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  /// Up to `most` of the pieces, joined.
  std::string text(size_t most, std::initializer_list<const char*> pieces) {
    std::string out;
    for (size_t count = below(most + 1); count > 0; --count) out += pick(pieces);
    return out;
  }

  /// Hands `bytes` to `feed` in parts of random sizes.
  template <class Feed>
  void in_parts(std::string_view bytes, Feed feed) {
    for (const size_t largest = pick<size_t>({1, 3, 40, 2000}); !bytes.empty();) {
      const size_t size = std::min(bytes.size(), below(largest + 1));
      feed(bytes.substr(0, size));
      bytes.remove_prefix(size);
    }
  }

 private:
  std::mt19937 generator_;
};

}  // namespace mcphub::testing

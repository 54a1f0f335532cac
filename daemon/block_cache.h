#pragma once

#include <array>
#include <cstddef>
#include <utility>

namespace mcphub {

/// Freed blocks of memory, kept by size for the next call. Every call makes and frees the same small strings and
/// coroutine frames, and glibc keeps only seven of a size at hand, and none above a kilobyte. One thread only.
class BlockCache {
 public:
  static constexpr size_t largest = 4096;
  static constexpr size_t most_bytes = 4U << 20U;

  /// What to ask `malloc` for, so that any block of a size class serves all of it. glibc's own sizes are these too.
  static constexpr size_t rounded(size_t size) { return size > largest ? size : class_of(size) * 16 + 8; }

  /// Null if there is none.
  void* take(size_t size) {
    if (size > largest || first_[class_of(size)] == nullptr) return nullptr;
    bytes_ -= rounded(size);
    void*& first = first_[class_of(size)];
    void* block = std::exchange(first, *static_cast<void**>(first));
    __builtin_prefetch(first);
    return block;
  }

  /// `size` is at most `largest`.
  void keep(void* block, size_t size) {
    bytes_ += rounded(size);
    *static_cast<void**>(block) = std::exchange(first_[class_of(size)], block);
  }

  bool is_full() const { return bytes_ >= most_bytes; }

  /// Hands every block to `release`.
  void clear(auto release) {
    for (void*& first : first_) {
      while (first != nullptr) release(std::exchange(first, *static_cast<void**>(first)));
    }
    bytes_ = 0;
  }

 private:
  static constexpr size_t class_of(size_t size) { return (size + 7) / 16; }

  std::array<void*, largest / 16 + 1> first_{};  ///< Each block holds the address of the next.
  size_t bytes_ = 0;
};

}  // namespace mcphub

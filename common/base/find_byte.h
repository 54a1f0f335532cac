#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace mcphub {

/// The place of the first byte from `at` on that passes `test`, or the text's size. `test` is given that byte, and
/// those that lie `Behind` it by so much, which must exist. Each is an `unsigned char` or a vector of sixteen, so the
/// test must be made of comparisons that are joined with `|` and `&`.
template <size_t... Behind>
size_t find_byte(std::string_view text, size_t at, auto test) {
  static_assert(std::endian::native == std::endian::little);
  using Bytes = unsigned char __attribute__((vector_size(16)));
  auto sixteen = [&](size_t from) {
    Bytes bytes;
    std::memcpy(&bytes, text.data() + from, sizeof bytes);
    return bytes;
  };
  for (; at + sizeof(Bytes) <= text.size(); at += sizeof(Bytes)) {
    const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(test(sixteen(at), sixteen(at - Behind)...));
    if ((low | high) != 0) return at + (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
  }
  if constexpr (sizeof...(Behind) == 0) {
    // Most texts are short and have no such byte. Four words, which may overlap, show that at once.
    if (at + 4 <= text.size()) {
      const size_t last = text.size() - 4;
      std::array<uint32_t, 4> words{};
      for (size_t word = 0; word < words.size(); ++word)
        std::memcpy(&words[word], text.data() + std::min(at + 4 * word, last), 4);
      const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(test(std::bit_cast<Bytes>(words)));
      if ((low | high) == 0) return text.size();
    }
  }
  auto one = [&](size_t from) { return static_cast<unsigned char>(text[from]); };
  while (at < text.size() && test(one(at), one(at - Behind)...) == 0) ++at;
  return at;
}

}  // namespace mcphub

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace mcphub::ranking {

/// The words of one server's tools. What a word weighs for a tool follows from that tool alone.
struct Shelf {
  struct Mention {
    uint32_t tool;
    float weight;      ///< Below 1.
    float name_share;  ///< How much of the tool's name the word is.
  };

  /// Adds the next tool, by its own name and its definition.
  void add(std::string_view server, std::string_view name, std::string_view definition, bool only_reads);

  uint32_t size = 0;
  std::vector<bool> reads;                                         ///< By tool.
  std::unordered_map<std::string, std::vector<Mention>> mentions;  ///< By stem.
};

}  // namespace mcphub::ranking

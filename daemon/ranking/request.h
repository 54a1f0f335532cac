#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mcphub::ranking {

/// One thing that a request speaks of.
struct Notion {
  std::string stem;
  float weight = 1;
  /// It is a guess, such as two words run together, and so is no slip if no tool has it.
  bool is_guess = false;
};

/// Each once, and no more than can be looked for quickly.
std::vector<Notion> notions_in(std::string_view request);

/// Whether it asks to be told something, which a tool that only reads is likelier to do.
bool is_question(std::string_view request);

}  // namespace mcphub::ranking

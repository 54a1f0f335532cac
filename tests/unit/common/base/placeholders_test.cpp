#include "common/base/placeholders.h"
#include <gtest/gtest.h>
#include "tests/unit/support/helpers.h"

namespace mcphub {
namespace {

using mcphub::testing::Dice;

std::string with_secrets(std::string_view text) {
  return expand(text, [](std::string_view name) { return "<" + std::string(name) + ">"; });
}

TEST(Placeholders, AUserNamesSecretsAndNothingElse) {
  EXPECT_EQ(with_secrets(typed("a$$b ${secret:x.y} ${hub:home} ${secret:} ${$} $")),
            "a$$b <secret:x.y> ${hub:home} ${secret:} ${$} $");
}

TEST(Placeholders, WhatIsPutInIsNotReadAgain) {
  EXPECT_EQ(expand("${secret:a}", [](std::string_view) { return "${secret:b}${$}"; }), "${secret:b}${$}");
}

TEST(Placeholders, NoJoiningOfAManifestsTextAndAUsersMakesASecret) {
  for (uint32_t seed = 0; seed < 5000; ++seed) {
    Dice dice(seed);
    std::string joined;
    std::string plain;
    for (int part = 0; part < 4; ++part) {
      const std::string text = dice.text(3, {"$", "{", "${", "secret:", "${secret:", "x", "}", "${$}"});
      // Only a whole placeholder from the user may count.
      joined += dice.below(2) == 0 || uses_secret(typed(text)) ? literal(text) : typed(text);
      plain += text;
    }
    ASSERT_FALSE(uses_secret(joined)) << joined;
    ASSERT_EQ(with_secrets(joined), plain) << "seed " << seed;
  }
}

}  // namespace

}  // namespace mcphub

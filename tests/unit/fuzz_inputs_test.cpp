#include <gtest/gtest.h>

#include <algorithm>

#include "common/base/files.h"
#include "tests/fuzz/support.h"
#include "tests/fuzz/targets.h"

namespace mcphub::fuzz {
namespace {

constexpr const char* inputs = "tests/fuzz/inputs";

TEST(FuzzInputs, KeepThePropertiesOfTheirTargets) {
  for (const Target& target : targets()) {
    const std::vector<fs::path> files = list_directory(fs::path(inputs) / target.name);
    EXPECT_FALSE(files.empty()) << target.name << " has no input";
    for (const fs::path& file : files) {
      const Exact input(read_file(file).value());
      try {
        target.run(input.view());
      } catch (const std::exception& problem) {
        ADD_FAILURE() << file.string() << ": " << problem.what();
      }
    }
  }
}

TEST(FuzzInputs, EachBelongToATarget) {
  const std::vector<fs::path> folders = list_directory(inputs);
  EXPECT_FALSE(folders.empty());
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename().string();
    EXPECT_TRUE(std::ranges::any_of(targets(), [&](const Target& target) { return target.name == name; })) << name;
  }
}

}  // namespace
}  // namespace mcphub::fuzz

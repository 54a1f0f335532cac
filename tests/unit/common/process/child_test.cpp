#include "common/process/child.h"

#include <gtest/gtest.h>

#include <csignal>

#include "common/process/launch.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::process {
namespace {

struct Ran {
  Result<int> status;
  std::string output;
};

Ran run(Command command, Duration limit = 30s) {
  Ran ran;
  command.environment["PATH"] = "/usr/bin:/bin";
  ran.status =
      testing::wait(run_to_end(std::move(command), {.on_stdout = [&](std::string_view bytes) { ran.output += bytes; }},
                               Clock::now() + limit, {}));
  return ran;
}

TEST(Child, AllOutputArrivesBeforeTheExit) {
  const Ran ran = run({{"sh", "-c", "head -c 300000 /dev/zero; exit 3"}});
  EXPECT_EQ(describe_exit(ran.status.value()), "exited with status 3");
  EXPECT_EQ(ran.output.size(), 300000U);
}

TEST(Child, ADescendantThatLeftTheSessionAndIgnoresSigtermEndsWithIt) {
  const Ran ran = run({{"sh", "-c", "trap '' TERM; env -i setsid sleep 999 & echo $!"}});
  EXPECT_EQ(ran.status.value(), 0);
  EXPECT_EQ(kill(std::stoi(ran.output), 0), -1);
}

TEST(Child, GetsNoDescriptorButItsThree) {
  EXPECT_EQ(run({{"sh", "-c", "ls /proc/$$/fd; true"}}).output, "0\n1\n2\n");
}

TEST(Child, IsKilledAtTheDeadline) {
  EXPECT_EQ(run({{"sleep", "999"}}, 20ms).status.error().message, "sleep took too long");
}

TEST(Child, AFailedStartNamesItsStep) {
  EXPECT_EQ(run({{"no-such-program"}}).status.error().cause, "the PATH is /usr/bin:/bin");
  EXPECT_EQ(run({.argv = {"true"}, .directory = "/no/such"}).status.error().message,
            "could not enter the directory /no/such");
  EXPECT_EQ(run({{"/etc/passwd"}}).status.error().text(), "could not run /etc/passwd: Permission denied");
}

}  // namespace
}  // namespace mcphub::process

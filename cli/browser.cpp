#include "cli/browser.h"

#include <fcntl.h>
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/process/launch.h"

namespace mcphub::cli {

void open_in_browser(const std::string& link) {
  const std::vector<std::string> choices = split(environment_variable("BROWSER"), ':');
  process::Command command{choices.empty()           ? std::vector<std::string>{"xdg-open"}
                           : path_exists(choices[0]) ? std::vector{choices[0]}
                                                     : split(choices[0], ' '),
                           process::own_environment(), fs::current_path()};
  std::erase(command.argv, "%s");
  command.argv.push_back(link);
  const auto program = command.argv.size() > 1 ? process::find_program(command) : fail(Error());
  if (!program) return;
  command.argv[0] = *program;
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  std::ignore = process::launch(command.argv, command.environment, {nothing.get(), nothing.get(), nothing.get()});
}

}  // namespace mcphub::cli

#include "common/process/command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/home.h"
#include "common/base/text.h"

namespace mcphub::process {

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    if (size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::string search_path(std::string_view preferred) {
  std::string all = fmt::format("{}:{}:/usr/local/bin:/usr/bin:/bin", preferred, environment_variable("PATH"));
  for (const char* folder : {".local/bin", ".cargo/bin", ".volta/bin"}) {
    if (path_exists(user_directory() / folder)) all += ":" + (user_directory() / folder).string();
  }
  std::vector<std::string> folders;
  for (std::string& folder : split(all, ':')) {
    if (folder.starts_with('/') && std::ranges::count(folders, folder) == 0) folders.push_back(std::move(folder));
  }
  return fmt::format("{}", fmt::join(folders, ":"));
}

Result<fs::path> find_program(const Command& command) {
  const std::string& name = command.argv.at(0);
  if (name.contains('/')) {
    if (path_exists(command.directory / name)) return command.directory / name;
    return fail(ErrorCode::not_found, fmt::format("the command '{}' was not found", name),
                fmt::format("there is no file {}", (command.directory / name).lexically_normal().string()),
                "check the path");
  }
  auto entry = command.environment.find("PATH");
  std::string path = entry == command.environment.end() ? "" : entry->second;
  for (const std::string& folder : split(path, ':')) {
    fs::path candidate = command.directory / folder / name;
    std::error_code ignored;
    if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate, ignored)) return candidate;
  }
  return fail(ErrorCode::not_found, fmt::format("the command '{}' was not found", name), "the PATH is " + path,
              "install it, or give its full path");
}

std::vector<char*> as_c_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace mcphub::process

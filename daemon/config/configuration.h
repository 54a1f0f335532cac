#pragma once

#include <fmt/format.h>
#include <map>
#include <optional>
#include <set>
#include "daemon/install/pin.h"
#include "daemon/policy/rule.h"
#include "daemon/store/settings.h"

namespace mcphub::config {

inline constexpr int file_format = 1;
inline constexpr size_t max_file_size = 8U << 20U;

/// With the line of the file that it stands on, if it came from one.
template <class Value>
struct At {
  Value value;
  size_t line = 0;
};
template <class Value>
using Named = std::map<std::string, At<Value>>;

/// What mcphub.toml says.
struct Configuration {
  std::string file_name;
  Named<bool> personal_secrets;
  Named<std::string> settings;
  std::optional<Named<std::string>> registries;
  Named<store::v1::User> users;
  Named<std::set<std::string>> groups;
  Named<store::v1::Profile> profiles;
  /// Each has what `add` or `install` would be asked for, and its settings.
  Named<store::v1::Server> servers;
  std::vector<At<policy::Rule>> rules;
};

/// What mcphub.lock says.
struct Lock {
  std::string file_name;
  Named<install::Pin> servers;
};

/// Whether `read` and `write` are all that it is granted, whatever paths its inputs name. Grants that someone gave
/// have a home directory, for which a file's have a stand-in.
inline bool names_its_paths(const store::v1::Server& entry) {
  return !entry.grants().user_home().empty();
}

/// These belong to one machine, and so to no file.
inline bool is_of_the_machine(std::string_view setting) {
  return store::is_node_setting(setting) || setting == "public-url" || setting == "oidc-ca";
}

inline Error at_line(std::string_view file, size_t line, Error error) {
  error.message = fmt::format("{}:{}: {}", file, std::max<size_t>(line, 1), error.message);
  return error;
}

}  // namespace mcphub::config

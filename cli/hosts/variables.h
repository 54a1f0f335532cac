#pragma once

#include <functional>
#include <map>
#include <optional>
#include "cli/hosts/host.h"

namespace mcphub::cli {

/// Fills in the variables of one entry as its host would. The first fault is kept, and the work may go on.
class Variables {
 public:
  struct Input {
    std::string value;
    bool is_secret = false;
  };
  struct Setting {
    VariableSyntax syntax;
    fs::path folder;           ///< Of the file.
    fs::path project;          ///< Empty if it has none.
    bool is_projects = false;  ///< The entry is for that project alone.
    std::function<Result<Input>(const std::string& id)> input;
  };

  explicit Variables(const Setting& setting) : setting_(setting) {}

  /// What is put in is not read again.
  std::string fill(std::string_view text);
  /// A variable of this process's. One that is not set is a fault, unless there is a value for that case.
  std::string from_environment(const std::string& name, const std::optional<std::string>& otherwise = {});
  /// The `KEY=VALUE` lines of a file.
  std::map<std::string, std::string> from_file(const fs::path& path);

  void fail_with(std::string reason) { fault = fault.empty() ? std::move(reason) : fault; }

  std::string fault;
  std::vector<std::string> confidential;  ///< Those of the values that are credentials.

 private:
  std::optional<std::string> value_of(std::string_view inside, bool has_dollar);
  std::string contents_of(const fs::path& path);
  std::string confide(std::string value);

  const Setting& setting_;
};

/// With the user's home for a leading `~`, and from `base` if it is relative.
fs::path resolved(const std::string& path, const fs::path& base);

}  // namespace mcphub::cli

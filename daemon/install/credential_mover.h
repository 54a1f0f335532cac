#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace mcphub::install {

/// Gives a server's plain settings as templates, with secrets in place of their credentials.
class CredentialMover {
 public:
  /// `known` are values that are credentials wherever they stand. `is_taken` tells the names of other secrets.
  CredentialMover(std::string server, std::vector<std::string> known, std::function<bool(const std::string&)> is_taken)
      : server_(std::move(server)), known_(std::move(known)), is_taken_(std::move(is_taken)) {}

  /// The value of a variable, a header or a flag, or with an empty name any other text.
  std::string value(std::string_view name, const std::string& text);
  std::vector<std::string> command(const std::vector<std::string>& words);

  std::map<std::string, std::string> secrets;  ///< The values, by name.

 private:
  std::string hide(std::string_view name, std::string_view text);

  std::string server_;
  std::vector<std::string> known_;
  std::function<bool(const std::string&)> is_taken_;
};

}  // namespace mcphub::install

#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <variant>
#include <vector>
#include "common/base/files.h"

namespace mcphub::registry {

/// A thin layer over one SQLite connection, for one thread at a time. Values only ever go in as parameters.
/// For this folder's sources only, which turn its exceptions into results.
class Database {
 public:
  struct Fault : std::runtime_error {
    Fault(const char* what, bool damaged) : std::runtime_error(what), is_damage(damaged) {}
    bool is_damage;
  };
  using Value = std::variant<int64_t, std::string_view>;
  using Row = std::vector<std::string>;

  explicit Database(const fs::path& file);

  /// Runs statements that have no parameters.
  void script(const char* sql);

  /// Runs one statement, which is kept prepared, and gives its rows as text.
  std::vector<Row> run(const char* sql, std::initializer_list<Value> values = {});

 private:
  void check(bool holds) const;

  std::shared_ptr<void> connection_;
  std::map<const char*, std::shared_ptr<void>> statements_;
};

}  // namespace mcphub::registry

#pragma once

#include <toml++/toml.h>
#include "daemon/config/configuration.h"

namespace mcphub::config {

/// Reads the values of one TOML table. A fault is thrown as a `Fault`. For this folder's sources only.
class Table {
 public:
  struct Fault {
    size_t line;
    Error error;
  };

  /// Calls `read` with the file's top table, and turns a fault into an error with its place.
  static Result<> read_file(std::string_view text, const std::string& file_name,
                            const std::function<void(const Table&)>& read);

  size_t line() const { return line_; }
  size_t line_of(std::string_view key) const;
  bool has(std::string_view key) const { return table_->contains(key); }
  std::vector<std::string> keys() const;
  /// Refuses any other key.
  void allow(const std::vector<std::string_view>& keys) const;

  /// What is absent is empty, or `otherwise`. A number or a truth value counts as its text, and one text as a list.
  std::string text(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;
  bool truth(std::string_view key, bool otherwise) const;
  Table table(std::string_view key) const;
  std::vector<Table> tables(std::string_view key) const;
  bool is_table(std::string_view key) const { return (*table_)[key].is_table(); }
  bool is_truth(std::string_view key) const { return (*table_)[key].is_boolean(); }

  [[noreturn]] void refuse(std::string_view key, std::string message, std::string hint = {}) const;
  /// Gives the value, or refuses the key for that error.
  template <class Value>
  Value insist(std::string_view key, Result<Value> result) const {
    if (!result) throw Fault{line_of(key), std::move(result.error())};
    if constexpr (!std::is_void_v<Value>) return std::move(*result);
  }

 private:
  Table(const toml::table& table, size_t line) : table_(&table), line_(line) {}
  std::string text_of(std::string_view key, const toml::node& node) const;

  const toml::table* table_;
  size_t line_;
};

}  // namespace mcphub::config

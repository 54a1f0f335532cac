#include "registry/search/database.h"

#include <sqlite3.h>
#include "common/base/listeners.h"

namespace mcphub::registry {

Database::Database(const fs::path& file) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(file.c_str(), &opened);
  connection_ = std::shared_ptr<sqlite3>(opened, sqlite3_close_v2);
  check(status == SQLITE_OK);
  sqlite3_busy_timeout(opened, 10'000);
}

void Database::check(bool holds) const {
  if (holds) return;
  auto* connection = static_cast<sqlite3*>(connection_.get());
  const int code = sqlite3_errcode(connection);
  throw Fault(sqlite3_errmsg(connection), code == SQLITE_CORRUPT || code == SQLITE_NOTADB);
}

void Database::script(const char* sql) {
  check(sqlite3_exec(static_cast<sqlite3*>(connection_.get()), sql, nullptr, nullptr, nullptr) == SQLITE_OK);
}

std::vector<Database::Row> Database::run(const char* sql, std::initializer_list<Value> values) {
  std::shared_ptr<void>& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(static_cast<sqlite3*>(connection_.get()), sql, -1, &prepared, nullptr) == SQLITE_OK);
    kept = std::shared_ptr<sqlite3_stmt>(prepared, sqlite3_finalize);
  }
  auto* statement = static_cast<sqlite3_stmt*>(kept.get());
  Finally reset([&] { sqlite3_reset(statement); });
  int position = 0;
  for (const Value& value : values) {
    ++position;
    const auto* text = std::get_if<std::string_view>(&value);
    check(SQLITE_OK == (text != nullptr ? sqlite3_bind_text64(statement, position, text->empty() ? "" : text->begin(),
                                                              text->size(), nullptr, SQLITE_UTF8)
                                        : sqlite3_bind_int64(statement, position, std::get<int64_t>(value))));
  }
  std::vector<Row> rows;
  int status = 0;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      row.emplace_back(bytes != nullptr ? bytes : "", sqlite3_column_bytes(statement, column));
    }
  }
  check(status == SQLITE_DONE);
  return rows;
}

}  // namespace mcphub::registry

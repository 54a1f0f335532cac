#pragma once

#include <rocksdb/env.h>
#include <rocksdb/options.h>

namespace mcphub::store {

/// What the store and the audit log both open their databases with.
inline rocksdb::Options common_rocksdb_options() {
  // Its own log file aborts the process when the disk is full, and every failure reaches the hub as a status anyway.
  struct Silent : rocksdb::Logger {
    using rocksdb::Logger::Logv;
    void Logv(const char* /*format*/, va_list /*values*/) override {}
  };
  rocksdb::Options options;
  options.info_log = std::make_shared<Silent>();
  options.create_if_missing = true;
  options.allow_fallocate = false;
  options.write_buffer_size = 4U << 20U;
  options.max_file_opening_threads = 1;
  return options;
}

}  // namespace mcphub::store

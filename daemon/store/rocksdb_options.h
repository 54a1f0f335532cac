#pragma once

#include <rocksdb/env.h>
#include <rocksdb/options.h>
#include <rocksdb/utilities/checkpoint.h>
#include <memory>
#include <string>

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
  options.max_open_files = 20;
  options.table_cache_numshardbits = 0;  // Or each of its 64 shards would keep a file open.
  return options;
}

/// Copies an open database as of one moment, by hard links where it can. Blocks.
inline rocksdb::Status checkpoint(rocksdb::DB& db, const std::string& directory) {
  rocksdb::Checkpoint* maker = nullptr;
  const rocksdb::Status status = rocksdb::Checkpoint::Create(&db, &maker);
  return status.ok() ? std::unique_ptr<rocksdb::Checkpoint>(maker)->CreateCheckpoint(directory) : status;
}

}  // namespace mcphub::store

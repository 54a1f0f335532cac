mcphub_library(audit mcphub_mcp mcphub_proto)
target_link_libraries(mcphub_audit PRIVATE RocksDB::rocksdb-shared)

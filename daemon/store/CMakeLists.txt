mcphub_library(store mcphub_mcp mcphub_net mcphub_proto)
target_link_libraries(mcphub_store PRIVATE RocksDB::rocksdb-shared)

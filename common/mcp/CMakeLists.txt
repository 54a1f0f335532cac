mcphub_library(mcp mcphub_base)
target_link_libraries(mcphub_mcp PRIVATE simdjson::simdjson)

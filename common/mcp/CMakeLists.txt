mcphub_library(mcp mcphub_base mcphub_net)
target_link_libraries(mcphub_mcp PRIVATE simdjson::simdjson)

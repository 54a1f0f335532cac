mcphub_library(policy mcphub_mcp mcphub_identity)
target_link_libraries(mcphub_policy PRIVATE ${RE2_LINK_LIBRARIES} PkgConfig::PCRE2)

mcphub_library(config mcphub_gateway mcphub_install)
target_link_libraries(mcphub_config PRIVATE tomlplusplus::tomlplusplus ${RE2_LINK_LIBRARIES})

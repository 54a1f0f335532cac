mcphub_library(admin mcphub_cluster mcphub_config mcphub_backup mcphub_telemetry)
target_link_libraries(mcphub_admin PRIVATE PkgConfig::GRPC ${GRPC_REFLECTION} ${RE2_LINK_LIBRARIES})

mcphub_library(admin mcphub_gateway mcphub_install)
target_link_libraries(mcphub_admin PRIVATE PkgConfig::GRPC ${GRPC_REFLECTION})

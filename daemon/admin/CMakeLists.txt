mcphub_library(admin mcphub_endpoint mcphub_install)
target_link_libraries(mcphub_admin PRIVATE PkgConfig::GRPC ${GRPC_REFLECTION})
